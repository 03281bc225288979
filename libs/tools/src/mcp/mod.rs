//! The tools of MCP servers, each offered as `server__tool`.

mod mend;
mod oauth;
mod portable;
mod remote;
mod server;
mod stdio;

use std::{collections::BTreeSet, sync::Arc};

use deskhand_events::{BlobId, Effect, Name, ToolSpec, agent::Policy};
pub use oauth::OAuth;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde::Deserialize;
use serde_json::{Map, Value};
pub(super) use server::{Address, Server};

use super::{Invocation, Ready, Schema, Terms, Tool, ToolError, ToolResult};

/// What every model API accepts as the name of a tool.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;
const MAX_TOOLS: usize = 2000;

struct McpTool {
    spec: ToolSpec,
    /// The server's own name for it.
    name: String,
    effect: Effect,
    server: Arc<Server>,
}

/// The server that a tool or a policy names, unless it is built in.
pub(super) fn server_of(tool: &str) -> Option<&str> {
    tool.split_once("__").map(|(server, _)| server)
}

fn offer(server: &Arc<Server>, mut listed: Vec<rmcp::model::Tool>) -> Vec<Arc<Ready>> {
    if listed.len() > MAX_TOOLS {
        tracing::warn!(server = %server.name, "only the first {MAX_TOOLS} tools of the MCP server are offered");
        listed.truncate(MAX_TOOLS);
    }
    // Names that need no change come first, so that a changed one never takes their place.
    listed.sort_by_key(|tool| (!tool.name.chars().all(Name::allows), tool.name.clone()));
    listed.dedup_by(|one, other| one.name == other.name);
    let mut taken = BTreeSet::new();
    let ready = listed.into_iter().map(|tool| {
        let name = model_name(&server.name, &tool.name, &mut taken);
        let mut full = tool.schema_as_json_value();
        full["type"] = "object".into();
        let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
        let secrets = &server.secrets;
        let spec = spec_of(name, &secrets.redact(description.into()), &secrets.redact_json(full.clone()));
        // The server checks its arguments too, so a flaw in its schema need not cost the tool.
        let schema = Schema::compile(&full).or_else(|error| {
            let error = secrets.redact(error);
            tracing::warn!(tool = spec.name, error, "an MCP tool's schema is not valid, so it is checked only in part");
            Schema::compile(&spec.parameters)
        });
        let effect = match tool.annotations.filter(|_| server.trusts_hints) {
            Some(hints) if hints.read_only_hint == Some(true) => Effect::ReadOnly,
            Some(hints) if hints.is_idempotent() => Effect::Idempotent,
            _ => Effect::Outside,
        };
        let tool = McpTool { spec, name: tool.name.into_owned(), effect, server: server.clone() };
        Some(Ready::new::<McpCall>(tool, schema.ok()?))
    });
    ready.flatten().collect()
}

fn spec_of(name: String, description: &str, schema: &Value) -> ToolSpec {
    let mut parameters = portable::portable(schema);
    // Not every API shows a model the description at the top of a schema.
    let of_arguments = parameters.as_object_mut().and_then(|top| top.remove("description")).unwrap_or_default();
    let description = &description[..description.floor_char_boundary(MAX_DESCRIPTION_BYTES)];
    let description = format!("{description}\n{}", of_arguments.as_str().unwrap_or_default());
    let description = Some(description.trim()).filter(|text| !text.is_empty()).unwrap_or(&name).to_owned();
    ToolSpec { name, description, parameters }
}

fn model_name(server: &str, tool: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name = format!("{server}__{tool}").replace(|character| !Name::allows(character), "_");
    let (stem, mut hash) = (name[..name.len().min(MAX_NAME_BYTES - 9)].to_owned(), BlobId::of(tool.as_bytes()));
    while name.len() > MAX_NAME_BYTES || !taken.insert(name.clone()) {
        name = format!("{stem}_{}", &hash.as_str()[..8]);
        hash = BlobId::of(hash.as_str().as_bytes());
    }
    name
}

#[derive(Deserialize)]
struct McpCall(Map<String, Value>);

impl Tool for McpCall {
    type Needs = McpTool;

    fn terms(tool: &McpTool) -> Terms {
        Terms {
            spec: tool.spec.clone(),
            effect: tool.effect,
            policy: Policy::Ask,
            complex_policy: None,
            is_held_to_clock: false,
            proposes: false,
            time_limit: tool.server.longest_call(),
        }
    }

    async fn run(self, tool: &McpTool, _: &Invocation) -> ToolResult {
        let mut request = CallToolRequestParams::new(tool.name.clone());
        request.arguments = Some(self.0);
        let result = tool.server.call(request).await?;
        let is_error = result.is_error == Some(true);
        let text = text_of(result);
        if is_error { Err(ToolError::Failed(text)) } else { Ok(text.into()) }
    }
}

fn text_of(result: CallToolResult) -> String {
    let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
    let blocks = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::ResourceLink(link) => format!("[Link to {}: {}]", link.name, link.uri),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[A binary resource, which cannot be shown.]".into(),
        },
        _ => "[An image or a sound, which cannot be shown.]".into(),
    });
    // A server that gives both is meant to say the same in each.
    let structured = result.structured_content.filter(|_| !has_text).map(|content| content.to_string());
    blocks.chain(structured).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_gets_a_name_of_its_own_that_a_model_api_accepts() {
        let (long, mut taken) = ("x".repeat(127), BTreeSet::new());
        let tools = ["a_b", "a.b", "é", &format!("{long}1"), &format!("{long}2")];
        let names = tools.map(|tool| model_name("files", tool, &mut taken));
        assert_eq!((names[0].as_str(), taken.len()), ("files__a_b", tools.len()));
        assert!(names.iter().all(|name| name.starts_with("files__") && name.parse::<Name>().is_ok()), "{names:?}");
    }
}
