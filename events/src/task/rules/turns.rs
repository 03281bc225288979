//! The turn loop: whatever follows from the state, up to the next thing that has to be waited for.

use super::{
    Deciding, allowances,
    calls::out_of_budget,
    gate,
    halt::{end, end_turn, hold, hold_for_model, pause_for_person},
    news, sign_off, tell,
};
use crate::{
    fill,
    task::{
        CallPurpose, Ending, Event, Facts, Outcome, Pause, PauseReason, Purpose, Status, TurnEnd, Warning,
        budget::Plan, prompts,
    },
    templates,
};

const MAX_FAILED_TURNS: u32 = 3;
const MAX_IDLE_TURNS: u32 = 2;
const MAX_IDLE_REVIEWS: u32 = 2;
/// Steps in a row that only repeat earlier calls.
const MAX_STALE_STEPS: u32 = 3;

pub(in crate::task) fn advance(task: &mut Deciding<'_>, facts: &Facts) {
    allowances::cover_call_in_flight(task, facts);
    allowances::release_overdrawn(task, facts);
    sign_off::check(task, facts);
    while task.status == Status::Running {
        let before = task.events().len();
        go_on(task, facts);
        if task.events().len() == before {
            break;
        }
    }
    allowances::release_unneeded(task, facts);
}

fn go_on(task: &mut Deciding<'_>, facts: &Facts) {
    if task.deadline().is_some_and(|deadline| deadline <= task.now()) {
        return end(task, Ending::new(Outcome::Stuck, prompts::assembled_summary(task, "It ran out of time.")));
    }
    let is_child = task.spec.lineage().is_some();
    let is_in_flight = task.call.is_some() || task.has_running_tool();
    let rests = task.parked && task.notes.is_empty() && task.spec.purpose == Purpose::Chat;
    // A child whose agent is gone ends at once, so that not even a hung call can hold up its parent.
    if let Some(pause) = facts.unstaffed(task).filter(|_| (is_child || !is_in_flight) && !rests) {
        return hold(task, pause);
    }
    if task.call.is_some() {
        return;
    }
    // A pause lets the step in flight finish, unless that waits on a card.
    if task.pause_requested && !is_in_flight && (task.pending.is_empty() || !task.is_due()) {
        return pause_for_person(task);
    }
    if !task.pending.is_empty() {
        if facts.has_disk_space {
            gate::work_through_calls(task, facts);
        }
        return;
    }
    if task.children.idle_reviews >= MAX_IDLE_REVIEWS {
        let detail = "Two reviews in a row accepted no report, and no member used a tool.".to_owned();
        return hold(task, Pause { reason: PauseReason::NoProgress, detail });
    }
    match (task.parked, task.turn.open) {
        (true, true) => end_turn(task, TurnEnd::Concluded, None),
        (true, false) => wake_if_called(task),
        (false, false) => between_turns(task),
        (false, true) => take_step(task, facts),
    }
}

fn wake_if_called(task: &mut Deciding<'_>) {
    let reports_are_in = task.spec.purpose != Purpose::Chat && task.children.running().next().is_none();
    if !task.spec.is_container() && (reports_are_in || !task.notes.is_empty()) {
        task.emit(Event::TaskWoken);
    }
}

fn between_turns(task: &mut Deciding<'_>) {
    let (last, detail) = task.turn.end.clone().unwrap_or((TurnEnd::Interrupted, None));
    let has_news = !task.notes.is_empty() || task.children.have_news();
    let waits_for_children = last == TurnEnd::Answered && task.children.running().next().is_some();
    let stall = |reason, text: &str| Pause {
        reason,
        detail: format!("{text} {}", detail.clone().unwrap_or_default()).trim().into(),
    };
    match &task.spec.clone().purpose {
        _ if last == TurnEnd::Interrupted => {}
        Purpose::Chat if !task.notes.is_empty() => {}
        Purpose::Chat => return task.emit(Event::TaskParked),
        Purpose::Query { answer, .. } if last == TurnEnd::Answered && !task.warned.contains(&Warning::NoAnswer) => {
            task.emit(Event::Warned { about: Warning::NoAnswer });
            tell(task, fill(templates::ANSWER_NOW, &[("tool", &answer.name)]));
        }
        Purpose::Query { answer, .. } => {
            return hold(task, stall(PauseReason::NoProgress, &format!("The turn ended without {}.", answer.name)));
        }
        _ if task.counts.failed_turns >= MAX_FAILED_TURNS => {
            return hold(task, stall(PauseReason::FailedTurns, "Three turns in a row failed."));
        }
        _ if waits_for_children && !has_news => return task.emit(Event::TaskParked),
        _ if task.counts.idle_turns >= MAX_IDLE_TURNS && !has_news => {
            return hold(
                task,
                stall(PauseReason::NoProgress, "Two turns in a row used no tool, or only repeated a call."),
            );
        }
        _ if last == TurnEnd::Looping => tell(task, prompts::looping(task)),
        _ => {}
    }
    match task.spec.max_turns.filter(|most| task.counts.turns >= *most) {
        Some(most) => {
            let summary = prompts::assembled_summary(task, &format!("The task used its {most} turns."));
            end(task, Ending::new(Outcome::Stuck, summary));
        }
        None => task.emit(Event::TurnStarted),
    }
}

fn take_step(task: &mut Deciding<'_>, facts: &Facts) {
    if task.turn.stale_steps >= MAX_STALE_STEPS {
        return end_turn(task, TurnEnd::Looping, None);
    }
    if task.warned.contains(&Warning::NoAnswer) && task.turn.steps > 0 {
        return end_turn(task, TurnEnd::Answered, None);
    }
    if let Some(pause) = facts.access_lost(&task.spec.runner).or_else(|| limit_reached(task)) {
        return hold(task, pause);
    }
    if task.turn.back_off.is_some_and(|wait| wait.end(task.now()) > task.now()) {
        return;
    }
    let Some(terms) = facts.terms(task) else {
        let model = facts.definition().and_then(|agent| agent.model.as_deref()).unwrap_or("default");
        let detail = format!("No model named {model} is configured. Add [models.{model}] to the configuration.");
        return end_turn(task, TurnEnd::Failed, Some(detail));
    };
    if task.turn.back_off.is_some() {
        task.emit(Event::RetryDue);
    }
    if task.context.setup == Some(terms.setup) {
        news::bring(task, facts);
    }
    let plan = task.plan(facts, terms);
    let is_last = matches!(&plan, Plan::Reserve(call) if call.purpose == CallPurpose::Closing);
    let stall = task.turn.trouble.as_ref().filter(|trouble| trouble.stalled);
    // "Budget used" would hide that the model is what failed.
    if let Some(stall) = stall.filter(|_| is_last || matches!(plan, Plan::OutOfBudget)) {
        let detail =
            format!("{} The call may have been billed, and the budget cannot pay for another try.", stall.error);
        return hold_for_model(task, detail);
    }
    match plan {
        Plan::Wait(_) => {}
        Plan::Reserve(reservation) => task.emit(Event::CallReserved(reservation)),
        Plan::Capped(pause) => hold(task, pause),
        Plan::SpendCap(detail) => end_turn(task, TurnEnd::SpendCap, Some(detail)),
        Plan::OutOfBudget => out_of_budget(task, None, facts),
    }
}

fn limit_reached(task: &Deciding<'_>) -> Option<Pause> {
    let (counts, limits) = (task.counts, task.spec.limits);
    let reached = [(counts.actions, limits.actions, "actions"), (counts.tokens, limits.tokens, "tokens")];
    let (_, limit, unit) = reached.into_iter().find(|(used, limit, _)| used >= limit)?;
    let detail = format!("The task has reached its limit of {limit} {unit}. Continue it, or abort it.");
    Some(Pause { reason: PauseReason::Limit, detail })
}
