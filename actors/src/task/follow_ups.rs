//! Sets going what a task has left for others: its successor, or the agents that it mentioned.

use std::collections::BTreeSet;

use deskhand_events::{
    Credits, Id, Origin, Principal, Refusal, StreamId, as_data,
    project::Project,
    session::Session,
    task::{Author, Delivery, FollowUp, Mode, Note, Source, Spec, Worked},
};

use super::{Context, Result};
use crate::desk;

const MENTIONS_PER_REPLY: usize = 3;

pub(super) async fn follow_up(context: Context, id: Id) -> Result {
    let origin = Origin { by: Principal::Task(context.task.spec.id), ..context.origin.clone() };
    let done = match context.task.follow_ups.front() {
        Some(FollowUp::Successor { findings, .. }) => start_successor(&context, id, findings, origin).await,
        Some(FollowUp::Mention { text, hops, left, .. }) => {
            pass_word_on(&context, id, text, *hops, *left, origin).await
        }
        None => return Ok(None),
    };
    Ok(Some(Worked::FollowedUp { id, failure: Refusal::lasting(done)?.map(|refusal| refusal.detail) }))
}

async fn start_successor(Context { node, task, .. }: &Context, id: Id, findings: &str, origin: Origin) -> Result<()> {
    let before = &task.spec;
    let findings = as_data("the simple task that you take over from", findings);
    let spec = Spec {
        id,
        mode: Mode::Complex,
        // The two together keep to the budget that was given.
        budget: before.budget.map(|budget| budget.saturating_sub(task.committed().rounded_up())),
        source: if before.firing().is_some() { before.source.clone() } else { Source::Task(before.id) },
        briefing: Some(before.briefing.iter().fold(findings, |findings, briefing| format!("{briefing}\n\n{findings}"))),
        ..Spec::clone(before)
    };
    desk::give(node, spec, origin).await.map(drop)
}

async fn pass_word_on(
    Context { node, task, .. }: &Context,
    id: Id,
    text: &str,
    hops: u32,
    left: Option<Credits>,
    origin: Origin,
) -> Result<()> {
    let spec = &task.spec;
    let session = node.views().state::<Session>(&spec.session)?;
    let Some((channel, speaker)) = session.channel().zip(spec.agent.as_ref()) else { return Ok(()) };
    if !node.views().state::<Project>(&StreamId::project(&spec.host.project))?.delegation {
        return Ok(());
    }
    let mut named = BTreeSet::from([speaker.clone()]);
    let others = desk::mentions(text).filter(|it| channel.includes(it) && named.insert(it.clone()));
    let others = Vec::from_iter(others.take(MENTIONS_PER_REPLY));
    for agent in &others {
        let share = left.map(|left| Credits(left.0 / others.len() as u64));
        let note = Note { hops, share, ..Note::new(id, Author::Agent(speaker.clone()), text) };
        desk::chat(node, &spec.session, agent, &spec.runner, note, Delivery::WhenReady, origin.clone()).await?;
    }
    Ok(())
}
