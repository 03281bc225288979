//! A ticker's last price beside its previous close.

use chrono::TimeDelta;
use deskhand_events::{
    Refusal, Time,
    market::{
        Split, Ticker,
        calendar::{self, Day, Phase},
    },
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Close, Market};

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
    /// The move on the price's own day, to two places.
    pub percent: Option<Decimal>,
}

impl Quotation {
    /// Whether trading has gone on well past this price.
    pub fn is_stale(&self, now: Time) -> bool {
        let day = Day::of(now);
        let last_traded = match day.phase(now) {
            Phase::Regular => now,
            Phase::AfterClose => day.bell(),
            Phase::BeforeOpen | Phase::Closed => Day::on(calendar::previous_trading_day(day.date)).bell(),
        };
        last_traded - self.at > FRESH_FOR
    }
}

impl Market {
    /// As of `at`, or else the latest.
    pub fn quotation(&self, ticker: Ticker, at: Option<Time>) -> Result<Option<Quotation>, Refusal> {
        let Some(last) = self.price_at(ticker, at.unwrap_or(Time::MAX_UTC))? else { return Ok(None) };
        let today = calendar::date_of(last.at);
        let previous_close = self.previous_close(ticker, today)?;
        let unadjusted = previous_close.filter(|close| !close.adjusted);
        let splits = unadjusted.map_or(Ok(Vec::new()), |close| self.splits(ticker, close.date, today))?;
        let percent = previous_close.and_then(|close| {
            let base = splits.iter().fold(close.price, |base, split| split.adjust(base));
            Some((last.price.checked_div(base)? - Decimal::ONE).checked_mul(Decimal::ONE_HUNDRED)?.round_dp(2))
        });
        let source = last.source.to_string();
        Ok(Some(Quotation { ticker, price: last.price, at: last.at, source, previous_close, splits, percent }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_close_stays_fresh_until_the_next_open() {
        let at = "2025-01-24T21:00:00Z".parse().unwrap();
        let (ticker, price, source) = ("ACME".parse().unwrap(), Decimal::ONE, String::new());
        let friday = Quotation { ticker, price, at, source, previous_close: None, splits: Vec::new(), percent: None };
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
