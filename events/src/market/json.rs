//! Reads a market event from JSON without passing its numbers through floats.

use std::collections::BTreeMap;

use rust_decimal::Decimal;
use serde::Deserialize;
use serde_json::{Map, Value, value::RawValue};

use super::{MarketEvent, Price, Ticker};
use crate::{Refusal, Time};

/// Fields that may be written as JSON numbers.
const NUMERIC_FIELDS: [&str; 13] = [
    "id",
    "amount",
    "price",
    "previous_close",
    "close",
    "open",
    "high",
    "low",
    "volume",
    "from",
    "to",
    "target",
    "previous_target",
];

/// Nearly every event is a price, so a well-formed one is read in place. The general path words the errors.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlainPrice<'a> {
    r#type: &'a str,
    id: Option<String>,
    ticker: Ticker,
    at: &'a str,
    #[serde(borrow)]
    price: &'a RawValue,
    #[serde(borrow)]
    previous_close: Option<&'a RawValue>,
}

impl MarketEvent {
    /// Reads and checks one event.
    pub fn from_json(text: &str) -> Result<Self, Refusal> {
        let event = match plain_price(text) {
            Some(price) => Self::Price(price),
            None => any_event(text)?,
        };
        event.check()?;
        Ok(event)
    }
}

fn plain_price(text: &str) -> Option<Price> {
    let decimal = |raw: &RawValue| Decimal::from_str_exact(raw.get().trim_matches('"')).ok();
    let plain = serde_json::from_str::<PlainPrice>(text).ok().filter(|plain| plain.r#type == "price")?;
    Some(Price {
        id: plain.id,
        ticker: plain.ticker,
        at: chrono::DateTime::parse_from_rfc3339(plain.at).ok()?.to_utc(),
        price: decimal(plain.price)?,
        previous_close: match plain.previous_close {
            Some(raw) => Some(decimal(raw)?),
            None => None,
        },
    })
}

fn any_event(text: &str) -> Result<MarketEvent, Refusal> {
    let invalid =
        |error: serde_json::Error| Refusal::invalid(format!("Not a market event: {:.400}.", error.to_string()));
    let mut fields = Map::new();
    for (name, raw) in serde_json::from_str::<BTreeMap<String, &RawValue>>(text).map_err(invalid)? {
        let is_number = raw.get().starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let value = match is_number && NUMERIC_FIELDS.contains(&name.as_str()) {
            true => Value::from(raw.get()),
            false => serde_json::from_str(raw.get()).map_err(invalid)?,
        };
        if name == "at" && Time::deserialize(&value).is_err() {
            let detail = format!("at is {:.60}. Give a time with its zone, as in \"2025-01-27T14:30:00Z\".", raw.get());
            return Err(Refusal::invalid(detail));
        }
        fields.insert(name, value);
    }
    MarketEvent::deserialize(Value::Object(fields)).map_err(invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(fields: &str) -> Result<MarketEvent, Refusal> {
        MarketEvent::from_json(&format!(r#"{{"at": "2025-01-27T09:30:00-05:00", {fields}}}"#))
    }

    #[test]
    fn a_number_keeps_digits_that_a_float_would_lose() {
        for (kind, field) in [("price", "price"), ("daily_bar", "close")] {
            let event = read(&format!(r#""type": "{kind}", "ticker": "a", "{field}": 104.99999999999999999999"#));
            assert_eq!(serde_json::to_value(event.unwrap()).unwrap()[field], "104.99999999999999999999");
        }
    }

    #[test]
    fn every_kind_reads_back_as_it_was_written() {
        for fields in [
            r#""type": "price", "id": 7, "ticker": "NVDA", "price": "131.20", "previous_close": 1.3825e2"#,
            r#""type": "split", "ticker": "NVDA", "from": 1, "to": 10"#,
            r#""type": "dividend", "ticker": "NVDA", "amount": 0.01"#,
            r#""type": "news", "tickers": ["brk-b"], "headline": "Results", "outlet": "Wire""#,
            r#""type": "analyst_rating", "ticker": "NVDA", "firm": "Firm", "action": "downgrade""#,
            r#""type": "sec_8k", "ticker": "NVDA", "items": ["2.02"], "amendment": true"#,
            r#""type": "guidance", "ticker": "NVDA", "change": "lowered""#,
        ] {
            let event = read(fields).unwrap();
            assert_eq!(MarketEvent::from_json(&serde_json::to_string(&event).unwrap()), Ok(event));
        }
    }

    #[test]
    fn a_bad_event_is_refused_with_its_cause() {
        for (fields, cause) in [
            (r#""type": "price", "ticker": "A", "price": 0"#, "above zero"),
            (r#""type": "price", "ticker": "A", "price": 1, "previous_close": "-2""#, "previous_close is -2"),
            (r#""type": "price", "ticker": "A", "price": 1, "size": 5"#, "unknown field `size`"),
            (r#""type": "price", "ticker": "A", "price": "NaN""#, "NaN"),
            (r#""type": "price", "ticker": "A", "price": 1e400"#, "1e400"),
            (r#""type": "split", "ticker": "A", "from": 0, "to": 2"#, "from is 0"),
            (r#""type": "sec_8k", "ticker": "A", "items": ["earnings"]"#, "not an 8-K item"),
            (r#""type": "trade""#, "unknown variant"),
        ] {
            let detail = read(fields).unwrap_err().detail;
            assert!(detail.contains(cause), "{detail}");
        }
    }
}
