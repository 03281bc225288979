//! Where a task stands, and how the bar says so.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Code, Id, name::wire_name};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Unstarted,
    Running,
    Paused(Pause),
    Ended(Box<Ending>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: PauseReason,
    /// The cause and the remedy, for people.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    FailedTurns,
    NoProgress,
    DailyRequests,
    MonthlyCap,
    AccessLost,
    Trading,
    TeamGone,
    Limit,
    Restored,
    Person,
}

impl PauseReason {
    /// The code of a Resume that is refused for this cause.
    pub fn code(self) -> Code {
        match self {
            Self::DailyRequests => Code::DailyRequests,
            Self::MonthlyCap => Code::MonthlyCap,
            Self::AccessLost => Code::AccessLost,
            Self::Trading => Code::Trading,
            Self::TeamGone => Code::TeamGone,
            Self::Limit => Code::Limit,
            Self::Restored => Code::Restored,
            Self::FailedTurns | Self::NoProgress | Self::Person => Code::WrongState,
        }
    }

    /// Whether the cause holds for a task's whole tree, so that no other member would fare better.
    pub(in crate::task) fn is_shared(self) -> bool {
        matches!(self, Self::DailyRequests | Self::MonthlyCap | Self::AccessLost)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// What the agent said that it lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<Needs>,
    /// With [`Outcome::BudgetUsed`]: how many more whole credits the next step needs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<u64>,
    /// A query's answer, or a step's output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// With [`Outcome::Stopped`]: what Stop found in this task alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
}

impl Ending {
    pub fn new(outcome: Outcome, summary: impl Into<String>) -> Self {
        let (summary, choices) = (summary.into(), Vec::new());
        Self { outcome, summary, choices, needs: None, shortfall: None, output: None, receipt: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TaskOutcome)]
pub enum Outcome {
    Done,
    NeedsCall,
    Stuck,
    BudgetUsed,
    Stopped,
}

impl Outcome {
    pub fn state(self) -> State {
        match self {
            Self::Done => State::Done,
            Self::NeedsCall => State::NeedsCall,
            Self::Stuck => State::Stuck,
            Self::BudgetUsed => State::BudgetUsed,
            Self::Stopped => State::Stopped,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Needs {
    Permission,
    Data,
    Money,
    TradeOff,
    Impossible,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Choice {
    /// A to D.
    pub letter: String,
    pub text: String,
    pub recommended: bool,
    pub ends_task: bool,
}

/// What Stop found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskReceipt)]
pub struct Receipt {
    pub cancelled: Vec<ReceiptItem>,
    pub completed: Vec<ReceiptItem>,
    /// Already on its way, so it may or may not have taken effect.
    pub unknown: Vec<ReceiptItem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReceiptItem {
    pub task: Id,
    pub kind: ReceiptKind,
    /// The model's or the tool's name.
    pub name: String,
    pub count: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReceiptKind {
    ModelCall,
    Tool,
    Card,
}

/// The state that the bar shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TaskState)]
pub enum State {
    Working,
    Waiting,
    Paused,
    Done,
    NeedsCall,
    Stuck,
    BudgetUsed,
    Stopped,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Working => "Working on the task",
            Self::Waiting => "Waiting for you",
            Self::Paused => "Paused",
            Self::Done => "Task done",
            Self::NeedsCall => "Needs your call",
            Self::Stuck => "Stuck",
            Self::BudgetUsed => "Budget used",
            Self::Stopped => "Stopped",
        }
    }

    pub fn actions(self) -> &'static [Action] {
        use Action::{AddBudget, Choose, Clear, Continue, Edit, Pause, Resume, Stop, Summary};
        match self {
            Self::Working | Self::Waiting => &[Edit, Pause, Stop],
            Self::Paused => &[Edit, Resume, Stop],
            Self::Done => &[Summary, Continue, Clear],
            Self::NeedsCall => &[Summary, Clear, Choose],
            Self::Stuck => &[Summary, Resume, Clear],
            Self::BudgetUsed => &[Summary, AddBudget, Clear],
            Self::Stopped => &[],
        }
    }

    pub fn is_live(self) -> bool {
        matches!(self, Self::Working | Self::Waiting | Self::Paused)
    }
}

/// A button on the bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TaskAction)]
pub enum Action {
    Edit,
    Pause,
    Resume,
    Stop,
    Summary,
    Continue,
    Clear,
    Choose,
    AddBudget,
    ApproveAll,
}

impl Action {
    /// As on the wire.
    pub fn name(self) -> String {
        wire_name(self)
    }
}
