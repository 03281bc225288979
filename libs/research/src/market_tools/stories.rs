//! The `market_events` and `read_filing` tools.

use deskhand_events::{
    Effect, Refusal, Time,
    market::{EventKind, Filing, MarketEvent, Rating, Ticker, calendar::date_of},
    shorten, word,
};
use deskhand_market::{Market, Recorded, edgar::Accession};
use deskhand_tools::{Invocation, Terms, Tool, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{ask, dated, horizon, shown};
use crate::sources::{self, Sources, Viewpoint};

const LISTED: usize = 15;
const TEASER: usize = 400;
const SEARCH_PAGE: usize = 50;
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

/// Read the text of a company's recorded 8-K with its exhibits, such as an earnings release. It has no other forms. A
/// long filing comes in parts.
#[derive(Deserialize, ToSchema)]
pub(super) struct ReadFiling {
    /// One symbol, such as AAPL.
    ticker: Ticker,
    /// A filing's id from market_events. Leave it out for the latest.
    id: Option<String>,
}

impl Tool for ReadFiling {
    type Needs = (Market, Sources);

    fn terms(_: &Self::Needs) -> Terms {
        Terms::of::<Self>("read_filing", Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, (market, sources): &Self::Needs, call: &Invocation) -> ToolResult {
        let found = ask(market, self, call, find_filing).await?;
        Ok(dated(filing_text(found, sources, &Viewpoint::of(call)).await?, call))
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

/// Without an id, the latest.
pub(super) fn find_filing(market: &Market, arguments: ReadFiling, clock: Option<Time>) -> Result<Recorded, Refusal> {
    let ReadFiling { ticker, id } = arguments;
    let id = id.filter(|id| !id.is_empty());
    let mut before = Recorded::place_after(clock);
    loop {
        let page = market.latest(Some(ticker), &[EventKind::Sec8k], before, SEARCH_PAGE)?;
        let missing = || Refusal::not_found(format!("No such 8-K is recorded for {ticker}. market_events lists them."));
        before = page.last().ok_or_else(missing)?.place;
        if let Some(found) = page.into_iter().find(|found| id.is_none() || found.event.id() == id.as_deref()) {
            return Ok(found);
        }
    }
}

async fn filing_text(found: Recorded, sources: &Sources, view: &Viewpoint) -> Result<String, Refusal> {
    let MarketEvent::Sec8k(event) = &found.event else { return Ok(describe(&found)) };
    let place = event.url.as_deref().and_then(Accession::in_url);
    let number = place.map(|(_, accession)| accession.to_string()).or(event.id.clone());
    let filing = sources::Filing {
        accession: number.unwrap_or_else(|| event.at.timestamp().to_string()),
        cik: place.map_or(0, |(cik, _)| cik),
        company: event.ticker.to_string(),
        form: if event.amendment { "8-K/A" } else { "8-K" }.into(),
        period: None,
        filed: date_of(event.at),
        known_at: event.at,
        items: event.items.clone(),
        document: None,
    };
    let document = match (&event.text, place) {
        (Some(text), _) => sources.recorded(view, &filing, text.clone()).await?,
        (None, Some(_)) => sources.filing(view, &filing).await?,
        (None, None) => return Ok(describe(&found) + "\n\nIts text is not recorded, and neither is its address."),
    };
    Ok(format!("{}\nSource: {}\n\n{}", describe(&found), document.source, sources.text(&document).await?))
}

fn describe(Recorded { event, source, .. }: &Recorded) -> String {
    let parts = match event {
        MarketEvent::News(news) => {
            let teaser = news.body.as_deref().map(|body| shorten(body, TEASER));
            vec![Some(news.headline.clone()), teaser, news.outlet.clone(), news.url.clone()]
        }
        MarketEvent::AnalystRating(rating) => describe_rating(rating),
        MarketEvent::Sec8k(filing) => describe_filing(filing),
        MarketEvent::Guidance(guidance) => {
            vec![Some(word(&guidance.change)), guidance.period.clone(), guidance.detail.clone()]
        }
        MarketEvent::Price(_) | MarketEvent::DailyBar(_) | MarketEvent::Split(_) => {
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
