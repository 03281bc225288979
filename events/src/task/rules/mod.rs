//! A task's decisions.

mod allowances;
mod calls;
mod cards;
mod controls;
mod edits;
mod failures;
mod family;
mod gate;
mod halt;
mod messages;
mod news;
mod restore;
mod sign_off;
mod turns;

pub(super) use cards::open_card;
pub(super) use family::{cancel, check_send_back, check_spawn};
pub(super) use gate::{refuse, resolve};
pub(super) use halt::{end, recover};
pub use messages::says_stop;
pub(super) use turns::advance;

use super::{Author, Command, Event, Facts, Note, SlotUse, Spec, Task, Worked};
use crate::{Decision, Id, Refusal};

pub(super) type Deciding<'a> = Decision<'a, Task>;

pub(super) fn decide(task: &mut Deciding<'_>, command: Command, facts: Option<&Facts>) -> Result<(), Refusal> {
    match (command, facts) {
        (Command::Start(spec), _) => start(task, spec),
        (Command::TakeSlot { claim, .. }, _) if claim <= task.claim => Ok(()),
        (Command::TakeSlot { claim, start: SlotUse::Start(spec) }, _) => {
            start(task, spec)?;
            task.emit(Event::SlotTaken { claim });
            Ok(())
        }
        (Command::Chat { spec, note, delivery }, _) => {
            start(task, spec)?;
            messages::chat(task, note, delivery)
        }
        (Command::Obey(orders), _) => {
            family::obey(task, *orders);
            Ok(())
        }
        (Command::HoldForRestore, _) => always(|| restore::hold(task)),
        (_, None) => Err(Refusal::not_found(format!("There is no task {}.", task.stream().key))),
        (Command::Erase, Some(_)) => always(|| halt::erase(task)),
        (Command::CloseConversation, Some(_)) => always(|| task.emit(Event::ConversationClosed)),
        (Command::Reopen { .. }, Some(_)) if task.is_erased => Err(controls::wrong_state(task, "go on")),
        (Command::TakeSlot { claim, start: SlotUse::Revive(control) }, Some(facts)) => {
            controls::control(task, control, facts, true)?;
            task.emit(Event::SlotTaken { claim });
            Ok(())
        }
        (Command::Control(control), Some(facts)) => {
            let needs_no_slot = task.spec.rerun.is_some();
            controls::control(task, control, facts, needs_no_slot)
        }
        (Command::Spawn(request), Some(facts)) => family::spawn(task, request, facts),
        (Command::SendBack { child, dispatch, feedback }, Some(_)) => {
            family::send_back(task, child, dispatch, feedback)
        }
        (Command::OpenCard(card), Some(_)) => cards::open_alone(task, card),
        (Command::Supersede, Some(_)) => always(|| {
            if task.ending().is_some() && !task.actions().is_empty() && task.cleared.is_none() {
                task.emit(Event::TaskCleared { superseded: true });
            }
        }),
        (Command::CancelChild { child }, Some(_)) => always(|| family::cancel(task, child)),
        (Command::WithdrawCard { card }, Some(_)) => always(|| cards::withdraw(task, card, "The card was withdrawn.")),
        (Command::Conclude(ending), Some(_)) => always(|| {
            if task.is_live() {
                end(task, *ending);
            }
        }),
        (Command::Reopen { budget }, Some(_)) => family::reopen(task, budget),
        (Command::Report { child, report }, Some(_)) => always(|| family::take_report(task, child, report)),
        (Command::ChildPaused { child, version, pause }, Some(_)) => {
            always(|| family::pause_with_child(task, child, version, pause))
        }
        (Command::Pool(command), facts @ Some(_)) => always(|| {
            if let Some(change) = task.pool.decide(command, task.pool_limit(facts)) {
                task.emit(Event::PoolChanged(change));
            }
        }),
        (Command::Recall { pool, epoch }, Some(facts)) => always(|| {
            let is_held = task.allowance(&pool).is_none_or(|held| held.epoch == epoch && !held.released);
            if is_held && task.call.is_none() && !task.has_drawn_for_next_call(&pool, facts) {
                task.emit(Event::AllowanceReleased { pool });
            }
        }),
        (Command::Worked(worked), Some(facts)) => always(|| take_result(task, worked, facts)),
    }
}

/// For a command that is never refused: if it does not fit, it is stale, and changes nothing.
fn always(rule: impl FnOnce()) -> Result<(), Refusal> {
    rule();
    Ok(())
}

fn start(task: &mut Deciding<'_>, spec: Box<Spec>) -> Result<(), Refusal> {
    if !task.exists() {
        spec.check()?;
        task.emit(Event::TaskStarted(spec));
    }
    Ok(())
}

fn take_result(task: &mut Deciding<'_>, worked: Worked, facts: &Facts) {
    let is_in_flight = |call| task.call.as_ref().is_some_and(|flight| flight.reservation.call == call);
    let event = match worked {
        Worked::Prepared(preparation) => return calls::open_conversation(task, *preparation, facts),
        Worked::Replied { call, reply, usage, provider_model } if is_in_flight(call) => {
            return calls::replied(task, reply, usage, provider_model, facts);
        }
        Worked::CallFailed { call, failure } if is_in_flight(call) => return failures::failed(task, failure, facts),
        Worked::Replied { .. } | Worked::CallFailed { .. } => None,
        Worked::ToolEnded { call, outcome } => {
            let is_pending = task.pending.iter().any(|pending| pending.call.id == outcome.result.call_id);
            (call == task.counts.calls && is_pending).then_some(Event::ToolFinished(outcome))
        }
        Worked::Proposed { call, call_id, proposal } if call == task.counts.calls => {
            return cards::propose(task, &call_id, *proposal, facts);
        }
        Worked::Proposed { .. } => None,
        Worked::Granted { pool, epoch, granted, is_all_there_is } => {
            let is_current = task.allowance(&pool).map_or(epoch == 0, |held| held.epoch == epoch && !held.released);
            (is_current && task.call.is_none()).then_some(Event::AllowanceGranted { pool, granted, is_all_there_is })
        }
        Worked::Returned { pool, epoch } => {
            let is_current = task.allowance(&pool).is_some_and(|held| held.epoch == epoch && held.released);
            is_current.then_some(Event::AllowanceReturned { pool })
        }
        Worked::Directed { child, version } => {
            let is_news = task.children.all.get(&child).is_some_and(|child| child.directed_version < version);
            is_news.then_some(Event::ChildDirected { child, version })
        }
        Worked::Reported { dispatch } => {
            (task.family.reported_dispatch < dispatch).then_some(Event::ReportDelivered { dispatch })
        }
        Worked::FollowedUp { id, failure } => {
            task.follow_ups.front().is_some_and(|first| first.id() == id).then_some(Event::FollowUpDone { failure })
        }
    };
    if let Some(event) = event {
        task.emit(event);
    }
}

/// The person who acted, if one did, becomes the runner.
fn take_over(task: &mut Deciding<'_>) {
    if let Some(runner) = task.by().person().filter(|person| **person != task.spec.runner) {
        task.emit(Event::RunnerChanged { runner: runner.clone() });
    }
}

/// Records the version of the session's decisions that the model is about to get, and says whether it is new.
fn pin_decisions(task: &mut Deciding<'_>, facts: &Facts) -> bool {
    let version = facts.decisions.as_ref().map(Id::derive);
    let is_new = version != task.context.decisions;
    if is_new {
        task.emit(Event::DecisionsPinned { version });
    }
    is_new
}

/// Has the runtime say something at the next model call.
fn queue_remark(task: &mut Deciding<'_>, text: impl Into<String>) {
    task.emit(Event::NoteQueued(Note::new(task.new_id(), Author::Runtime, text)));
}

/// Has the runtime say something now. It must not come between a tool call and its result.
fn tell(task: &mut Deciding<'_>, text: impl Into<String>) {
    task.emit(Event::Told { text: text.into(), notes: Vec::new() });
}
