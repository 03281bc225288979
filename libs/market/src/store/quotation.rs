//! A ticker's last price beside its previous close.

use deskhand_events::{
    Refusal, Time,
    market::{Split, Ticker, calendar},
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Close, Market};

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
