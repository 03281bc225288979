//! Carries orders down to a child, and a report up to the parent.

use async_trait::async_trait;
use deskhand_events::{
    Id, StreamId,
    task::{Command, Outcome, Report, Spec, Task, Worked},
};

use super::{Context, Result};
use crate::desk;

/// Prints what a member drafted, so that its lead reviews what a reader would get.
#[async_trait]
pub trait Proofreader: Send + Sync {
    async fn proof(&self, member: &Spec, report: &Report) -> Option<String>;
}

pub(super) async fn direct(Context { node, stream, task, origin, .. }: Context, child: Id, version: u64) -> Result {
    let Some(orders) = task.orders_for(child) else { return Ok(None) };
    drop(task);
    let child_stream = StreamId::task(&stream.project, child);
    let told = node.send::<Task>(&child_stream, Command::Obey(Box::new(orders)), origin).await?;
    desk::until_descendants_know(&node, &child_stream, told).await?;
    Ok(Some(Worked::Directed { child, version }))
}

pub(super) async fn report(Context { node, stream, task, origin, .. }: Context, dispatch: u32) -> Result {
    if let Some((parent, mut report)) = task.spec.parent().zip(task.report()) {
        if let Some(proofreader) =
            node.proofreader().filter(|_| task.spec.is_member() && report.outcome == Outcome::Done)
        {
            report.proof = proofreader.proof(&task.spec, &report).await;
        }
        let command = Command::Report { child: task.spec.id, report: Box::new(report) };
        node.send::<Task>(&StreamId::task(&stream.project, parent), command, origin).await?;
    }
    Ok(Some(Worked::Reported { dispatch }))
}

/// The work stays owed until the parent's pause comes back as orders.
pub(super) async fn report_pause(Context { node, stream, task, origin, .. }: Context, version: u64) -> Result {
    if let Some((parent, pause)) = task.spec.parent().zip(task.pause().cloned()) {
        let parent = StreamId::task(&stream.project, parent);
        node.views().watch(&parent, |parent: &Task| !parent.is_due()).await?;
        node.send::<Task>(&parent, Command::ChildPaused { child: task.spec.id, version, pause }, origin).await?;
    }
    Ok(None)
}
