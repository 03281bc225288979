//! `close()` and `move()`, from recorded prices.

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Time,
    market::{Ticker, calendar},
};
use deskhand_market::{Market, triggers::DayPrice};
use rust_decimal::Decimal;

use crate::{
    facts::{NoFigure, Split, refuse},
    formula::Price,
};

/// Stocks do halve or double in a day. Beyond that, a move by a whole multiple is a split that is not on record.
const BELIEVABLE: Decimal = Decimal::from_parts(25, 0, 0, false, 1);

pub(super) fn close(market: &Market, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
    let (ticker, last) = last_price(market, ticker, day, as_of)?;
    if !last.is_close {
        return refuse(format!("{ticker} has no close for {day}: the recorded prices stop before the bell."));
    }
    let (mut counted, mut splits) = (day, Vec::new());
    for (split, is_allowed_for) in market.all_splits(ticker)? {
        let by = calendar::date_of(split.at);
        if is_allowed_for {
            counted = counted.max(by);
        }
        splits.extend(split.to.checked_div(split.from).map(|ratio| Split {
            after: by - TimeDelta::days(1),
            by,
            ratio,
        }));
    }
    let label = format!("{ticker} {}", kind(&last));
    Ok(Price { value: last.price, source: last.source, label, note: None, is_provisional: false, counted, splits })
}

pub(super) fn change(market: &Market, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
    let (ticker, last) = last_price(market, ticker, day, as_of)?;
    let before = calendar::previous_trading_day(day);
    let Some(change) = market.day_move(ticker, day, last.price)?.filter(|change| change.from.date >= before) else {
        return refuse(format!(
            "{ticker} has no close on record for {before}, which the move of {day} is measured from."
        ));
    };
    let factor = change.ratio + Decimal::ONE;
    if let Some(doubt) = change.doubt.as_ref().filter(|_| factor > BELIEVABLE || factor < Decimal::ONE / BELIEVABLE) {
        return refuse(format!("{ticker} on {day}: {doubt} Import the split, or divide one close() by the other."));
    }
    let label = format!(
        "{ticker} from {} on {before} to its {} of {}",
        change.base.normalize(),
        kind(&last),
        last.price.normalize()
    );
    let unfinished = (!last.is_close).then(|| "This is the move so far, not to the close.".to_owned());
    let note = change.doubt.or(unfinished).map(|note| format!("{ticker} on {day}: {note}"));
    Ok(Price {
        value: change.ratio,
        source: last.source,
        label,
        note,
        is_provisional: !last.is_close,
        counted: day,
        splits: Vec::new(),
    })
}

pub(super) fn last_close(market: &Market, ticker: &str, as_of: Time) -> Result<NaiveDate, NoFigure> {
    const DAYS_SEARCHED: usize = 5;
    let ticker = ticker.parse::<Ticker>().or_else(|why| refuse(why.to_string()))?;
    let days = market.candles(ticker, None, (None, Some(as_of + TimeDelta::nanoseconds(1))), DAYS_SEARCHED)?;
    for day in days.iter().rev().map(|candle| calendar::date_of(candle.at)) {
        if market.day_price(ticker, day, as_of)?.is_some_and(|price| price.is_close) {
            return Ok(day);
        }
    }
    refuse(format!("{ticker} has no close on record. `deskhand market import` adds prices."))
}

fn last_price(market: &Market, ticker: &str, day: NaiveDate, as_of: Time) -> Result<(Ticker, DayPrice), NoFigure> {
    let ticker = ticker.parse::<Ticker>().or_else(|why| refuse(why.to_string()))?;
    if let Some(price) = market.day_price(ticker, day, as_of)? {
        return Ok((ticker, price));
    }
    let until = calendar::Day::on(day).end.min(as_of);
    match market.candles(ticker, None, (None, Some(until)), 1)?.pop() {
        Some(last) => refuse(format!(
            "{ticker} has no price on record for {day}. The last day before it is {}.",
            calendar::date_of(last.at)
        )),
        None => refuse(format!(
            "{ticker} has no price on record for {day} or before. `deskhand market import` adds prices."
        )),
    }
}

fn kind(price: &DayPrice) -> &'static str {
    if price.is_official { "close" } else { "last regular-hours price" }
}
