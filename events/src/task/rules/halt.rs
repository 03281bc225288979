//! The ways that work comes to a halt: the end of a turn, a pause, an ending, an interruption and a crash.

use super::{
    Deciding,
    calls::{Charge, settle},
    gate::resolve,
};
use crate::{
    Effect, Id,
    task::{
        CallOutcome, Cleared, Ending, Event, Outcome, Pause, PauseReason, PendingCall, Purpose, Receipt, ReceiptItem,
        ReceiptKind, Stage, ToolStatus, TurnEnd,
    },
};

/// A harmless tool that has been caught in this many crashes may be their cause.
const MAX_RUNS: u32 = 3;
pub(super) const OUTCOME_UNKNOWN: &str = "The call was started, but its outcome is unknown: it may or may not have taken effect. \
                               It will not be run again. Check before you repeat it.";

pub(super) fn end_turn(task: &mut Deciding<'_>, reason: TurnEnd, detail: Option<String>) {
    if task.turn.open {
        task.emit(Event::TurnEnded { reason, detail });
    }
}

pub(super) fn pause_for_person(task: &mut Deciding<'_>) {
    pause(task, Pause { reason: PauseReason::Person, detail: "Someone pressed Pause.".into() });
}

pub(super) fn pause(task: &mut Deciding<'_>, pause: Pause) {
    // Calls that wait on a card keep their turn open, and go on after Resume.
    if task.pending.is_empty() {
        end_turn(task, if task.parked { TurnEnd::Concluded } else { TurnEnd::Interrupted }, None);
    }
    task.emit(Event::TaskPaused(pause));
}

/// The model is what keeps the task from going on.
pub(super) fn hold_for_model(task: &mut Deciding<'_>, detail: String) {
    hold(task, Pause { reason: PauseReason::FailedTurns, detail });
}

/// The task cannot go on by itself. A child pauses only for a cause that pauses its whole tree, since only the task
/// with the bar has somebody to resume it.
pub(super) fn hold(task: &mut Deciding<'_>, cause: Pause) {
    match task.spec.purpose {
        Purpose::Goal | Purpose::Lead | Purpose::Container => pause(task, cause),
        Purpose::Child(_) if cause.reason.is_shared() => pause(task, cause),
        Purpose::Child(_) | Purpose::Query { .. } => {
            let words = Some(&task.last_words).filter(|words| !words.is_empty());
            let summary = words.map_or(cause.detail.clone(), |words| format!("{}\nLast said: {words}", cause.detail));
            end(task, Ending::new(Outcome::Stuck, summary));
        }
        Purpose::Chat => drop_reply(task, TurnEnd::Failed, cause.detail),
    }
}

/// Puts a chat to rest with nothing left to answer, and says why in its session.
pub(super) fn drop_reply(task: &mut Deciding<'_>, reason: TurnEnd, why: String) {
    while let Some(note) = task.notes.first() {
        task.emit(Event::NoteWithdrawn { note: note.id });
    }
    if !task.turn.open {
        task.emit(Event::TurnStarted);
    }
    cancel_step(task);
    end_turn(task, reason, Some(why));
    if !task.parked {
        task.emit(Event::TaskParked);
    }
}

pub(super) fn drop_follow_ups(task: &mut Deciding<'_>, why: &str) {
    while !task.follow_ups.is_empty() {
        task.emit(Event::FollowUpDone { failure: Some(why.into()) });
    }
}

pub(in crate::task) fn end(task: &mut Deciding<'_>, mut ending: Ending) {
    let mut receipt = cancel_step(task);
    if ending.outcome == Outcome::Stopped {
        let item = |kind, name: &str, count| ReceiptItem {
            task: task.spec.id,
            kind,
            name: name.into(),
            count,
            arguments: None,
        };
        let replies = Some(task.counts.replies).filter(|count| *count > 0);
        receipt.completed.extend(replies.map(|count| item(ReceiptKind::ModelCall, "model", count)));
        receipt.completed.extend(task.tools_used.iter().map(|(tool, count)| item(ReceiptKind::Tool, tool, *count)));
        ending.receipt = Some(receipt);
    }
    end_turn(task, if ending.outcome == Outcome::Stopped { TurnEnd::Interrupted } else { TurnEnd::Concluded }, None);
    task.emit(Event::TaskEnded(Box::new(ending)));
}

pub(super) fn stop(task: &mut Deciding<'_>) {
    let who = task.by().person().map_or(String::new(), |person| format!(" by {person}"));
    let why = format!("Stopped{who}.");
    if task.spec.purpose != Purpose::Chat {
        end(task, Ending::new(Outcome::Stopped, why));
    } else if task.is_replying() {
        drop_follow_ups(task, &why);
        drop_reply(task, TurnEnd::Interrupted, why);
    }
}

pub(super) fn erase(task: &mut Deciding<'_>) {
    if task.is_erased {
        return;
    }
    drop_follow_ups(task, "The task was erased.");
    if task.is_live() {
        stop(task);
    }
    if task.spec.purpose != Purpose::Chat && task.cleared != Some(Cleared::ByPerson) {
        task.emit(Event::TaskCleared { superseded: false });
    }
    task.emit(Event::TaskErased);
}

pub(super) fn interrupt(task: &mut Deciding<'_>) {
    cancel_step(task);
    end_turn(task, TurnEnd::Interrupted, None);
}

/// Aborts the model call, gives every tool call a result and withdraws every card.
fn cancel_step(task: &mut Deciding<'_>) -> Receipt {
    let mut receipt = Receipt::default();
    let id: Id = task.spec.id;
    let item = |kind, name: &str, arguments| ReceiptItem { task: id, kind, name: name.into(), count: 1, arguments };
    if let Some(call) = &task.call {
        receipt.cancelled.push(item(ReceiptKind::ModelCall, &call.reservation.model, None));
        settle(task, Charge::Reservation, CallOutcome::Aborted);
    }
    for card in task.cards.clone() {
        receipt.cancelled.push(item(ReceiptKind::Card, card.tool.as_deref().unwrap_or("card"), card.arguments));
        task.emit(Event::CardWithdrawn { card: card.id });
    }
    for PendingCall { call, stage, .. } in task.pending.clone() {
        let listed = item(ReceiptKind::Tool, &call.name, call.parse_arguments().ok());
        if matches!(stage, Stage::Running { effect: Effect::Outside | Effect::Idempotent, .. }) {
            receipt.unknown.push(listed);
            resolve(task, &call, ToolStatus::Unknown, OUTCOME_UNKNOWN);
        } else {
            receipt.cancelled.extend(Some(listed).filter(|_| !matches!(stage, Stage::Asked { .. })));
            resolve(task, &call, ToolStatus::Cancelled, "The call was cancelled, because the turn had ended.");
        }
    }
    receipt
}

pub(in crate::task) fn recover(task: &mut Deciding<'_>) {
    if task.call.is_some() {
        settle(task, Charge::Reservation, CallOutcome::Lost);
        end_turn(task, TurnEnd::Interrupted, None);
    }
    for PendingCall { call, stage, .. } in task.pending.clone() {
        match stage {
            Stage::Running { effect, runs } if effect == Effect::Outside || runs >= MAX_RUNS => {
                resolve(task, &call, ToolStatus::Unknown, format!("The server restarted. {OUTCOME_UNKNOWN}"));
            }
            Stage::Running { effect, .. } => {
                task.emit(Event::ToolStarted { call_id: call.id, tool: call.name, effect })
            }
            Stage::New | Stage::Asked { .. } | Stage::Approved { .. } => {}
        }
    }
}
