//! Opening a conversation, and settling each reply.

use super::{
    Deciding,
    gate::refuse,
    halt::{end, end_turn, hold_for_model},
    pin_decisions, tell,
};
use crate::{
    Credits, Kind, Reply, Usage, fill,
    task::{
        CallInFlight, CallOutcome, CallPurpose, Conversation, Ending, Event, Facts, FollowUp, Outcome, Preparation,
        Purpose, Settlement, TurnEnd, prompts, size,
    },
    templates,
};

const MAX_CALLS_IN_REPLY: usize = 128;
const MAX_CUT_OFFS: u32 = 3;
/// How many agents can pass the word on with no person between.
const MAX_HOPS: u32 = 4;

pub(super) fn open_conversation(task: &mut Deciding<'_>, preparation: Preparation, facts: &Facts) {
    let Preparation { model, setup, system, tools, tools_bytes, earlier } = preparation;
    if task.call.is_some() || !task.pending.is_empty() || !task.is_due() || task.context.setup == Some(setup) {
        return;
    }
    pin_decisions(task, facts);
    let (opening, from_revision) = (prompts::opening(task, facts, earlier, task.now()), task.context.from_revision);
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
    settle_as(task, charge, outcome, None);
}

fn settle_as(task: &mut Deciding<'_>, charge: Charge, outcome: CallOutcome, answered_by: Option<String>) {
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
        provider_model: answered_by.or(reservation.provider_model),
        cost,
        usage,
        estimated,
        duration_ms: (task.now() - since).num_milliseconds().max(0).unsigned_abs(),
        outcome,
    })));
}

pub(super) fn replied(
    task: &mut Deciding<'_>,
    mut reply: Reply,
    usage: Option<Usage>,
    provider_model: Option<String>,
    facts: &Facts,
) {
    let Some(reserved) = task.call.as_ref().map(|call| &call.reservation) else { return };
    let (purpose, limit) = (reserved.purpose, reserved.max_output_tokens);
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
    let (text, has_calls) = (reply.text.trim().to_owned(), !reply.calls.is_empty());
    let (is_whole, refusal) = (!reply.truncated, reply.refusal.clone());
    settle_as(task, charge, CallOutcome::Replied(reply), provider_model);
    let written = Some(text.clone()).filter(|text| is_whole && !text.is_empty());
    match (purpose, refusal, written) {
        (CallPurpose::Closing, _, written) => closed(task, written, facts),
        (_, Some(explanation), _) => {
            refuse_all(task, "The provider refused this reply, so none of its calls ran.");
            hold_for_model(
                task,
                format!("The model refused to answer: {explanation} Change the request, or use another model."),
            );
        }
        (CallPurpose::Summary, _, Some(summary)) => summarised(task, summary),
        (CallPurpose::Summary, _, None) => cut_off(task, limit),
        (CallPurpose::Step, ..) if !is_whole => {
            let remark = fill(templates::CUT_OFF, &[("limit", &limit)]);
            if has_calls {
                refuse_all(task, &remark)
            } else {
                tell(task, remark)
            }
            cut_off(task, limit);
        }
        (CallPurpose::Step, ..) if !has_calls => answered(task, text, facts),
        (CallPurpose::Step, ..) => {}
    }
}

fn refuse_all(task: &mut Deciding<'_>, why: &str) {
    while let Some(pending) = task.pending.first() {
        refuse(task, &pending.call.clone(), why);
    }
}

/// The model tries again. An incomplete summary replaces nothing, and an incomplete reply answers nothing.
fn cut_off(task: &mut Deciding<'_>, limit: u64) {
    if task.counts.cut_offs >= MAX_CUT_OFFS {
        let detail = format!(
            "{MAX_CUT_OFFS} replies in a row were cut off or incomplete, the last at a limit of {limit} output tokens. \
             Raise the model's max_output_tokens or the budget, or ask for less at a time."
        );
        hold_for_model(task, detail);
    }
}

fn answered(task: &mut Deciding<'_>, text: String, facts: &Facts) {
    end_turn(task, TurnEnd::Answered, None);
    let spec = &task.spec;
    let has_only_words = spec.lineage().is_some_and(|lineage| lineage.output_schema.is_none())
        && facts.definition().is_some_and(|agent| !agent.has_tools());
    let is_single_turn = spec.max_turns == Some(1) && spec.mode != crate::task::Mode::Complex;
    let is_alone = task.children.running().next().is_none() && task.children.unread.is_empty();
    if spec.purpose == Purpose::Chat {
        if spec.session.kind == Kind::Channel && text.contains('@') && task.turn.hops < MAX_HOPS {
            let (hops, left) = (task.turn.hops + 1, Some(task.left_of_reply(facts)));
            task.emit(Event::FollowUpOwed(FollowUp::Mention { id: task.new_id(), text, hops, left }));
        }
    } else if (has_only_words || is_single_turn) && task.notes.is_empty() && is_alone {
        end(task, Ending::new(Outcome::Done, text));
    }
}

pub(super) fn summarised(task: &mut Deciding<'_>, summary: String) {
    task.emit(Event::HistorySummarised { summary, from_revision: task.context.last_reply_revision });
}

pub(super) fn closed(task: &mut Deciding<'_>, summary: Option<String>, facts: &Facts) {
    // The budget may have been raised while the call was in flight.
    if !task.affords_step(facts) {
        out_of_budget(task, summary, facts);
    }
}

pub(super) fn out_of_budget(task: &mut Deciding<'_>, summary: Option<String>, facts: &Facts) {
    let shortfall = task.shortfall(facts);
    let needs = shortfall.map_or(String::new(), |credits| format!(", which needs {credits} more credits"));
    let why = format!("The budget cannot pay for another step{needs}.");
    let summary = summary.unwrap_or_else(|| prompts::assembled_summary(task, &why));
    end(task, Ending { shortfall, ..Ending::new(Outcome::BudgetUsed, summary) });
}
