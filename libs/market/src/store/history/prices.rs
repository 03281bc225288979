//! Last prices.

use std::{
    collections::{HashMap, HashSet},
    ops::{ControlFlow, Range},
    sync::Arc,
};

use chrono::NaiveDate;
use deskhand_events::{
    Time,
    market::{EventKind, MarketEvent, Mode, Ticker, calendar::Day},
};
use deskhand_log::LogError;
use rust_decimal::Decimal;

use super::{
    Entry, History, MAX_HELD_TICKERS, Recorded, Scan,
    chunk::{Chunk, Summary, Tick, ticks_in},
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
    pub fn forget(&mut self, through: u64) {
        self.chunks.retain(|chunk| chunk.mode != Mode::Live || chunk.last.batch > through);
        (self.last, self.is_complete) = (None, false);
    }

    fn note(&mut self, price: Decimal, at: Time, source: &Arc<str>) {
        if self.last.as_ref().is_none_or(|last| last.at <= at) {
            self.last = Some(Quote { price, at, source: source.clone() });
        }
    }
}

/// Gives the memory that the event took.
pub(super) fn hold(
    held: &mut HashMap<Ticker, Held>,
    event: &MarketEvent,
    origin @ (source, _): (&Arc<str>, Mode),
    entry: Entry,
) -> usize {
    match event {
        MarketEvent::Price(price) => {
            let (held, day) = (held.entry(price.ticker).or_default(), price.ticker.venue().day_of(price.at));
            held.note(price.price, price.at, source);
            if let Some(chunk) = held.chunks.iter_mut().rev().take(OPEN_CHUNKS).find(|chunk| chunk.takes(origin, &day))
            {
                return chunk.push(price, &day, entry);
            }
            let mut chunk = Chunk::new(origin, &day, entry.batch);
            let bytes = chunk.push(price, &day, entry);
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
        self.look_back(ticker, bound, u64::MAX, |day, source, summary| {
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
            let (from, to) = (Some(ticker.venue().day_of(at).start), Some(Time::from_timestamp_nanos(bound + 1)));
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

    /// Those prices among `events` that are recorded already. A live price expires, so it does not stand for an import.
    pub(super) fn known_prices(
        &self,
        events: &[MarketEvent],
        mode: Mode,
    ) -> Result<HashSet<(Ticker, Time, Decimal)>, LogError> {
        let mut spans = HashMap::<(Ticker, NaiveDate), Range<i64>>::new();
        let mut asked = HashSet::new();
        for event in events {
            let MarketEvent::Price(price) = event else { continue };
            let (date, at) = (price.ticker.venue().date_of(price.at), nanos(price.at));
            let span = spans.entry((price.ticker, date)).or_insert(at..at);
            *span = span.start.min(at)..span.end.max(at + 1);
            asked.insert((price.ticker, price.at, price.price));
        }
        let mut known = HashSet::new();
        for ((ticker, _), span) in spans {
            self.each_tick(ticker, &span, 0..=u64::MAX, |tick, recorded| {
                if recorded != Mode::Live || mode == Mode::Live {
                    known.extend(asked.take(&(ticker, tick.time(), tick.price)));
                }
            })?;
        }
        Ok(known)
    }

    /// Those in memory that start within `starts`, in order of arrival.
    pub(super) fn held_chunks(&self, ticker: Ticker, starts: &Range<i64>) -> Vec<Chunk> {
        let held = self.held.read();
        let chunks = held.get(&ticker).into_iter().flat_map(|held| &held.chunks);
        chunks.filter(|chunk| starts.contains(&chunk.first_at)).cloned().collect()
    }

    /// Visits the summaries of chunks that start by `bound`, as they were after the batch `through`: those in memory,
    /// then those on disk, each latest first.
    pub(super) fn look_back(
        &self,
        ticker: Ticker,
        bound: i64,
        through: u64,
        mut visit: impl FnMut(&Day, &str, &[Tick]) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        let day_of = |tick: &Tick| ticker.venue().day_of(tick.time());
        let as_it_was = |ticks: Vec<Tick>| {
            let mut summary = Summary::default();
            ticks.iter().filter(|tick| tick.entry.batch <= through).for_each(|tick| summary.note(*tick, &day_of(tick)));
            summary.ticks()
        };
        let mut in_memory = Vec::new();
        for chunk in self.held.read().get(&ticker).into_iter().flat_map(|held| &held.chunks) {
            if chunk.first_at <= bound && chunk.first_batch <= through {
                let summary =
                    if chunk.last.batch <= through { chunk.summary.ticks() } else { as_it_was(chunk.ticks()?) };
                in_memory.push((chunk.first_at, chunk.source.clone(), summary));
            }
        }
        in_memory.sort_by_key(|(first_at, ..)| *first_at);
        for (_, source, summary) in in_memory.iter().rev() {
            if visit(&day_of(&summary[0]), source, summary).is_break() {
                break;
            }
        }
        self.read(|reader| {
            let sql = "SELECT source, last_batch <= ?3, iif(last_batch <= ?3, summary, ticks) FROM chunks
                       WHERE ticker = ?1 AND first_at <= ?2 AND first_batch <= ?3 ORDER BY first_at DESC, rowid DESC";
            let mut query = reader.prepare_cached(sql)?;
            let mut rows = query.query((ticker.as_str(), bound, i64::try_from(through).unwrap_or(i64::MAX)))?;
            while let Some(row) = rows.next()? {
                let summary = if row.get(1)? { ticks_in(row, 2)? } else { as_it_was(ticks_in(row, 2)?) };
                if visit(&day_of(summary.first().ok_or_else(super::damaged)?), &row.get::<_, String>(0)?, &summary)
                    .is_break()
                {
                    break;
                }
            }
            Ok(())
        })
    }
}
