//! What a task is given, records and reports. Other aggregates and the API share these, so they import no rules.

mod capability;
mod card;
mod child;
mod command;
mod contract;
mod event;
mod spec;
mod status;

pub use capability::{Capability, Power};
pub use card::{Answer, AnsweredCard, Approval, Card, CardDecision, CardKind, PinnedFile, Proposal};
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
pub use spec::{
    Firing, Limits, Lineage, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Mode, OnFailure, Purpose, Rerun, Role, Source,
    Spec,
};
pub use status::{
    Action, Choice, Ending, Needs, Outcome, Pause, PauseReason, Receipt, ReceiptItem, ReceiptKind, State, Status,
};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
