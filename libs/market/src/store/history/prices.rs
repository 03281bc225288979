//! Last prices and closes.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
    sync::Arc,
};

use chrono::NaiveDate;
use deskhand_events::{
    Time,
    market::{
        EventKind, MarketEvent, Split, Ticker,
        calendar::{self, Day, Phase},
    },
};
use deskhand_log::LogError;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use super::{
    History, MAX_HELD_TICKERS, Recorded, Scan,
    chunk::{Chunk, Tick, ticks_in},
};
use crate::store::packed::nanos;

/// How many of a ticker's newest chunks a tick may join, for sources that take turns.
const OPEN_CHUNKS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    pub price: Decimal,
    pub at: Time,
    pub source: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = MarketClose)]
pub struct Close {
    pub date: NaiveDate,
    pub price: Decimal,
    /// From a daily bar or a feed's previous close, not from the day's last regular-hours price.
    pub official: bool,
    /// Splits that follow must not be applied to it.
    pub adjusted: bool,
}

/// What memory holds of one ticker.
#[derive(Default)]
pub(super) struct Held {
    /// Not yet on disk.
    pub chunks: Vec<Chunk>,
    last: Option<Quote>,
    /// Whether `last` also covers what is on disk.
    is_complete: bool,
}

impl Held {
    pub fn forget(&mut self, before: i64) {
        self.chunks.retain(|chunk| chunk.arrived >= before);
        (self.last, self.is_complete) = (None, false);
    }

    fn note(&mut self, price: Decimal, at: Time, source: &Arc<str>) {
        if self.last.as_ref().is_none_or(|last| last.at <= at) {
            self.last = Some(Quote { price, at, source: source.clone() });
        }
    }
}

/// Gives the memory that the event took.
pub(super) fn hold(held: &mut HashMap<Ticker, Held>, event: &MarketEvent, source: &Arc<str>, arrived: i64) -> usize {
    match event {
        MarketEvent::Price(price) => {
            let (held, day) = (held.entry(price.ticker).or_default(), Day::of(price.at));
            held.note(price.price, price.at, source);
            if let Some(chunk) = held.chunks.iter_mut().rev().take(OPEN_CHUNKS).find(|chunk| chunk.takes(source, &day))
            {
                return chunk.push(price, &day, arrived);
            }
            let mut chunk = Chunk::new(source.clone(), &day);
            let bytes = chunk.push(price, &day, arrived);
            if held.chunks.is_empty() {
                held.chunks.reserve_exact(1);
            }
            held.chunks.push(chunk);
            bytes + size_of::<Chunk>()
        }
        MarketEvent::DailyBar(bar) => {
            held.entry(bar.ticker).or_default().note(bar.close, bar.at, source);
            0
        }
        _ => 0,
    }
}

impl History {
    pub fn last_price(&self, ticker: Ticker) -> Result<Option<Quote>, LogError> {
        if let Some(held) = self.held.read().get(&ticker).filter(|held| held.is_complete) {
            return Ok(held.last.clone());
        }
        let recorded = self.price_at(ticker, Time::MAX_UTC)?;
        let mut held = self.held.write();
        if held.len() > MAX_HELD_TICKERS {
            return Ok(recorded);
        }
        let held = held.entry(ticker).or_default();
        held.last = recorded.into_iter().chain(held.last.take()).max_by_key(|quote| quote.at);
        held.is_complete = true;
        Ok(held.last.clone())
    }

    pub fn price_at(&self, ticker: Ticker, at: Time) -> Result<Option<Quote>, LogError> {
        let bound = nanos(at);
        let mut latest: Option<(Tick, Arc<str>)> = None;
        let mut is_cut = false;
        self.look_back(ticker, bound, |day, source, summary| {
            if latest.as_ref().is_some_and(|(latest, _)| latest.at >= nanos(day.end)) {
                return ControlFlow::Break(());
            }
            is_cut |= summary[0].at > bound;
            if latest.as_ref().is_none_or(|(latest, _)| latest.at < summary[0].at) {
                latest = Some((summary[0], source.into()));
            }
            ControlFlow::Continue(())
        })?;
        let mut quote = latest.map(|(tick, source)| Quote { price: tick.price, at: tick.time(), source });
        if is_cut {
            // The answer lies inside a chunk, so the day is read tick by tick.
            let (from, to) = (Some(Day::of(at).start), Some(Time::from_timestamp_nanos(bound + 1)));
            self.scan(&Scan { tickers: vec![ticker], kinds: vec![EventKind::Price], from, to }, |event, source| {
                if let MarketEvent::Price(price) = event {
                    quote = Some(Quote { price: price.price, at: price.at, source: source.clone() });
                }
                ControlFlow::Continue(())
            })?;
        }
        let bar = self.latest(Some(ticker), &[EventKind::DailyBar], (bound, i64::MAX), 1)?.pop();
        let bar = bar.and_then(|Recorded { event, source, .. }| match event {
            MarketEvent::DailyBar(bar) => Some(Quote { price: bar.close, at: bar.at, source: source.into() }),
            _ => None,
        });
        Ok(quote.into_iter().chain(bar).max_by_key(|quote| quote.at))
    }

    /// The latest day wins. Within a day, a daily bar beats a stated previous close, which beats a last price.
    pub fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, LogError> {
        let today = Day::on(date);
        let bar = self.latest(Some(ticker), &[EventKind::DailyBar], (nanos(today.start), i64::MIN), 1)?.pop();
        let mut best = bar.and_then(|recorded| match recorded.event {
            MarketEvent::DailyBar(bar) => {
                let date = calendar::date_of(bar.at);
                Some((Close { date, price: bar.close, official: true, adjusted: bar.adjusted }, i64::MAX))
            }
            _ => None,
        });
        self.look_back(ticker, nanos(today.end).saturating_sub(1), |day, _, summary| {
            if best.is_some_and(|(best, _)| day.date < best.date || (day.date == best.date && best.official)) {
                return ControlFlow::Break(());
            }
            for tick in summary {
                let close = |date, price, official| (Close { date, price, official, adjusted: false }, tick.at);
                let stated =
                    tick.previous_close.map(|price| close(calendar::previous_trading_day(day.date), price, true));
                let counts = day.date < date && day.phase(tick.time()) == Phase::Regular;
                let candidates = stated.into_iter().chain(counts.then(|| close(day.date, tick.price, false)));
                best = candidates.chain(best).max_by_key(|(close, at)| (close.date, close.official, *at));
            }
            ControlFlow::Continue(())
        })?;
        Ok(best.map(|(close, _)| close))
    }

    pub fn splits(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Vec<Split>, LogError> {
        let (from, to) = (Some(Day::on(after).end), Some(Day::on(through).end));
        let mut splits = Vec::new();
        self.scan(&Scan { tickers: vec![ticker], kinds: vec![EventKind::Split], from, to }, |event, _| {
            if let MarketEvent::Split(split) = event {
                splits.push(split);
            }
            ControlFlow::Continue(())
        })?;
        Ok(splits)
    }

    /// Those prices among `events` that are recorded already.
    pub(super) fn known_prices(&self, events: &[MarketEvent]) -> Result<HashSet<(Ticker, Time, Decimal)>, LogError> {
        let mut spans = HashMap::<(Ticker, NaiveDate), (Time, Time)>::new();
        let mut asked = HashSet::new();
        for event in events {
            let MarketEvent::Price(price) = event else { continue };
            let span = spans.entry((price.ticker, calendar::date_of(price.at))).or_insert((price.at, price.at));
            *span = (span.0.min(price.at), span.1.max(price.at));
            asked.insert((price.ticker, price.at, price.price));
        }
        let mut known = HashSet::new();
        for ((ticker, _), (first, last)) in spans {
            let to = Some(Time::from_timestamp_nanos(nanos(last) + 1));
            self.scan(
                &Scan { tickers: vec![ticker], kinds: vec![EventKind::Price], from: Some(first), to },
                |event, _| {
                    if let MarketEvent::Price(price) = event {
                        known.extend(asked.take(&(ticker, price.at, price.price)));
                    }
                    ControlFlow::Continue(())
                },
            )?;
        }
        Ok(known)
    }

    /// Visits the summaries of chunks that start by `bound`: those in memory, then those on disk, each latest first.
    fn look_back(
        &self,
        ticker: Ticker,
        bound: i64,
        mut visit: impl FnMut(&Day, &str, &[Tick]) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        let mut in_memory: Vec<(i64, Arc<str>, Vec<Tick>)> = (self.held.read().get(&ticker).into_iter())
            .flat_map(|held| held.chunks.iter().filter(|chunk| chunk.first_at <= bound))
            .map(|chunk| (chunk.first_at, chunk.source.clone(), chunk.summary().collect()))
            .collect();
        in_memory.sort_by_key(|(first_at, ..)| *first_at);
        for (_, source, summary) in in_memory.iter().rev() {
            if visit(&Day::of(summary[0].time()), source, summary).is_break() {
                break;
            }
        }
        self.read(|reader| {
            let sql = "SELECT source, summary FROM chunks WHERE ticker = ?1 AND first_at <= ?2
                       ORDER BY first_at DESC, rowid DESC";
            let mut query = reader.prepare_cached(sql)?;
            let mut rows = query.query((ticker.as_str(), bound))?;
            while let Some(row) = rows.next()? {
                let summary = ticks_in(row, 1)?;
                if visit(&Day::of(summary[0].time()), &row.get::<_, String>(0)?, &summary).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }
}
