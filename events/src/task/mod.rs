//! A task: a goal that is worked on turn after turn. Chats, assignments and queries are tasks too.

mod capability;
mod card;
mod child;
mod command;
mod contract;
mod event;
mod evolve;
mod size;
mod spec;
mod state;
mod status;
mod tools;

pub use capability::{Capability, Power};
pub use card::{Answer, AnsweredCard, Card, CardDecision, CardKind};
pub use child::{Child, ChildRequest, Children, Judgement, Orders, OrdersMark, Report, Verdict};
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
pub use spec::{
    Firing, Limits, Lineage, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Mode, OnFailure, Purpose, Role, Source, Spec,
};
pub use state::{CallInFlight, Cleared, Counts, PendingCall, Stage, Stopwatch, Task};
pub use status::{
    Action, Choice, Ending, Needs, Outcome, Pause, PauseReason, Receipt, ReceiptItem, ReceiptKind, State, Status,
};

use crate::{Aggregate, Decision, Refusal, Stamp};

/// The code of a control that would revive the task, and so must go through its host's slot.
pub const NEEDS_SLOT: &str = "needs_slot";

impl Aggregate for Task {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn decide(_: &mut Decision<'_, Self>, _: Command, (): &()) -> Result<(), Refusal> {
        Err(Refusal::unavailable("Tasks have no rules yet."))
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        evolve::evolve(self, event, stamp);
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
