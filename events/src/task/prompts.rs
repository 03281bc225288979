//! What the rules say to a model. The text is logged as it was rendered, so a template can change freely.

use super::{Author, Child, Facts, Note, OnFailure, Outcome, Purpose, Role, Task};
use crate::{Kind, as_data, fill};

macro_rules! templates {
    ($($name:ident = $file:literal,)*) => {
        $(pub(super) const $name: &str = include_str!(concat!("../../prompts/", $file, ".md"));)*
    };
}

templates! {
    ANSWER_NOW = "answer_now",
    ASK = "ask",
    ASSIGNMENT = "assignment",
    BUDGET_WARNING = "budget_warning",
    CLOSING = "closing",
    DECISIONS = "decisions",
    EXPLORE = "explore",
    GO_ON = "go_on",
    LIMIT_WARNING = "limit_warning",
    LOOPING = "looping",
    OPENING = "opening",
    PART_OF = "part_of",
    REPORTS = "reports",
    REVIEW_NOW = "review_now",
    SENT_BACK = "sent_back",
    SUMMARISE = "summarise",
    SUMMARY_SO_FAR = "summary_so_far",
    TEAM_GOAL_EDITED = "team_goal_edited",
}

pub(super) fn on_failure(setting: OnFailure) -> &'static str {
    match setting {
        OnFailure::Explore => EXPLORE.trim_end(),
        OnFailure::Ask => ASK.trim_end(),
    }
}

/// All that is pinned, and so survives a summary.
pub(super) fn opening(task: &Task, facts: &Facts, earlier: Option<String>) -> String {
    let spec = &task.spec;
    let mut parts = Vec::from_iter(earlier);
    parts.extend(match &spec.purpose {
        Purpose::Goal | Purpose::Lead => Some(fill(OPENING, &[("goal", &spec.goal)])),
        Purpose::Child(_) => Some(fill(ASSIGNMENT, &[("brief", &as_data("brief", &spec.goal))])),
        Purpose::Query { .. } => Some(spec.goal.clone()),
        Purpose::Chat | Purpose::Container => None,
    });
    parts.extend(spec.briefing.clone());
    if spec.takes_slot() {
        parts.push(on_failure(spec.on_failure).to_owned());
        parts.extend(spec.budget.map(|budget| format!("Your budget is {budget} credits.")));
    }
    if spec.lineage().is_some() {
        parts.extend(task.family.edited_goal.as_ref().map(|goal| fill(TEAM_GOAL_EDITED, &[("goal", goal)])));
    }
    if !task.contract.requirements.is_empty() {
        parts.push(format!("Requirements: {}", serde_json::json!(task.contract.requirements)));
        parts.push(format!("Todos: {}", serde_json::json!(task.contract.todos)));
    }
    parts.extend(facts.decisions.as_deref().map(|text| decisions(Some(text))));
    parts.extend(task.context.summary.as_ref().map(|summary| fill(SUMMARY_SO_FAR, &[("summary", summary)])));
    parts.join("\n\n")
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

pub(super) fn reports<'a>(children: impl Iterator<Item = &'a Child> + Clone) -> String {
    let reports: Vec<_> = children.clone().filter_map(report).collect();
    let text = fill(REPORTS, &[("reports", &reports.join("\n"))]);
    let needs_review = children.into_iter().any(|child| child.request.role == Role::Member);
    if needs_review { format!("{text}\n{}", REVIEW_NOW.trim_end()) } else { text }
}

fn report(child: &Child) -> Option<String> {
    let (report, agent) = (child.report.as_ref()?, &child.request.agent);
    Some(format!("{agent} {}:\n{}", standing(child), as_data(&format!("report of {agent}"), &report.summary)))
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
