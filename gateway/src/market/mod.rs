//! Market data coming in, from files, live feeds and a NATS subject, and the upkeep of the store that holds it.

mod subject;

use std::time::Duration;

use chrono::TimeDelta;
use deskhand_actors::automation::followed_tickers;
use deskhand_events::Name;
use deskhand_io::settings::duration;
use deskhand_market::{FeedHealth, FeedState, Market, feeds::Feeds};
use serde::Deserialize;

use crate::{
    app::App,
    data::Data,
    doctor::{Check, CheckStatus},
    failure::{Failure, OrFail},
    folder::Folder,
};

const LEAST_RETENTION: Duration = Duration::from_secs(3600);
const RETAIN_EVERY: TimeDelta = TimeDelta::minutes(10);

/// `[market]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketConfig {
    /// Counted from an event's arrival.
    #[serde(deserialize_with = "duration")]
    retention: Duration,
    /// Who besides the owner may post events. Every project sees them, so no role in one project is enough.
    pub posters: Vec<Name>,
    /// Where events are taken from NATS.
    subject: String,
}

impl Default for MarketConfig {
    fn default() -> Self {
        Self { retention: Duration::from_secs(90 * 86_400), posters: Vec::new(), subject: "deskhand-market.in".into() }
    }
}

pub async fn open(folder: &Folder, data: &Data) -> Result<Market, Failure> {
    Market::open(folder.path(), data.nats()).await.or_fail("The market data cannot be opened")
}

pub async fn start(app: &App) -> Result<(), Failure> {
    if app.config.market.retention < LEAST_RETENTION {
        return Err(Failure::new("[market] retention must be at least \"1h\"."));
    }
    start_feeds(app)?;
    let (app, posted) = (app.clone(), subject::subscribe(app).await?);
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(async move {
        tokio::join!(subject::take_in(&app, posted), retain(&app));
    }));
    Ok(())
}

fn start_feeds(app: &App) -> Result<(), Failure> {
    let feeds = Feeds::new(&app.config.feeds, app.node.market().clone(), app.node.clock().clone())?;
    let app = app.clone();
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(async move {
        let run = || feeds.run(|| followed_tickers(&app.node));
        if feeds.is_empty() { run().await } else { app.data.placement().singleton("feeds", run).await }
    }));
    Ok(())
}

async fn retain(app: &App) {
    loop {
        let now = app.node.clock().now();
        if let Err(error) = app.node.market().retain(app.config.market.retention, now).await {
            tracing::warn!(%error, "old market events were not removed");
        }
        app.node.clock().sleep_until(now + RETAIN_EVERY).await;
    }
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
