//! Generated market data about a company that does not exist.

use chrono::TimeDelta;
use deskhand_client::{Failure, OrFail};
use deskhand_events::{
    Time,
    market::{
        MarketEvent,
        calendar::{self, Day},
    },
};
use rust_decimal::Decimal;
use serde_json::json;

pub const TICKER: &str = "SAMPLE";
const SEED: u64 = 7;
const QUIET_DAYS: usize = 20;
/// Minutes after the open.
const BAD_NEWS_AT: i64 = 75;
const SLIDE_MINUTES: i64 = 50;

/// Four quiet weeks, and then the last trading day before `now`, on which bad news costs about 8 %. In time order.
pub fn events(now: Time) -> Result<Vec<MarketEvent>, Failure> {
    let earlier = |date: &_| Some(calendar::previous_trading_day(*date));
    let mut dates: Vec<_> =
        std::iter::successors(earlier(&calendar::date_of(now)), earlier).take(QUIET_DAYS + 1).collect();
    let last = Day::on(dates.remove(0));
    let (mut random, mut cents, mut events) = (fastrand::Rng::with_seed(SEED), 12_000, Vec::new());
    for date in dates.into_iter().rev() {
        cents += random.i64(-150..=170);
        events.push(
            json!({"type": "daily_bar", "ticker": TICKER, "at": Day::on(date).bell(), "close": Decimal::new(cents, 2)}),
        );
    }
    let (open, close) = last.hours.unwrap_or((last.start, last.end));
    for minute in 0..(close - open).num_minutes() {
        let at = open + TimeDelta::minutes(minute);
        let is_sliding = (BAD_NEWS_AT..BAD_NEWS_AT + SLIDE_MINUTES).contains(&minute);
        cents += random.i64(-9..=9) - if is_sliding { 19 } else { 0 };
        events.extend(match minute - BAD_NEWS_AT {
            -1 => Some(json!({"type": "guidance", "ticker": TICKER, "at": at, "change": "lowered", "period": "full year"})),
            0 => Some(json!({"type": "news", "tickers": [TICKER], "at": at, "headline": "Sample Corp cuts its outlook"})),
            9 => Some(json!({"type": "analyst_rating", "ticker": TICKER, "at": at, "firm": "Sample Research", "action": "downgrade"})),
            _ => None,
        });
        events.push(json!({"type": "price", "ticker": TICKER, "at": at, "price": Decimal::new(cents, 2)}));
    }
    serde_json::from_value(events.into()).or_fail("The sample prices cannot be generated")
}
