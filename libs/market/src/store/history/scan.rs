//! Reads many tickers' events as one run in time order, holding only a page of each.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashSet, VecDeque, binary_heap::PeekMut},
    ops::{ControlFlow, Range},
    sync::Arc,
};

use deskhand_events::{
    Time,
    market::{EventKind, MarketEvent, Ticker},
};
use deskhand_log::LogError;
use rusqlite::Connection;

use super::{
    History, Recorded,
    chunk::{Chunk, Tick, ticks_in},
};
use crate::store::packed::nanos;

const PAGE: i64 = 128;

/// Which recorded events to read.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub tickers: Vec<Ticker>,
    pub kinds: Vec<EventKind>,
    pub from: Option<Time>,
    /// The first moment that is left out.
    pub to: Option<Time>,
}

/// The time, then splits and dividends before all else, then the row for an event that has one.
type Order = (i64, bool, Option<i64>);

enum Cursor {
    Prices(Prices),
    Events(Events),
}

impl Cursor {
    fn peek(&mut self, reader: &Connection, span: &Range<i64>) -> Result<Option<Order>, LogError> {
        match self {
            Self::Prices(prices) => Ok(prices.peek(reader, span)?.map(|at| (at, true, None))),
            Self::Events(events) => {
                Ok(events.peek(reader, span)?.map(|(at, id)| (at, !events.kind.adjusts_close(), Some(id))))
            }
        }
    }

    fn pop(&mut self) -> Option<(MarketEvent, Arc<str>)> {
        match self {
            Self::Prices(Prices { ticker, ready, .. }) => {
                ready.pop_front().map(|(tick, source)| (MarketEvent::Price(tick.event(*ticker)), source))
            }
            Self::Events(events) => events.page.pop_front().map(|recorded| (recorded.event, recorded.source.into())),
        }
    }
}

impl History {
    pub fn scan(
        &self,
        scan: &Scan,
        mut visit: impl FnMut(MarketEvent, &Arc<str>) -> ControlFlow<()>,
    ) -> Result<(), LogError> {
        let span = scan.from.map_or(i64::MIN, nanos)..scan.to.map_or(i64::MAX, nanos);
        let mut cursors = Vec::new();
        for &ticker in scan.tickers.iter().collect::<BTreeSet<_>>() {
            for kind in EventKind::ALL.into_iter().filter(|kind| scan.kinds.contains(kind)) {
                cursors.push(match kind {
                    EventKind::Price => Cursor::Prices(self.prices(ticker, &span)),
                    _ => Cursor::Events(Events {
                        ticker,
                        kind,
                        after: Some((span.start, i64::MIN)),
                        page: VecDeque::new(),
                    }),
                });
            }
        }
        self.read(|reader| {
            let mut fronts = BinaryHeap::new();
            for (index, cursor) in cursors.iter_mut().enumerate() {
                fronts.extend(cursor.peek(reader, &span)?.map(|order| Reverse((order, index))));
            }
            let mut last_row = None;
            while let Some(mut front) = fronts.peek_mut() {
                let Reverse(((_, _, row), index)) = *front;
                // A story about two of the tickers comes up twice in a row.
                let is_repeat = row.is_some() && row == std::mem::replace(&mut last_row, row);
                if let Some((event, source)) = cursors[index].pop().filter(|_| !is_repeat)
                    && visit(event, &source).is_break()
                {
                    break;
                }
                match cursors[index].peek(reader, &span)? {
                    Some(order) => *front = Reverse((order, index)),
                    None => drop(PeekMut::pop(front)),
                }
            }
            Ok(())
        })
    }

    /// Memory is read before the disk, so a flush in between repeats ticks and loses none.
    fn prices(&self, ticker: Ticker, span: &Range<i64>) -> Prices {
        let day_start = nanos(ticker.venue().day_of(Time::from_timestamp_nanos(span.start)).start);
        let mut in_memory = Vec::from_iter(self.held_chunks(ticker, &(day_start..span.end)).into_iter().enumerate());
        in_memory.sort_by_key(|(_, chunk)| Reverse(chunk.first_at));
        Prices {
            ticker,
            in_memory,
            on_disk: VecDeque::new(),
            after: Some((day_start, i64::MIN)),
            unsettled: Vec::new(),
            ready: VecDeque::new(),
        }
    }
}

struct Events {
    ticker: Ticker,
    kind: EventKind,
    /// Where the next page starts, if there may be one.
    after: Option<(i64, i64)>,
    page: VecDeque<Recorded>,
}

impl Events {
    fn peek(&mut self, reader: &Connection, span: &Range<i64>) -> Result<Option<(i64, i64)>, LogError> {
        if let Some((at, id)) = self.after.filter(|_| self.page.is_empty()) {
            let sql = "SELECT m.at, m.id, arrived, source, event FROM mentions m JOIN events USING (id)
                       WHERE ticker = ?1 AND m.kind = ?2 AND (m.at, m.id) > (?3, ?4) AND m.at < ?5
                       ORDER BY m.at, m.id LIMIT ?6";
            let mut query = reader.prepare_cached(sql)?;
            let values = (self.ticker.as_str(), self.kind.as_str(), at, id, span.end, PAGE);
            self.page = query.query_and_then(values, Recorded::from_row)?.collect::<Result<_, _>>()?;
            self.after = self.page.get(PAGE as usize - 1).map(|last| last.place);
        }
        Ok(self.page.front().map(|recorded| recorded.place))
    }
}

/// Chunks can overlap in time, so a tick is ready only once no unread chunk starts at or before it.
struct Prices {
    ticker: Ticker,
    /// The earliest last, each with its order of arrival.
    in_memory: Vec<(usize, Chunk)>,
    /// The first times and rows of the next stored chunks.
    on_disk: VecDeque<(i64, i64)>,
    after: Option<(i64, i64)>,
    /// With their chunks' order of arrival.
    unsettled: Vec<(Tick, i64, Arc<str>)>,
    ready: VecDeque<(Tick, Arc<str>)>,
}

impl Prices {
    fn peek(&mut self, reader: &Connection, span: &Range<i64>) -> Result<Option<i64>, LogError> {
        while self.ready.is_empty() && self.next_start(reader, span)?.is_some() {
            // Reading at least as much as is waiting keeps the cost of sorting in step with the output.
            let enough = 2 * self.unsettled.len();
            while self.unsettled.len() <= enough && self.next_start(reader, span)?.is_some() {
                self.read_chunk(reader, span)?;
            }
            let horizon = self.next_start(reader, span)?;
            self.settle(horizon.unwrap_or(i64::MAX));
        }
        Ok(self.ready.front().map(|(tick, _)| tick.at))
    }

    fn next_start(&mut self, reader: &Connection, span: &Range<i64>) -> Result<Option<i64>, LogError> {
        if let Some((at, row)) = self.after.filter(|_| self.on_disk.is_empty()) {
            let sql = "SELECT first_at, rowid FROM chunks
                       WHERE ticker = ?1 AND (first_at, rowid) > (?2, ?3) AND first_at < ?4 ORDER BY 1, 2 LIMIT ?5";
            let mut query = reader.prepare_cached(sql)?;
            let values = (self.ticker.as_str(), at, row, span.end, PAGE);
            self.on_disk = query.query_map(values, |row| row.try_into())?.collect::<Result<_, _>>()?;
            self.after = self.on_disk.get(PAGE as usize - 1).copied();
        }
        let in_memory = self.in_memory.last().map(|(_, chunk)| chunk.first_at);
        Ok(in_memory.into_iter().chain(self.on_disk.front().map(|(at, _)| *at)).min())
    }

    fn read_chunk(&mut self, reader: &Connection, span: &Range<i64>) -> Result<(), LogError> {
        let disk_start = self.on_disk.front().map_or(i64::MAX, |(at, _)| *at);
        let mut take = |ticks: Vec<Tick>, order: i64, source: Arc<str>| {
            let within = ticks.into_iter().filter(|tick| span.contains(&tick.at));
            self.unsettled.extend(within.map(|tick| (tick, order, source.clone())));
        };
        if let Some((index, chunk)) = self.in_memory.pop_if(|(_, chunk)| chunk.first_at < disk_start) {
            take(chunk.ticks()?, i64::MAX / 2 + index as i64, chunk.source);
        } else if let Some((_, id)) = self.on_disk.pop_front() {
            let mut query = reader.prepare_cached("SELECT source, ticks FROM chunks WHERE rowid = ?1")?;
            if let Some(row) = query.query([id])?.next()? {
                take(ticks_in(row, 1)?, id, row.get::<_, String>(0)?.into());
            }
        }
        Ok(())
    }

    /// Of the ticks at one moment, those of the source that reported last count, and each price once.
    fn settle(&mut self, horizon: i64) {
        self.unsettled.sort_by_key(|(tick, order, _)| (tick.at, *order));
        let settled = self.unsettled.partition_point(|(tick, ..)| tick.at < horizon);
        for moment in self.unsettled[..settled].chunk_by(|(one, ..), (other, ..)| one.at == other.at) {
            let (.., source) = &moment[moment.len() - 1];
            let mut seen = HashSet::new();
            let counts = |(tick, _, from): &&(Tick, i64, Arc<str>)| {
                moment.len() == 1 || (from == source && seen.insert(tick.price))
            };
            self.ready.extend(moment.iter().filter(counts).map(|(tick, ..)| (*tick, source.clone())));
        }
        self.unsettled.drain(..settled);
    }
}
