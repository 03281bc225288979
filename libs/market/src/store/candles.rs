//! Prices gathered into intervals, for charts and for agents.

use std::{collections::VecDeque, num::NonZeroU32, ops::ControlFlow, sync::Arc};

use chrono::TimeDelta;
use deskhand_events::{
    Refusal, Time,
    market::{EventKind, MarketEvent, Ticker, calendar::Phase},
};
use rust_decimal::Decimal;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Market, Scan};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Candle {
    /// The start of the interval, or for a day its closing bell.
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub open: Decimal,
    pub high: Decimal,
    pub low: Decimal,
    pub close: Decimal,
    pub volume: Option<Decimal>,
    /// From a daily bar, not from single prices.
    pub official: bool,
    #[schema(value_type = String)]
    pub source: Arc<str>,
}

impl Market {
    /// The last `limit` intervals that have prices from `from` and before `to`.
    ///
    /// Without `minutes` each is a day: its daily bar, or else its regular hours.
    pub fn candles(
        &self,
        ticker: Ticker,
        minutes: Option<NonZeroU32>,
        (from, to): (Option<Time>, Option<Time>),
        limit: usize,
    ) -> Result<Vec<Candle>, Refusal> {
        let Some(last) = self.price_at(ticker, to.unwrap_or(Time::MAX_UTC))? else { return Ok(Vec::new()) };
        let step = minutes.map_or(TimeDelta::days(2), |minutes| TimeDelta::minutes(minutes.get().into()));
        // Looking back in growing spans keeps the cost near that of the answer, however long the history is.
        let mut span = step.checked_mul(i32::try_from(limit).unwrap_or(i32::MAX));
        loop {
            let start = span.and_then(|span| last.at.checked_sub_signed(span)).filter(|start| start.timestamp() > 0);
            let start = start.map(|start| ticker.venue().day_of(start).start).max(from);
            let candles = self.gather(ticker, minutes, (start, to), limit)?;
            if candles.len() == limit || start == from {
                return Ok(candles);
            }
            span = span.and_then(|span| span.checked_mul(8));
        }
    }

    fn gather(
        &self,
        ticker: Ticker,
        minutes: Option<NonZeroU32>,
        (from, to): (Option<Time>, Option<Time>),
        limit: usize,
    ) -> Result<Vec<Candle>, Refusal> {
        let kinds =
            if minutes.is_some() { vec![EventKind::Price] } else { vec![EventKind::Price, EventKind::DailyBar] };
        let mut candles = VecDeque::<Candle>::new();
        self.shared.history.scan(&Scan { tickers: vec![ticker], kinds, from, to }, |event, source| {
            if let Some(next) = candle_of(&event, minutes, source) {
                match candles.back_mut().filter(|last| last.at == next.at) {
                    Some(last) if next.official => *last = next,
                    Some(last) if last.official => {}
                    Some(last) => {
                        *last = Candle {
                            open: last.open,
                            high: last.high.max(next.high),
                            low: last.low.min(next.low),
                            ..next
                        }
                    }
                    None => candles.push_back(next),
                }
                candles.drain(..candles.len().saturating_sub(limit));
            }
            ControlFlow::Continue(())
        })?;
        Ok(candles.into())
    }
}

fn candle_of(event: &MarketEvent, minutes: Option<NonZeroU32>, source: &Arc<str>) -> Option<Candle> {
    let day = event.tickers()[0].venue().day_of(event.at());
    let flat = |at, close| Candle {
        at,
        open: close,
        high: close,
        low: close,
        close,
        volume: None,
        official: false,
        source: source.clone(),
    };
    match (event, minutes) {
        (MarketEvent::Price(price), Some(minutes)) => {
            let (elapsed, length) = ((price.at - day.start).num_minutes(), i64::from(minutes.get()));
            Some(flat(day.start + TimeDelta::minutes(elapsed - elapsed % length), price.price))
        }
        (MarketEvent::Price(price), None) => {
            (day.phase(price.at) == Phase::Regular).then(|| flat(day.bell(), price.price))
        }
        (MarketEvent::DailyBar(bar), _) => Some(Candle {
            open: bar.open.unwrap_or(bar.close),
            high: bar.high.unwrap_or(bar.close),
            low: bar.low.unwrap_or(bar.close),
            volume: bar.volume,
            official: true,
            ..flat(day.bell(), bar.close)
        }),
        _ => None,
    }
}
