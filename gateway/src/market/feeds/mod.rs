//! Live sources of market events.
//!
//! Each configured feed runs on one node of a cluster, follows the tickers of watchlists and enabled automations,
//! and keeps its cursor beside the market log.

mod alpaca;
mod config;
mod edgar;
mod health;
mod massive;
mod rss;
mod run;
mod socket;
mod vendor;
mod web;

use deskhand_projections::market::{FeedHealth, FeedState};

pub use self::config::FeedsConfig;
pub(super) use self::edgar::filing_source;
use self::run::Job;
use crate::{
    app::App,
    doctor::{Check, CheckStatus},
    failure::Failure,
};

pub(super) fn start(app: &App) -> Result<(), Failure> {
    let (app, jobs) = (app.clone(), jobs(&app.config.feeds)?);
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(async move {
        if jobs.is_empty() {
            return health::clear(&app).await;
        }
        app.data.placement().singleton("feeds", || run::all(&app, &jobs)).await;
    }));
    Ok(())
}

fn jobs(config: &FeedsConfig) -> Result<Vec<Job>, Failure> {
    let directory = config.edgar.as_ref().map(edgar::Edgar::new).transpose()?;
    let mut jobs = Vec::new();
    jobs.extend(
        config.edgar.iter().zip(&directory).map(|(config, edgar)| Job::new("edgar", config.every, edgar.clone())),
    );
    for (name, feed) in &config.rss {
        jobs.push(Job::new(format!("rss.{name}"), feed.every, rss::Rss::new(feed, &config.names, directory.clone())?));
    }
    jobs.extend(config.massive.as_ref().map(massive::jobs).transpose()?.into_iter().flatten());
    jobs.extend(config.alpaca.as_ref().map(alpaca::jobs).transpose()?.into_iter().flatten());
    Ok(jobs)
}

/// From the feeds' own latest attempts, so that a check spends none of a vendor's rate limit.
pub async fn check(app: &App) -> Vec<Check> {
    let check = |feed: FeedHealth| {
        let (status, usual) = match feed.state {
            _ if feed.silent => (CheckStatus::Failed, "It is silent."),
            FeedState::Failing => (CheckStatus::Failed, "It is failing."),
            FeedState::Starting => (CheckStatus::Warning, "It has not answered yet. Check again in a moment."),
            FeedState::Idle => {
                (CheckStatus::Warning, "It has nothing to follow. Add a watchlist or turn on a trigger.")
            }
            FeedState::Working => (CheckStatus::Ok, "It answers."),
        };
        Check { name: format!("feed {}", feed.name), status, detail: feed.detail.unwrap_or_else(|| usual.into()) }
    };
    match app.node.market().feeds().await {
        Ok(feeds) => feeds.into_iter().map(check).collect(),
        Err(refusal) => vec![Check { name: "feeds".into(), status: CheckStatus::Failed, detail: refusal.detail }],
    }
}
