//! A task: a goal that is worked on turn after turn. Chats, assignments and queries are tasks too.

mod approval;
mod budget;
mod capability;
mod card;
mod child;
mod command;
mod contract;
mod event;
mod evolve;
mod facts;
mod prompts;
mod room;
mod rules;
mod size;
mod spec;
mod state;
mod status;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod waiting;
mod work;

pub use budget::{Draw, Need};
pub use capability::{Capability, Power};
pub use card::{Answer, AnsweredCard, Card, CardDecision, CardKind, PinnedFile};
pub use child::{Child, ChildRequest, Children, Judgement, Orders, OrdersMark, Report, SentBack, Showing, Verdict};
pub use command::{
    BudgetEdit, CallFailure, Command, Control, Delivery, Edit, FailureKind, Preparation, SlotUse, Worked,
};
pub use contract::{
    Contract, Doubts, Notification, Progress, ProgressPhase, Requirement, RequirementStatus, Todo, TodoPhase,
    TodoStatus,
};
pub use event::{
    AfterFailure, Author, CallOutcome, CallPurpose, Conversation, Event, FileChange, FollowUp, Note, Reservation,
    Settlement, ToolOutcome, ToolStatus, TurnEnd, Warning,
};
pub use facts::{Admission, Facts, Files, ModelTerms, World};
pub use rules::says_stop;
pub use spec::{
    Firing, Limits, Lineage, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Mode, OnFailure, Purpose, Role, Source, Spec,
};
pub use state::{CallInFlight, Cleared, Counts, PendingCall, ReplySpend, Stage, Stopwatch, Task};
pub use status::{
    Action, Choice, Ending, Needs, Outcome, Pause, PauseReason, Receipt, ReceiptItem, ReceiptKind, State, Status,
};
pub use tools::{OPTIONAL_TOOLS, is_own_tool};
pub use transcript::Transcript;
pub use waiting::Waiting;
pub use work::Work;

use crate::{Aggregate, Decision, Id, Refusal, Stamp, Time};

/// The code of a control that would revive the task, and so must go through its host's slot.
pub const NEEDS_SLOT: &str = "needs_slot";
/// The tool by which a chat gives its own agent or channel a task.
pub const TASK_START: &str = "task_start";

impl Aggregate for Task {
    type Command = Command;
    type Event = Event;
    type Facts = Option<Facts>;
    type Work = Work;

    fn decide(task: &mut Decision<'_, Self>, command: Command, facts: &Option<Facts>) -> Result<(), Refusal> {
        rules::decide(task, command, facts.as_ref())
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
        self.turn.retry_at.into_iter().chain(self.deadline()).min()
    }

    fn correlation(&self) -> Option<Id> {
        self.exists().then(|| self.spec.root())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
