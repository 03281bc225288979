//! What data vendors have in common: topics that are fetched page by page from a cursor, and perhaps streamed.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use chrono::TimeDelta;
use deskhand_events::{
    Time,
    market::{MarketEvent, Mode, Ticker, Venue},
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    config::Topic,
    records::{Record, reading},
    run::{Feed, FeedError, Job, Run},
    socket::{self, Protocol},
    web::Web,
};

/// Against a server whose pages never end.
const MAX_PAGES: usize = 500;
/// A day's bar keeps changing for a while after the bell, and some plans lag by a quarter of an hour.
const CLOSE_SETTLES: TimeDelta = TimeDelta::minutes(30);

pub(super) trait Vendor: Send + Sync + 'static {
    const NAME: &'static str;

    fn web(&self) -> &Web;

    /// How many tickers one request can cover.
    fn tickers_at_once(topic: Topic) -> usize;

    /// Its first page.
    fn request(&self, topic: Topic, tickers: &[Ticker], since: Time, now: Time) -> Url;

    fn records(topic: Topic, reply: &str) -> serde_json::Result<Vec<Record>>;

    /// From the `next_url` or the `next_page_token` of the reply to `asked`.
    fn next_page(&self, asked: &Url, next: &str) -> Option<Url>;

    /// For a topic that is streamed.
    fn protocol(&self, topic: Topic) -> Option<Protocol>;
}

impl Topic {
    fn name(self) -> &'static str {
        match self {
            Self::Closes => "closes",
            Self::Splits => "splits",
            Self::Dividends => "dividends",
            Self::Prices => "prices",
            Self::News => "news",
            Self::BenzingaNews => "benzinga_news",
            Self::Ratings => "ratings",
            Self::Guidance => "guidance",
        }
    }

    /// How much history a newly followed ticker gets, which is also the longest gap that is filled.
    fn reach(self) -> TimeDelta {
        match self {
            Self::Prices => TimeDelta::days(4),
            Self::News | Self::BenzingaNews => TimeDelta::days(7),
            Self::Closes | Self::Splits | Self::Dividends | Self::Ratings | Self::Guidance => TimeDelta::days(90),
        }
    }

    /// How far before its cursor a round starts, for records that show up late.
    fn overlap(self) -> TimeDelta {
        match self {
            Self::Prices => TimeDelta::minutes(20),
            Self::Closes | Self::Splits | Self::Dividends => TimeDelta::days(5),
            Self::News | Self::BenzingaNews | Self::Ratings | Self::Guidance => TimeDelta::hours(2),
        }
    }
}

/// A job for each topic, so that one that the plan lacks holds up no other. Prices bring closes with them.
pub(super) fn jobs<V: Vendor>(vendor: V, data: &[Topic], every: Duration) -> Vec<Job> {
    let vendor = Arc::new(vendor);
    let topics: BTreeSet<_> =
        data.iter().copied().chain(data.contains(&Topic::Prices).then_some(Topic::Closes)).collect();
    let job = |topic: Topic| {
        let every = if matches!(topic, Topic::Closes | Topic::Splits | Topic::Dividends) {
            every.saturating_mul(30)
        } else {
            every
        };
        Job::new(format!("{}.{}", V::NAME, topic.name()), every, Arc::new(TopicFeed { vendor: vendor.clone(), topic }))
    };
    topics.into_iter().map(job).collect()
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Cursor {
    /// Those whose history is recorded.
    tickers: BTreeSet<Ticker>,
    /// The time of the newest event. The wall clock would pass over whatever a plan delivers late.
    newest: Option<Time>,
    /// A round that failed part-way. It goes on from there, or a tight rate limit would starve the last tickers.
    #[serde(default)]
    unfinished: Option<Round>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Round {
    started: Time,
    done: BTreeSet<Ticker>,
    newest: Option<Time>,
}

impl Cursor {
    pub fn pass(&mut self, events: &[MarketEvent], now: Time) {
        self.newest = self.newest.max(newest(events, now));
    }

    pub fn is_in_a_round(&self) -> bool {
        self.unfinished.is_some()
    }
}

fn newest(events: &[MarketEvent], now: Time) -> Option<Time> {
    events.iter().map(MarketEvent::at).filter(|&at| at <= now).max()
}

pub(super) struct TopicFeed<V> {
    pub vendor: Arc<V>,
    topic: Topic,
}

/// Vendors list only New York's plain symbols, and one that they cannot parse fails a whole request.
pub(super) fn listed_tickers(run: &Run<'_>) -> BTreeSet<Ticker> {
    let is_plain = |ticker: &Ticker| ticker.as_str().bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'.');
    run.tickers().iter().copied().filter(|ticker| is_plain(ticker) && ticker.venue() == Venue::NEW_YORK).collect()
}

impl<V: Vendor> TopicFeed<V> {
    /// Fetches what came since the cursor as live, and the past of newly followed tickers as history.
    pub async fn catch_up(
        &self,
        run: &Run<'_>,
        tickers: &BTreeSet<Ticker>,
        cursor: &mut Cursor,
    ) -> Result<(), FeedError> {
        let before = cursor.clone();
        let fresh = || Round { started: run.now(), done: BTreeSet::new(), newest: None };
        let mut round = cursor.unfinished.take().unwrap_or_else(fresh);
        let outcome = self.go_round(run, tickers, cursor, &mut round).await;
        cursor.tickers.extend(&round.done);
        cursor.tickers.retain(|ticker| tickers.contains(ticker));
        match outcome {
            // The first tickers have not been asked for what came after the start.
            Ok(()) => cursor.newest = cursor.newest.max(round.newest.map(|newest| newest.min(round.started))),
            Err(_) => cursor.unfinished = Some(round).filter(|round| !round.done.is_empty()),
        }
        if *cursor != before {
            run.save_cursor(cursor).await?;
        }
        outcome
    }

    async fn go_round(
        &self,
        run: &Run<'_>,
        tickers: &BTreeSet<Ticker>,
        cursor: &Cursor,
        round: &mut Round,
    ) -> Result<(), FeedError> {
        let earliest = run.now() - self.topic.reach();
        let (known, new): (Vec<_>, Vec<_>) =
            tickers.difference(&round.done).partition(|it| cursor.tickers.contains(it));
        let since = cursor.newest.map_or(earliest, |newest| earliest.max(newest - self.topic.overlap()));
        // The day's move has fired already when its close comes.
        let mode = if self.topic == Topic::Closes { Mode::History } else { Mode::Live };
        for (tickers, since, mode) in [(known, since, mode), (new, earliest, Mode::History)] {
            for tickers in tickers.chunks(V::tickers_at_once(self.topic)) {
                self.fetch(run, self.vendor.request(self.topic, tickers, since, run.now()), mode, round).await?;
                round.done.extend(tickers);
                run.advanced();
            }
        }
        Ok(())
    }

    async fn fetch(&self, run: &Run<'_>, mut url: Url, mode: Mode, round: &mut Round) -> Result<(), FeedError> {
        for _ in 0..MAX_PAGES {
            let missing = || "The server has no such route. Check base_url.".to_owned();
            let body = self.vendor.web().get(url.clone(), run.clock()).await?.ok_or_else(missing)?;
            let text =
                if body.trim_ascii().is_empty() { "{}".into() } else { String::from_utf8_lossy(&body).into_owned() };
            let strange = |_| "it is not the vendor's JSON. Check base_url.".to_owned();
            let reply: Paging = serde_json::from_str(&text)
                .map_err(|_| "The reply is not the vendor's JSON. Check base_url.".to_owned())?;
            if let Some(error) = reply.error {
                return Err(format!("The server reports an error: {}", self.vendor.web().redact(&error)).into());
            }
            let topic = self.topic;
            let mut events = run.read(move || V::records(topic, &text).map(reading).map_err(strange)).await?;
            let now = run.now();
            events.retain(|event| match event {
                MarketEvent::DailyBar(bar) => bar.at + CLOSE_SETTLES <= now,
                MarketEvent::Price(price) => price.at + TimeDelta::minutes(1) <= now,
                _ => true,
            });
            round.newest = round.newest.max(newest(&events, now));
            run.store(mode, events).await?;
            let next = reply.next_url.or(reply.next_page_token).filter(|next| !next.is_empty());
            match next.and_then(|next| self.vendor.next_page(&url, &next)) {
                Some(next) => url = next,
                None => return Ok(()),
            }
        }
        Err(format!("The reply goes on for more than {MAX_PAGES} pages.").into())
    }
}

/// What a reply says beside its records.
#[derive(Deserialize)]
struct Paging {
    next_url: Option<String>,
    next_page_token: Option<String>,
    error: Option<String>,
}

#[async_trait]
impl<V: Vendor> Feed for TopicFeed<V> {
    async fn round(&self, run: &Run<'_>) -> Result<(), FeedError> {
        let mut cursor = run.cursor().await?;
        match self.vendor.protocol(self.topic) {
            Some(protocol) => socket::stream(self, &protocol, run, cursor).await,
            None => self.catch_up(run, &listed_tickers(run), &mut cursor).await,
        }
    }

    fn is_prices(&self) -> bool {
        self.topic == Topic::Prices
    }
}

pub(super) fn joined(tickers: &[Ticker]) -> String {
    tickers.iter().map(Ticker::as_str).collect::<Vec<_>>().join(",")
}

pub(super) fn rfc3339(at: Time) -> String {
    at.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
