//! A task's state. It holds no history, so it stays small however long the task runs.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    Action, AnsweredCard, Approval, Card, Children, Contract, Ending, FollowUp, Note, OrdersMark, Outcome, Pause,
    Progress, Purpose, Reservation, Spec, State, Status, TurnEnd, Warning, consulted::Consulted, is_default,
};
use crate::{
    Credits, Effect, Id, Name, Time, ToolCall, Wait,
    allowance::{Allowance, Pool, PoolId},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// As last edited.
    pub spec: Arc<Spec>,
    pub status: Status,
    pub started_at: Time,
    /// When the status last changed.
    pub changed_at: Time,
    /// Set once the goal has been edited.
    #[serde(skip_serializing_if = "is_default")]
    pub original_goal: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cleared: Option<Cleared>,
    /// Never so for a chat, which goes on.
    #[serde(skip_serializing_if = "is_default")]
    pub is_erased: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub pause_requested: bool,
    /// Tells a repeated Resume, which is harmless, from one that never fitted.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) was_resumed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub parked: bool,
    pub(super) claim: u64,
    /// Time live and not paused.
    pub worked: Stopwatch,
    /// Time spent on a child's own steps since it was sent out.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) busy: Stopwatch,

    /// By this task's own calls.
    pub spent: Credits,
    pub(super) budget_as_set: Option<u64>,
    /// For a chat or a query, which the project's default budget bounds.
    #[serde(skip_serializing_if = "is_default")]
    pub reply: ReplySpend,
    /// What descendants have drawn from this task's budget.
    #[serde(skip_serializing_if = "Pool::is_unused")]
    pub pool: Pool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) allowances: Vec<Allowance>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) warned: BTreeSet<Warning>,

    pub counts: Counts,
    pub(super) turn: Turn,
    pub(super) context: Context,
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<CallInFlight>,
    /// The last reply's tool calls that have no result yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<PendingCall>,
    /// Digests of recent calls with their results, to notice a loop.
    pub(super) recent_calls: VecDeque<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<Card>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub(super) answered: VecDeque<AnsweredCard>,

    /// How often each tool has run to its end.
    pub tools_used: BTreeMap<String, u64>,
    /// The project files that the task has changed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    /// The revision of the last such change.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) files_changed_at: u64,
    /// The provider's own name for the model that last answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answered_by: Option<String>,
    /// The start of the last thing that the agent said.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub(super) last_words: String,
    #[serde(skip_serializing_if = "is_default")]
    pub contract: Contract,
    #[serde(skip_serializing_if = "is_default")]
    pub progress: Option<Progress>,

    #[serde(skip_serializing_if = "is_default")]
    pub children: Children,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) family: Family,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub follow_ups: VecDeque<FollowUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cleared {
    ByPerson,
    Superseded,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Attempts at a model call.
    pub calls: u64,
    /// Calls that were answered.
    pub replies: u64,
    /// Tool calls, toward the limit.
    pub actions: u64,
    /// Toward the limit.
    pub tokens: u64,
    /// Toward `max_turns`. Interrupted and failed turns are free.
    pub turns: u32,
    pub(super) failed_turns: u32,
    pub(super) idle_turns: u32,
    /// Calls in a row that were charged and gave nothing.
    pub(super) wasted_calls: u32,
    /// Those of them in which the provider went silent.
    pub(super) stalls: u32,
    /// Replies in a row that were cut off.
    pub(super) cut_offs: u32,
}

/// The latest reply: all that was done since a person's message, or since an agent's mention woke the chat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplySpend {
    pub spent: Credits,
    /// What the agents that mentioned this one passed on, if no person spoke to it.
    pub(super) share: Option<Credits>,
    pub(super) started_task: bool,
}

/// Failed attempts in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Trouble {
    pub since: Time,
    /// Of the last attempt.
    pub error: String,
    pub stalled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    pub open: bool,
    pub spent: Credits,
    pub steps: u32,
    pub used_tool: bool,
    /// Whether any result of the present step was new.
    pub step_is_fresh: bool,
    /// Whether a call of the present step went otherwise than the model could expect when it asked.
    #[serde(skip_serializing_if = "is_default")]
    pub step_went_awry: bool,
    /// Steps in a row that only repeated earlier calls.
    pub stale_steps: u32,
    /// The last step was one of those, and the model has been told nothing since.
    #[serde(skip_serializing_if = "is_default")]
    pub just_repeated: bool,
    /// Failed attempts in a row on the present model.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub back_off: Option<Wait>,
    #[serde(skip_serializing_if = "is_default")]
    pub trouble: Option<Trouble>,
    #[serde(skip_serializing_if = "is_default")]
    pub on_fallback: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub hops: u32,
    /// How the turn ended, once it has.
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<(TurnEnd, Option<String>)>,
}

/// The size and shape of the model's history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    /// That of the open conversation, if one is.
    pub setup: Option<Id>,
    pub from_revision: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub decisions: Option<Id>,
    /// When the model was last told the time.
    pub dated: Time,
    /// The last reported prompt and output.
    pub measured_tokens: u64,
    pub unmeasured_bytes: u64,
    pub history_bytes: u64,
    pub replies: u32,
    pub last_reply_revision: u64,
    /// From the last reply on.
    pub last_step_bytes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub ends_with_reply: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub overflowed: bool,
}

/// A task's ties to its parent, and the edits that it passes down.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Family {
    pub orders: OrdersMark,
    pub reported_dispatch: u32,
    pub used_tools: bool,
    pub consulted: Consulted,
    pub goal_edits: u32,
    pub edited_goal: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallInFlight {
    pub reservation: Reservation,
    pub since: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingCall {
    pub call: ToolCall,
    pub stage: Stage,
    /// Of what the call proposed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<Approval>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    New,
    Asked {
        card: Id,
    },
    /// With the price that its card noted.
    Approved {
        price: Option<Decimal>,
    },
    Running {
        effect: Effect,
        runs: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stopwatch {
    pub total_ms: u64,
    pub running_since: Option<Time>,
}

impl Stopwatch {
    pub fn elapsed_ms(&self, now: Time) -> u64 {
        self.total_ms + self.running_since.map_or(0, |since| (now - since).num_milliseconds().max(0).unsigned_abs())
    }

    pub(super) fn run_while(&mut self, running: bool, now: Time) {
        if running != self.running_since.is_some() {
            *self = Self { total_ms: self.elapsed_ms(now), running_since: running.then_some(now) };
        }
    }
}

impl Task {
    pub fn exists(&self) -> bool {
        self.status != Status::Unstarted
    }

    /// Working, waiting or paused.
    pub fn is_live(&self) -> bool {
        matches!(self.status, Status::Running | Status::Paused(_))
    }

    /// By this task's own cards. A team's bar also waits on its members' cards.
    pub fn state(&self) -> State {
        match &self.status {
            Status::Running if !self.cards.is_empty() => State::Waiting,
            Status::Unstarted | Status::Running => State::Working,
            Status::Paused(_) => State::Paused,
            Status::Ended(ending) => ending.outcome.state(),
        }
    }

    /// The buttons that an editor gets.
    pub fn actions(&self) -> Vec<Action> {
        let fits = |action: &Action| match (action, &self.spec.purpose) {
            (Action::Summary, _) => true,
            (Action::Choose, Purpose::Goal | Purpose::Lead) => self.cleared != Some(Cleared::ByPerson),
            (_, Purpose::Goal | Purpose::Lead) => self.cleared.is_none(),
            (Action::Pause | Action::Resume | Action::Stop, Purpose::Child(_) | Purpose::Container) => self.is_live(),
            (Action::Stop, Purpose::Chat | Purpose::Query { .. }) => true,
            _ => false,
        };
        let state = if self.pause_requested { State::Paused } else { self.state() };
        state.actions().iter().copied().filter(fits).collect()
    }

    /// What "Add N more" adds: the budget as last set, beyond anything by which a lowered one was already passed.
    pub fn budget_to_add(&self) -> Option<u64> {
        let passed_by = self.committed().rounded_up().saturating_sub(self.spec.budget?);
        Some(self.budget_as_set? + passed_by)
    }

    /// Whether a chat has a reply to write or a mention to pass on.
    pub fn is_replying(&self) -> bool {
        self.is_live() && !(self.parked && self.notes.is_empty() && self.follow_ups.is_empty())
    }

    pub fn pause(&self) -> Option<&Pause> {
        if let Status::Paused(pause) = &self.status { Some(pause) } else { None }
    }

    pub fn ending(&self) -> Option<&Ending> {
        if let Status::Ended(ending) = &self.status { Some(ending) } else { None }
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.ending().map(|ending| ending.outcome)
    }

    /// Only the latest answers are remembered.
    pub fn answer_to(&self, card: Id) -> Option<&AnsweredCard> {
        self.answered.iter().find(|answered| answered.card == card)
    }

    pub fn allowance(&self, pool: &PoolId) -> Option<&Allowance> {
        self.allowances.iter().find(|allowance| allowance.pool == *pool)
    }

    /// The first revision that the model's history needs.
    pub fn history_from(&self) -> u64 {
        self.context.from_revision
    }

    /// The agent that last worked on the task, or is to.
    pub fn agent(&self) -> Option<&Name> {
        self.spec.agent.as_ref()
    }
}
