//! The one seam between a task and what it can do outside itself.

use std::{sync::Arc, time::Duration};

use deskhand_events::{
    Effect, Id, Name, Position, Refusal, RefusalKind, StreamId, Time, ToolSpec,
    agent::{AgentDefinition, Policy},
    files::Sight,
    task::{Approval, FileChange, Proposal},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::Claim;

/// A tool is the type of its arguments. A [`Kit`](crate::Kit) pairs it with what it needs.
pub trait Tool: DeserializeOwned + Send + 'static {
    type Needs: Send + Sync + 'static;

    fn terms(needs: &Self::Needs) -> Terms;

    /// What the gate should know of this very call. An error refuses it, whatever the policy says.
    fn vet(&self, _needs: &Self::Needs, _project: &Name, _agent: &AgentDefinition) -> Result<Vetted, String> {
        Ok(Vetted::default())
    }

    /// Dropping the future cancels the call, and ends any process that it started.
    fn run(self, needs: &Self::Needs, call: &Invocation) -> impl Future<Output = ToolResult> + Send;
}

pub type ToolResult = Result<ToolOutput, ToolError>;

/// How a tool is offered and run.
#[derive(Clone)]
pub struct Terms {
    pub spec: ToolSpec,
    /// The most that a call can do.
    pub effect: Effect,
    /// For an agent whose admin set none. A tool that is denied is not shown to the model.
    pub policy: Policy,
    /// Takes its place in complex mode.
    pub complex_policy: Option<Policy>,
    /// How long one call may run before it is cancelled.
    pub time_limit: Duration,
    /// It shows nothing later than [`Invocation::as_of`]. Any other tool is withheld from a replay.
    pub is_held_to_clock: bool,
    /// Where the policy is to ask, it runs first, and answers with a [`Proposal`] for the card to show.
    pub proposes: bool,
}

impl Terms {
    /// For a tool that takes exactly the fields of `T`, and is allowed by default.
    pub fn of<T: ToSchema>(name: &str, effect: Effect) -> Self {
        let mut spec = ToolSpec::of::<T>(name);
        spec.parameters["additionalProperties"] = false.into();
        let time_limit = Duration::from_secs(120);
        Self {
            spec,
            effect,
            policy: Policy::Allow,
            complex_policy: None,
            time_limit,
            is_held_to_clock: false,
            proposes: false,
        }
    }

    #[must_use]
    pub fn held_to_clock(self) -> Self {
        Self { is_held_to_clock: true, ..self }
    }
}

#[derive(Default)]
pub struct Vetted {
    /// A rule of the agent's allows this call, so that it needs no card.
    pub is_preapproved: bool,
    /// This call only reads, though its tool can do more.
    pub only_reads: bool,
}

/// One call that has passed the gate. Its arguments fit the tool's schema.
pub struct Invocation {
    pub project: Name,
    pub task: Id,
    /// The agent or channel whose task it is.
    pub host: StreamId,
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
    /// The call must show nothing later. A task that a replay started has the time of the event that fired it.
    pub as_of: Option<Time>,
    pub files: Sight,
    /// For a tool that [proposes](Terms::proposes): its policy is to ask.
    pub must_ask: bool,
    pub approval: Option<Approval>,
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
    pub(super) page: Option<Page>,
    pub(super) proposal: Option<Proposal>,
}

/// A reply to a `GET`, as it came.
#[derive(Debug)]
pub(super) struct Page {
    pub url: String,
    pub media_type: String,
    pub body: bytes::Bytes,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// The call has done nothing, and runs again once a person approves.
impl From<Proposal> for ToolOutput {
    fn from(proposal: Proposal) -> Self {
        Self { proposal: Some(proposal), ..Self::default() }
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
    /// The log or a node is out of reach for now, and what was sent may yet be stored. An idempotent call is repeated.
    #[error("{0}")]
    Interrupted(String),
    /// The request left, and nobody can say whether it took effect.
    #[error("{0}")]
    Unknown(String),
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        match refusal.kind {
            RefusalKind::Unavailable if refusal.will_pass() => Self::Interrupted(refusal.detail),
            _ if refusal.is_transient() => Self::Transient(refusal.detail),
            _ => Self::Failed(refusal.detail),
        }
    }
}
