//! A request to the scripted model, in one shape for all dialects.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Dialect;
use crate::api::instructions;

#[derive(Clone, Debug)]
pub struct Request {
    /// Among all of this provider's requests, from 0.
    pub number: usize,
    /// How many replies the conversation holds already.
    pub step: usize,
    pub dialect: Dialect,
    pub model: String,
    pub system: String,
    pub entries: Vec<Entry>,
    /// The names of the tools listed.
    pub tools: Vec<String>,
    /// False if there are no tools, or `tool_choice` is `none`.
    pub may_call: bool,
    pub max_output_tokens: u64,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub bytes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub role: Role,
    pub text: String,
    /// The tools that a reply calls.
    pub tools: Vec<String>,
    /// The ids of a reply's calls, or of the call that a result answers.
    pub call_ids: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Assistant,
    Tool,
}

impl Request {
    /// Whether the agent is one that [`crate::Api::agent`] saved under this name.
    pub fn is_from(&self, agent: &str) -> bool {
        self.system.contains(&instructions(agent))
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }

    /// How often `text` appears in the system prompt and the entries.
    pub fn count(&self, text: &str) -> usize {
        let texts = self.entries.iter().map(|entry| &entry.text).chain([&self.system]);
        texts.map(|said| said.matches(text).count()).sum()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    /// All that was said since the model's last reply: results, notes and the runtime's words.
    pub fn news(&self) -> String {
        let start = self.entries.iter().rposition(|entry| entry.role == Role::Assistant).map_or(0, |last| last + 1);
        self.entries[start..].iter().map(|entry| entry.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The text of every tool result, oldest first.
    pub fn results(&self) -> Vec<&str> {
        self.entries.iter().filter(|entry| entry.role == Role::Tool).map(|entry| entry.text.as_str()).collect()
    }

    /// Whether the conversation holds a call of this tool.
    pub fn has_called(&self, tool: &str) -> bool {
        self.entries.iter().flat_map(|entry| &entry.tools).any(|name| name == tool)
    }

    pub(super) fn parse(number: usize, path: &str, headers: BTreeMap<String, String>, bytes: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let (dialect, system, messages) = match path {
            "/v1/messages" => (Dialect::Anthropic, &body["system"], &body["messages"]),
            "/v1/responses" => (Dialect::Responses, &body["instructions"], &body["input"]),
            _ => (Dialect::Chat, &Value::Null, &body["messages"]),
        };
        let (mut system, mut entries) = (text(system), Vec::new());
        for message in list(messages) {
            match (message["role"].as_str(), dialect) {
                (Some("system"), _) => system += &text(&message["content"]),
                (_, Dialect::Anthropic) => {
                    list(&message["content"]).for_each(|block| add(&mut entries, message, block))
                }
                _ => add(&mut entries, message, message),
            }
        }
        let tools: Vec<_> = list(&body["tools"]).map(name).collect();
        let limits = ["max_tokens", "max_completion_tokens", "max_output_tokens"];
        Self {
            number,
            step: entries.iter().filter(|entry| entry.role == Role::Assistant).count(),
            dialect,
            model: text(&body["model"]),
            system,
            entries,
            may_call: !tools.is_empty() && body["tool_choice"] != "none" && body["tool_choice"]["type"] != "none",
            tools,
            max_output_tokens: limits.iter().find_map(|field| body[field].as_u64()).unwrap_or(0),
            headers,
            bytes: bytes.len(),
            body,
        }
    }

    pub(super) fn is_for_gemini(&self) -> bool {
        self.model.starts_with("gemini")
    }

    /// Gemini and DeepSeek want their reasoning back with every call since the user last spoke.
    fn lacks_reasoning(&self) -> bool {
        let pointer = match &self.model {
            _ if self.is_for_gemini() => "/tool_calls/0/extra_content/google/thought_signature",
            model if model.starts_with("deepseek") => "/reasoning_content",
            _ => return false,
        };
        let turn = list(&self.body["messages"]).rev().take_while(|message| message["role"] != "user");
        turn.filter(|message| message["tool_calls"].is_array()).any(|message| message.pointer(pointer).is_none())
    }

    /// Why a real provider would answer 400.
    pub(super) fn fault(&self) -> Option<String> {
        let least_output = if self.dialect == Dialect::Responses { 16 } else { 1 };
        if self.max_output_tokens < least_output {
            return Some(format!("the output limit is missing or below {least_output}"));
        }
        if self.entries.last().is_none_or(|entry| entry.role == Role::Assistant) {
            return Some("the conversation does not end with the user or a tool result".into());
        }
        if BTreeSet::from_iter(&self.tools).len() < self.tools.len() {
            return Some("a tool is listed twice".into());
        }
        if self.lacks_reasoning() {
            return Some("a call of this turn lacks its reasoning".into());
        }
        let mut unanswered = BTreeSet::new();
        for entry in &self.entries {
            match entry.role {
                Role::Tool if unanswered.remove(&entry.call_ids[0]) => {}
                Role::Tool => return Some(format!("the result for {:?} answers no open call", entry.call_ids)),
                _ if !unanswered.is_empty() => break,
                _ if entry.text.trim().is_empty() && entry.tools.is_empty() => {
                    return Some("a message is empty".into());
                }
                _ => unanswered.extend(&entry.call_ids),
            }
        }
        (!unanswered.is_empty()).then(|| format!("the calls {unanswered:?} are not followed by their results"))
    }
}

/// Adds a message, an item or one block of a message.
fn add(entries: &mut Vec<Entry>, message: &Value, part: &Value) {
    let first = |fields: &[&str]| fields.iter().find_map(|field| part.get(field)).map(text).unwrap_or_default();
    let said = first(&["text", "content", "output"]);
    let kind = part["type"].as_str().unwrap_or_default();
    if message["role"] == "tool" || matches!(kind, "tool_result" | "function_call_output") {
        let call_ids = vec![first(&["tool_call_id", "tool_use_id", "call_id"])];
        return entries.push(Entry { role: Role::Tool, text: said, tools: Vec::new(), call_ids });
    }
    let role = if message["role"] == "user" { Role::User } else { Role::Assistant };
    if role == Role::User || entries.last().is_none_or(|last| last.role != role) {
        entries.push(Entry { role, text: String::new(), tools: Vec::new(), call_ids: Vec::new() });
    }
    let entry = entries.last_mut().unwrap();
    entry.text += &said;
    for call in list(&part["tool_calls"]).chain(matches!(kind, "tool_use" | "function_call").then_some(part)) {
        entry.tools.push(name(call));
        entry.call_ids.push(text(call.get("call_id").unwrap_or(&call["id"])));
    }
}

fn name(tool: &Value) -> String {
    text(&tool.get("function").unwrap_or(tool)["name"])
}

fn list(value: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| list(value).filter_map(|block| block["text"].as_str()).collect(), Into::into)
}
