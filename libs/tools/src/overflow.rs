//! The MCP tools that a request has no room to list. `find_tools` and `call_tool` stand in for them.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use deskhand_events::{
    Effect, ToolCall, ToolSpec,
    agent::{AgentDefinition, Policy},
    shorten,
};
use serde_json::{Value, json};

use super::{Checked, Invocation, Tool, ToolError, ToolOutput, mcp::server_of, tool_spec};

pub const FIND_TOOLS: &str = "find_tools";
/// OpenAI takes 128, which must also hold the task's own tools and the two stand-ins.
const MAX_LISTED: usize = 100;
/// Every step pays for the list, and it must leave room in the window.
const MAX_LISTED_MCP_BYTES: usize = 64 << 10;
const MAX_FOUND: usize = 8;
const SUMMARY_CHARACTERS: usize = 80;

/// The tools that an agent may use, by how its model comes to know of them.
pub struct Menu {
    listed: Vec<Arc<Checked>>,
    unlisted: Vec<Arc<Checked>>,
}

impl Menu {
    /// Tools that the agent names one by one get room first. Then whole servers do, the smallest first.
    pub fn new(allowed: Vec<Arc<Checked>>, agent: &AgentDefinition) -> Self {
        let (mut listed, mut unlisted, mut groups) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for checked in &allowed {
            let name = &checked.tool.spec().name;
            match server_of(name) {
                Some(server) => groups.entry((agent.tools.contains_key(name), server)).or_default().push(checked),
                None => listed.push(checked.clone()),
            }
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|((is_named, _), group)| (Reverse(*is_named), group.len()));
        let mut bytes_left = MAX_LISTED_MCP_BYTES;
        for (_, group) in groups {
            let bytes: usize = group.iter().map(|checked| json!(checked.tool.spec()).to_string().len()).sum();
            if listed.len() + group.len() <= MAX_LISTED && bytes <= bytes_left {
                bytes_left -= bytes;
                listed.extend(group.into_iter().cloned());
            } else {
                unlisted.extend(group.into_iter().cloned());
            }
        }
        Self { listed, unlisted }
    }

    /// What a request lists.
    pub fn specs(self) -> Vec<ToolSpec> {
        let mut specs = Vec::from_iter(self.listed.iter().map(|checked| checked.tool.spec().clone()));
        specs.extend(self.finder().into_iter().flat_map(|finder| [finder.tool.spec().clone(), call_tool()]));
        specs
    }

    /// `find_tools`, if there is anything to find.
    pub fn finder(self) -> Option<Arc<Checked>> {
        (!self.unlisted.is_empty()).then(|| Checked::built_in(Arc::new(FindTools::new(self.unlisted))))
    }
}

/// It has no [`Tool`], since [`ToolCall::direct`] has replaced it by the time a call reaches the gate.
fn call_tool() -> ToolSpec {
    let properties = json!({
        "name": { "type": "string", "description": "The tool's full name, as find_tools gives it." },
        "arguments": { "type": "object", "description": "The tool's own arguments, as its schema asks." },
    });
    let description = "Call a tool that find_tools showed you, and get its result. Call the tools in your own list \
        directly instead.";
    tool_spec(ToolCall::INDIRECT, description, properties, &["name", "arguments"])
}

struct FindTools {
    spec: ToolSpec,
    tools: Vec<Arc<Checked>>,
}

impl FindTools {
    fn new(tools: Vec<Arc<Checked>>) -> Self {
        let mut counts = BTreeMap::<_, usize>::new();
        for checked in &tools {
            *counts.entry(server_of(&checked.tool.spec().name).unwrap_or_default()).or_default() += 1;
        }
        let servers = Vec::from_iter(counts.iter().map(|(server, count)| format!("{count} of {server}"))).join(", ");
        let description = format!(
            "Search the tools that you may use but that are not in your list: {servers}. Look here before you decide \
             that something cannot be done. Returns the {MAX_FOUND} best matches, each with its description and the \
             schema of its arguments. Run one with call_tool."
        );
        let query = "A few words for what you need, or a tool's name. Leave it out to list every name.";
        let properties = json!({ "query": { "type": "string", "description": query } });
        Self { spec: tool_spec(FIND_TOOLS, &description, properties, &[]), tools }
    }

    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(|checked| checked.tool.spec())
    }

    fn index(&self) -> String {
        let line = |ToolSpec { name, description, .. }: &ToolSpec| {
            format!("{name}: {}\n", shorten(description.lines().next().unwrap_or_default(), SUMMARY_CHARACTERS))
        };
        self.specs().map(line).collect::<String>() + "Search for a name to see that tool's arguments."
    }

    fn search(&self, query: &str) -> String {
        let mut found = Vec::from_iter(self.specs().filter_map(|spec| Some((relevance(spec, query)?, spec))));
        found.sort_by_key(|(relevance, _)| Reverse(*relevance));
        let mut lines = Vec::from_iter(found.iter().take(MAX_FOUND).map(|(_, spec)| json!(spec).to_string()));
        match found.len() {
            0 => lines.push("No tool matches. Try other words, or leave out query to list every name.".into()),
            count if count > MAX_FOUND => lines.push(format!("{} more match less well.", count - MAX_FOUND)),
            _ => {}
        }
        lines.join("\n")
    }
}

/// Ranks a tool's very name first, then words in its name, then words in its description. `query` is in lower case.
fn relevance(spec: &ToolSpec, query: &str) -> Option<(bool, usize, usize)> {
    let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
    let words = || query.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    let hits = |text: &str| words().filter(|word| text.contains(word)).count();
    let is_named = name == query || name.split_once("__").is_some_and(|(_, tool)| tool == query);
    Some((is_named, hits(&name), hits(&description))).filter(|relevance| *relevance != (false, 0, 0))
}

#[async_trait]
impl Tool for FindTools {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::ReadOnly
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        let query = call.arguments["query"].as_str().unwrap_or_default().trim().to_lowercase();
        Ok(if query.is_empty() { self.index() } else { self.search(&query) }.into())
    }
}
