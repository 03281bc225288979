//! Vendors' records on their way to becoming events. Each is read by itself, so a bad one costs no other.

use chrono::Datelike;
use deskhand_events::{
    Time,
    market::{DailyBar, MarketEvent, Price, Ticker, calendar::Day},
};
use rust_decimal::Decimal;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, Error},
};
use serde_json::value::RawValue;

use crate::import::{Hints, Place, Reading, finish_story};

/// A record's event, if it stands for one, or why it cannot be used.
pub(super) type Record = Result<Option<MarketEvent>, String>;

pub(super) fn parse<T: DeserializeOwned>(json: &RawValue) -> Result<T, String> {
    T::deserialize(json).map_err(|error| format!("{error}."))
}

pub(super) fn reading(records: impl IntoIterator<Item = Record>) -> Reading {
    let mut reading = Reading::default();
    for (number, record) in (1..).zip(records) {
        let event = match record.transpose() {
            None => continue,
            Some(Ok(MarketEvent::News(news))) => Ok(finish_story(*news, &Hints::default(), &mut reading)),
            Some(other) => other,
        };
        reading.add(Place::Record(number), event);
    }
    reading.sorted()
}

/// A number with the digits that were sent. It never passes through a float.
#[derive(Clone, Copy)]
pub(super) struct Exact(pub Decimal);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = <&RawValue>::deserialize(deserializer)?.get().trim_matches('"');
        let number = if text.contains(['e', 'E']) { Decimal::from_scientific(text) } else { text.parse() };
        number.map(Self).map_err(|_| D::Error::custom(format!("{text:.40} is not a number")))
    }
}

/// Vendors write zero for a price that they lack.
pub(super) fn price(number: Option<Exact>) -> Option<Decimal> {
    number.map(|Exact(number)| number).filter(|number| !number.is_zero())
}

/// Symbols that are no tickers here are left out.
pub(super) fn tickers(symbols: Option<Vec<String>>) -> Vec<Ticker> {
    symbols.iter().flatten().filter_map(|symbol| symbol.parse().ok()).collect()
}

pub(super) fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// Both vendors write a bar this way, each with its own kind of time.
#[derive(Deserialize)]
pub(super) struct Bar<Start> {
    /// Massive's socket calls it `s`.
    #[serde(rename = "t", alias = "s")]
    start: Start,
    o: Option<Exact>,
    h: Option<Exact>,
    l: Option<Exact>,
    c: Exact,
    v: Option<Exact>,
}

impl<Start: Into<Time>> Bar<Start> {
    /// A day's bar starts at midnight in New York. It is asked for as traded, so it allows for no split.
    pub fn event(self, ticker: Ticker, is_a_day: bool) -> Record {
        let (at, Exact(close)) = (self.start.into(), self.c);
        if !is_a_day {
            return Ok(Some(MarketEvent::Price(Price { id: None, ticker, at, price: close, previous_close: None })));
        }
        let ([open, high, low], volume) = ([self.o, self.h, self.l].map(price), self.v.map(|Exact(volume)| volume));
        let at = calendar_day(at)?.bell();
        let bar = DailyBar { id: None, ticker, at, close, open, high, low, volume, adjusted: false };
        Ok(Some(MarketEvent::DailyBar(Box::new(bar))))
    }
}

/// The calendar's sums would overflow at the ends of time.
pub(super) fn calendar_day(at: Time) -> Result<Day, String> {
    (1900..2200).contains(&at.year()).then(|| Day::of(at)).ok_or_else(|| format!("{at} is not from 1900 to 2199."))
}
