//! A ticker's last price beside its previous close.

use chrono::TimeDelta;
use deskhand_events::{
    Refusal, Time,
    market::{Dividend, Split, Ticker, calendar::Phase},
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Adjustments, Close, Market};
use crate::triggers::Base;

/// Longer than the delay of a free feed.
const FRESH_FOR: TimeDelta = TimeDelta::minutes(20);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Quotation {
    pub ticker: Ticker,
    pub price: Decimal,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub source: String,
    pub previous_close: Option<Close>,
    /// Those that the previous close must be adjusted for.
    pub splits: Vec<Split>,
    /// Those that are taken off the previous close.
    #[serde(default)]
    pub dividends: Vec<Dividend>,
    /// The move on the price's own day, to two places.
    pub percent: Option<Decimal>,
}

impl Quotation {
    /// Whether trading has gone on well past this price.
    pub fn is_stale(&self, now: Time) -> bool {
        let venue = self.ticker.venue();
        let day = venue.day_of(now);
        let last_traded = match day.phase(now) {
            Phase::Regular => now,
            Phase::AfterClose => day.bell(),
            Phase::BeforeOpen | Phase::Closed => venue.day_on(venue.previous_trading_day(day.date)).bell(),
        };
        last_traded - self.at > FRESH_FOR
    }
}

impl Market {
    /// As of `at`, or else the latest.
    pub fn quotation(&self, ticker: Ticker, at: Option<Time>) -> Result<Option<Quotation>, Refusal> {
        let Some(last) = self.price_at(ticker, at.unwrap_or(Time::MAX_UTC))? else { return Ok(None) };
        let today = ticker.venue().date_of(last.at);
        let previous_close = self.record().previous_close(ticker, today)?;
        let since = previous_close.map(|close| Adjustments::since(&self.record(), ticker, close, today));
        let since = since.transpose()?.unwrap_or_default();
        let measure = previous_close.and_then(|close| Base::new(close.price, &since, None)?.measure(last.price, true));
        let mut percent = measure.map(|measure| measure.percent().round_dp(2));
        percent.iter_mut().for_each(|percent| percent.rescale(2));
        let Adjustments { splits, dividends } = since;
        let source = last.source.to_string();
        Ok(Some(Quotation {
            ticker,
            price: last.price,
            at: last.at,
            source,
            previous_close,
            splits,
            dividends,
            percent,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_stays_fresh_until_the_next_open() {
        let at = "2025-01-24T21:00:00Z".parse().unwrap();
        let (ticker, price, source) = ("ACME".parse().unwrap(), Decimal::ONE, String::new());
        let friday = Quotation {
            ticker,
            price,
            at,
            source,
            previous_close: None,
            splits: Vec::new(),
            dividends: Vec::new(),
            percent: None,
        };
        let times = [
            "2025-01-24T23:00:00Z",
            "2025-01-26T15:00:00Z",
            "2025-01-27T14:00:00Z",
            "2025-01-27T14:31:00Z",
            "2025-01-28T03:00:00Z",
        ];
        assert_eq!(times.map(|now| friday.is_stale(now.parse().unwrap())), [false, false, false, true, true]);
    }
}
