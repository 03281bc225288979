//! Packed prices of one ticker, from one source and in one mode, on one day.

use std::sync::Arc;

use deskhand_events::{
    Time,
    market::{
        Mode, Price, Ticker,
        calendar::{Day, Phase},
    },
};
use deskhand_log::LogError;
use rusqlite::{Connection, Row};
use rust_decimal::Decimal;

use super::{Entry, damaged};
use crate::store::packed::{Packer, Unpacker, nanos};

const MAX_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tick {
    pub at: i64,
    pub price: Decimal,
    pub previous_close: Option<Decimal>,
    pub entry: Entry,
}

impl Tick {
    pub fn time(&self) -> Time {
        Time::from_timestamp_nanos(self.at)
    }

    pub fn event(&self, ticker: Ticker) -> Price {
        Price { id: None, ticker, at: self.time(), price: self.price, previous_close: self.previous_close }
    }

    /// The batch is a step from that of the tick `before`, and has its time of arrival only when it is another.
    fn pack(&self, packer: &mut Packer, before: Entry) {
        packer.time(self.at);
        packer.decimal(self.price);
        packer.decimal(self.previous_close.unwrap_or_default());
        packer.number(self.entry.place.into());
        packer.number(self.entry.batch.wrapping_sub(before.batch).into());
        if self.entry.batch != before.batch {
            packer.time(self.entry.arrived);
        }
    }

    fn unpack(unpacker: &mut Unpacker<'_>, before: Entry) -> Option<Self> {
        let (at, price, previous_close) = (unpacker.time()?, unpacker.decimal()?, unpacker.decimal()?);
        let (place, step) = (unpacker.number()?.try_into().ok()?, unpacker.number()?.try_into().ok()?);
        let arrived = if step == 0 { before.arrived } else { unpacker.time()? };
        let entry = Entry { batch: before.batch.wrapping_add(step), place, arrived };
        Some(Self { at, price, previous_close: Some(previous_close).filter(|close| !close.is_zero()), entry })
    }

    fn unpack_all(bytes: &[u8]) -> Result<Vec<Self>, LogError> {
        let (mut unpacker, mut ticks) = (Unpacker::new(bytes), Vec::<Self>::new());
        while ticks.is_empty() || !unpacker.is_done() {
            let before = ticks.last().map(|tick| tick.entry).unwrap_or_default();
            ticks.push(Self::unpack(&mut unpacker, before).ok_or_else(damaged)?);
        }
        Ok(ticks)
    }
}

/// The few ticks that settle last prices and closes: the latest, the latest in regular hours, and the latest that
/// states a previous close.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary([Option<Tick>; 3]);

impl Summary {
    pub fn note(&mut self, tick: Tick, day: &Day) {
        let counts = [true, day.phase(tick.time()) == Phase::Regular, tick.previous_close.is_some()];
        for (notable, counts) in self.0.iter_mut().zip(counts) {
            if counts && notable.is_none_or(|latest| latest.at <= tick.at) {
                *notable = Some(tick);
            }
        }
    }

    pub fn ticks(&self) -> Vec<Tick> {
        self.0.into_iter().flatten().collect()
    }
}

#[derive(Clone)]
pub(super) struct Chunk {
    pub source: Arc<str>,
    pub mode: Mode,
    pub first_at: i64,
    pub first_batch: u64,
    pub last: Entry,
    pub summary: Summary,
    day_start: Time,
    packer: Packer,
}

impl Chunk {
    pub fn new((source, mode): (&Arc<str>, Mode), day: &Day, first_batch: u64) -> Self {
        Self {
            source: source.clone(),
            mode,
            first_at: i64::MAX,
            first_batch,
            last: Entry::default(),
            summary: Summary::default(),
            day_start: day.start,
            packer: Packer::default(),
        }
    }

    pub fn takes(&self, (source, mode): (&Arc<str>, Mode), day: &Day) -> bool {
        self.day_start == day.start
            && self.mode == mode
            && self.packer.bytes.len() < MAX_BYTES
            && self.source == *source
    }

    /// Gives the memory that the tick took.
    pub fn push(&mut self, price: &Price, day: &Day, entry: Entry) -> usize {
        let tick = Tick { at: nanos(price.at), price: price.price, previous_close: price.previous_close, entry };
        self.summary.note(tick, day);
        self.first_at = self.first_at.min(tick.at);
        let before = self.packer.bytes.capacity();
        tick.pack(&mut self.packer, std::mem::replace(&mut self.last, entry));
        self.packer.bytes.capacity() - before
    }

    /// In order of arrival.
    pub fn ticks(&self) -> Result<Vec<Tick>, LogError> {
        Tick::unpack_all(&self.packer.bytes)
    }

    pub fn insert(&self, writer: &Connection, ticker: Ticker) -> rusqlite::Result<()> {
        let (mut summary, mut before) = (Packer::default(), Entry::default());
        for tick in self.summary.ticks() {
            tick.pack(&mut summary, std::mem::replace(&mut before, tick.entry));
        }
        let (first, last, mode) = (self.first_batch.cast_signed(), self.last.batch.cast_signed(), self.mode as u8);
        let row =
            (ticker.as_str(), self.first_at, first, last, mode, &*self.source, &summary.bytes, &self.packer.bytes);
        writer.prepare_cached("INSERT INTO chunks VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)")?.execute(row).map(drop)
    }
}

/// Reads the `summary` or the `ticks` of a stored chunk.
pub(super) fn ticks_in(row: &Row<'_>, column: usize) -> Result<Vec<Tick>, LogError> {
    Tick::unpack_all(row.get_ref(column)?.as_blob().map_err(|_| damaged())?)
}
