//! What a task can be told.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, Card, ChildRequest, Ending, Note, OnFailure, Orders, Pause, Proposal, Report, Spec, ToolOutcome};
use crate::{
    BlobId, Id, Name, Reply, Usage,
    allowance::{PoolCommand, PoolId},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Starts a task that takes no slot: a query or a container.
    Start(Box<Spec>),
    /// From the host, which has given the task its slot.
    TakeSlot {
        claim: u64,
        start: SlotUse,
    },
    /// Refused with [`Code::NeedsSlot`](super::Code::NeedsSlot) if it would revive the task.
    Control(Control),
    /// A newer task has taken the bar.
    Supersede,
    /// The log is being restored from a backup, so nothing may follow from it until a person says so.
    HoldForRestore,
    /// Stops the task for good, since its words are about to be erased. A chat starts afresh.
    Erase,
    /// The opening that the model was given is about to be erased, so the next call needs another.
    CloseConversation,
    /// Starts the chat if need be, and gives it the note.
    Chat {
        spec: Box<Spec>,
        note: Note,
        delivery: Delivery,
    },

    Spawn(Box<ChildRequest>),
    /// Sends an ended child out again. `dispatch` is that of the report which is sent back.
    SendBack {
        child: Id,
        dispatch: u32,
        feedback: String,
    },
    CancelChild {
        child: Id,
    },
    /// Opens a card that no tool call waits on. Its answer stays in [`Task::answer_to`](super::Task::answer_to).
    OpenCard(Box<Card>),
    WithdrawCard {
        card: Id,
    },
    /// Ends a container.
    Conclude(Box<Ending>),
    /// Lets a container that concluded go on, with this budget.
    Reopen {
        budget: Option<u64>,
    },

    Obey(Box<Orders>),
    Report {
        child: Id,
        report: Box<Report>,
    },
    /// Under that version of its orders, the child met a cause that holds for the whole tree.
    ChildPaused {
        child: Id,
        version: u64,
        pause: Pause,
    },
    Pool(PoolCommand),
    /// Releases the allowance unless a call is using it, or is about to.
    Recall {
        pool: PoolId,
        epoch: u64,
    },

    /// What the task's own work came to.
    Worked(Worked),
}

/// What a slot is claimed for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlotUse {
    Start(Box<Spec>),
    Revive(Control),
}

/// What people do to a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    Edit(Edit),
    Pause,
    Resume,
    Stop,
    Clear,
    AddBudget,
    Continue { text: String },
    Choose { letter: String },
    AbortTurn,
    Answer { cards: Vec<Id>, answer: Answer },
    Message { note: Note, delivery: Delivery },
    WithdrawNote { note: Id },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub goal: Option<String>,
    pub budget: Option<BudgetEdit>,
    pub on_failure: Option<OnFailure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BudgetEdit {
    Set(u64),
    Remove,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// At the next step.
    #[default]
    WhenReady,
    /// Aborts the step in flight.
    Immediate,
}

/// Each names what it belongs to, so that a stale one is harmless.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Worked {
    Prepared(Box<Preparation>),
    Replied { call: u64, reply: Reply, usage: Option<Usage>, provider_model: Option<String> },
    CallFailed { call: u64, failure: CallFailure },
    ToolEnded { call: u64, outcome: Box<ToolOutcome> },
    Proposed { call: u64, call_id: String, proposal: Box<Proposal> },
    Granted { pool: PoolId, epoch: u64, granted: u64, is_all_there_is: bool },
    Returned { pool: PoolId, epoch: u64 },
    Directed { child: Id, version: u64 },
    Reported { dispatch: u32 },
    FollowedUp { id: Id, failure: Option<String> },
}

/// The parts of a new conversation that come from outside the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preparation {
    pub model: Name,
    pub setup: Id,
    pub system: String,
    pub tools: BlobId,
    pub tools_bytes: u64,
    /// What was said in the session before the task.
    pub earlier: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallFailure {
    pub kind: FailureKind,
    pub error: String,
    pub retry_after_ms: Option<u64>,
    /// False if the provider refused the request or was never reached.
    pub may_be_billed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The provider is overloaded, limits the rate or cannot be reached. It passes, but may take a while.
    Busy,
    /// The provider went silent.
    Stalled,
    Transient,
    /// The provider's account is out of money or quota.
    Quota,
    Permanent,
    /// The prompt does not fit the model's window.
    ContextOverflow,
}
