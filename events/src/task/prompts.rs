//! What the rules say to a model.

use serde_json::json;

use super::{Author, Child, Facts, Mode, Note, OnFailure, Outcome, Purpose, Task};
use crate::{
    Kind, Name, Time, as_data, fill,
    market::calendar::{self, Day, Phase, ZONE},
    templates::*,
};

pub(super) fn on_failure(setting: OnFailure) -> &'static str {
    match setting {
        OnFailure::Explore => EXPLORE,
        OnFailure::Ask => ASK,
    }
}

/// All that is pinned, and so survives a summary.
pub(super) fn opening(task: &Task, facts: &Facts, earlier: Option<String>, now: Time) -> String {
    let spec = &task.spec;
    let mut parts = Vec::from_iter([time(task, now)].into_iter().chain(earlier));
    parts.extend(match &spec.purpose {
        Purpose::Goal | Purpose::Lead => Some(fill(TASK, &[("goal", &spec.goal)])),
        Purpose::Child(_) => Some(fill(ASSIGNMENT, &[("brief", &as_data("brief", &spec.goal))])),
        Purpose::Query { .. } => Some(spec.goal.clone()),
        Purpose::Chat | Purpose::Container => None,
    });
    parts.extend(spec.briefing.clone());
    if spec.takes_slot() {
        parts.push(on_failure(spec.on_failure).to_owned());
        parts.extend(spec.budget.map(|budget| fill(BUDGET, &[("budget", &budget)])));
    }
    if spec.lineage().is_some() {
        parts.extend(task.family.edited_goal.as_ref().map(|goal| fill(TEAM_GOAL_EDITED, &[("goal", goal)])));
    }
    if !task.contract.requirements.is_empty() {
        let (requirements, todos) = (json!(task.contract.requirements), json!(task.contract.todos));
        parts.push(fill(CONTRACT, &[("requirements", &requirements), ("todos", &todos)]));
    }
    parts.extend(facts.decisions.as_deref().map(|text| decisions(Some(text))));
    parts.extend(task.context.summary.as_ref().map(|summary| fill(SUMMARY_SO_FAR, &[("summary", summary)])));
    if spec.purpose == Purpose::Lead && spec.mode != Mode::Complex && task.counts.replies == 0 {
        parts.push(BEGIN_LEADING.into());
    }
    parts.join("\n\n")
}

/// A task that a replay started lives at the time of its event, as its tools do.
pub(super) fn time(task: &Task, now: Time) -> String {
    const FORMAT: &str = "%A %Y-%m-%d %H:%M";

    let now = task.spec.replayed_at().unwrap_or(now);
    let new_york = now.with_timezone(&ZONE);
    fill(TIME, &[("utc", &now.format(FORMAT)), ("new_york", &new_york.format(FORMAT)), ("market", &market(now))])
}

fn market(now: Time) -> String {
    let day = Day::of(now);
    let last_session = calendar::previous_trading_day(day.date).format("%A %Y-%m-%d");
    match day.phase(now) {
        Phase::Regular => format!("US markets are open until {}.", day.bell().with_timezone(&ZONE).format("%H:%M")),
        Phase::AfterClose => "US markets have closed for the day.".into(),
        Phase::BeforeOpen => format!("US markets have not opened yet. They last traded on {last_session}."),
        Phase::Closed => format!("US markets are closed today. They last traded on {last_session}."),
    }
}

/// What a lead is told beside a report, so that it need not take a member's word for its sources.
pub(super) fn consulted(agent: &Name, calls: &[String]) -> String {
    match calls {
        [] => fill(CONSULTED_NOTHING, &[("agent", agent)]),
        _ => fill(CONSULTED, &[("agent", agent), ("calls", &as_data(&format!("calls of {agent}"), &calls.join("\n")))]),
    }
}

pub(super) fn proof(agent: &Name, drafts: &str) -> String {
    fill(PROOF, &[("agent", agent), ("drafts", &as_data(&format!("drafts of {agent}"), drafts))])
}

pub(super) fn looping(task: &Task) -> String {
    let conclude = match task.spec.is_reply() {
        true => "give your answer now",
        false => "call finish now, with your findings and their figures as the summary",
    };
    fill(LOOPING, &[("conclude", &conclude)])
}

pub(super) fn decisions(text: Option<&str>) -> String {
    fill(DECISIONS, &[("decisions", &text.unwrap_or("No decision is in force in this session."))])
}

pub(super) fn note(task: &Task, note: &Note) -> String {
    let is_one_to_one = task.spec.purpose == Purpose::Chat && task.spec.host.kind != Kind::Channel;
    match &note.author {
        Author::Person(_) if is_one_to_one => note.text.clone(),
        Author::Person(person) => format!("Message from {person}: {}", note.text),
        Author::Agent(agent) => as_data(&format!("message from {agent}"), &note.text),
        Author::Runtime => note.text.clone(),
    }
}

pub(super) fn standing(child: &Child) -> &'static str {
    match child.report.as_ref().map(|report| report.outcome) {
        None => "is working",
        Some(Outcome::Done) => "finished",
        Some(Outcome::Stuck | Outcome::NeedsCall) => "FAILED and is stuck",
        Some(Outcome::BudgetUsed) => "FAILED, because the budget is used",
        Some(Outcome::Stopped) => "was stopped before it finished",
    }
}

/// A summary that costs nothing, for when no model can write one.
pub(super) fn assembled_summary(task: &Task, why: &str) -> String {
    let mut lines = vec![format!("{why} This summary was put together from the log.")];
    lines.push(format!("Model calls answered: {}. Credits spent: {}.", task.counts.replies, task.committed()));
    if !task.tools_used.is_empty() {
        let tools: Vec<_> = task.tools_used.iter().map(|(tool, count)| format!("{tool} ({count})")).collect();
        lines.push(format!("Tools used: {}.", tools.join(", ")));
    }
    if !task.files.is_empty() {
        lines.push(format!("Files: {}.", task.files.iter().take(20).cloned().collect::<Vec<_>>().join(", ")));
    }
    let children = task.children.all.values().take(20);
    lines.extend(children.map(|child| format!("{} {}.", child.request.agent, standing(child))));
    lines.extend(task.context.summary.iter().map(|summary| format!("Earlier: {}", crate::shorten(summary, 4000))));
    if !task.last_words.is_empty() {
        lines.push(format!("Last said: {}", task.last_words));
    }
    lines.join("\n")
}
