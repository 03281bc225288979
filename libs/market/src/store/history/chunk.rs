//! Packed prices of one ticker, from one source, on one day.

use std::sync::Arc;

use deskhand_events::{
    Time,
    market::{
        Price, Ticker,
        calendar::{Day, Phase},
    },
};
use deskhand_log::LogError;
use rusqlite::{Connection, Row};
use rust_decimal::Decimal;

use super::damaged;
use crate::store::packed::{Packer, Unpacker, nanos};

const MAX_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tick {
    pub at: i64,
    pub price: Decimal,
    pub previous_close: Option<Decimal>,
}

impl Tick {
    pub fn time(&self) -> Time {
        Time::from_timestamp_nanos(self.at)
    }

    fn pack(&self, packer: &mut Packer) {
        packer.time(self.at);
        packer.decimal(self.price);
        packer.decimal(self.previous_close.unwrap_or_default());
    }

    fn unpack_all(bytes: &[u8]) -> Result<Vec<Self>, LogError> {
        let mut unpacker = Unpacker::new(bytes);
        let mut next = || {
            let (at, price, previous_close) = (unpacker.time()?, unpacker.decimal()?, unpacker.decimal()?);
            Some((
                Self { at, price, previous_close: Some(previous_close).filter(|close| !close.is_zero()) },
                unpacker.is_done(),
            ))
        };
        let mut ticks = Vec::new();
        loop {
            let (tick, is_last) = next().ok_or_else(damaged)?;
            ticks.push(tick);
            if is_last {
                return Ok(ticks);
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Chunk {
    pub source: Arc<str>,
    pub first_at: i64,
    pub arrived: i64,
    day_start: Time,
    /// The latest tick, the latest in regular hours, and the latest that states a previous close.
    notable: [Option<Tick>; 3],
    packer: Packer,
}

impl Chunk {
    pub fn new(source: Arc<str>, day: &Day) -> Self {
        Self {
            source,
            first_at: i64::MAX,
            arrived: 0,
            day_start: day.start,
            notable: [None; 3],
            packer: Packer::default(),
        }
    }

    pub fn takes(&self, source: &str, day: &Day) -> bool {
        self.day_start == day.start && self.packer.bytes.len() < MAX_BYTES && *self.source == *source
    }

    /// Gives the memory that the tick took.
    pub fn push(&mut self, price: &Price, day: &Day, arrived: i64) -> usize {
        let tick = Tick { at: nanos(price.at), price: price.price, previous_close: price.previous_close };
        let counts = [true, day.phase(price.at) == Phase::Regular, tick.previous_close.is_some()];
        for (notable, counts) in self.notable.iter_mut().zip(counts) {
            if counts && notable.is_none_or(|latest| latest.at <= tick.at) {
                *notable = Some(tick);
            }
        }
        (self.first_at, self.arrived) = (self.first_at.min(tick.at), arrived);
        let before = self.packer.bytes.capacity();
        tick.pack(&mut self.packer);
        self.packer.bytes.capacity() - before
    }

    /// In order of arrival.
    pub fn ticks(&self) -> Result<Vec<Tick>, LogError> {
        Tick::unpack_all(&self.packer.bytes)
    }

    /// The few ticks that settle last prices and closes.
    pub fn summary(&self) -> impl Iterator<Item = Tick> {
        self.notable.into_iter().flatten()
    }

    pub fn insert(&self, writer: &Connection, ticker: Ticker) -> rusqlite::Result<()> {
        let mut summary = Packer::default();
        self.summary().for_each(|tick| tick.pack(&mut summary));
        let row = (ticker.as_str(), self.first_at, self.arrived, &*self.source, &summary.bytes, &self.packer.bytes);
        writer.prepare_cached("INSERT INTO chunks VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?.execute(row).map(drop)
    }
}

/// Reads the `summary` or the `ticks` of a stored chunk.
pub(super) fn ticks_in(row: &Row<'_>, column: usize) -> Result<Vec<Tick>, LogError> {
    Tick::unpack_all(row.get_ref(column)?.as_blob().map_err(|_| damaged())?)
}
