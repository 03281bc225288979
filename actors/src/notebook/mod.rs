//! The notebook's actor, and the operations that the API, chat and agents share.

mod chat;
mod jobs;
mod tools;

use deskhand_events::{
    Code, Id, Origin, Refusal, StreamId,
    notebook::{Action, Command, Execution, Notebook, Seen},
    session::Session,
    task::Task,
};

pub(crate) use self::chat::chat_command;
pub use self::{jobs::REVISE, tools::kit};
use crate::{Committed, Node};

pub async fn act(
    node: &Node,
    session: &StreamId,
    action: Action,
    origin: Origin,
) -> Result<Committed<Notebook>, Refusal> {
    check_session(node, session)?;
    node.send(&session.notebook(), Command { session: session.clone(), action }, origin).await
}

pub fn check_session(node: &Node, session: &StreamId) -> Result<(), Refusal> {
    if node.views().state::<Session>(session)?.definition.is_some() {
        return Ok(());
    }
    Err(Refusal::not_found(format!("Project {} has no {} {}.", session.project, session.kind.as_str(), session.key)))
}

/// Consumes an approved plan, and gives the task that runs it once that has started.
pub async fn execute(
    node: &Node,
    session: &StreamId,
    seen: Seen,
    execution: Execution,
    budget: Option<u64>,
    origin: Origin,
) -> Result<Id, Refusal> {
    let notebook = node.views().state::<Notebook>(&session.notebook())?;
    if notebook.open_plan(seen.plan).is_some_and(|plan| plan.run.is_none()) {
        check_slot(node, session)?;
    }
    drop(notebook);
    act(node, session, Action::ExecutePlan { seen, execution, budget, approving: false }, origin).await?;
    let is_settled = |notebook: &Notebook| notebook.open_plan(seen.plan).is_none_or(|plan| plan.run.is_none());
    let notebook = node.views().watch(&session.notebook(), is_settled).await?;
    notebook.closed_plan(seen.plan).and_then(|plan| plan.task).ok_or_else(|| {
        let refusal = notebook.open_plan(seen.plan).and_then(|plan| plan.refusal.clone());
        refusal.unwrap_or_else(|| Refusal::new(Code::WrongState, "The plan did not start. Read it again."))
    })
}

/// Only spares the plan two revisions. The session itself keeps the one-task rule.
fn check_slot(node: &Node, session: &StreamId) -> Result<(), Refusal> {
    match node.views().state::<Session>(session)?.slot.holder {
        Some(holder) if node.views().state::<Task>(&StreamId::task(&session.project, holder))?.is_live() => Err(
            Refusal::new(Code::Busy, format!("Task {holder} is still live here. Stop it or wait, then run the plan.")),
        ),
        _ => Ok(()),
    }
}
