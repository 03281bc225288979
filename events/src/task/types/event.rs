//! What a task's stream holds.

use serde::{Deserialize, Serialize};

use super::{
    Answer, Card, ChildRequest, Ending, Judgement, Notification, OnFailure, OrdersMark, Pause, Progress, Report,
    Requirement, Showing, Spec, Todo,
};
use crate::{
    BlobId, Credits, Effect, Id, Name, Prices, Reply, Time, ToolResult, Usage,
    allowance::{PoolChange, PoolId},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    TaskStarted(Box<Spec>),
    /// The task runs under this claim on its host's slot.
    SlotTaken {
        claim: u64,
    },
    /// The terms from now on. `budget_as_set` is what "Add N more" adds.
    TaskEdited {
        goal: Option<String>,
        budget: Option<u64>,
        budget_as_set: Option<u64>,
        on_failure: OnFailure,
    },
    RunnerChanged {
        runner: Name,
    },
    BudgetAdded {
        credits: u64,
    },
    PauseRequested,
    TaskPaused(Pause),
    /// From a pause, a request for one, or an ending.
    TaskResumed,
    ChoiceMade {
        letter: String,
    },
    TaskEnded(Box<Ending>),
    /// `superseded` means that a newer task took the bar, which leaves unanswered choices open.
    TaskCleared {
        superseded: bool,
    },
    /// No model is given anything that came before.
    TaskErased,
    /// Nothing is due until a note or the children's reports arrive.
    TaskParked,
    TaskWoken,
    Warned {
        about: Warning,
    },

    NoteQueued(Note),
    NoteWithdrawn {
        note: Id,
    },
    /// Appended to the model's history, with the ids of the notes in it.
    Told {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<Id>,
    },
    /// The model now knows this version of the session's decisions.
    DecisionsPinned {
        version: Option<Id>,
    },
    /// The model has been told the time again.
    TimeTold,
    ConversationOpened(Box<Conversation>),
    ConversationClosed,
    /// The history before `from_revision` is replaced by `summary`.
    HistorySummarised {
        summary: String,
        from_revision: u64,
    },

    TurnStarted,
    TurnEnded {
        reason: TurnEnd,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    /// The back-off after a failed attempt is over.
    RetryDue,
    CallReserved(Box<Reservation>),
    CallSettled(Box<Settlement>),
    /// The intent to run a tool. It is repeated if a crash makes a harmless call run again.
    ToolStarted {
        call_id: String,
        tool: String,
        effect: Effect,
    },
    ToolFinished(Box<ToolOutcome>),

    CardOpened {
        card: Box<Card>,
        call_id: Option<String>,
    },
    CardAnswered {
        card: Id,
        answer: Answer,
    },
    CardWithdrawn {
        card: Id,
    },
    /// These files changed after a person had signed off.
    SignOffLapsed {
        paths: Vec<String>,
    },

    RoundStarted,
    ChildAssigned(Box<ChildRequest>),
    ChildSentBack {
        child: Id,
        feedback: String,
    },
    ChildCancelled {
        child: Id,
    },
    ChildDirected {
        child: Id,
        version: u64,
    },
    ChildReported {
        child: Id,
        agent: Name,
        report: Box<Report>,
    },
    /// Every report that had come was put in the model's history. Only version 0.1.0 wrote it.
    ReportsRead,
    /// They count as read once the model has replied to them.
    ReportsShown(Showing),
    ReportsReviewed {
        verdicts: Vec<Judgement>,
    },
    /// In a child's stream. `edited_goal` is the root's, for the child's own children.
    OrdersTaken {
        mark: OrdersMark,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        edited_goal: Option<String>,
    },
    ReportDelivered {
        dispatch: u32,
    },

    /// In the stream of a task whose budget pays for others.
    PoolChanged(PoolChange),
    AllowanceGranted {
        pool: PoolId,
        granted: u64,
        is_all_there_is: bool,
    },
    AllowanceReleased {
        pool: PoolId,
    },
    AllowanceReturned {
        pool: PoolId,
    },

    RequirementsSet {
        requirements: Vec<Requirement>,
    },
    TodosUpdated {
        todos: Vec<Todo>,
    },
    ProgressSet(Box<Progress>),
    UserNotified(Box<Notification>),

    FollowUpOwed(FollowUp),
    FollowUpDone {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        failure: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    Budget,
    Limits,
    /// A query was asked once more for its answer.
    NoAnswer,
}

/// Words that wait for the next model call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The message's id, if it came as one.
    pub id: Id,
    pub author: Author,
    pub text: String,
    /// How many agents have passed the word on since a person last spoke.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub hops: u32,
    /// With an agent's mention: its part of what was left of that agent's own reply budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<Credits>,
}

impl Note {
    pub fn new(id: Id, author: Author, text: impl Into<String>) -> Self {
        Self { id, author, text: text.into(), hops: 0, share: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Person(Name),
    Agent(Name),
    /// Deskhand itself.
    Runtime,
}

/// The stable start of a prompt. The history from `from_revision` follows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation {
    pub model: Name,
    /// Stands for the model, the instructions and the tools. When it changes, a new conversation opens.
    pub setup: Id,
    pub system: String,
    /// A JSON array of the tools that the model sees.
    pub tools: BlobId,
    pub tools_bytes: u64,
    /// The pinned material, as the first message. A chat may have none.
    pub opening: String,
    pub from_revision: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    /// The model answered without a tool call.
    Answered,
    /// A tool ended or parked the task.
    Concluded,
    SpendCap,
    Looping,
    Failed,
    /// By a person, a restart or a pause. It counts toward no streak.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallPurpose {
    Step,
    /// Condenses the history before the last step.
    Summary,
    /// The last words of a task whose budget is used.
    Closing,
}

/// The worst case of one attempt at a model call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reservation {
    /// Counts the task's attempts from 1.
    pub call: u64,
    pub purpose: CallPurpose,
    pub agent: Name,
    pub model: Name,
    /// The name that the provider is asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_model: Option<String>,
    pub prices: Prices,
    pub max_input_tokens: u64,
    pub max_output_tokens: u64,
    pub amount: Credits,
    /// Ends the request of a summary or a closing call. Neither it nor the reply joins the history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settlement {
    pub call: u64,
    pub purpose: CallPurpose,
    pub agent: Name,
    pub model: Name,
    /// The provider's own name for the model that answered, or else the one that it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider_model: Option<String>,
    pub cost: Credits,
    pub usage: Usage,
    /// The provider reported no usage, so the cost and the usage are estimates.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub estimated: bool,
    pub duration_ms: u64,
    pub outcome: CallOutcome,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Replied(Reply),
    Failed {
        error: String,
        next: AfterFailure,
        /// The provider went silent.
        #[serde(default, skip_serializing_if = "super::is_default")]
        stalled: bool,
    },
    /// By Stop, or by a person's interruption.
    Aborted,
    /// To a crash.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AfterFailure {
    RetryAt(Time),
    FallBack,
    Summarise,
    GiveUp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolOutcome {
    pub tool: String,
    pub status: ToolStatus,
    pub result: ToolResult,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    /// All of an output that the model got only part of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole: Option<BlobId>,
    /// The page that the call read, so that a figure can cite it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetched: Option<Box<crate::sources::KeptSource>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Failed,
    /// By the gate, by a rule or by a person. It never ran.
    Refused,
    Cancelled,
    /// It was started, and nobody can say whether it took effect.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// `None` if the file was removed.
    pub blob: Option<BlobId>,
    /// The size of the new content. Version 0.1.0 did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

/// Something that the task must still set going elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUp {
    /// A complex task takes over from this simple one.
    Successor { id: Id, findings: String },
    /// A reply in a channel names other agents, who share what is `left` of its budget.
    Mention {
        id: Id,
        text: String,
        hops: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        left: Option<Credits>,
    },
}
