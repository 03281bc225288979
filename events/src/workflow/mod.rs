//! A workflow: one immutable plan, a person's approval of it, and its one run.
//!
//! The plan is a blob, and its hash is the stream's key. It reaches the rules as a fact, and the steps' reports stay in
//! the events, so the state holds only what is running and a few bits for each other step.

pub mod file;
mod plan;
mod run;
mod step_set;
mod template;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use self::step_set::StepSet;
pub use self::{
    plan::{Graph, Limits, Plan, Step, StepAction, Target},
    template::{Field, Reference, Template},
};
use crate::{Aggregate, BlobId, Decision, Id, Kind, Name, Refusal, Stamp, StreamId, Time};

/// The most agent and task steps that run at once, and also the most reviews that are open at once.
const MAX_CONCURRENCY: usize = 64;
/// In characters, with every value in.
pub const MAX_PROMPT: usize = crate::task::MAX_TEXT_CHARACTERS;
pub const MAX_REVIEW_TITLE: usize = 200;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Workflow {
    pub outline: Option<Outline>,
    pub status: Status,
    pub planned_at: Option<Time>,
    pub started_at: Option<Time>,
    pub ended_at: Option<Time>,
    pub approver: Option<Name>,
    /// Whoever last ran or resumed it. Its tasks act with this person's access.
    pub runner: Option<Name>,
    /// The task that holds the run's budget, children and cards.
    pub task: Option<Id>,
    /// From 1. Each resumption adds one.
    pub attempt: u32,
    /// Whole credits that resumptions have added to the plan's budget.
    pub added_budget: u64,
    pub deadline: Option<Time>,
    /// Why the run failed, or is going to.
    pub failure: Option<String>,
    pub active: BTreeMap<usize, Active>,
    ready: StepSet,
    succeeded: StepSet,
    failed: StepSet,
    tasks_created: usize,
    /// Whether the run's task has been told that this attempt began, and not yet that it ended.
    task_is_open: bool,
    out_of_time: bool,
}

/// What lists and the rules need of a plan without loading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub hash: BlobId,
    pub name: Name,
    pub label: Option<String>,
    pub steps: usize,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WorkflowStatus)]
pub enum Status {
    #[default]
    Planned,
    Approved,
    Running,
    Succeeded,
    /// It can be resumed.
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Active {
    /// The child of an agent step.
    pub task: Option<Id>,
    pub deadline: Option<Time>,
    /// From 1. It rises each time that a review opens again.
    pub round: u32,
    pub phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Working,
    InReview,
    /// The feedback target is making the changes that a review asked for.
    Revising {
        feedback: String,
    },
    /// Its child is being stopped, or its card withdrawn.
    TimedOut,
}

/// What a step that succeeded hands on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub task: Option<Id>,
    pub summary: String,
    /// The summary again, for a step with no schema.
    pub output: Value,
}

/// Names one piece of a step's work, so that a result from an earlier attempt or round is harmless.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    pub step: usize,
    pub attempt: u32,
    pub round: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// The plan's blob is already stored.
    Plan(Outline),
    Approve,
    Run,
    Resume {
        add_budget: Option<u64>,
    },
    Cancel,
    OpenTask {
        attempt: u32,
        refusal: Option<String>,
    },
    CloseTask {
        attempt: u32,
    },
    EndStep {
        ticket: Ticket,
        outcome: Result<Report, String>,
    },
    RequestChanges {
        ticket: Ticket,
        reviewer: Name,
        feedback: String,
    },
    Revise {
        ticket: Ticket,
        report: Report,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    WorkflowPlanned(Outline),
    WorkflowApproved,
    RunStarted {
        task: Id,
        deadline: Option<Time>,
    },
    RunResumed {
        deadline: Option<Time>,
        add_budget: Option<u64>,
    },
    RunTaskOpened {
        ready: Vec<usize>,
    },
    StepStarted {
        step: usize,
        name: Name,
        task: Option<Id>,
        is_review: bool,
        deadline: Option<Time>,
    },
    StepSucceeded {
        step: usize,
        report: Report,
        unlocks: Vec<usize>,
    },
    StepTimedOut {
        step: usize,
    },
    StepFailed {
        step: usize,
        name: Name,
        reason: String,
    },
    ChangesRequested {
        step: usize,
        reviewer: Name,
        feedback: String,
    },
    /// `revised` is the step whose report this one replaces.
    ReviewReopened {
        step: usize,
        revised: Option<usize>,
        report: Report,
        deadline: Option<Time>,
    },
    RunTimedOut,
    RunSucceeded,
    RunFailed {
        reason: String,
    },
    /// `steps` were under way.
    RunCancelled {
        steps: Vec<usize>,
    },
    RunTaskClosed,
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Absent until some work of the actor has loaded it.
    pub graph: Option<Arc<Graph>>,
    pub delegation: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Work {
    OpenTask {
        attempt: u32,
    },
    /// Cancel the run if a person stops its task.
    WatchTask,
    Prompt(Ticket),
    Review(Ticket),
    Revise(Ticket),
    Abandon(Ticket),
    CloseTask {
        attempt: u32,
    },
}

impl fmt::Display for Ticket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.step, self.attempt, self.round)
    }
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Approved => "approved",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn actions(self) -> &'static [&'static str] {
        match self {
            Self::Planned => &["approve", "cancel"],
            Self::Approved => &["run", "cancel"],
            Self::Running => &["cancel"],
            Self::Failed => &["resume", "cancel"],
            Self::Succeeded | Self::Cancelled => &[],
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }
}

impl Report {
    /// As text. A part of the output that is not there reads as `null`.
    pub fn field(&self, field: &Field) -> String {
        match field {
            Field::TaskId => self.task.map(|task| task.to_string()).unwrap_or_default(),
            Field::Summary => self.summary.clone(),
            Field::Output(keys) => template::plain(descend(&self.output, keys).unwrap_or(&Value::Null)).into(),
        }
    }
}

fn descend<'a>(value: &'a Value, keys: &[impl AsRef<str>]) -> Option<&'a Value> {
    keys.iter().map(AsRef::as_ref).try_fold(value, |value, key| match value {
        Value::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => value.get(key),
    })
}

impl Workflow {
    pub fn stream(project: &Name, hash: &BlobId) -> StreamId {
        StreamId::new(project, Kind::Workflow, hash.as_str().parse::<Name>().expect("a hash is a valid name"))
    }

    pub fn unknown() -> Refusal {
        Refusal::not_found("This project has no workflow plan with that hash. Plan it first.")
    }

    pub fn steps_succeeded(&self) -> usize {
        self.succeeded.len()
    }

    /// Whether the run has ended and its task knows.
    pub fn is_settled(&self) -> bool {
        self.status.has_ended() && !self.task_is_open
    }

    pub fn ticket(&self, step: usize) -> Option<Ticket> {
        Some(Ticket { step, attempt: self.attempt, round: self.active.get(&step)?.round })
    }

    fn set_phase(&mut self, step: usize, phase: Phase) {
        self.active.entry(step).and_modify(|active| (active.phase, active.deadline) = (phase, None));
    }

    fn begin_attempt(&mut self, deadline: Option<Time>, stamp: &Stamp<'_>) {
        (self.status, self.deadline, self.runner) = (Status::Running, deadline, stamp.by.person().cloned());
        (self.attempt, self.failure, self.out_of_time) = (self.attempt + 1, None, false);
        self.ready.add_all(&std::mem::take(&mut self.failed));
    }
}

impl Aggregate for Workflow {
    type Command = Command;
    type Event = Event;
    type Facts = Facts;
    type Work = Work;

    fn decide(decision: &mut Decision<'_, Self>, command: Command, facts: &Facts) -> Result<(), Refusal> {
        run::decide(decision, command, facts)
    }

    fn advance(decision: &mut Decision<'_, Self>, facts: &Facts) {
        run::advance(decision, facts);
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::WorkflowPlanned(outline) => {
                (self.outline, self.planned_at) = (Some(outline.clone()), Some(stamp.at))
            }
            Event::WorkflowApproved => (self.status, self.approver) = (Status::Approved, stamp.by.person().cloned()),
            Event::RunStarted { task, deadline } => {
                (self.task, self.started_at) = (Some(*task), Some(stamp.at));
                self.begin_attempt(*deadline, stamp);
            }
            Event::RunResumed { deadline, add_budget } => {
                self.added_budget = self.added_budget.saturating_add(add_budget.unwrap_or(0));
                self.begin_attempt(*deadline, stamp);
            }
            Event::RunTaskOpened { ready } => {
                self.task_is_open = true;
                ready.iter().for_each(|step| self.ready.insert(*step));
            }
            Event::StepStarted { step, name: _, task, is_review, deadline } => {
                let phase = if *is_review { Phase::InReview } else { Phase::Working };
                self.ready.remove(*step);
                self.tasks_created += usize::from(task.is_some());
                self.active.insert(*step, Active { task: *task, deadline: *deadline, round: 1, phase });
            }
            Event::StepSucceeded { step, report: _, unlocks } => {
                self.active.remove(step);
                self.succeeded.insert(*step);
                unlocks.iter().for_each(|step| self.ready.insert(*step));
            }
            Event::StepTimedOut { step } => self.set_phase(*step, Phase::TimedOut),
            Event::StepFailed { step, name, reason } => {
                self.active.remove(step);
                self.ready.remove(*step);
                self.failed.insert(*step);
                self.failure.get_or_insert_with(|| format!("Step {name} failed: {reason}"));
            }
            Event::ChangesRequested { step, reviewer: _, feedback } => {
                self.set_phase(*step, Phase::Revising { feedback: feedback.clone() });
            }
            Event::ReviewReopened { step, deadline, .. } => {
                if let Some(active) = self.active.get_mut(step) {
                    (active.phase, active.deadline, active.round) = (Phase::InReview, *deadline, active.round + 1);
                }
            }
            Event::RunTimedOut => {
                (self.out_of_time, self.deadline) = (true, None);
                self.failure = Some("The run reached its timeout.".into());
            }
            Event::RunSucceeded => self.status = Status::Succeeded,
            Event::RunFailed { reason } => (self.status, self.failure) = (Status::Failed, Some(reason.clone())),
            Event::RunCancelled { .. } => {
                // The task may be on its way to being opened, so it is stopped whatever is known of it.
                (self.status, self.task_is_open) = (Status::Cancelled, self.task.is_some());
                self.active.clear();
            }
            Event::RunTaskClosed => self.task_is_open = false,
        }
        self.ended_at = self.status.has_ended().then(|| self.ended_at.unwrap_or(stamp.at));
    }

    fn owed(&self) -> Vec<Work> {
        let attempt = self.attempt;
        match (self.status == Status::Running, self.task_is_open) {
            (false, false) => Vec::new(),
            (false, true) => vec![Work::CloseTask { attempt }],
            (true, false) => vec![Work::OpenTask { attempt }],
            (true, true) => {
                let steps = self.active.iter().map(|(step, active)| {
                    let ticket = Ticket { step: *step, attempt, round: active.round };
                    match active.phase {
                        Phase::Working => Work::Prompt(ticket),
                        Phase::InReview => Work::Review(ticket),
                        Phase::Revising { .. } => Work::Revise(ticket),
                        Phase::TimedOut => Work::Abandon(ticket),
                    }
                });
                steps.chain([Work::WatchTask]).collect()
            }
        }
    }

    fn alarm(&self) -> Option<Time> {
        let deadlines = self.active.values().map(|active| active.deadline).chain([self.deadline]);
        deadlines.flatten().min().filter(|_| self.status == Status::Running && self.task_is_open)
    }

    fn correlation(&self) -> Option<Id> {
        self.task
    }
}
