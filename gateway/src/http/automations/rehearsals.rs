//! Routes that show when an automation would fire, and start nothing.

use deskhand_client::api::automations::{Draft, NextTimes, Range};
use deskhand_events::{
    Refusal, Time,
    automation::{AutomationDefinition, Period, Schedule},
};
use deskhand_market::triggers::{self, Rehearsal};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{NEXT_TIMES, definition_of, load, stream_of, tickers};
use crate::routing::{Json, Path, Reply, Viewer};

pub async fn rehearse_saved(viewer: Viewer, path: Path, Json(range): Json<Range>) -> Reply<Rehearsal> {
    let stream = stream_of(&viewer.project, &path)?;
    let automation = load(&viewer.desk, &stream)?;
    Ok(Json(rehearse(&viewer, definition_of(&stream, &automation)?.clone(), automation.since, range).await?))
}

pub async fn rehearse_draft(viewer: Viewer, Json(draft): Json<Draft>) -> Reply<Rehearsal> {
    let Draft { schedule, trigger, budget, when_busy, lateness, from, to } = draft;
    let definition =
        AutomationDefinition { schedule, trigger, budget, when_busy, lateness, ..AutomationDefinition::blank() };
    definition.check_start()?;
    Ok(Json(rehearse(&viewer, definition, viewer.desk.node.clock().now(), Range { from, to }).await?))
}

async fn rehearse(
    viewer: &Viewer,
    definition: AutomationDefinition,
    anchor: Time,
    range: Range,
) -> Result<Rehearsal, Refusal> {
    let (node, zone) = (&viewer.desk.node, definition.zone());
    let period = Period { from: range.from.map(|from| from.start(zone)), to: range.to.map(|to| to.end(zone)) };
    if period.from.zip(period.to).is_some_and(|(from, to)| from >= to) {
        return Err(Refusal::invalid("from is later than to. Swap them."));
    }
    let followed = definition.trigger.as_ref().map(|trigger| tickers(&viewer.desk, &viewer.project, trigger));
    let tickers = followed.transpose()?.unwrap_or_default();
    let (_place, now) = (rehearsal_place()?, node.clock().now());
    node.market().caught_up().await?;
    let rehearsal = node.market().blocking(move |market| match &definition.schedule {
        Some(schedule) => triggers::rehearse_schedule(&definition, schedule, anchor, period, now),
        None => triggers::rehearse_trigger(market, &definition, &tickers, period),
    });
    rehearsal.await
}

pub async fn next_times(viewer: Viewer, Json(schedule): Json<Schedule>) -> Reply<NextTimes> {
    schedule.check()?;
    let now = viewer.desk.node.clock().now();
    Ok(Json(NextTimes { next_times: schedule.times(now, now).take(NEXT_TIMES).collect() }))
}

/// A place for one reading of the record, which takes a thread for as long as it lasts.
pub(super) fn rehearsal_place() -> Result<SemaphorePermit<'static>, Refusal> {
    const MAX_REHEARSALS: usize = 16;
    static PLACES: Semaphore = Semaphore::const_new(MAX_REHEARSALS);

    let full = |_| Refusal::too_many(format!("{MAX_REHEARSALS} rehearsals are running. Try again in a moment."));
    PLACES.try_acquire().map_err(full)
}
