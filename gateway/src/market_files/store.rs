//! Opens the market store, and gives agents their tools for it.

use std::time::Duration;

use deskhand_actors::tools::{self, Toolbox};
use deskhand_events::Name;
use deskhand_projections::market::Market;
use serde::Deserialize;

use crate::{
    config::{Config, duration},
    data::Data,
    failure::{Failure, OrFail},
    feeds,
    folder::Folder,
};

/// `[market]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MarketConfig {
    /// Counted from an event's arrival.
    #[serde(deserialize_with = "duration")]
    pub retention: Duration,
    /// Who besides the owner may post events. Every project sees them, so no role in one project is enough.
    pub posters: Vec<Name>,
    /// Where events are taken from NATS.
    pub subject: String,
}

impl Default for MarketConfig {
    fn default() -> Self {
        Self { retention: Duration::from_secs(90 * 86_400), posters: Vec::new(), subject: "deskhand-market.in".into() }
    }
}

pub async fn open(folder: &Folder, data: &Data) -> Result<Market, Failure> {
    let nats = data.nats().map(|nats| (nats.client.clone(), nats.replicas));
    // A NATS cluster that is holding an election refuses for a few seconds.
    let mut retries = if nats.is_some() { 0..30 } else { 0..0 };
    loop {
        match Market::open(folder.path(), nats.clone()).await {
            Err(refusal) if refusal.is_transient() && retries.next().is_some() => {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
            opened => return opened.or_fail("The market data cannot be opened"),
        }
    }
}

pub fn add_tools(toolbox: &mut Toolbox, market: &Market, config: &Config) -> Result<(), Failure> {
    for tool in tools::market::all(market, feeds::filing_source(&config.feeds)?) {
        toolbox.add(tool);
    }
    Ok(())
}
