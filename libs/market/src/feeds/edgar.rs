//! 8-K filings from SEC EDGAR.
//!
//! One request to the list of latest filings covers every company. A company's own list is read when it is first
//! followed, and after a gap that the latest filings do not reach across.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use chrono::TimeDelta;
use deskhand_events::{
    Time,
    market::{Filing, MarketEvent, Mode, Ticker},
};
use serde::{Deserialize, Serialize};

use super::run::{Feed, FeedError, Run};
use crate::{
    edgar::Edgar,
    import::{Companies, Hints, parse_exactly, read_feed, read_values},
};

const PAGE: usize = 100;
const MAX_PAGES: usize = 5;
/// Filings show up some time after they are accepted.
const OVERLAP: TimeDelta = TimeDelta::minutes(10);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// Those whose past filings are recorded.
    tickers: BTreeSet<Ticker>,
    /// Of any company's filing.
    newest: Option<Time>,
}

impl Edgar {
    async fn own_8ks(&self, run: &Run<'_>, cik: u64, ticker: Ticker) -> Result<Vec<MarketEvent>, FeedError> {
        let Some(body) = self.submissions(cik).await? else { return Ok(Vec::new()) };
        let hints = Hints { ticker: Some(ticker), ..Hints::default() };
        let events = run.read(move || read_values(&parse_exactly(&String::from_utf8_lossy(&body))?, &hints)).await?;
        Ok(events.iter().filter_map(|event| filed_as(event, ticker)).collect())
    }

    /// Every company's filings back to `since`, and whether the pages reached that far.
    async fn latest(
        &self,
        run: &Run<'_>,
        followed: &Arc<Companies>,
        since: Option<Time>,
    ) -> Result<(Vec<MarketEvent>, bool), FeedError> {
        let mut events = Vec::new();
        for page in 0..MAX_PAGES {
            let body = self.latest_8ks(page * PAGE, PAGE).await?;
            let hints = Hints { companies: Some(followed.clone()), ..Hints::default() };
            let found = match run.read(move || read_feed(body.unwrap_or_default(), &hints)).await {
                Ok(found) if !found.is_empty() => found,
                Ok(_) if page == 0 => return Ok((events, true)),
                Err(error) if page == 0 => return Err(error),
                // Past its end, the list is empty or a web page.
                _ => break,
            };
            let is_far_enough = since.is_none_or(|since| found[0].at() <= since);
            events.splice(..0, found);
            if is_far_enough {
                return Ok((events, true));
            }
        }
        Ok((events, false))
    }
}

fn filed_as(event: &MarketEvent, ticker: Ticker) -> Option<MarketEvent> {
    let MarketEvent::Sec8k(filing) = event else { return None };
    Some(MarketEvent::Sec8k(Box::new(Filing { ticker, ..Filing::clone(filing) })))
}

#[async_trait]
impl Feed for Edgar {
    async fn round(&self, run: &Run<'_>) -> Result<(), FeedError> {
        let (tickers, mut cursor) = (run.tickers(), run.cursor::<Cursor>().await?);
        let followed = Arc::new(self.companies().await?.narrowed(&tickers));
        let listed: Vec<_> = tickers.iter().filter_map(|&ticker| Some((followed.cik(ticker)?, ticker))).collect();
        let before = cursor.clone();
        // It was set while the clock ran ahead.
        cursor.newest = cursor.newest.map(|newest| newest.min(run.now()));
        cursor.tickers.retain(|ticker| tickers.contains(ticker));
        for &(cik, ticker) in listed.iter().filter(|(_, ticker)| !before.tickers.contains(ticker)) {
            run.store(Mode::History, self.own_8ks(run, cik, ticker).await?).await?;
            cursor.tickers.insert(ticker);
            run.save_cursor(&cursor).await?;
        }

        let since = cursor.newest.map(|newest| newest - OVERLAP);
        let (latest, is_whole) = self.latest(run, &followed, since).await?;
        let classes =
            |event: &MarketEvent| followed.cik(event.tickers()[0]).map_or(&[][..], |cik| followed.tickers(cik));
        let ours = latest.iter().flat_map(|event| classes(event).iter().filter_map(|&ticker| filed_as(event, ticker)));
        run.store(if since.is_some() { Mode::Live } else { Mode::History }, ours.collect()).await?;
        // The pages may end inside the overlap, which is no gap.
        let has_gap = !is_whole && latest.first().map(MarketEvent::at) > cursor.newest;
        for &(cik, ticker) in listed.iter().filter(|_| has_gap) {
            let mut missed = self.own_8ks(run, cik, ticker).await?;
            missed.retain(|event| Some(event.at()) >= since);
            run.store(Mode::Live, missed).await?;
        }
        cursor.newest = cursor.newest.max(latest.last().map(|event| event.at().min(run.now()))).or(Some(run.now()));
        if cursor == before { Ok(()) } else { run.save_cursor(&cursor).await }
    }
}
