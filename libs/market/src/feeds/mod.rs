//! Live sources of market events.
//!
//! Each configured feed runs on one node of a cluster, follows the tickers of watchlists and enabled automations,
//! and keeps its cursor beside the market log.

mod alpaca;
mod config;
mod edgar;
mod health;
mod massive;
mod records;
mod rss;
mod run;
mod socket;
mod vendor;
mod web;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use deskhand_events::{Refusal, market::Ticker};
use deskhand_io::Clock;

pub use self::config::FeedsConfig;
use self::run::Job;
pub(crate) use self::{
    config::fixed_url,
    run::FeedError,
    web::{AFTER_REFUSAL, Web, WebOptions, address},
};
use crate::{Market, edgar::Edgar};

/// The configured feeds.
pub struct Feeds {
    market: Market,
    clock: Clock,
    silent_after: Duration,
    jobs: Vec<Job>,
}

impl Feeds {
    pub fn new(config: &FeedsConfig, market: Market, edgar: &Arc<Edgar>, clock: Clock) -> Result<Self, Refusal> {
        Ok(Self { market, clock, silent_after: config.silent_after, jobs: jobs(config, edgar)? })
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Runs them all on this node, for ever. With none, it drops the report of those that were configured before.
    pub async fn run<F: Future<Output = Result<BTreeSet<Ticker>, Refusal>>>(&self, followed: impl Fn() -> F) {
        if self.is_empty() { health::clear(&self.market).await } else { run::all(self, followed).await }
    }
}

fn jobs(config: &FeedsConfig, edgar: &Arc<Edgar>) -> Result<Vec<Job>, Refusal> {
    let directory = config.edgar.as_ref().map(|_| edgar.clone());
    let mut jobs = Vec::new();
    jobs.extend(config.edgar.as_ref().map(|config| Job::new("edgar", config.every, edgar.clone())));
    for (name, feed) in &config.rss {
        jobs.push(Job::new(format!("rss.{name}"), feed.every, rss::Rss::new(feed, &config.names, directory.clone())?));
    }
    jobs.extend(config.massive.as_ref().map(massive::jobs).transpose()?.into_iter().flatten());
    jobs.extend(config.alpaca.as_ref().map(alpaca::jobs).transpose()?.into_iter().flatten());
    Ok(jobs)
}
