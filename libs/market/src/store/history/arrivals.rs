//! Events in the order and the mode in which they came, which is how the matcher met them.

use std::{
    collections::BTreeSet,
    ops::{Range, RangeInclusive},
};

use deskhand_events::{
    Time,
    market::{Batch, EventKind, MarketEvent, Mode, Ticker},
};
use deskhand_log::LogError;
use rusqlite::Row;

use super::{
    History, Scan,
    chunk::{Tick, ticks_in},
    damaged,
    events::parse,
};
use crate::store::packed::nanos;

/// Where an event is in the market log, and when it got there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Entry {
    pub batch: u64,
    pub place: u32,
    pub arrived: i64,
}

impl Entry {
    pub fn all(batch: &Batch) -> impl Iterator<Item = (Self, &MarketEvent)> {
        let (sequence, arrived) = (batch.sequence, nanos(batch.arrived));
        (0..).map(move |place| Self { batch: sequence, place, arrived }).zip(&batch.events)
    }
}

pub(crate) struct Arrived {
    pub event: MarketEvent,
    pub mode: Mode,
    pub at: Time,
    pub batch: u64,
    place: u32,
}

impl Arrived {
    fn new(event: MarketEvent, mode: Mode, Entry { batch, place, arrived }: Entry) -> Self {
        Self { event, mode, at: Time::from_timestamp_nanos(arrived), batch, place }
    }
}

fn mode_in(row: &Row<'_>, column: usize) -> Result<Mode, LogError> {
    let stored: u8 = row.get(column)?;
    [Mode::Live, Mode::Replay, Mode::History].into_iter().find(|mode| *mode as u8 == stored).ok_or_else(damaged)
}

impl History {
    pub fn arrivals(&self, scan: &Scan, through: u64) -> Result<Vec<Arrived>, LogError> {
        let span = scan.from.map_or(i64::MIN, nanos)..scan.to.map_or(i64::MAX, nanos);
        let mut all = Vec::new();
        for &ticker in &scan.tickers {
            for &kind in &scan.kinds {
                match kind {
                    EventKind::Price => self.each_tick(ticker, &span, 0..=through, |tick, mode| {
                        all.push(Arrived::new(MarketEvent::Price(tick.event(ticker)), mode, tick.entry));
                    })?,
                    _ => all.extend(self.other_arrivals(ticker, kind, &span)?),
                }
            }
        }
        all.retain(|arrived| arrived.batch <= through);
        // A story comes up once for each of its tickers, and a flush in between repeats ticks.
        all.sort_by_key(|arrived| (arrived.batch, arrived.place));
        all.dedup_by_key(|arrived| (arrived.batch, arrived.place));
        Ok(all)
    }

    pub fn revisions(
        &self,
        ticker: Ticker,
        before: Time,
        among: RangeInclusive<u64>,
    ) -> Result<BTreeSet<u64>, LogError> {
        let mut batches = BTreeSet::new();
        self.each_tick(ticker, &(i64::MIN..nanos(before)), among.clone(), |tick, _| {
            batches.insert(tick.entry.batch);
        })?;
        let sql = "SELECT DISTINCT batch FROM mentions m JOIN events USING (id) WHERE ticker = ?1 AND m.at < ?2
                   AND m.kind IN ('daily_bar', 'split', 'dividend') AND batch >= ?3";
        self.read(|reader| {
            let values = (ticker.as_str(), nanos(before), among.start().cast_signed());
            for batch in reader.prepare_cached(sql)?.query_map(values, |row| row.get::<_, i64>(0))? {
                batches.insert(batch?.cast_unsigned());
            }
            Ok(batches)
        })
    }

    /// Visits the ticks of a span that came in these batches, in no order and perhaps twice.
    pub(super) fn each_tick(
        &self,
        ticker: Ticker,
        span: &Range<i64>,
        batches: RangeInclusive<u64>,
        mut visit: impl FnMut(&Tick, Mode),
    ) -> Result<(), LogError> {
        let starts = nanos(ticker.venue().day_of(Time::from_timestamp_nanos(span.start)).start)..span.end;
        let mut take = |ticks: Vec<Tick>, mode| {
            let wanted = ticks.iter().filter(|tick| span.contains(&tick.at) && batches.contains(&tick.entry.batch));
            wanted.for_each(|tick| visit(tick, mode));
        };
        for chunk in self.held_chunks(ticker, &starts) {
            take(chunk.ticks()?, chunk.mode);
        }
        let sql = "SELECT ticks, mode FROM chunks
                   WHERE ticker = ?1 AND first_at >= ?2 AND first_at < ?3 AND last_batch >= ?4 AND first_batch <= ?5";
        let [first, last] = [batches.start(), batches.end()].map(|batch| i64::try_from(*batch).unwrap_or(i64::MAX));
        self.read(|reader| {
            let mut query = reader.prepare_cached(sql)?;
            let mut rows = query.query((ticker.as_str(), starts.start, starts.end, first, last))?;
            while let Some(row) = rows.next()? {
                take(ticks_in(row, 0)?, mode_in(row, 1)?);
            }
            Ok(())
        })
    }

    fn other_arrivals(&self, ticker: Ticker, kind: EventKind, span: &Range<i64>) -> Result<Vec<Arrived>, LogError> {
        let sql = "SELECT coalesce(r.event, e.event), coalesce(r.mode, e.mode), coalesce(r.batch, e.batch),
                          coalesce(r.place, e.place), coalesce(r.arrived, e.arrived)
                   FROM mentions m JOIN events e USING (id) LEFT JOIN repeats r USING (key)
                   WHERE ticker = ?1 AND m.kind = ?2 AND m.at >= ?3 AND m.at < ?4";
        let read = |row: &Row<'_>| {
            let entry =
                Entry { batch: row.get::<_, i64>(2)?.cast_unsigned(), place: row.get(3)?, arrived: row.get(4)? };
            Ok(Arrived::new(parse(&row.get::<_, String>(0)?)?, mode_in(row, 1)?, entry))
        };
        let values = (ticker.as_str(), kind.as_str(), span.start, span.end);
        self.read(|reader| reader.prepare_cached(sql)?.query_and_then(values, read)?.collect())
    }
}
