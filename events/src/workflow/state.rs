//! A workflow's events, and the state that they fold into.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Outline, Report, Ticket, step_set::StepSet};
use crate::{BlobId, Id, Kind, Name, Refusal, Stamp, StreamId, Time};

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
    pub(super) ready: StepSet,
    pub(super) succeeded: StepSet,
    failed: StepSet,
    pub(super) tasks_created: usize,
    /// Whether the run's task has been told that this attempt began, and not yet that it ended.
    pub(super) task_is_open: bool,
    pub(super) out_of_time: bool,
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

    pub(super) fn fold(&mut self, event: &Event, stamp: &Stamp<'_>) {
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

    fn set_phase(&mut self, step: usize, phase: Phase) {
        self.active.entry(step).and_modify(|active| (active.phase, active.deadline) = (phase, None));
    }

    fn begin_attempt(&mut self, deadline: Option<Time>, stamp: &Stamp<'_>) {
        (self.status, self.deadline, self.runner) = (Status::Running, deadline, stamp.by.person().cloned());
        (self.attempt, self.failure, self.out_of_time) = (self.attempt + 1, None, false);
        self.ready.add_all(&std::mem::take(&mut self.failed));
    }
}
