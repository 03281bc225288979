//! What every tool provides to the gate.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use deskhand_events::{
    Effect, Id, Name, Position, Refusal, StreamId, Time, ToolSpec,
    agent::{AgentDefinition, Policy},
    task::FileChange,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::Claim;

#[async_trait]
pub trait Tool: Send + Sync + 'static {
    fn spec(&self) -> &ToolSpec;

    /// The policy for an agent whose admin set none. A tool that is denied is not shown to the model.
    fn default_policy(&self) -> Policy;

    /// Why the gate should refuse this very call, whatever the policy says.
    fn objection(&self, _project: &Name, _agent: &AgentDefinition, _arguments: &Value) -> Option<String> {
        None
    }

    /// Whether a rule of the agent's allows this very call, so that it needs no card.
    fn is_preapproved(&self, _agent: &AgentDefinition, _arguments: &Value) -> bool {
        false
    }

    fn effect(&self, arguments: &Value) -> Effect;

    /// Whether the tool can be offered where the agent may only look.
    fn is_read_only(&self) -> bool {
        self.effect(&Value::Null) == Effect::ReadOnly
    }

    /// How long one call may run before it is cancelled.
    fn time_limit(&self) -> Duration {
        Duration::from_secs(120)
    }

    /// Dropping the future cancels the call, and ends any process that it started.
    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError>;
}

/// One call that has passed the gate. Its arguments fit the tool's schema.
pub struct Invocation {
    pub project: Name,
    pub task: Id,
    pub session: StreamId,
    pub agent_name: Name,
    pub agent: Arc<AgentDefinition>,
    /// The person whose access the task acts with.
    pub runner: Name,
    /// The same every time this call runs, and different for every other call.
    pub key: Id,
    /// Where the log holds the call's intent. The call sees every change to a file that came before.
    pub started: Position,
    pub arguments: Value,
    /// For a task that a replay started: the time of the event that fired it.
    pub replayed_at: Option<Time>,
}

impl Invocation {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ToolError> {
        T::deserialize(&self.arguments).map_err(|error| ToolError::Failed(format!("Bad arguments: {error}.")))
    }
}

#[derive(Debug, Default)]
pub struct ToolOutput {
    /// All of the output. The gate removes secrets, marks it as data and hands long output over in parts.
    pub text: String,
    /// How many bytes of a stored output follow `text`.
    pub(super) unread: usize,
    /// Changes to project files. They take effect when the call's outcome is recorded, and not otherwise.
    pub(super) files: Vec<FileChange>,
    pub(super) claim: Option<Claim>,
    /// The memory that `text` was allowed to take.
    pub(super) room: Option<OwnedSemaphorePermit>,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Each message goes to the model, so it names the cause and what to do instead.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("{0}")]
    Failed(String),
    /// Nothing happened, and trying again may work. The gate retries a read-only call once.
    #[error("{0}")]
    Transient(String),
    /// The request left, and nobody can say whether it took effect.
    #[error("{0}")]
    Unknown(String),
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        if refusal.is_transient() { Self::Transient(refusal.detail) } else { Self::Failed(refusal.detail) }
    }
}

/// The spec of a tool that takes exactly these properties.
pub fn tool_spec(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolSpec {
    let mut parameters = json!({ "type": "object", "properties": properties, "additionalProperties": false });
    if !required.is_empty() {
        parameters["required"] = required.into();
    }
    ToolSpec { name: name.into(), description: description.into(), parameters }
}
