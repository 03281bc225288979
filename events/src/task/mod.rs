//! A task: a goal that is worked on turn after turn. Chats, assignments and queries are tasks too.

mod approval;
mod budget;
mod consulted;
mod evolve;
mod facts;
mod prompts;
mod room;
mod rules;
mod size;
mod state;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod types;
mod waiting;
mod work;

pub use budget::{Draw, Need};
pub use facts::{Admission, Facts, Files, ModelTerms, World};
pub use rules::says_stop;
pub use state::{CallInFlight, Cleared, Counts, PendingCall, ReplySpend, Stage, Stopwatch, Task};
pub use tools::{is_own_tool, optional_tools};
pub use transcript::Transcript;
pub use types::*;
pub use waiting::Waiting;
pub use work::Work;

use crate::{Aggregate, Decision, Id, Refusal, Stamp, Time, Version};

/// The tool by which a chat gives its own agent or channel a task.
pub const TASK_START: &str = "task_start";
pub const PUBLISH: &str = "publish";
pub const READ_NOTES: &str = "read_notes";

impl Aggregate for Task {
    type Command = Command;
    type Event = Event;
    type Facts = Option<Facts>;
    type Work = Work;

    fn decide(task: &mut Decision<'_, Self>, command: Command, facts: &Option<Facts>) -> Result<(), Refusal> {
        rules::decide(task, command, facts.as_ref())
    }

    fn version(&self, _: &Command) -> Option<Version> {
        Some(Version::of(&(&self.spec.goal, self.spec.budget, self.spec.on_failure)))
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        evolve::evolve(self, event, stamp);
    }

    fn advance(task: &mut Decision<'_, Self>, facts: &Option<Facts>) {
        if let Some(facts) = facts {
            rules::advance(task, facts);
        }
    }

    fn recover(task: &mut Decision<'_, Self>) {
        rules::recover(task);
    }

    fn owed(&self) -> Vec<Work> {
        self.work()
    }

    fn alarm(&self) -> Option<Time> {
        self.turn.back_off.map(|wait| wait.until).into_iter().chain(self.deadline()).min()
    }

    fn correlation(&self) -> Option<Id> {
        self.exists().then(|| self.spec.root())
    }
}
