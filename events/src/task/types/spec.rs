//! What a task is given to do, and on what terms.

use chrono::TimeDelta;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Capability;
use crate::{Credits, Id, Name, Refusal, StreamId, Time, ToolSpec, files::Sight};

pub const MAX_GOAL_CHARACTERS: usize = 4000;
/// For messages, briefs and anything else that people or agents write to a task.
pub const MAX_TEXT_CHARACTERS: usize = 32_000;
const MAX_TURNS: u32 = 10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub id: Id,
    pub purpose: Purpose,
    pub goal: String,
    /// Where the task was given. For a child, where its root was.
    pub session: StreamId,
    /// The agent or channel whose work this is. For a member, the channel.
    pub host: StreamId,
    /// Who does the work. A lead follows its channel's present lead, and a container has nobody.
    pub agent: Option<Name>,
    /// The person whose access the task acts with.
    pub runner: Name,
    /// In whole credits.
    pub budget: Option<u64>,
    pub on_failure: OnFailure,
    pub mode: Mode,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_turns: Option<u32>,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub capability: Capability,
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub source: Source,
    /// Follows the goal in the prompt. Whoever sets it marks outside text in it as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub briefing: Option<String>,
    /// A child has its root's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<Box<Rerun>>,
}

/// Makes a task a trial of an earlier one, which has no effect outside itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rerun {
    pub of: Id,
    /// The moment of the original.
    pub at: Time,
    /// For every agent that takes part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    /// In place of those of the agent that has the task, or of the lead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// One agent works until the goal is true. It takes the agent's one slot.
    Goal,
    /// A channel's lead runs rounds until the goal is true. It takes the channel's one slot.
    Lead,
    /// One agent's ordinary replies in one session. It rests between turns and never ends.
    Chat,
    Child(Box<Lineage>),
    /// One turn that must end by calling `answer`. The call's arguments become the ending's output.
    Query {
        answer: Box<ToolSpec>,
        may_look: bool,
    },
    /// Calls no model. It holds a budget, children and cards for whatever drives it, such as a workflow run.
    Container,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub role: Role,
    /// From the root down to the parent.
    pub ancestors: Vec<Id>,
    /// The ancestors whose budgets pay for this task: the root, and any other that has a budget.
    pub funders: Vec<Id>,
    /// The ancestors' agents.
    pub agents: Vec<Name>,
    /// Time spent waiting or paused does not count.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit_ms: Option<u64>,
    /// If set, `finish` takes an `output` that fits it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

/// What a child is to its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ChildRole)]
pub enum Role {
    /// Works on a lead's assignment. Its report needs a verdict.
    Member,
    #[default]
    Delegate,
    /// A workflow's step. The parent's agent, if it has one, is not told of its report.
    Step,
    /// Calls no model, like [`Purpose::Container`]. The request's agent is not used.
    Container,
}

impl Role {
    /// Whether the parent's agent is given the child's report.
    pub(in crate::task) fn is_read(self) -> bool {
        matches!(self, Self::Member | Self::Delegate)
    }
}

/// What a dead end leads to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    /// Keep exploring.
    #[default]
    Explore,
    /// Ask me.
    Ask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Goal,
    /// Requirements and todos are enforced, and a person signs off.
    Complex,
    /// A few actions. If it proves bigger, a complex task takes over.
    Simple,
}

/// The task pauses when it reaches either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Tool calls, failed and refused ones included.
    pub actions: u64,
    pub tokens: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { actions: 500, tokens: 12_000_000 }
    }
}

/// What led to the task. A child has its root's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Its runner gave it directly.
    #[default]
    Person,
    Message(Id),
    /// A chat started it, or it took over from a simple task.
    Task(Id),
    Firing(Box<Firing>),
    Plan(Id),
    /// The key of the workflow's stream.
    Workflow(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub automation: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ticker: Option<String>,
    /// A copy of what fired, which so outlives the market log's retention.
    pub evidence: Value,
    /// In a replay, the time of the event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replayed_at: Option<Time>,
    /// An approval lapses once the ticker's price has moved more than this since the card was opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapse_percent: Option<Decimal>,
}

impl Spec {
    /// A goal on the default terms, given in the main session of `host`. Giving it fills in its agent.
    pub fn new(id: Id, host: StreamId, runner: Name, goal: impl Into<String>) -> Self {
        Self {
            id,
            purpose: Purpose::Goal,
            goal: goal.into(),
            session: host.clone(),
            host,
            agent: None,
            runner,
            budget: None,
            on_failure: OnFailure::default(),
            mode: Mode::default(),
            max_turns: None,
            limits: Limits::default(),
            capability: Capability::default(),
            source: Source::default(),
            briefing: None,
            rerun: None,
        }
    }

    pub fn stream(&self) -> StreamId {
        StreamId::task(&self.host.project, self.id)
    }

    pub fn lineage(&self) -> Option<&Lineage> {
        if let Purpose::Child(lineage) = &self.purpose { Some(lineage) } else { None }
    }

    pub fn parent(&self) -> Option<Id> {
        self.lineage()?.ancestors.last().copied()
    }

    /// The task at the top of the tree, which may be this one.
    pub fn root(&self) -> Id {
        self.lineage().and_then(|lineage| lineage.ancestors.first().copied()).unwrap_or(self.id)
    }

    pub fn is_container(&self) -> bool {
        self.purpose == Purpose::Container || self.lineage().is_some_and(|lineage| lineage.role == Role::Container)
    }

    pub fn is_member(&self) -> bool {
        self.lineage().is_some_and(|lineage| lineage.role == Role::Member)
    }

    /// Whether the task takes its host's one slot, and so has the session's bar. A rerun of such a task needs no slot.
    pub fn takes_slot(&self) -> bool {
        matches!(self.purpose, Purpose::Goal | Purpose::Lead)
    }

    /// Whether nobody gave it a budget of its own, because it only answers.
    pub(in crate::task) fn is_reply(&self) -> bool {
        matches!(self.purpose, Purpose::Chat | Purpose::Query { .. })
    }

    /// Only whoever answers for the result publishes it: in a team that is the lead, and only in its task.
    pub fn may_publish(&self) -> bool {
        match &self.purpose {
            Purpose::Child(lineage) => lineage.role == Role::Step,
            Purpose::Chat => self.host.kind != crate::Kind::Channel,
            Purpose::Goal | Purpose::Lead | Purpose::Query { .. } | Purpose::Container => true,
        }
    }

    pub fn firing(&self) -> Option<&Firing> {
        if let Source::Firing(firing) = &self.source { Some(firing) } else { None }
    }

    /// The clock of a rerun or of a task that a replay started, and of all that work for it.
    pub fn replayed_at(&self) -> Option<Time> {
        self.rerun.as_ref().map(|rerun| rerun.at).or_else(|| self.firing()?.replayed_at)
    }

    pub fn file_sight(&self) -> Sight {
        match &self.rerun {
            // What a replayed original wrote is dated at its very moment.
            Some(rerun) => Sight { as_of: Some(rerun.at - TimeDelta::microseconds(1)), rerun: Some(self.root()) },
            None => Sight { as_of: self.replayed_at(), rerun: None },
        }
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.takes_slot() {
            Refusal::check_text("goal", &self.goal, MAX_GOAL_CHARACTERS)?;
        }
        if self.max_turns.is_some_and(|turns| !(1..=MAX_TURNS).contains(&turns)) {
            return Err(Refusal::invalid(format!("max_turns must be from 1 to {MAX_TURNS}, or be left out.")));
        }
        if self.limits.actions == 0 || self.limits.tokens == 0 {
            return Err(Refusal::invalid("limits.actions and limits.tokens must be at least 1."));
        }
        Credits::check_whole("budget", self.budget)
    }
}

/// Stands in until a task has started.
impl Default for Spec {
    fn default() -> Self {
        Self::new(Id::default(), StreamId::workspace(), Name::fixed("nobody"), "")
    }
}
