//! Tasks, their controls and their children.

use deskhand_events::{
    Credits, Id, Name, StreamId,
    market::Ticker,
    task::{Capability, CardDecision, Limits, Mode, OnFailure, PauseReason},
};
use deskhand_projections::tasks::{Bar, TaskOrder};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    /// A checkable outcome.
    #[schema(min_length = 1, max_length = 4000)]
    pub goal: String,
    /// In whole credits.
    #[schema(minimum = 1)]
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub budget: Option<u64>,
    pub on_failure: Option<OnFailure>,
    pub mode: Option<Mode>,
    pub max_turns: Option<u32>,
    pub limits: Option<Limits>,
    pub capability: Option<Capability>,
}

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct Listing {
    /// One or more states, with commas between them.
    pub state: Option<String>,
    #[param(inline)]
    pub pause_reason: Option<PauseReason>,
    /// As `project.kind.name`.
    #[param(value_type = Option<String>)]
    pub session: Option<StreamId>,
    pub automation: Option<Name>,
    #[param(value_type = Option<String>)]
    pub ticker: Option<Ticker>,
    pub agent: Option<Name>,
    pub runner: Option<Name>,
    /// Leaves out those that ended before this period, such as `24h`. It starts on the hour.
    pub period: Option<String>,
    /// Only those that started within this period.
    pub started_in: Option<String>,
    /// Only those that have paused themselves for this reason, within `period` if there is one.
    #[param(inline)]
    pub self_pause: Option<PauseReason>,
    /// The default is `newest`.
    #[param(inline)]
    pub sort: Option<TaskOrder>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Moment {
    /// A position in the log. The bar is given as it was just after that event.
    pub at: Option<u64>,
    /// With `wait`: the states to wait for, with commas between them. The default is any ending.
    pub until: Option<String>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct CallPaging {
    /// The most calls to give.
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// A position in the log. Nothing later is given.
    pub at: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskEdit {
    pub goal: Option<String>,
    /// `null` removes the budget.
    #[serde(default, deserialize_with = "Credits::read_whole", skip_serializing_if = "Option::is_none")]
    pub budget: Option<Option<u64>>,
    pub on_failure: Option<OnFailure>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Preview {
    /// Change nothing, and give the sentence that the agent would be told.
    pub preview: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Edited {
    Saved(Box<Bar>),
    Previewed { sentence: String },
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Continuation {
    pub text: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pick {
    /// A to D.
    pub letter: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CardsAnswer {
    /// The cards that the person saw. One that was opened since is left open.
    pub cards: Vec<Id>,
    pub decision: CardDecision,
    /// A reason, feedback or an answer, which goes to the model.
    pub reason: Option<String>,
    /// One of the card's `options`.
    pub option: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewChild {
    pub agent: Name,
    pub brief: String,
    /// A limit of its own, within the parent's budget.
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub budget: Option<u64>,
    /// Narrows what it inherits.
    pub capability: Option<Capability>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTaskToken {
    /// Narrows the task's own.
    pub capability: Option<Capability>,
    pub label: Option<String>,
    /// A length of time. The default is `"24h"`.
    pub expires_in: Option<String>,
}
