//! Decides which triggers each market event meets.
//!
//! It reads no clock, so the same events after the same [`Memory`] give the same hits.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use chrono_tz::Tz;
use deskhand_events::{
    Id, Name, Refusal, StreamId, Time,
    automation::{Direction, Move, Place, Source},
    market::{MarketEvent, Mode, Ticker},
};
use serde::{Deserialize, Serialize};

use super::{
    PriceHistory, Watch,
    book::{Book, Reading, Tick},
    index::{ByTicker, Index},
    seen::{Mark, Seen},
    watch::texts,
};

/// How and when events came in.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub at: Time,
    pub mode: Mode,
    /// Where they are in the market log. Without a place, as in a rehearsal, every trigger sees them.
    pub batch: Option<Place>,
}

/// An event met a trigger.
#[derive(Debug)]
pub struct Hit {
    pub watch: Arc<Watch>,
    pub ticker: Ticker,
    pub movement: Option<Move>,
    pub duplicate: bool,
}

/// All that the matcher remembers of past events, which is what a checkpoint holds.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    books: ByTicker<Vec<Lane>>,
    seen: HashMap<Id, Seen>,
}

/// A replay has a book of its own, so that its old prices never meet the live ones.
#[derive(Serialize, Deserialize)]
struct Lane {
    zone: Tz,
    replay: bool,
    book: Book,
}

impl Memory {
    fn book(&mut self, ticker: Ticker, zone: Tz, replay: bool) -> &mut Book {
        let lanes = self.books.entry(ticker).or_default();
        let index = lanes.iter().position(|lane| (lane.zone, lane.replay) == (zone, replay)).unwrap_or_else(|| {
            lanes.reserve_exact(1);
            lanes.push(Lane { zone, replay, book: Book::default() });
            lanes.len() - 1
        });
        &mut lanes[index].book
    }

    fn hit(&mut self, watch: &Arc<Watch>, tickers: &[Ticker], event: &MarketEvent, arrival: &Arrival) -> Hit {
        let marks = Mark::all(event, tickers, arrival.mode == Mode::Replay);
        let duplicate = !marks.is_empty() && self.seen.entry(watch.key).or_default().repeats(&marks, arrival.at);
        Hit { watch: watch.clone(), ticker: tickers[0], movement: None, duplicate }
    }
}

#[derive(Default)]
pub struct Matcher {
    index: Index,
    memory: Memory,
    /// What the last event amounted to in each zone that has a trigger on its ticker, if it was a price.
    readings: Vec<(Tz, Reading)>,
}

impl Matcher {
    pub fn new(memory: Memory) -> Self {
        Self { memory, ..Self::default() }
    }

    /// Adds, replaces or removes one automation's trigger.
    pub fn set(&mut self, stream: &StreamId, watch: Option<Watch>) {
        self.index.set(stream, watch);
    }

    /// An empty set removes the watchlist.
    pub fn set_watchlist(&mut self, project: &Name, name: &Name, tickers: BTreeSet<Ticker>) {
        self.index.set_watchlist(project, name, tickers);
    }

    /// Drops what no trigger needs any more, and gives the rest.
    pub fn memory(&mut self, now: Time) -> &Memory {
        let keys = self.index.keys();
        self.memory.seen.retain(|key, seen| keys.contains(key) && seen.forget(now));
        self.memory.books.retain(|ticker, lanes| {
            lanes.retain(|lane| self.index.zones(*ticker).any(|zone| zone == lane.zone));
            !lanes.is_empty()
        });
        &self.memory
    }

    /// Adds a hit for each trigger that the event meets. `history` must hold the event already.
    pub fn observe(
        &mut self,
        event: &MarketEvent,
        arrival: &Arrival,
        history: &impl PriceHistory,
        hits: &mut Vec<Hit>,
    ) -> Result<(), Refusal> {
        self.readings.clear();
        match (Source::of(event.kind()), Tick::of(event), arrival.mode) {
            (None, ..) | (_, Some(_), Mode::History) => {
                event.tickers().iter().for_each(|ticker| self.distrust(*ticker))
            }
            (_, None, Mode::History) => {}
            (_, Some(tick), Mode::Live | Mode::Replay) => self.observe_price(event, &tick, arrival, history, hits)?,
            (Some(source), None, Mode::Live | Mode::Replay) => self.observe_story(event, source, arrival, hits),
        }
        Ok(())
    }

    /// The ticker's record has changed.
    pub(super) fn distrust(&mut self, ticker: Ticker) {
        self.memory.books.get_mut(&ticker).into_iter().flatten().for_each(|lane| lane.book.distrust());
    }

    pub(super) fn last_reading(&self) -> Option<Reading> {
        self.readings.first().map(|(_, reading)| *reading)
    }

    fn observe_price(
        &mut self,
        event: &MarketEvent,
        tick: &Tick,
        arrival: &Arrival,
        history: &impl PriceHistory,
        hits: &mut Vec<Hit>,
    ) -> Result<(), Refusal> {
        let replay = arrival.mode == Mode::Replay;
        for (zone, ladder) in self.index.groups(tick.ticker).flat_map(|group| &group.prices) {
            let book = self.memory.book(tick.ticker, *zone, replay);
            let reading = match self.readings.iter().find(|(known, _)| known == zone) {
                Some((_, reading)) => *reading,
                None => {
                    self.readings
                        .push_mut((*zone, book.read(tick, tick.ticker.venue().or_in(*zone), arrival, history)?))
                        .1
                }
            };
            let Reading::Moved(measure) = reading else { continue };
            let reached = ladder.values().take_while(|watch| measure.reaches(Direction::Either, watch.threshold()));
            let is_late = |watch: &Watch| !replay && arrival.at - tick.at >= watch.lateness;
            let crossed: Vec<_> =
                reached.filter(|watch| watch.sees(arrival) && book.crosses(watch, &measure, is_late(watch))).collect();
            for watch in crossed {
                let hit = self.memory.hit(watch, &[tick.ticker], event, arrival);
                hits.push(Hit { movement: Some(measure.report()), ..hit });
            }
        }
        Ok(())
    }

    fn observe_story(&mut self, event: &MarketEvent, source: Source, arrival: &Arrival, hits: &mut Vec<Hit>) {
        // A story about three tickers of one watchlist is still one story.
        let mut reached = BTreeMap::<Id, (&Arc<Watch>, Vec<Ticker>)>::new();
        for &ticker in event.tickers() {
            for (key, watch) in self.index.groups(ticker).filter_map(|group| group.others.get(&source)).flatten() {
                let (_, tickers) = reached.entry(*key).or_insert((watch, Vec::new()));
                if !tickers.contains(&ticker) {
                    tickers.push(ticker);
                }
            }
        }
        let texts = texts(event);
        for (watch, tickers) in reached.into_values() {
            if watch.sees(arrival) && watch.miss(event, &texts).is_none() {
                hits.push(self.memory.hit(watch, &tickers, event, arrival));
            }
        }
    }
}
