//! One day's close and move, measured as a trigger would measure them.

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Refusal, Time,
    market::{EventKind, MarketEvent, Split, Ticker},
};
use rust_decimal::Decimal;

use super::measure::Base;
use crate::{Adjustments, Candle, Close, Market, Recorded};

/// A day's prices reach its close if they go on into its last hour, which is where hourly bars end.
const LAST_BAR: TimeDelta = TimeDelta::hours(1);

/// A day's last regular-hours price.
pub struct DayPrice {
    pub price: Decimal,
    pub source: String,
    /// From a daily bar, not from single prices.
    pub is_official: bool,
    /// The bell has rung, and the prices on record reach it.
    pub is_close: bool,
}

pub struct DayMove {
    pub ratio: Decimal,
    pub from: Close,
    /// The close that the move is from, on the day's own scale.
    pub base: Decimal,
    pub doubt: Option<String>,
}

impl Market {
    pub fn day_price(&self, ticker: Ticker, date: NaiveDate, as_of: Time) -> Result<Option<DayPrice>, Refusal> {
        let day = ticker.venue().day_on(date);
        let until = day.end.min(as_of + TimeDelta::nanoseconds(1));
        let candle =
            if day.start < until { self.candles(ticker, None, (Some(day.start), Some(until)), 1)?.pop() } else { None };
        let Some(Candle { close, official, source, .. }) = candle else { return Ok(None) };
        let reaches_bell = self.price_at(ticker, day.bell())?.is_some_and(|last| last.at + LAST_BAR >= day.bell());
        let is_close = as_of >= day.bell() && (official || reaches_bell);
        Ok(Some(DayPrice { price: close, source: source.to_string(), is_official: official, is_close }))
    }

    /// Nothing if no earlier close is on record.
    pub fn day_move(&self, ticker: Ticker, date: NaiveDate, price: Decimal) -> Result<Option<DayMove>, Refusal> {
        let Some(from) = self.record().previous_close(ticker, date)? else { return Ok(None) };
        let since = Adjustments::since(&self.record(), ticker, from, date)?;
        let measure = Base::new(from.price, &since, None).and_then(|base| base.measure(price, true));
        let paid = |amount| format!("A dividend of {amount} was taken off the close of {}.", from.price);
        Ok(measure.map(|measure| {
            let report = measure.report();
            DayMove {
                ratio: measure.percent() / Decimal::ONE_HUNDRED,
                from,
                base: report.previous_close,
                doubt: report.doubt.or_else(|| since.dividends.last().map(|dividend| paid(dividend.amount))),
            }
        }))
    }

    /// Every recorded split, oldest first, and whether the prices before it already allow for it.
    pub fn all_splits(&self, ticker: Ticker) -> Result<Vec<(Split, bool)>, Refusal> {
        const MOST: usize = 100;
        let mut splits = Vec::new();
        for recorded in
            self.latest(Some(ticker), &[EventKind::Split], Recorded::place_after(None), MOST)?.into_iter().rev()
        {
            let MarketEvent::Split(split) = recorded.event else { continue };
            let before = self.record().previous_close(ticker, ticker.venue().date_of(split.at))?;
            splits.push((split, before.is_some_and(|close| close.adjusted)));
        }
        Ok(splits)
    }
}
