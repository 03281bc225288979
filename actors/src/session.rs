//! The actor of an agent, a channel, a side session or the inbox.

use std::sync::Arc;

use deskhand_events::{
    Kind, Origin, Refusal, StreamId,
    session::{Claim, Command, Session, Work},
    task::{self, Task},
};
use futures_util::FutureExt;

use crate::{Actor, Behaviour, Job, Node, desk};

impl Behaviour for Session {
    type Local = ();

    fn may_use_reserve(command: Option<&Command>) -> bool {
        matches!(command, Some(Command::Post(routed)) if desk::brakes(routed))
    }

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(actor: &mut Actor<'_, Self>, work: &Work) -> Job<Self> {
        let (node, stream, origin) = (actor.node.clone(), actor.stream.clone(), actor.origin());
        match work {
            Work::HandOverSlot { .. } => {
                let slot = &actor.state.slot;
                let previous = slot.holder.map(|task| StreamId::task(&stream.project, task));
                let claim = slot.pending.clone();
                async move { hand_over(&node, &stream, claim, previous, origin).await }.boxed_local()
            }
            &Work::HandOn { message } => {
                let routed = actor.state.queued(message).cloned();
                let job = async move {
                    let Some(routed) = routed else { return Ok(None) };
                    let to = desk::hand_on(&node, &stream, &routed, origin).await?;
                    Ok(Some(Command::HandedOn { message, to }))
                };
                job.boxed_local()
            }
            &Work::AlertTasks { change } => {
                let changed = actor.state.head.position;
                let job = async move {
                    node.views().applied(changed).await;
                    alert_tasks(&node, &stream).await.map(|()| Some(Command::TasksAlerted { change }))
                };
                job.boxed_local()
            }
        }
    }
}

async fn hand_over(
    node: &Node,
    host: &StreamId,
    claim: Option<Arc<Claim>>,
    previous: Option<StreamId>,
    origin: Origin,
) -> Result<Option<Command>, Refusal> {
    let Some(claim) = claim else { return Ok(None) };
    let (task, number) = (StreamId::task(&host.project, claim.task), claim.number);
    let take_slot = task::Command::TakeSlot { claim: number, start: claim.start.clone() };
    let as_claimant = Origin { by: claim.by.clone(), command: claim.command, ..origin.clone() };
    let refusal = Refusal::lasting(node.send::<Task>(&task, take_slot, as_claimant).await)?;
    if let Some(previous) = previous.filter(|previous| *previous != task && refusal.is_none()) {
        node.send::<Task>(&previous, task::Command::Supersede, origin).await?;
    }
    Ok(Some(Command::ClaimAnswered { number, refusal }))
}

/// A task that cannot be reached keeps none of the others from hearing.
async fn alert_tasks(node: &Node, session: &StreamId) -> Result<(), Refusal> {
    let mut outcome = Ok(());
    for task in node.views().live_tasks(&session.project).await? {
        if task.host == *session || (session.kind == Kind::Agent && task.agent.as_ref() == Some(&session.key)) {
            outcome = outcome.and(node.wake::<Task>(&task.stream).await.map(drop));
        }
    }
    outcome
}
