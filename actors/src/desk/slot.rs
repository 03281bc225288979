//! Claims an agent's or a channel's one slot.

use deskhand_events::{
    Code, Id, Origin, Refusal, StreamId,
    session::{Command, Session},
    task::{SlotUse, Task},
};

use crate::{Committed, Node};

/// Each attempt is lost only to a claim that succeeds, so this many are lost only under a flood.
const MAX_ATTEMPTS: usize = 16;

/// Resolves once the task has the slot and has taken `start`.
pub(super) async fn claim(
    node: &Node,
    host: &StreamId,
    task: Id,
    start: SlotUse,
    origin: Origin,
) -> Result<Committed<Task>, Refusal> {
    let stream = |task| StreamId::task(&host.project, task);
    for _ in 0..MAX_ATTEMPTS {
        let slot = node.views().watch::<Session>(host, |session| session.slot.pending.is_none()).await?.slot.clone();
        let is_held = match slot.holder.map(stream) {
            // An ending in the views is final for this claim, but the views may not show the latest ending yet.
            Some(holder) if node.views().state::<Task>(&holder)?.is_live() => {
                node.wake::<Task>(&holder).await?.is_live()
            }
            Some(_) | None => false,
        };
        let releases = (!is_held).then_some(slot.claims);
        let command = Command::Claim { task, start: start.clone(), releases, command: origin.command };
        let number = match node.send::<Session>(host, command, origin.clone()).await {
            Err(refusal) if refusal.code == Code::SlotChanged => continue,
            claimed => claimed?.slot.claims,
        };
        let is_answered = |session: &Session| session.slot.pending.as_ref().is_none_or(|claim| claim.number > number);
        let session = node.views().watch(host, is_answered).await?;
        // The session keeps only its last refusal, and a repeat does not learn the number of its claim.
        let was_refused = origin.command.is_some() && !node.views().is_repeat(&stream(task), origin.command)?;
        return match &session.slot.refused {
            Some((refused, by, refusal)) if (*refused, *by) == (number, task) => Err(refusal.clone()),
            _ if was_refused => {
                Err(Refusal::new(Code::WrongState, "The task refused this request when it came. Send a new one."))
            }
            _ => Ok(node.views().state(&stream(task))?),
        };
    }
    Err(Refusal::too_many(format!("Too many tasks are being given to {} at once. Try again.", host.key)))
}
