//! A cap's actor, which counts what the period has used when the cap is set or lowered.

use deskhand_events::{
    Refusal, StreamId,
    allowance::{Allowance, PoolId},
    meter::{Cap, Command, Count, Meter, Tally},
    project::Project,
    task::Task,
    workspace::Workspace,
};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};

use crate::{Actor, Behaviour, Job, Node};

const WAKES_AT_ONCE: usize = 32;

impl Behaviour for Meter {
    type Local = ();

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(actor: &mut Actor<'_, Self>, _: &u64) -> Job<Self> {
        let (node, meter) = (actor.node.clone(), actor.state.clone());
        async move {
            let Some(Count { number, cap }) = meter.count.clone() else { return Ok(None) };
            Ok(Some(Command::EndCount { number, tally: count(&node, &meter, &cap).await? }))
        }
        .boxed_local()
    }
}

async fn count(node: &Node, meter: &Meter, cap: &Cap) -> Result<Tally, Refusal> {
    let spenders = alert_spenders(node, cap).await?;
    let now = node.clock().now();
    let pool = cap.pool(now);
    // No call starts during a count, so this ends at the latest when those in flight have settled.
    let (holdings, usage) = loop {
        let before = holdings(node, &spenders, &pool)?;
        node.views().caught_up().await?;
        let usage = node.views().usage(cap, now).await?;
        if before == holdings(node, &spenders, &pool)? {
            break (before, usage);
        }
    };
    let (mut accounts, mut in_accounts, mut uncovered) = (Vec::new(), 0_u64, 0_u64);
    for (spender, Holding { allowance, reserved }) in spenders.into_iter().zip(holdings) {
        let (epoch, granted, used) = allowance.as_ref().map_or((0, 0, 0), |it| (it.epoch, it.granted, it.used));
        // A grant from before the count may still be on its way to the spender.
        let granted = granted.max(meter.pool(&pool.period).map_or(0, |pool| pool.granted_to(&spender, epoch)));
        accounts.extend((granted > 0).then_some((spender, epoch, granted)));
        in_accounts = in_accounts.saturating_add(used);
        if allowance.is_none_or(|it| it.released) {
            uncovered = uncovered.saturating_add(reserved);
        }
    }
    Ok(Tally { period: pool.period, used: usage.saturating_sub(in_accounts).saturating_add(uncovered), accounts })
}

/// Gives the tasks under the cap once each has seen that it is being counted.
async fn alert_spenders(node: &Node, cap: &Cap) -> Result<Vec<StreamId>, Refusal> {
    let views = node.views();
    views.caught_up().await?;
    let projects = match cap {
        Cap::ProjectMonth { project } | Cap::AutomationMonth { project, .. } => [project.clone()].into(),
        Cap::DailyRequests | Cap::WorkspaceMonth => views.state::<Workspace>(&StreamId::workspace())?.projects.clone(),
    };
    // A project's node catches up before it answers, so a task that starts there later knows the cap.
    let streams = Vec::from_iter(projects.iter().map(StreamId::project));
    wake_all::<Project>(node, &streams).await?;
    views.caught_up().await?;
    let mut spenders = Vec::new();
    for project in projects {
        let live = views.live_tasks(&project).await?.into_iter();
        spenders.extend(
            live.filter(|task| Cap::over(&project, task.automation.as_ref()).any(|it| it == *cap))
                .map(|task| task.stream),
        );
    }
    wake_all::<Task>(node, &spenders).await?;
    Ok(spenders)
}

async fn wake_all<A: Behaviour>(node: &Node, streams: &[StreamId]) -> Result<(), Refusal> {
    let wakes = stream::iter(streams).map(|stream| node.wake::<A>(stream)).buffer_unordered(WAKES_AT_ONCE);
    wakes.try_for_each(async |_| Ok(())).await
}

#[derive(PartialEq)]
struct Holding {
    allowance: Option<Allowance>,
    /// For its call in flight, in the pool's unit.
    reserved: u64,
}

fn holdings(node: &Node, spenders: &[StreamId], pool: &PoolId) -> Result<Vec<Holding>, Refusal> {
    let holding = |spender| {
        let task = node.views().state::<Task>(spender)?;
        let reserved =
            task.call.as_ref().map(|call| if pool.counts_requests() { 1 } else { call.reservation.amount.0 });
        Ok(Holding { allowance: task.allowance(pool).cloned(), reserved: reserved.unwrap_or(0) })
    };
    spenders.iter().map(holding).collect()
}
