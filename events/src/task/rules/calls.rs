//! Opening a conversation, and settling each attempt at a model call.

use chrono::TimeDelta;

use super::{
    Deciding,
    gate::refuse,
    halt::{end, end_turn},
    pin_decisions,
};
use crate::{
    Credits, Kind, Reply, Usage,
    task::{
        AfterFailure, CallFailure, CallInFlight, CallOutcome, CallPurpose, Conversation, Ending, Event, Facts,
        FailureKind, FollowUp, Outcome, Preparation, Purpose, Settlement, TurnEnd, prompts, size,
    },
};

/// On each model, within one turn.
const MAX_ATTEMPTS: u32 = 4;
const MAX_CALLS_IN_REPLY: usize = 128;
/// How many agents can pass the word on with no person between.
const MAX_HOPS: u32 = 4;

pub(super) fn open_conversation(task: &mut Deciding<'_>, preparation: Preparation, facts: &Facts) {
    let Preparation { model, setup, system, tools, tools_bytes, earlier } = preparation;
    if task.call.is_some() || !task.pending.is_empty() || !task.is_due() || task.context.setup == Some(setup) {
        return;
    }
    pin_decisions(task, facts);
    let (opening, from_revision) = (prompts::opening(task, facts, earlier), task.context.from_revision);
    let conversation = Conversation { model, setup, system, tools, tools_bytes, opening, from_revision };
    task.emit(Event::ConversationOpened(Box::new(conversation)));
}

/// How a call is charged.
pub(super) enum Charge {
    Reported(Usage),
    Estimated(Usage),
    Reservation,
    Nothing,
}

pub(super) fn settle(task: &mut Deciding<'_>, charge: Charge, outcome: CallOutcome) {
    let Some(CallInFlight { reservation, since }) = task.call.clone() else { return };
    let (usage, cost, estimated) = match charge {
        Charge::Reported(usage) => (usage, reservation.prices.cost(&usage), false),
        Charge::Estimated(usage) => (usage, reservation.prices.cost(&usage).min(reservation.amount), true),
        Charge::Reservation => {
            let usage = Usage {
                input: reservation.max_input_tokens,
                output: reservation.max_output_tokens,
                ..Usage::default()
            };
            (usage, reservation.amount, true)
        }
        Charge::Nothing => (Usage::default(), Credits::ZERO, false),
    };
    task.emit(Event::CallSettled(Box::new(Settlement {
        call: reservation.call,
        purpose: reservation.purpose,
        agent: reservation.agent,
        model: reservation.model,
        cost,
        usage,
        estimated,
        duration_ms: (task.now() - since).num_milliseconds().max(0).unsigned_abs(),
        outcome,
    })));
}

fn purpose(task: &Deciding<'_>) -> Option<CallPurpose> {
    task.call.as_ref().map(|call| call.reservation.purpose)
}

pub(super) fn replied(task: &mut Deciding<'_>, mut reply: Reply, usage: Option<Usage>, facts: &Facts) {
    let Some(reserved) = task.call.as_ref().map(|call| &call.reservation) else { return };
    let purpose = reserved.purpose;
    // An estimate errs high, because the budget must also hold against the provider's own bill.
    let estimate = || {
        let seen = if reply.truncated { u64::MAX } else { size::of_reply(&reply) };
        Usage { input: reserved.max_input_tokens, output: seen.min(reserved.max_output_tokens), ..Usage::default() }
    };
    let charge = usage.map_or_else(|| Charge::Estimated(estimate()), Charge::Reported);
    if reply.calls.len() > MAX_CALLS_IN_REPLY {
        reply.calls.truncate(MAX_CALLS_IN_REPLY);
        (reply.truncated, reply.opaque) = (true, None);
    }
    let (text, truncated, has_calls) = (reply.text.trim().to_owned(), reply.truncated, !reply.calls.is_empty());
    settle(task, charge, CallOutcome::Replied(reply));
    let written = Some(text.clone()).filter(|text| !text.is_empty());
    match purpose {
        CallPurpose::Summary => summarised(task, written),
        CallPurpose::Closing => closed(task, written, facts),
        CallPurpose::Step if !has_calls => answered(task, text, facts),
        CallPurpose::Step if truncated => {
            while let Some(pending) = task.pending.first() {
                let why = "Your reply was cut off, so none of its calls ran. Make fewer or shorter calls.";
                refuse(task, &pending.call.clone(), why);
            }
        }
        CallPurpose::Step => {}
    }
}

fn answered(task: &mut Deciding<'_>, text: String, facts: &Facts) {
    end_turn(task, TurnEnd::Answered, None);
    let spec = &task.spec;
    let has_only_words = spec.lineage().is_some_and(|lineage| lineage.output_schema.is_none())
        && facts.definition().is_some_and(|agent| !agent.has_tools());
    let is_single_turn = spec.max_turns == Some(1) && spec.mode != crate::task::Mode::Complex;
    if spec.purpose == Purpose::Chat {
        if spec.session.kind == Kind::Channel && text.contains('@') && task.turn.hops < MAX_HOPS {
            task.emit(Event::FollowUpOwed(FollowUp::Mention { id: task.new_id(), text, hops: task.turn.hops + 1 }));
        }
    } else if (has_only_words || is_single_turn) && task.notes.is_empty() && task.children.running().next().is_none() {
        end(task, Ending::new(Outcome::Done, text));
    }
}

fn summarised(task: &mut Deciding<'_>, summary: Option<String>) {
    let summary = summary.unwrap_or_else(|| prompts::assembled_summary(task, "Older steps were dropped."));
    task.emit(Event::HistorySummarised { summary, from_revision: task.context.last_reply_revision });
}

fn closed(task: &mut Deciding<'_>, summary: Option<String>, facts: &Facts) {
    // The budget may have been raised while the call was in flight.
    if task.affords_step(facts) {
        return;
    }
    let summary = summary.unwrap_or_else(|| prompts::assembled_summary(task, "The budget is used."));
    end(task, Ending::new(Outcome::BudgetUsed, summary));
}

pub(super) fn failed(task: &mut Deciding<'_>, failure: CallFailure, facts: &Facts) {
    let Some(purpose) = purpose(task) else { return };
    let context = &task.context;
    let has_history = context.replies > 0;
    let only_last_step = context.from_revision >= context.last_reply_revision;
    let overflows = failure.kind == FailureKind::ContextOverflow && has_history;
    let next = match failure.kind {
        FailureKind::Transient if task.turn.attempts + 1 < MAX_ATTEMPTS => {
            AfterFailure::RetryAt(task.now() + back_off(task, &failure, facts))
        }
        FailureKind::Transient if facts.fallback.is_some() && !task.turn.on_fallback => AfterFailure::FallBack,
        FailureKind::ContextOverflow if overflows && purpose != CallPurpose::Closing => AfterFailure::Summarise,
        FailureKind::Transient | FailureKind::Permanent | FailureKind::ContextOverflow => AfterFailure::GiveUp,
    };
    let charge = if failure.may_be_billed { Charge::Reservation } else { Charge::Nothing };
    settle(task, charge, CallOutcome::Failed { error: failure.error.clone(), next });
    match (next, purpose) {
        (AfterFailure::GiveUp, CallPurpose::Closing) => closed(task, None, facts),
        (AfterFailure::GiveUp, _) => end_turn(task, TurnEnd::Failed, Some(failure.error)),
        (AfterFailure::Summarise, CallPurpose::Summary) => summarised(task, None),
        (AfterFailure::Summarise, _) if only_last_step => {
            let why = "The last step did not fit in the context and was dropped, so ask for less at a time.";
            let summary = prompts::assembled_summary(task, why);
            task.emit(Event::HistorySummarised { summary, from_revision: task.next_revision() });
        }
        (AfterFailure::Summarise | AfterFailure::RetryAt(_) | AfterFailure::FallBack, _) => {}
    }
}

fn back_off(task: &Deciding<'_>, failure: &CallFailure, facts: &Facts) -> TimeDelta {
    const LONGEST_MS: u64 = 3_600_000;

    let delay = facts.terms(task).map_or(0, |terms| terms.retry_delay_ms).min(LONGEST_MS) << task.turn.attempts;
    // Tasks that failed together should not all come back together.
    let spread = task.stream().key.bytes().map(u64::from).sum::<u64>() % 64;
    let delay = (delay + delay * spread / 256).max(failure.retry_after_ms.unwrap_or(0)).min(LONGEST_MS);
    TimeDelta::milliseconds(delay.cast_signed())
}
