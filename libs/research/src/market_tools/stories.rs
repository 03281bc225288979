//! The `market_events` tool.

use deskhand_events::{
    Effect, Refusal, Time,
    market::{EventKind, Filing, MarketEvent, Rating, Ticker},
    shorten, word,
};
use deskhand_market::{Market, Recorded};
use deskhand_tools::{Invocation, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ask, dated, horizon, shown};

const LISTED: usize = 15;
const TEASER: usize = 400;
const STORIES: [EventKind; 4] = [EventKind::News, EventKind::AnalystRating, EventKind::Sec8k, EventKind::Guidance];

/// List a stock's latest 15 recorded news stories, analyst ratings, 8-K filings and guidance changes, newest first,
/// each with its time and source. Use it to find out why a price moved. An empty list means that nothing was recorded,
/// not that nothing happened.
#[derive(Deserialize, ToSchema)]
pub(super) struct MarketEvents {
    /// One symbol, such as AAPL.
    ticker: Ticker,
    /// news, analyst_rating, sec_8k or guidance. Leave it out for all four.
    #[schema(value_type = Option<String>)]
    r#type: Option<EventKind>,
    /// The latest to include, as 2025-01-27 or 2025-01-27T14:30:00Z. Leave it out for now.
    until: Option<String>,
}

impl Tool for MarketEvents {
    type Needs = Market;

    fn terms(_: &Market) -> Terms {
        Terms::of::<Self>("market_events", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, market: &Market, call: &Invocation) -> ToolResult {
        Ok(dated(ask(market, self, call, list).await?, call))
    }
}

pub(super) fn list(market: &Market, arguments: MarketEvents, clock: Option<Time>) -> Result<String, Refusal> {
    let ticker = arguments.ticker;
    let kinds = arguments.r#type.map_or(STORIES.into(), |kind| vec![kind]);
    let before = Recorded::place_after(horizon(arguments.until.as_deref(), clock)?);
    let found = market.latest(Some(ticker), &kinds, before, LISTED + 1)?;
    if found.is_empty() {
        return Ok(format!("Nothing of that sort is recorded for {ticker}."));
    }
    let mut entries: Vec<_> = found.iter().take(LISTED).map(describe).collect();
    entries.extend(found.get(LISTED).map(|older| format!("For older ones, set until to {}.", shown(older.event.at()))));
    Ok(entries.join("\n\n"))
}

pub(crate) fn describe(Recorded { event, source, .. }: &Recorded) -> String {
    let parts = match event {
        MarketEvent::News(news) => {
            let teaser = news.body.as_deref().map(|body| shorten(body, TEASER));
            vec![Some(news.headline.clone()), teaser, news.outlet.clone(), news.url.clone()]
        }
        MarketEvent::AnalystRating(rating) => describe_rating(rating),
        MarketEvent::Sec8k(filing) => describe_filing(filing),
        MarketEvent::SecFiling(filing) => vec![Some(filing.form.clone()), filing.id.clone()],
        MarketEvent::Guidance(guidance) => {
            vec![Some(word(&guidance.change)), guidance.period.clone(), guidance.detail.clone()]
        }
        MarketEvent::Price(_) | MarketEvent::DailyBar(_) | MarketEvent::Split(_) | MarketEvent::Dividend(_) => {
            vec![serde_json::to_string(event).ok()]
        }
    };
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    format!("{} {} (source: {source})\n{}", shown(event.at()), event.kind(), parts.join(" | "))
}

fn describe_rating(rating: &Rating) -> Vec<Option<String>> {
    fn change(label: &str, now: Option<impl ToString>, before: Option<impl ToString>) -> Option<String> {
        let before = before.map(|before| format!(", was {}", before.to_string())).unwrap_or_default();
        now.map(|now| format!("{label} {}{before}", now.to_string()))
    }
    vec![
        Some(format!("{}: {}", rating.firm, word(&rating.action))),
        change("rating", rating.rating.as_ref(), rating.previous_rating.as_ref()),
        change("target", rating.target, rating.previous_target),
    ]
}

fn describe_filing(filing: &Filing) -> Vec<Option<String>> {
    let form = if filing.amendment { "8-K/A, an amendment" } else { "8-K" };
    let id = filing.id.as_ref().map(|id| format!("id {id}"));
    vec![Some(format!("{form}, items {}", filing.items.join(", "))), id, filing.url.clone()]
}
