//! An 8-K by its company: the one that the market log recorded, or else the latest that EDGAR lists.

use deskhand_events::{
    Refusal, Time,
    market::{EventKind, MarketEvent, Ticker, calendar::date_of},
};
use deskhand_market::{Market, Recorded, edgar::Accession};

use crate::sources::{Document, Filing, Sources, Viewpoint};

const SEARCH_PAGE: usize = 50;

/// The market event that told of it, if any, and its text, if that is to be had. Without an id, the latest.
pub(super) async fn find(
    (market, sources): &(Market, Sources),
    view: &Viewpoint,
    ticker: Ticker,
    id: Option<String>,
) -> Result<(Option<Recorded>, Option<Document>), Refusal> {
    market.caught_up().await?;
    let (wanted, as_of) = (id.clone(), view.as_of);
    if let Some(found) = market.blocking(move |market| recorded(market, ticker, wanted, as_of)).await? {
        let document = document(sources, view, &found.event).await?;
        return Ok((Some(found), document));
    }
    let missing = || Refusal::not_found(format!("No such 8-K is recorded for {ticker}. market_events lists them."));
    if !sources.edgar().has_contact() {
        return Err(missing());
    }
    let filings = sources.company(view, ticker.as_str(), None).await?.filings;
    let fits = |filing: &&Filing| id.as_ref().map_or(filing.is_current_report(), |id| *id == filing.accession);
    Ok((None, Some(sources.filing(view, filings.iter().find(fits).ok_or_else(missing)?).await?)))
}

fn recorded(
    market: &Market,
    ticker: Ticker,
    id: Option<String>,
    as_of: Option<Time>,
) -> Result<Option<Recorded>, Refusal> {
    let mut before = Recorded::place_after(as_of);
    loop {
        let page = market.latest(Some(ticker), &[EventKind::Sec8k], before, SEARCH_PAGE)?;
        let Some(last) = page.last() else { return Ok(None) };
        before = last.place;
        if let Some(found) = page.into_iter().find(|found| id.is_none() || found.event.id() == id.as_deref()) {
            return Ok(Some(found));
        }
    }
}

async fn document(sources: &Sources, view: &Viewpoint, event: &MarketEvent) -> Result<Option<Document>, Refusal> {
    let MarketEvent::Sec8k(event) = event else { return Ok(None) };
    let place = event.url.as_deref().and_then(Accession::in_url);
    let number = place.map(|(_, accession)| accession.to_string()).or(event.id.clone());
    let filing = Filing {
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
    match (&event.text, place) {
        (Some(text), _) => sources.recorded(view, &filing, text.clone()).await.map(Some),
        (None, Some(_)) => match sources.filing(view, &filing).await {
            Err(_) if !sources.edgar().has_contact() => Ok(None),
            document => document.map(Some),
        },
        (None, None) => Ok(None),
    }
}
