//! Runs each feed round after round, backing off while it fails.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use deskhand_events::{
    Refusal, Time,
    market::{MarketEvent, Mode, Ticker},
};
use deskhand_io::{BackOff, Clock};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::watch;

use super::{
    Feeds,
    health::{self, Status},
};
use crate::{FeedState, Intake, import::Reading};

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const LEAST_EVERY: Duration = Duration::from_millis(10);
const LONGEST_EVERY: Duration = Duration::from_secs(86_400);
/// A socket that lasted this long was sound, so its loss starts the back-off afresh.
const STEADY: chrono::TimeDelta = chrono::TimeDelta::minutes(2);

pub(super) type Tickers = Arc<BTreeSet<Ticker>>;

#[async_trait]
pub(super) trait Feed: Send + Sync + 'static {
    /// Fetches all that is new since the cursor. A socket's round lasts until the socket is lost.
    async fn round(&self, run: &Run<'_>) -> Result<(), FeedError>;

    /// Whether the feed has work even when no ticker is followed.
    fn needs_tickers(&self) -> bool {
        true
    }

    /// Whether having nothing new in regular hours is a fault.
    fn is_prices(&self) -> bool {
        false
    }
}

#[derive(Debug)]
pub(crate) struct FeedError {
    pub detail: String,
    /// The least time to leave the server alone.
    pub wait: Option<Duration>,
}

impl From<String> for FeedError {
    fn from(detail: String) -> Self {
        Self { detail, wait: None }
    }
}

impl From<Refusal> for FeedError {
    fn from(refusal: Refusal) -> Self {
        refusal.detail.into()
    }
}

pub(super) struct Job {
    pub name: String,
    pub every: Duration,
    pub feed: Arc<dyn Feed>,
}

impl Job {
    pub fn new(name: impl Into<String>, every: Duration, feed: Arc<impl Feed>) -> Self {
        Self { name: name.into(), every: every.clamp(LEAST_EVERY, LONGEST_EVERY), feed }
    }
}

/// What a feed has to hand while this node runs it.
pub(super) struct Run<'a> {
    feeds: &'a Feeds,
    pub job: &'a Job,
    pub followed: watch::Receiver<Tickers>,
    pub status: Mutex<Status>,
}

pub(super) async fn all<F: Future<Output = Result<BTreeSet<Ticker>, Refusal>>>(feeds: &Feeds, ask: impl Fn() -> F) {
    let jobs = &feeds.jobs;
    let (followed, now) = (watch::Sender::new(Tickers::default()), feeds.clock.now());
    refresh(ask().await, &followed);
    let run = |job| Run { feeds, job, followed: followed.subscribe(), status: Mutex::new(Status::new(now)) };
    let runs: Vec<_> = jobs.iter().map(run).collect();
    let glance = jobs.iter().map(|job| job.every).fold(Duration::from_secs(2), Duration::min);
    let watch_over = async {
        let mut reporter = health::Reporter::default();
        loop {
            reporter.report(feeds, &runs).await;
            tokio::time::sleep(glance).await;
            refresh(ask().await, &followed);
        }
    };
    tokio::join!(watch_over, join_all(runs.iter().map(Run::repeat)));
}

fn refresh(asked: Result<BTreeSet<Ticker>, Refusal>, followed: &watch::Sender<Tickers>) {
    match asked {
        Ok(tickers) if **followed.borrow() != tickers => drop(followed.send_replace(tickers.into())),
        Ok(_) => {}
        Err(error) => tracing::warn!(%error, "the followed tickers cannot be read"),
    }
}

impl Run<'_> {
    async fn repeat(&self) {
        let mut followed = self.followed.clone();
        let mut back_off = BackOff::new(FIRST_BACKOFF.min(self.job.every), LONGEST_BACKOFF);
        loop {
            if followed.borrow_and_update().is_empty() && self.job.feed.needs_tickers() {
                self.status.lock().state = FeedState::Idle;
                drop(followed.changed().await);
                *self.status.lock() = Status::new(self.now());
                continue;
            }
            let started = self.now();
            let Err(FeedError { detail, wait }) = self.job.feed.round(self).await else {
                self.working();
                back_off.reset();
                tokio::select! {
                    () = self.wait_out(started, self.job.every) => {}
                    _ = followed.changed() => {}
                }
                continue;
            };
            let was_steady = self.status.lock().fail(&detail) == FeedState::Working && self.now() - started > STEADY;
            // A rate limit says itself how long to wait, so long as each try gets further.
            if (std::mem::take(&mut self.status.lock().has_advanced) && wait.is_some()) || was_steady {
                back_off.reset();
            }
            let pause = back_off.pause().max(wait.unwrap_or_default());
            tracing::warn!(feed = self.job.name, detail, ?pause, "a feed failed");
            self.wait_out(self.now(), pause).await;
        }
    }

    async fn wait_out(&self, start: Time, length: Duration) {
        self.clock().wait_out(start, chrono::TimeDelta::from_std(length).unwrap_or_default()).await;
    }

    /// Part of the round is done.
    pub fn advanced(&self) {
        self.status.lock().has_advanced = true;
    }

    pub fn clock(&self) -> &Clock {
        &self.feeds.clock
    }

    pub fn now(&self) -> Time {
        self.clock().now()
    }

    pub fn tickers(&self) -> Tickers {
        self.followed.borrow().clone()
    }

    /// The server answered as it should.
    pub fn working(&self) {
        let mut status = self.status.lock();
        (status.state, status.detail, status.has_advanced) = (FeedState::Working, None, false);
        if !self.job.feed.is_prices() {
            status.last_heard = Some(self.now());
        }
    }

    pub async fn cursor<T: DeserializeOwned + Default>(&self) -> Result<T, FeedError> {
        Ok(self.feeds.market.feed_cursor(&self.job.name).await?)
    }

    /// Call it only once the events before the cursor are stored.
    pub async fn save_cursor(&self, cursor: &(impl Serialize + Sync)) -> Result<(), FeedError> {
        Ok(self.feeds.market.save_feed_cursor(&self.job.name, cursor).await?)
    }

    /// Reads a reply away from the async threads, and logs the records that it could not use.
    pub async fn read(
        &self,
        read: impl FnOnce() -> Result<Reading, String> + Send + 'static,
    ) -> Result<Vec<MarketEvent>, FeedError> {
        let reading = self.feeds.market.blocking(|_| Ok(read())).await?;
        let reading = reading.map_err(|cause| format!("The reply cannot be read: {cause}"))?;
        if let Some(first) = reading.skipped.first() {
            tracing::warn!(feed = self.job.name, count = reading.skipped.len(), %first, "records were skipped");
        }
        Ok(reading.events)
    }

    /// Stores what is not recorded yet, so rounds may overlap freely.
    pub async fn store(&self, mode: Mode, events: Vec<MarketEvent>) -> Result<(), FeedError> {
        let intake = Intake { only_new: true, ..Intake::new(mode, &self.job.name, self.now()) };
        if self.feeds.market.append(intake, events).await?.accepted > 0 {
            self.status.lock().last_heard = Some(self.now());
        }
        Ok(())
    }
}
