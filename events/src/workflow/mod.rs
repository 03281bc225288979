//! A workflow: one immutable plan, a person's approval of it, and its one run.
//!
//! The plan is a blob, and its hash is the stream's key. It reaches the rules as a fact, and the steps' reports stay in
//! the events, so the state holds only what is running and a few bits for each other step.

pub mod file;
mod plan;
mod run;
mod state;
mod step_set;
mod template;
#[cfg(test)]
mod tests;

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::{
    plan::{Graph, Limits, Outline, Plan, Step, StepAction, Target},
    state::{Active, Event, Phase, Status, Workflow},
    template::{Field, Reference, Template},
};
use crate::{Aggregate, Decision, Id, Name, Refusal, Stamp, Time};

/// The most agent and task steps that run at once, and also the most reviews that are open at once.
const MAX_CONCURRENCY: usize = 64;
/// In characters, with every value in.
pub const MAX_PROMPT: usize = crate::task::MAX_TEXT_CHARACTERS;
pub const MAX_REVIEW_TITLE: usize = 200;

/// What a step that succeeded hands on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub task: Option<Id>,
    pub summary: String,
    /// The summary again, for a step with no schema.
    pub output: Value,
}

impl Report {
    /// As text. A part of the output that is not there reads as `null`.
    pub fn field(&self, field: &Field) -> String {
        match field {
            Field::TaskId => self.task.map(|task| task.to_string()).unwrap_or_default(),
            Field::Summary => self.summary.clone(),
            Field::Output(keys) => {
                template::plain(template::descend(&self.output, keys).unwrap_or(&Value::Null)).into()
            }
        }
    }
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
        self.fold(event, stamp);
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
