//! The stored form of a batch. A price takes about 15 bytes; anything else is its JSON.
//!
//! A batch is the format number, a JSON header, then its events. Lengths and numbers are LEB128.

use deskhand_events::{
    Time,
    market::{Batch, MarketEvent, Mode, Price},
};
use deskhand_log::LogError;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

const FORMAT: u8 = 1;
const JSON_EVENT: u8 = 0;
const PRICE: u8 = 1;
const HAS_PREVIOUS_CLOSE: u8 = 2;
const HAS_ID: u8 = 4;

#[derive(Serialize, Deserialize)]
struct Header {
    arrived: Time,
    mode: Mode,
    source: String,
}

/// Nanoseconds since 1970. Checked events are in range, and bounds beyond it saturate.
pub(super) fn nanos(at: Time) -> i64 {
    at.timestamp_nanos_opt().unwrap_or(if at.timestamp() < 0 { i64::MIN } else { i64::MAX })
}

#[derive(Clone, Default)]
pub(super) struct Packer {
    pub bytes: Vec<u8>,
    last_time: i64,
}

impl Packer {
    /// Starts a batch with all but its sequence and its events.
    pub fn batch(batch: &Batch) -> Self {
        let mut packer = Self { bytes: vec![FORMAT], last_time: 0 };
        packer.json(&Header { arrived: batch.arrived, mode: batch.mode, source: batch.source.clone() });
        packer
    }

    pub fn event(&mut self, event: &MarketEvent) {
        let MarketEvent::Price(price) = event else {
            self.bytes.push(JSON_EVENT);
            return self.json(event);
        };
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        self.bytes
            .push(PRICE | flag(price.previous_close.is_some(), HAS_PREVIOUS_CLOSE) | flag(price.id.is_some(), HAS_ID));
        self.slice(price.ticker.as_str().as_bytes());
        self.time(nanos(price.at));
        self.decimal(price.price);
        if let Some(close) = price.previous_close {
            self.decimal(close);
        }
        if let Some(id) = &price.id {
            self.slice(id.as_bytes());
        }
    }

    /// As a step from the time before, with the sign in the lowest bit.
    pub fn time(&mut self, at: i64) {
        let step = at.wrapping_sub(std::mem::replace(&mut self.last_time, at));
        self.number(((step << 1) ^ (step >> 63)).cast_unsigned().into());
    }

    /// Prices are never negative.
    pub fn decimal(&mut self, value: Decimal) {
        self.number(value.mantissa().unsigned_abs() << 5 | u128::from(value.scale()));
    }

    fn json(&mut self, value: &impl Serialize) {
        self.slice(&serde_json::to_vec(value).expect("market events have only string keys"));
    }

    fn slice(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u128);
        self.bytes.extend_from_slice(bytes);
    }

    pub fn number(&mut self, mut value: u128) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }
}

pub(super) struct Unpacker<'a> {
    rest: &'a [u8],
    last_time: i64,
}

impl<'a> Unpacker<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, last_time: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn batch(sequence: u64, bytes: &'a [u8]) -> Result<Batch, LogError> {
        let read = |mut unpacker: Self| {
            unpacker.byte().filter(|&format| format == FORMAT)?;
            let Header { arrived, mode, source } = serde_json::from_slice(unpacker.slice()?).ok()?;
            let mut events = Vec::new();
            while !unpacker.is_done() {
                events.push(unpacker.event()?);
            }
            Some(Batch { sequence, arrived, mode, source, events })
        };
        read(Self::new(bytes)).ok_or_else(|| LogError::Damaged(format!("market batch {sequence} cannot be read")))
    }

    fn event(&mut self) -> Option<MarketEvent> {
        let tag = self.byte()?;
        if tag == JSON_EVENT {
            let mut event: MarketEvent = serde_json::from_slice(self.slice()?).ok()?;
            // Damage can give a time at the calendar's edge, which has no day in every zone.
            event.at().timestamp_nanos_opt()?;
            event.move_to_own_exchange();
            return Some(event);
        }
        Some(MarketEvent::Price(Price {
            ticker: self.text()?.parse().ok()?,
            at: Time::from_timestamp_nanos(self.time()?),
            price: self.decimal()?,
            previous_close: if tag & HAS_PREVIOUS_CLOSE == 0 { None } else { Some(self.decimal()?) },
            id: if tag & HAS_ID == 0 { None } else { Some(self.text()?.to_owned()) },
        }))
    }

    pub fn time(&mut self) -> Option<i64> {
        let folded = u64::try_from(self.number()?).ok()?;
        self.last_time = self.last_time.wrapping_add((folded >> 1).cast_signed() ^ -(folded & 1).cast_signed());
        Some(self.last_time)
    }

    pub fn decimal(&mut self) -> Option<Decimal> {
        let number = self.number()?;
        Decimal::try_from_i128_with_scale((number >> 5).cast_signed(), (number & 31) as u32).ok()
    }

    fn text(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.slice()?).ok()
    }

    fn slice(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.number()?).ok()?;
        self.rest.split_off(..length)
    }

    pub fn number(&mut self) -> Option<u128> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }
}
