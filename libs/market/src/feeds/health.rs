//! How each feed is doing, and the alarm for one that has fallen silent.

use std::time::Duration;

use chrono::TimeDelta;
use deskhand_events::{
    Time,
    automation::Span,
    market::calendar::{Day, Phase},
};

use super::{Feeds, run::Run};
use crate::{FeedHealth, FeedState, Market};

/// How often a report is stored when only its times have changed.
const REFRESH: TimeDelta = TimeDelta::seconds(30);

#[derive(Clone)]
pub(super) struct Status {
    pub state: FeedState,
    pub detail: Option<String>,
    pub last_heard: Option<Time>,
    /// Since the last failure or the end of the last round.
    pub has_advanced: bool,
    started: Time,
}

impl Status {
    pub fn new(started: Time) -> Self {
        Self { state: FeedState::Starting, detail: None, last_heard: None, has_advanced: false, started }
    }

    /// Gives the state before.
    pub fn fail(&mut self, detail: &str) -> FeedState {
        self.detail = Some(detail.into());
        std::mem::replace(&mut self.state, FeedState::Failing)
    }

    /// Prices are due only in regular hours. Any other feed should at least answer, at any hour.
    fn is_silent(&self, is_prices: bool, limit: Duration, now: Time) -> bool {
        let (day, mut since) = (Day::of(now), self.last_heard.unwrap_or(self.started));
        if is_prices {
            let Some((open, _)) = day.hours.filter(|_| day.phase(now) == Phase::Regular) else { return false };
            since = since.max(open);
        }
        self.state != FeedState::Idle && (now - since).to_std().is_ok_and(|quiet| quiet > limit)
    }
}

#[derive(Default)]
pub(super) struct Reporter {
    stored: Vec<FeedHealth>,
    stored_at: Time,
}

impl Reporter {
    pub async fn report(&mut self, all: &Feeds, runs: &[Run<'_>]) {
        let now = all.clock.now();
        let feeds: Vec<_> = runs.iter().map(|run| health(run, all.silent_after, now)).collect();
        let gist = |feed: &FeedHealth| (feed.state, feed.silent, feed.last_heard.is_some(), feed.detail.clone());
        if feeds.iter().map(gist).eq(self.stored.iter().map(gist)) && (now - self.stored_at).abs() < REFRESH {
            return;
        }
        for (feed, _) in feeds.iter().zip(&self.stored).filter(|(feed, before)| feed.silent && !before.silent) {
            tracing::error!(feed = feed.name, detail = feed.detail, "a feed is silent");
        }
        match all.market.report_feeds(&feeds).await {
            Ok(()) => (self.stored, self.stored_at) = (feeds, now),
            Err(error) => tracing::warn!(%error, "the feeds' health was not stored"),
        }
    }
}

fn health(run: &Run<'_>, silent_after: Duration, now: Time) -> FeedHealth {
    let (status, limit) = (run.status.lock().clone(), silent_after.max(3 * run.job.every));
    let silent = status.is_silent(run.job.feed.is_prices(), limit, now);
    let quiet = || format!("Nothing has come for over {}. Check the plan and the tickers.", Span::from(limit));
    let detail = status.detail.or_else(|| silent.then(quiet));
    FeedHealth { name: run.job.name.clone(), state: status.state, silent, last_heard: status.last_heard, detail }
}

/// Drops the report of feeds that are no longer configured.
pub(super) async fn clear(market: &Market) {
    if market.feeds().await.is_ok_and(|feeds| !feeds.is_empty())
        && let Err(error) = market.report_feeds(&[]).await
    {
        tracing::warn!(%error, "the feeds' health was not cleared");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prices_are_missed_only_well_into_regular_hours() {
        let status = Status::new("2025-01-24T20:59:00Z".parse().unwrap());
        let is_silent =
            |is_prices, now: &str| status.is_silent(is_prices, Duration::from_secs(600), now.parse().unwrap());
        let times = ["2025-01-25T15:00:00Z", "2025-01-27T14:35:00Z", "2025-01-27T14:45:00Z", "2025-01-27T21:30:00Z"];
        assert_eq!(times.map(|now| is_silent(true, now)), [false, false, true, false]);
        assert!(is_silent(false, times[0]));
    }
}
