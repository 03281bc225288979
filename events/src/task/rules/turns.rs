//! The turn loop: whatever follows from the state, up to the next thing that has to be waited for.

use super::{
    Deciding, gate,
    halt::{end, end_turn, hold, pause_for_person},
    pin_decisions, tell,
};
use crate::{
    Credits, fill,
    task::{
        Ending, Event, Facts, Outcome, Pause, PauseReason, Purpose, Status, TurnEnd, Warning, budget::Plan, prompts,
    },
};

const MAX_FAILED_TURNS: u32 = 3;
const MAX_IDLE_TURNS: u32 = 2;
const MAX_IDLE_REVIEWS: u32 = 2;
/// Steps in a row that only repeat earlier calls.
const MAX_STALE_STEPS: u32 = 3;

pub(in crate::task) fn advance(task: &mut Deciding<'_>, facts: &Facts) {
    while task.status == Status::Running {
        let before = task.events().len();
        go_on(task, facts);
        if task.events().len() == before {
            break;
        }
    }
    release_unneeded_allowances(task, facts);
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
    // A person's pause waits for the end of the turn, but not for a turn that is itself waiting or has not begun.
    let is_at_rest = !task.is_due() || task.turn.steps == 0 || task.turn.retry_at.is_some();
    if task.pause_requested && !is_in_flight && (is_at_rest || (is_child && task.pending.is_empty())) {
        return pause_for_person(task);
    }
    if !task.pending.is_empty() {
        return gate::work_through_calls(task, facts);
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
    let has_news = !task.notes.is_empty();
    let waits_for_children = last == TurnEnd::Answered && task.children.running().next().is_some();
    let stall = |reason, text: &str| Pause {
        reason,
        detail: format!("{text} {}", detail.clone().unwrap_or_default()).trim().into(),
    };
    match &task.spec.clone().purpose {
        _ if last == TurnEnd::Interrupted => {}
        Purpose::Chat if has_news => {}
        Purpose::Chat => return task.emit(Event::TaskParked),
        Purpose::Query { answer, .. } if last == TurnEnd::Answered && !task.warned.contains(&Warning::NoAnswer) => {
            task.emit(Event::Warned { about: Warning::NoAnswer });
            tell(task, fill(prompts::ANSWER_NOW, &[("tool", &answer.name)]));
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
        _ if last == TurnEnd::Looping => tell(task, prompts::LOOPING.trim_end()),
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
    if task.turn.retry_at.is_some_and(|time| time > task.now()) {
        return;
    }
    let Some(terms) = facts.terms(task) else {
        let model = facts.definition().and_then(|agent| agent.model.as_deref()).unwrap_or("default");
        let detail = format!("No model named {model} is configured. Add [models.{model}] to the configuration.");
        return end_turn(task, TurnEnd::Failed, Some(detail));
    };
    if task.turn.retry_at.is_some() {
        task.emit(Event::RetryDue);
    }
    if task.context.setup == Some(terms.setup) {
        bring_news(task, facts);
    }
    match task.plan(facts, terms) {
        Plan::Wait(_) => {}
        Plan::Reserve(reservation) => task.emit(Event::CallReserved(reservation)),
        Plan::Capped(pause) => hold(task, pause),
        Plan::SpendCap => {
            let detail = "The agent's spend cap cannot pay for another step in this turn.".to_owned();
            end_turn(task, TurnEnd::SpendCap, Some(detail));
        }
        Plan::OutOfBudget => {
            let summary = prompts::assembled_summary(task, "The budget cannot pay for another step.");
            end(task, Ending::new(Outcome::BudgetUsed, summary));
        }
    }
}

fn limit_reached(task: &Deciding<'_>) -> Option<Pause> {
    let (counts, limits) = (task.counts, task.spec.limits);
    let reached = [(counts.actions, limits.actions, "actions"), (counts.tokens, limits.tokens, "tokens")];
    let (_, limit, unit) = reached.into_iter().find(|(used, limit, _)| used >= limit)?;
    let detail = format!("The task has reached its limit of {limit} {unit}. Continue it, or abort it.");
    Some(Pause { reason: PauseReason::Limit, detail })
}

/// Appends all that the model has yet to hear.
fn bring_news(task: &mut Deciding<'_>, facts: &Facts) {
    if pin_decisions(task, facts) {
        tell(task, prompts::decisions(facts.decisions.as_deref()));
    }
    if !task.children.unread.is_empty() && task.children.running().next().is_none() {
        let children = &task.children;
        let text = prompts::reports(children.unread.iter().filter_map(|id| children.all.get(id)).map(AsRef::as_ref));
        task.emit(Event::ReportsRead);
        tell(task, text);
    }
    warn_once(task, facts);
    while let Some(note) = task.notes.first() {
        task.emit(Event::Told { text: prompts::note(task, note), notes: vec![note.id] });
    }
    if task.context.ends_with_reply {
        tell(task, prompts::GO_ON.trim_end());
    }
}

fn warn_once(task: &mut Deciding<'_>, facts: &Facts) {
    let is_near = |used: u64, limit: u64| u128::from(used) * 5 >= u128::from(limit) * 4;
    let (counts, limits, spent) = (task.counts, task.spec.limits, task.spent + Credits(task.pool.used));
    let is_on_last_steps = || facts.terms(task).is_some_and(|terms| task.is_on_last_steps(terms));
    let budget = task.spec.budget.filter(|budget| is_near(spent.0, Credits::whole(*budget).0) || is_on_last_steps());
    if let Some(budget) = budget.filter(|_| !task.warned.contains(&Warning::Budget)) {
        task.emit(Event::Warned { about: Warning::Budget });
        tell(task, fill(prompts::BUDGET_WARNING, &[("spent", &spent), ("budget", &budget)]));
    }
    let near_limit = is_near(counts.actions, limits.actions) || is_near(counts.tokens, limits.tokens);
    if near_limit && !task.warned.contains(&Warning::Limits) {
        task.emit(Event::Warned { about: Warning::Limits });
        let figures: [(_, &dyn std::fmt::Display); 4] = [
            ("actions", &counts.actions),
            ("max_actions", &limits.actions),
            ("tokens", &counts.tokens),
            ("max_tokens", &limits.tokens),
        ];
        tell(task, fill(prompts::LIMIT_WARNING, &figures));
    }
}

/// Gives back what a resting task holds, and what belongs to a past period or a lifted cap.
fn release_unneeded_allowances(task: &mut Deciding<'_>, facts: &Facts) {
    if task.call.is_some() {
        return;
    }
    let held = task.allowances.iter().filter(|allowance| !allowance.is_blank() && !allowance.released);
    let unneeded = held.filter(|allowance| !task.is_due() || !task.pools(facts).any(|pool| pool == allowance.pool));
    for pool in unneeded.map(|allowance| allowance.pool.clone()).collect::<Vec<_>>() {
        task.emit(Event::AllowanceReleased { pool });
    }
}
