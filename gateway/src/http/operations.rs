//! The route behind the Operations page.

use chrono::{DurationRound, TimeDelta};
use deskhand_client::api::system::Operations;
use deskhand_events::{Name, Refusal, Time, project::Role};
use deskhand_market::FeedHealth;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    access::Desk,
    routing::{Api, Caller, Json, Query, Reply},
};

const DEFAULT_PERIOD: &str = "24h";
const LONGEST_PERIOD: TimeDelta = TimeDelta::days(400);

pub fn routes(api: &mut Api) {
    api.get("/v1/operations", "Get the figures of the Operations page", show);
}

#[derive(Deserialize, IntoParams)]
struct Selection {
    /// One project. The default is all of the caller's.
    #[param(value_type = Option<String>)]
    project: Option<Name>,
    /// How far back to count, such as `6h` or `30d`. The default is `24h`.
    period: Option<String>,
}

async fn show(caller: Caller, Query(selection): Query<Selection>) -> Reply<Operations> {
    let (desk, now) = (&caller.desk, caller.desk.node.clock().now());
    let since = period_start("period", selection.period.as_deref().unwrap_or(DEFAULT_PERIOD), now)?;
    let figures = desk.node.views().figures(projects(&caller, selection.project)?, Some(since)).await?;
    Ok(Json(Operations { now, since, figures, feeds: feeds(desk).await, nodes: nodes(desk) }))
}

/// Every figure and list that takes a period starts it here, on the hour, so that they all agree.
pub(super) fn period_start(field: &str, period: &str, now: Time) -> Result<Time, Refusal> {
    let period = super::span(field, period)?;
    if period > LONGEST_PERIOD {
        let most = LONGEST_PERIOD.num_days();
        return Err(Refusal::invalid(format!(
            "{field} can be at most {most}d. For older spend give /v1/spend a from."
        )));
    }
    Ok((now - period).duration_trunc(TimeDelta::hours(1)).unwrap_or(now - period))
}

/// The project that was asked for, or all that the caller may read.
pub(super) fn projects(caller: &Caller, only: Option<Name>) -> Result<Vec<Name>, Refusal> {
    match only {
        Some(project) => caller.require(&project, Role::Viewer).map(|_| vec![project]),
        None => Ok(caller.projects()?.into_iter().map(|(project, _)| project).collect()),
    }
}

/// The other figures matter most when the log cannot be reached, so they do not wait long for this one.
pub(super) async fn feeds(desk: &Desk) -> Vec<FeedHealth> {
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

    let feeds = tokio::time::timeout(PATIENCE, desk.node.market().feeds()).await;
    feeds.ok().and_then(Result::ok).unwrap_or_else(|| {
        tracing::warn!("the feeds' health cannot be read");
        Vec::new()
    })
}

pub(super) fn nodes(desk: &Desk) -> usize {
    desk.data.cluster.as_ref().map_or(1, |cluster| cluster.peers().len())
}
