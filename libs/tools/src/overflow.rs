//! The MCP tools that a request has no room to list. `find_tools` and `call_tool` stand in for them.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeMap, sync::Arc};

use deskhand_events::{Effect, ToolCall, ToolSpec, agent::AgentDefinition, shorten};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Invocation, Ready, Terms, Tool, ToolResult, mcp::server_of};

pub const FIND_TOOLS: &str = "find_tools";
/// OpenAI takes 128, which must also hold the task's own tools and the two stand-ins.
const MAX_LISTED: usize = 100;
/// Every step pays for the list, and it must leave room in the window.
const MAX_LISTED_MCP_BYTES: usize = 64 << 10;
const MAX_FOUND: usize = 8;
const SUMMARY_CHARACTERS: usize = 80;

/// The tools that an agent may use, by how its model comes to know of them.
#[derive(Default)]
pub struct Menu {
    listed: Vec<Arc<Ready>>,
    unlisted: Vec<Arc<Ready>>,
}

impl Menu {
    /// Tools that the agent names one by one get room first. Then whole servers do, the smallest first.
    pub fn new(allowed: Vec<Arc<Ready>>, agent: &AgentDefinition) -> Self {
        let (mut listed, mut unlisted, mut groups) = (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for tool in &allowed {
            let name = &tool.terms.spec.name;
            match server_of(name) {
                Some(server) => groups.entry((agent.tools.contains_key(name), server)).or_default().push(tool),
                None => listed.push(tool.clone()),
            }
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|((is_named, _), group)| (Reverse(*is_named), group.len()));
        let mut bytes_left = MAX_LISTED_MCP_BYTES;
        for (_, group) in groups {
            let bytes: usize = group.iter().map(|tool| json!(tool.terms.spec).to_string().len()).sum();
            if listed.len() + group.len() <= MAX_LISTED && bytes <= bytes_left {
                bytes_left -= bytes;
                listed.extend(group.into_iter().cloned());
            } else {
                unlisted.extend(group.into_iter().cloned());
            }
        }
        Self { listed, unlisted }
    }

    pub fn lists(&self, name: &str) -> bool {
        self.listed.iter().any(|tool| tool.name() == name)
    }

    /// What a request lists.
    pub fn specs(&self) -> Vec<Cow<'_, ToolSpec>> {
        let mut specs = Vec::from_iter(self.listed.iter().map(|tool| Cow::Borrowed(&tool.terms.spec)));
        specs.extend(self.finder().into_iter().flat_map(|finder| {
            [finder.terms.spec.clone(), Terms::of::<CallTool>(ToolCall::INDIRECT, Effect::Outside).spec].map(Cow::Owned)
        }));
        specs
    }

    /// `find_tools`, if there is anything to find.
    pub fn finder(&self) -> Option<Arc<Ready>> {
        (!self.unlisted.is_empty()).then(|| Ready::built_in::<FindTools>(Unlisted(self.unlisted.clone())))
    }
}

// It is no `Tool`, since `ToolCall::direct` has replaced it by the time a call reaches the gate.
/// Call a tool that find_tools showed you, and get its result. Call the tools in your own list directly instead.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct CallTool {
    /// The tool's full name, as find_tools gives it.
    name: String,
    /// The tool's own arguments, as its schema asks.
    #[schema(value_type = Object)]
    arguments: Value,
}

/// Search the tools that you may use but that are not in your list. Look here before you decide that something cannot
/// be done. Returns the best matches, each with its description and the schema of its arguments. Run one with
/// call_tool.
#[derive(Deserialize, ToSchema)]
struct FindTools {
    /// A few words for what you need, or a tool's name. Leave it out to list every name.
    #[serde(default)]
    query: String,
}

impl Tool for FindTools {
    type Needs = Unlisted;

    fn terms(unlisted: &Unlisted) -> Terms {
        let mut counts = BTreeMap::<_, usize>::new();
        for spec in unlisted.specs() {
            *counts.entry(server_of(&spec.name).unwrap_or_default()).or_default() += 1;
        }
        let servers = Vec::from_iter(counts.iter().map(|(server, count)| format!("{count} of {server}"))).join(", ");
        let mut terms = Terms::of::<Self>(FIND_TOOLS, Effect::ReadOnly);
        terms.spec.description += &format!(" There are {servers}.");
        terms
    }

    async fn run(self, unlisted: &Unlisted, _: &Invocation) -> ToolResult {
        let query = self.query.trim().to_lowercase();
        Ok(if query.is_empty() { unlisted.index() } else { unlisted.search(&query) }.into())
    }
}

struct Unlisted(Vec<Arc<Ready>>);

impl Unlisted {
    fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.0.iter().map(|tool| &tool.terms.spec)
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
