//! Market data coming in, from files, live feeds and a NATS subject, and the upkeep of the store that holds it.

pub mod feeds;
pub mod files;
mod subject;

use std::time::Duration;

use chrono::TimeDelta;
use deskhand_actors::tools::{self, Toolbox};
use deskhand_events::Name;
use deskhand_projections::market::Market;
use serde::Deserialize;

use crate::{
    app::App,
    config::{Config, duration},
    data::Data,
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

pub fn add_tools(toolbox: &mut Toolbox, market: &Market, config: &Config) -> Result<(), Failure> {
    for tool in tools::market::all(market, feeds::filing_source(&config.feeds)?) {
        toolbox.add(tool);
    }
    Ok(())
}

pub async fn start(app: &App) -> Result<(), Failure> {
    if app.config.market.retention < LEAST_RETENTION {
        return Err(Failure::new("[market] retention must be at least \"1h\"."));
    }
    feeds::start(app)?;
    let (app, posted) = (app.clone(), subject::subscribe(app).await?);
    tokio::spawn(app.stopping.clone().run_until_cancelled_owned(async move {
        tokio::join!(subject::take_in(&app, posted), retain(&app));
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
