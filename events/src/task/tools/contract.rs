//! Complex mode's tools: requirements, todos and sign-off.

use std::collections::BTreeSet;

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Done, Tried, check_text};
use crate::task::{
    Card, CardKind, Event, Facts, MAX_TEXT_CHARACTERS, Requirement, RequirementStatus, Todo, TodoPhase, TodoStatus,
    evolve::FILES_LISTED, rules::Deciding,
};

const MAX_ENTRIES: usize = 100;
const MAX_ENTRY_CHARACTERS: usize = 1000;

/// Set what the result must be. Call it first, and again with the whole list as statuses change.
#[derive(Deserialize, ToSchema)]
pub(super) struct SetRequirements {
    requirements: Vec<Requirement>,
}

/// Replace the whole todo list, which people see. One todo can be in_progress, and only that one can become completed.
/// Cleanup starts only after sign-off.
#[derive(Deserialize, ToSchema)]
pub(super) struct UpdateTodos {
    todos: Vec<Todo>,
}

/// Ask a person to approve the result, and wait for their answer. Every requirement must be satisfied, and a Verify
/// todo completed after your last change.
#[derive(Deserialize, ToSchema)]
pub(super) struct RequestSignOff {
    /// What was delivered and how you checked it, in Markdown.
    summary: String,
    /// Files to review, besides those that the task changed.
    paths: Option<Vec<String>>,
}

fn check_count(what: &str, count: usize) -> Result<(), String> {
    if (1..=MAX_ENTRIES).contains(&count) {
        Ok(())
    } else {
        Err(format!("Give 1 to {MAX_ENTRIES} {what}, not {count}."))
    }
}

pub(super) fn set_requirements(task: &mut Deciding<'_>, SetRequirements { requirements }: SetRequirements) -> Tried {
    check_count("requirements", requirements.len())?;
    for entry in &requirements {
        check_text("dimension", &entry.dimension, MAX_ENTRY_CHARACTERS)?;
        check_text("requirement", &entry.requirement, MAX_ENTRY_CHARACTERS)?;
        check_text("done_when", &entry.done_when, MAX_ENTRY_CHARACTERS)?;
    }
    task.emit(Event::RequirementsSet { requirements });
    let next = if task.contract.todos.is_empty() { " Acknowledge the request, and call update_todos." } else { "" };
    Ok(Done::Said(format!("The requirements are set.{next}")))
}

pub(super) fn update_todos(task: &mut Deciding<'_>, UpdateTodos { todos }: UpdateTodos) -> Tried {
    check_count("todos", todos.len())?;
    todos.iter().try_for_each(|todo| check_text("content", &todo.content, MAX_ENTRY_CHARACTERS))?;
    let contract = &task.contract;
    let completed = contract.newly_completed(&todos);
    let mut begun = todos.iter().filter(|todo| todo.status == TodoStatus::InProgress);
    if begun.clone().count() > 1 {
        return Err("Only one todo can be in_progress. The list is unchanged.".into());
    } else if let Some((todo, _)) = completed.iter().find(|(_, was)| *was != Some(TodoStatus::InProgress)) {
        let content = &todo.content;
        return Err(format!("{content:?} was not in_progress, so it cannot be completed. The list is unchanged."));
    } else if !contract.signed_off && begun.any(|todo| todo.phase == TodoPhase::Cleanup) {
        return Err("Cleanup comes only after a person has signed off. Call request_sign_off first.".into());
    }
    let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
    let said = format!("The todos are updated: {done} of {} completed.", todos.len());
    task.emit(Event::TodosUpdated { todos });
    Ok(Done::Said(said))
}

pub(super) fn request_sign_off(
    task: &mut Deciding<'_>,
    RequestSignOff { summary, paths }: RequestSignOff,
    facts: &Facts,
) -> Tried {
    check_text("summary", &summary, MAX_TEXT_CHARACTERS)?;
    let contract = &task.contract;
    if let Some(open) = contract.requirements.iter().find(|entry| entry.status != RequirementStatus::Satisfied) {
        return Err(format!("{:?} is not satisfied. Meet it, then say so with set_requirements.", open.requirement));
    } else if !contract.verified {
        return Err("Complete a Verify todo first. It must come after your last file change or outside effect.".into());
    }
    let named = paths.unwrap_or_default();
    if named.len() > FILES_LISTED {
        return Err(format!("Name at most {FILES_LISTED} paths."));
    }
    let mut seen = BTreeSet::new();
    let versions = named.into_iter().chain(task.files_with_descendants()).map(|path| facts.files.pin(&path));
    let versions = Vec::from_iter(versions.filter(|file| seen.insert(file.path.clone())));
    let paths = versions.iter().map(|file| file.path.clone()).collect();
    let card = Card::new(task.new_id(), CardKind::SignOff, task.now());
    Ok(Done::Asks(Card { summary: Some(summary), paths, versions, ..card }))
}
