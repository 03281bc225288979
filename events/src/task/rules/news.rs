//! Appends all that the model has yet to hear, just before a call.

use chrono::TimeDelta;

use super::{Deciding, pin_decisions, tell};
use crate::{
    Credits, as_data, fill,
    task::{Event, Facts, Role, Showing, Warning, prompts, room::LEAST_BYTES},
    templates,
};

const TIME_TOLD_EVERY: TimeDelta = TimeDelta::hours(1);
/// The words and marks around one report.
const REPORT_FRAME_BYTES: usize = 200;

pub(super) fn bring(task: &mut Deciding<'_>, facts: &Facts) {
    let ends_with_reply = task.context.ends_with_reply;
    let is_replay = task.spec.replayed_at().is_some();
    let (now, dated) = (task.now(), task.context.dated);
    if !is_replay && (now - dated >= TIME_TOLD_EVERY || now.date_naive() != dated.date_naive()) {
        task.emit(Event::TimeTold);
        tell(task, prompts::time(task, now));
    }
    let before = task.next_revision();
    if pin_decisions(task, facts) {
        tell(task, prompts::decisions(facts.decisions.as_deref()));
    }
    if task.children.have_news() && task.children.showing.is_none() {
        show_reports(task, facts);
    }
    warn_once(task, facts);
    while let Some(note) = task.notes.first() {
        task.emit(Event::Told { text: prompts::note(task, note), notes: vec![note.id] });
    }
    if ends_with_reply && task.next_revision() == before {
        tell(task, templates::GO_ON);
    } else if task.turn.just_repeated {
        tell(task, prompts::looping(task));
    }
}

/// As many whole reports as there is room for, or else the next part of one.
fn show_reports(task: &mut Deciding<'_>, facts: &Facts) {
    let children = &task.children;
    let mut room = LEAST_BYTES.max(task.room(facts) >> children.overflows.min(usize::BITS - 1));
    let (mut showing, mut texts, mut needs_review) = (Showing::default(), Vec::new(), false);
    for child in children.unread.iter().filter_map(|id| children.all.get(id)) {
        let (id, agent) = (child.request.id, &child.request.agent);
        let summary = child.report.as_ref().map_or("", |report| &report.summary);
        let from = children.read_up_to.filter(|(partly_read, _)| *partly_read == id).map_or(0, |(_, byte)| byte);
        let rest = summary.get(from..).unwrap_or(summary);
        if rest.len() > room && !texts.is_empty() {
            break;
        }
        let part = first_part(rest, room);
        let goes_on = if from > 0 { ", and its report goes on" } else { "" };
        texts.push(format!(
            "{agent} {}{goes_on}:\n{}",
            prompts::standing(child),
            as_data(&format!("report of {agent}"), part)
        ));
        if part.len() < rest.len() {
            showing.part = Some((id, from + part.len()));
            break;
        }
        let consulted = child.report.as_ref().and_then(|report| report.consulted.as_deref());
        let consulted =
            consulted.filter(|_| child.request.role == Role::Member).map(|it| prompts::consulted(agent, it));
        room = room.saturating_sub(consulted.as_ref().map_or(0, String::len));
        texts.extend(consulted);
        let proof =
            child.report.as_ref().and_then(|report| report.proof.as_deref()).map(|it| prompts::proof(agent, it));
        room = room.saturating_sub(proof.as_ref().map_or(0, String::len));
        texts.extend(proof);
        showing.whole.push(id);
        needs_review |= child.request.role == Role::Member;
        room = room.saturating_sub(part.len() + REPORT_FRAME_BYTES);
    }
    let mut text = fill(templates::REPORTS, &[("reports", &texts.join("\n"))]);
    if showing.whole.len() < children.unread.len() {
        text.extend(["\n", templates::MORE_REPORTS]);
    } else if needs_review {
        text.extend(["\n", templates::REVIEW_NOW]);
    }
    task.emit(Event::ReportsShown(showing));
    tell(task, text);
}

/// Cuts between words where it can, so that no figure is split.
fn first_part(text: &str, most: usize) -> &str {
    let fits = &text[..text.floor_char_boundary(most)];
    let last_gap = fits.rfind(char::is_whitespace).filter(|gap| fits.len() < text.len() && *gap > most / 2);
    &fits[..last_gap.unwrap_or(fits.len())]
}

fn warn_once(task: &mut Deciding<'_>, facts: &Facts) {
    let is_near = |used: u64, limit: u64| u128::from(used) * 5 >= u128::from(limit) * 4;
    let (counts, limits, spent) = (task.counts, task.spec.limits, task.spent + Credits(task.pool.used));
    let is_on_last_steps = || facts.terms(task).is_some_and(|terms| task.is_on_last_steps(terms));
    let budget = task.spec.budget.filter(|budget| is_near(spent.0, Credits::whole(*budget).0) || is_on_last_steps());
    if let Some(budget) = budget.filter(|_| !task.warned.contains(&Warning::Budget)) {
        task.emit(Event::Warned { about: Warning::Budget });
        tell(task, fill(templates::BUDGET_WARNING, &[("spent", &spent), ("budget", &budget)]));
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
        tell(task, fill(templates::LIMIT_WARNING, &figures));
    }
}
