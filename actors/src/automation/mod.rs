//! The automation actor, which hands firings to their targets.

mod briefing;
pub mod health;
pub mod matching;

use std::{collections::BTreeSet, convert::Infallible, time::Duration};

use chrono::TimeDelta;
use deskhand_events::{
    CLOCK_CORRECTION, Code, Name, Origin, Principal, Refusal, RefusalKind, StreamId,
    automation::{Answer, Attempt, Automation, Command, Work},
    market::Ticker,
    project::{Project, Role},
    session::Session,
    task::Task,
    workspace::Workspace,
};
use deskhand_projections::Views;
use futures_util::FutureExt;

use crate::{Actor, Behaviour, Job, Node, desk};

/// Longer than it takes another node to take the matcher over.
const MATCH_WAIT: Duration = Duration::from_secs(60);
const CHECK_CLOCK_EVERY: TimeDelta = TimeDelta::seconds(30);

impl Behaviour for Automation {
    type Local = ();

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(actor: &mut Actor<'_, Self>, work: &Work) -> Job<Self> {
        let (node, stream, automation, work) = (actor.node.clone(), actor.stream.clone(), actor.state.clone(), *work);
        let origin = Origin { by: Principal::Automation(stream.key.clone()), ..actor.origin() };
        async move {
            match (work, &automation.attempt, &automation.definition) {
                (Work::Start { attempt: revision }, Some(attempt), _) => {
                    let answer = start(&node, &stream, attempt, origin).await?;
                    Ok(Some(Command::Answer { attempt: revision, answer }))
                }
                (Work::Start { .. }, None, _) => Ok(None),
                (Work::AwaitTarget { blocked }, _, definition) => {
                    if let Some(target) = definition.as_ref().and_then(|saved| saved.target(&stream.project)) {
                        freed(node.views(), &target).await?;
                    }
                    Ok(Some(Command::TargetFreed { blocked }))
                }
            }
        }
        .boxed_local()
    }
}

async fn start(node: &Node, automation: &StreamId, attempt: &Attempt, origin: Origin) -> Result<Answer, Refusal> {
    let (views, project, id) = (node.views(), &automation.project, attempt.firing.id);
    let Some(target) = attempt.definition.target(project) else {
        return Ok(Answer::TargetGone("The automation names no agent or channel.".into()));
    };
    views.caught_up().await?;
    // What an earlier try began before a crash goes on, whatever has changed since.
    if views.state::<Task>(&StreamId::task(project, id))?.exists() {
        return Ok(Answer::Started);
    }
    let is_claimed = views.state::<Session>(&target)?.slot.pending.as_ref().is_some_and(|claim| claim.task == id);
    let runner = &attempt.runner;
    if !is_claimed && let Some(detail) = lost_access(views, project, runner)? {
        return Ok(Answer::AccessLost(detail));
    }
    let last = briefing::last_firing(views, automation, attempt).await?;
    let spec = briefing::spec(&automation.key, attempt, target, last);
    match desk::give(node, spec, Origin { correlation: Some(id), ..origin }).await {
        Ok(_) => Ok(Answer::Started),
        Err(refusal) if refusal.code == Code::Busy => Ok(Answer::Busy),
        Err(refusal) if refusal.is_transient() => Err(refusal),
        Err(refusal) if refusal.kind == RefusalKind::Forbidden => Ok(Answer::AccessLost(refusal.detail)),
        Err(refusal) => Ok(Answer::TargetGone(refusal.detail)),
    }
}

fn lost_access(views: &Views, project: &Name, runner: &Name) -> Result<Option<String>, Refusal> {
    let members = views.state::<Project>(&StreamId::project(project))?;
    let is_lost = views.state::<Workspace>(&StreamId::workspace())?.role(runner, &members) < Some(Role::Editor);
    Ok(is_lost.then(|| format!("{runner} is no longer an editor here. An editor can take it over by turning it on.")))
}

/// Wakes the automations that were planned by a clock that has since been put back. Their own alarms are far off.
pub async fn follow_clock(node: &Node) -> Result<Infallible, Refusal> {
    loop {
        let now = node.clock().now();
        node.views().caught_up().await?;
        let ahead =
            node.views().read(move |db| deskhand_projections::automation::planned_after(db, now + CLOCK_CORRECTION));
        for stream in ahead.await? {
            if let Err(refusal) = node.wake::<Automation>(&stream).await {
                tracing::warn!("{stream} does not know yet that the clock was put back: {refusal}");
            }
        }
        node.clock().wait_out(now, CHECK_CLOCK_EVERY).await;
    }
}

/// Resolves once it is worth asking the target again: its task has ended or changed, or the target is gone.
async fn freed(views: &Views, target: &StreamId) -> Result<(), Refusal> {
    views.caught_up().await?;
    let session = views.watch::<Session>(target, |session| session.slot.pending.is_none()).await?;
    let Some(holder) = session.slot.holder else { return Ok(()) };
    let task = StreamId::task(&target.project, holder);
    tokio::select! {
        ended = views.watch::<Task>(&task, |task| !task.is_live()) => drop(ended?),
        gone = views.watch::<Session>(target, |now| now.definition.is_none() || now.slot.holder != Some(holder)) => {
            drop(gone?);
        }
    }
    Ok(())
}

/// Resolves once this node shows the receipts and tasks of every market batch up to `sequence`.
pub async fn matched(node: &Node, sequence: u64) -> Result<(), Refusal> {
    let mut matched = node.market().matched();
    let reached = tokio::time::timeout(MATCH_WAIT, matched.wait_for(|matched| *matched >= sequence));
    if !reached.await.is_ok_and(|reached| reached.is_ok()) {
        return Err(Refusal::unavailable("The events are stored, and will be matched once the matcher catches up."));
    }
    Ok(node.views().caught_up().await?)
}

/// The tickers of every watchlist and of every trigger that is on, in all projects.
pub async fn followed_tickers(node: &Node) -> Result<BTreeSet<Ticker>, Refusal> {
    Ok(node.views().read(deskhand_projections::automation::followed_tickers).await?)
}
