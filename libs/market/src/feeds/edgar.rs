//! 8-K filings from SEC EDGAR, and their text.
//!
//! One request to the list of latest filings covers every company. A company's own list is read when it is first
//! followed, and after a gap that the latest filings do not reach across.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use chrono::TimeDelta;
use deskhand_documents::reply_text;
use deskhand_events::{
    Refusal, Time,
    market::{Filing, MarketEvent, Mode, Ticker},
};
use deskhand_io::Clock;
use reqwest::{StatusCode, header::HeaderMap};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    FeedsConfig,
    config::{EdgarConfig, fixed_url},
    run::{Feed, FeedError, Run},
    web::{AFTER_REFUSAL, Web, WebOptions, address},
};
use crate::import::{Companies, Hints, parse_exactly, read_feed, read_values};

/// The SEC allows ten a second in all. The feed takes up to four, and each node's agents one.
const FEED_PER_MINUTE: u32 = 240;
const AGENTS_PER_MINUTE: u32 = 60;
const PAGE: usize = 100;
const MAX_PAGES: usize = 5;
/// Filings show up some time after they are accepted.
const OVERLAP: TimeDelta = TimeDelta::minutes(10);
const MAX_DOCUMENTS: usize = 12;

pub struct Edgar {
    web: Web,
    www: Url,
    data: Url,
    companies: tokio::sync::Mutex<Option<(Time, Arc<Companies>)>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Cursor {
    /// Those whose past filings are recorded.
    tickers: BTreeSet<Ticker>,
    /// Of any company's filing.
    newest: Option<Time>,
}

impl Edgar {
    pub(super) fn new(config: &EdgarConfig) -> Result<Arc<Self>, Refusal> {
        Self::paced(config, FEED_PER_MINUTE)
    }

    fn paced(config: &EdgarConfig, per_minute: u32) -> Result<Arc<Self>, Refusal> {
        if !config.user_agent.contains('@') {
            return Err(Refusal::invalid(
                "The SEC blocks requests without a contact. Set [feeds.edgar] user_agent to a name and an e-mail address.",
            ));
        }
        let host = |usual| config.base_url.clone().unwrap_or_else(|| fixed_url(usual));
        let (www, data) = (host("https://www.sec.gov"), host("https://data.sec.gov"));
        let headers = &[("user-agent", config.user_agent.as_str())];
        let web =
            Web::new(WebOptions { base: &www, headers, secrets: Vec::new(), per_minute, usual_hold: AFTER_REFUSAL })?;
        Ok(Arc::new(Self { web, www, data, companies: Default::default() }))
    }

    /// Fetched once a day.
    pub(super) async fn companies(&self, clock: &Clock) -> Result<Arc<Companies>, FeedError> {
        let mut cached = self.companies.lock().await;
        if let Some((_, companies)) = cached.as_ref().filter(|(at, _)| clock.now() - *at < TimeDelta::days(1)) {
            return Ok(companies.clone());
        }
        let list = self.web.get(address(&self.www, "/files/company_tickers.json", &[]), clock).await?;
        let parsed = tokio::task::spawn_blocking(|| Companies::parse(&list.unwrap_or_default())).await;
        let companies =
            parsed.map_err(|error| error.to_string())?.map_err(|cause| format!("The reply cannot be read: {cause}"))?;
        Ok(cached.insert((clock.now(), Arc::new(companies))).1.clone())
    }

    async fn submissions(&self, run: &Run<'_>, cik: u64, ticker: Ticker) -> Result<Vec<MarketEvent>, FeedError> {
        let url = address(&self.data, &format!("/submissions/CIK{cik:010}.json"), &[]);
        let Some(body) = self.web.get(url, run.clock()).await? else { return Ok(Vec::new()) };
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
            let (count, start) = (PAGE.to_string(), (page * PAGE).to_string());
            let query =
                [("action", "getcurrent"), ("type", "8-K"), ("count", &count), ("start", &start), ("output", "atom")];
            let body = self.web.get(address(&self.www, "/cgi-bin/browse-edgar", &query), run.clock()).await?;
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
        let followed = Arc::new(self.companies(run.clock()).await?.narrowed(&tickers));
        let listed: Vec<_> = tickers.iter().filter_map(|&ticker| Some((followed.cik(ticker)?, ticker))).collect();
        let before = cursor.clone();
        cursor.tickers.retain(|ticker| tickers.contains(ticker));
        for &(cik, ticker) in listed.iter().filter(|(_, ticker)| !before.tickers.contains(ticker)) {
            run.store(Mode::History, self.submissions(run, cik, ticker).await?).await?;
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
            let mut missed = self.submissions(run, cik, ticker).await?;
            missed.retain(|event| Some(event.at()) >= since);
            run.store(Mode::Live, missed).await?;
        }
        cursor.newest = cursor.newest.max(latest.last().map(|event| event.at().min(run.now()))).or(Some(run.now()));
        if cursor == before { Ok(()) } else { run.save_cursor(&cursor).await }
    }
}

/// What agents read filings through, if EDGAR is configured.
pub fn filing_source(config: &FeedsConfig) -> Result<Option<Arc<Edgar>>, Refusal> {
    config.edgar.as_ref().map(|config| Edgar::paced(config, AGENTS_PER_MINUTE)).transpose()
}

/// The path of a filing's complete text. Only numbers are taken from the event, so it cannot steer the request.
fn complete_text_path(url: &str) -> Option<String> {
    let mut parts = url.split_once("/Archives/edgar/data/")?.1.split('/');
    let (cik, folder) = (parts.next()?.parse::<u64>().ok()?, parts.next()?);
    let is_accession = folder.len() == 18 && folder.bytes().all(|byte| byte.is_ascii_digit());
    is_accession.then(|| {
        format!("/Archives/edgar/data/{cik}/{folder}/{}-{}-{}.txt", &folder[..10], &folder[10..12], &folder[12..])
    })
}

/// The report and its exhibits, each with its type. Pictures and tagged data are left out.
fn documents(submission: &str) -> impl Iterator<Item = (&str, &str)> {
    submission.split("<DOCUMENT>").skip(1).filter_map(|document| {
        let kind = document.split_once("<TYPE>")?.1.lines().next()?.trim();
        let text = document.split_once("<TEXT>")?.1.split("</TEXT>").next()?.trim();
        let is_prose = kind.starts_with("8-K") || (kind.starts_with("EX-") && !kind.starts_with("EX-101"));
        (is_prose && !text.starts_with("<PDF>") && !text.starts_with("begin ")).then_some((kind, text))
    })
}

impl Edgar {
    pub async fn text(&self, filing: &Filing) -> Result<String, Refusal> {
        let elsewhere = || Refusal::not_found("This filing's address is not in EDGAR's archive.");
        let path = filing.url.as_deref().and_then(complete_text_path).ok_or_else(elsewhere)?;
        let answer = self.web.ask(address(&self.www, &path, &[]), HeaderMap::new(), &Clock::default()).await;
        let answer =
            answer.map_err(|error| Refusal::unavailable(format!("EDGAR did not give the text. {}", error.detail)))?;
        let submission = String::from_utf8_lossy(&answer.body);
        let found: Vec<_> = documents(&submission).collect();
        if answer.status == StatusCode::NOT_FOUND || found.is_empty() {
            return Err(Refusal::not_found("EDGAR has no text for this filing."));
        }
        let mut parts = Vec::new();
        for (kind, page) in found.iter().take(MAX_DOCUMENTS) {
            let media_type = if page.contains("</") { "text/html; charset=utf-8" } else { "text/plain; charset=utf-8" };
            let text = reply_text(media_type, page.as_bytes().into()).await;
            parts.push(format!("# {kind}\n{}", text.unwrap_or_else(|cause| format!("It cannot be read: {cause}."))));
        }
        parts.extend(
            (found.len() > MAX_DOCUMENTS)
                .then(|| format!("{} more exhibits are left out.", found.len() - MAX_DOCUMENTS)),
        );
        Ok(parts.join("\n\n"))
    }
}
