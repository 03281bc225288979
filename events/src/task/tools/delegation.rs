//! The tools by which a task has children of its own.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Done, Tried};
use crate::{
    Credits, Id, Name,
    task::{
        ChildRequest, Event, Facts, Power, Role, prompts,
        rules::{Deciding, cancel, check_spawn},
    },
};

/// Start a child task for another agent. It runs beside you, shares your files and budget, and sees nothing of this
/// conversation.
#[derive(Deserialize, ToSchema)]
pub(super) struct Delegate {
    /// The agent's name.
    agent: Name,
    /// What to do and report. It must make sense by itself.
    brief: String,
    /// The most credits that it may use.
    #[serde(default, deserialize_with = "Credits::read_whole")]
    budget: Option<u64>,
}

/// List your child tasks, each with its id and how it stands.
#[derive(Deserialize, ToSchema)]
pub(super) struct ListChildren {}

/// Sleep, at no cost, until all your child tasks have reported. You then get their reports.
#[derive(Deserialize, ToSchema)]
pub(super) struct WaitForChildren {}

/// Stop a child task and all below it, for good.
#[derive(Deserialize, ToSchema)]
pub(super) struct CancelChild {
    /// As delegate or list_children gave it.
    id: Id,
}

fn permit(task: &Deciding<'_>, power: Power) -> Result<(), String> {
    task.spec.capability.permit(power, task.now()).map_err(|refusal| refusal.detail)
}

pub(super) fn delegate(task: &mut Deciding<'_>, Delegate { agent, brief, budget }: Delegate, facts: &Facts) -> Tried {
    let request = ChildRequest { budget, ..ChildRequest::new(task.new_id(), agent, brief, Role::Delegate) };
    check_spawn(task, &request, 0, facts).map_err(|refusal| refusal.detail)?;
    let started = format!("Started child {}. Call wait_for_children to get its report.", request.id);
    task.emit(Event::ChildAssigned(Box::new(request)));
    Ok(Done::Said(started))
}

pub(super) fn list(task: &mut Deciding<'_>, _: ListChildren) -> Tried {
    permit(task, Power::Read)?;
    let mut children: Vec<_> = task.children.all.values().collect();
    children.sort_by_key(|child| child.number);
    let lines = children.iter().map(|it| format!("{}: {} {}", it.request.id, it.request.agent, prompts::standing(it)));
    Ok(Done::Said(if children.is_empty() { "You have no children.".into() } else { Vec::from_iter(lines).join("\n") }))
}

pub(super) fn wait(task: &mut Deciding<'_>, _: WaitForChildren) -> Tried {
    permit(task, Power::Read)?;
    if task.children.running().next().is_none() {
        return Ok(Done::Said("No child is working.".into()));
    }
    task.emit(Event::TaskParked);
    Ok(Done::Said("You will be woken when all your children have reported.".into()))
}

pub(super) fn cancel_child(task: &mut Deciding<'_>, CancelChild { id }: CancelChild) -> Tried {
    permit(task, Power::Cancel)?;
    if !task.children.all.contains_key(&id) {
        return Err(format!("{id} is not a child of yours. Call list_children."));
    }
    cancel(task, id);
    Ok(Done::Said(format!("Child {id} is stopped, unless it had already ended.")))
}
