//! Market data coming in, from files, live feeds and a NATS subject, the matching of it, and the upkeep of its store.

mod health;
mod subject;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use deskhand_actors::automation::{follow_clock, followed_tickers, matching};
use deskhand_client::Failure;
use deskhand_events::Name;
use deskhand_io::settings::duration;
use deskhand_market::{
    FeedHealth, FeedState, Market, RETAIN_EVERY,
    edgar::Edgar,
    feeds::{Feeds, FeedsConfig},
};
use serde::Deserialize;

pub use self::health::Automations;
use crate::{
    access::{
        Desk,
        background::{keep_on, on_one_node},
    },
    check::{Check, CheckStatus, Examined},
};

const LEAST_RETENTION: Duration = Duration::from_secs(3600);

/// `[market]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketConfig {
    /// How long live prices are kept.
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

/// `[automations]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutomationsConfig {
    /// After a crash, about this much of the market log is matched again.
    #[serde(deserialize_with = "duration")]
    checkpoint_every: Duration,
}

impl Default for AutomationsConfig {
    fn default() -> Self {
        Self { checkpoint_every: Duration::from_secs(10) }
    }
}

pub async fn start(
    desk: &Desk,
    config: &MarketConfig,
    feeds: &FeedsConfig,
    edgar: &Arc<Edgar>,
    automations: &AutomationsConfig,
) -> Result<(), Failure> {
    let (retention, checkpoint_every) = (config.retention, automations.checkpoint_every);
    if retention < LEAST_RETENTION {
        return Err(Failure::new("[market] retention must be at least \"1h\"."));
    }
    on_one_node(desk, "matcher", async move |desk| {
        tokio::join!(
            keep_on("the trigger matcher", || matching::follow(&desk.node, checkpoint_every)),
            keep_on("the watch on the clock", || follow_clock(&desk.node))
        );
    });
    start_feeds(desk, Feeds::new(feeds, desk.node.market().clone(), edgar, desk.node.clock().clone())?);
    let (desk, posted) = (desk.clone(), subject::subscribe(desk, &config.subject).await?);
    let source = format!("NATS {}", config.subject);
    tokio::spawn(desk.stopping.clone().run_until_cancelled_owned(async move {
        tokio::join!(subject::take_in(&desk, posted, &source), retain(&desk, retention));
    }));
    Ok(())
}

fn start_feeds(desk: &Desk, feeds: Feeds) {
    let desk = desk.clone();
    tokio::spawn(desk.stopping.clone().run_until_cancelled_owned(async move {
        let run = || feeds.run(|| followed_tickers(&desk.node));
        if feeds.is_empty() { run().await } else { desk.data.placement().singleton("feeds", run).await }
    }));
}

async fn retain(desk: &Desk, retention: Duration) {
    loop {
        let now = desk.node.clock().now();
        if let Err(error) = desk.node.market().retain(retention, now).await {
            tracing::warn!(%error, "old prices were not removed");
        }
        desk.node.clock().wait_out(now, RETAIN_EVERY).await;
    }
}

#[async_trait(?Send)]
impl Examined for Market {
    /// From the feeds' own latest attempts, so that a check spends none of a vendor's rate limit.
    async fn checks(&self) -> Vec<Check> {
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
        match self.feeds().await {
            Ok(feeds) => feeds.into_iter().map(check).collect(),
            Err(refusal) => vec![Check { name: "feeds".into(), status: CheckStatus::Failed, detail: refusal.detail }],
        }
    }
}
