//! What is said to a model and what it says back, in no provider's own dialect.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a conversation. Entries are only ever appended.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// Words from a person or from the runtime.
    User(String),
    Assistant(Reply),
    /// Every call of a reply gets one result before anything else is said, in any order.
    ToolResult(ToolResult),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The provider's own blocks, such as signed reasoning. They go back unchanged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<Value>,
    /// The reply was made in an earlier conversation, to which some providers bind their blocks.
    #[serde(skip)]
    pub is_carried_over: bool,
    /// The reply was cut off or is otherwise incomplete, so none of its calls may run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    /// The provider's explanation, never empty, if it refused or filtered the reply. `truncated` is then true too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id, which is unique within the reply.
    pub id: String,
    pub name: String,
    /// Exactly as the model wrote them, which may not be JSON.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
}

/// What running a tool does to the world, and so whether a call may run again after a crash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    ReadOnly,
    /// Changes something, but running the same call twice is the same as running it once.
    Idempotent,
    /// Never run twice for one call.
    Outside,
}

/// Tokens of one call. The four counts do not overlap: the prompt is the sum of the three input counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    #[serde(default)]
    pub cached: u64,
    #[serde(default)]
    pub cache_write: u64,
}

impl Usage {
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.cache_write)
    }

    pub fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}
