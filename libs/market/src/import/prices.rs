//! Tables of daily bars, shorter bars and trades.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use deskhand_events::market::{DailyBar, Dividend, MarketEvent, Price, Split, Ticker, Venue};
use rust_decimal::Decimal;

use super::{
    adjustments::{dividend_in, split_in},
    columns::Field,
    days::{Dated, Dating},
    reading::{Place, Reading},
    table::{Row, Table},
    times::Stamp,
    zones,
};

pub(super) fn read_prices(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    table.require_single(Field::Close)?;
    let mut dated = table.dated(reading)?;
    // Trades of one moment are then still in the order in which they happened.
    if dated.first().zip(dated.last()).is_some_and(|(first, last)| first.1.written() > last.1.written()) {
        dated.reverse();
    }
    let dating = Dating::of(table, &dated);
    match dating.is_daily(&dated) {
        true => read_days(table, &dating, &dated, reading),
        false => read_moments(table, &dated, reading)?,
    }
    Ok(())
}

/// A close far outside its own bar shows a value in the wrong column or on the wrong scale.
fn close_of(table: &Table<'_>, row: &Row) -> Result<Decimal, String> {
    let close = table.number(row, Field::Close)?;
    let bound = |field| {
        table.columns.has(field).then(|| table.number(row, field).ok()).flatten().filter(|bound| !bound.is_zero())
    };
    match bound(Field::Low).zip(bound(Field::High)) {
        Some((low, high))
            if (close / Decimal::TWO > high || close < low / Decimal::TWO)
                && close > Decimal::ZERO
                && !is_adjusted(table) =>
        {
            Err(format!("The close, {close}, is far outside the row's low and high, {low} to {high}."))
        }
        _ => Ok(close),
    }
}

fn is_adjusted(table: &Table<'_>) -> bool {
    table.heading(Field::Close).to_lowercase().contains("adj")
}

fn read_moments(table: &Table<'_>, dated: &[Dated<'_>], reading: &mut Reading) -> Result<(), String> {
    let unmarked: Vec<_> =
        dated.iter().map(|(_, stamp)| *stamp).filter(|stamp| matches!(stamp, Stamp::Local(_))).collect();
    let venue = dated.first().map_or(Venue::NEW_YORK, |(row, _)| table.venue(row));
    let zone = match table.stated_zone() {
        Some(zone) => zone,
        None if unmarked.is_empty() => venue.zone(),
        None => {
            let (zone, reason) =
                if venue == Venue::NEW_YORK { zones::infer(&unmarked)? } else { zones::infer_abroad(&unmarked, venue) };
            reading.note(format!(
                "Times name no zone. They were read as {zone}, because {reason}. Change that with --time-zone."
            ));
            zone
        }
    };
    for &(row, stamp) in dated {
        let previous_close = table.optional_number(row, Field::PreviousClose, reading);
        let price = || {
            if matches!(stamp, Stamp::Date(_)) {
                return Err("It has no time of day, unlike the other rows.".to_owned());
            }
            let (ticker, price) = (table.ticker(row)?, close_of(table, row)?);
            Ok(MarketEvent::Price(Price { id: None, ticker, at: stamp.in_zone(zone), price, previous_close }))
        };
        reading.add(row.place, price());
    }
    Ok(())
}

struct TradingDay {
    place: Place,
    bar: DailyBar,
    split: Option<Split>,
    dividend: Option<Dividend>,
}

fn read_days(table: &Table<'_>, dating: &Dating<'_>, dated: &[Dated<'_>], reading: &mut Reading) {
    let mut days = BTreeMap::<(Ticker, NaiveDate), TradingDay>::new();
    for &(row, stamp) in dated {
        let date = dating.date(row, stamp);
        match trading_day(table, row, date, reading) {
            Ok(day) => match days.get(&(day.bar.ticker, date)) {
                None => drop(days.insert((day.bar.ticker, date), day)),
                Some(first) if first.bar.close == day.bar.close => reading.note("Repeated rows were read once."),
                Some(first) => reading.skip(row.place, format!("{date} has a different close at {}.", first.place)),
            },
            Err(cause) => reading.skip(row.place, cause),
        }
    }
    let (mut gaps, mut suspects) = (Vec::new(), Vec::new());
    let mut days = Vec::from_iter(days.into_values());
    for days in days.chunk_by_mut(|one, other| one.bar.ticker == other.bar.ticker) {
        if days.iter().any(|day| day.dividend.is_some()) && (is_adjusted(table) || allow_for_dividends(days)) {
            reading
                .note("The closes do not drop by the dividends, and so allow for them already. Those were left out.");
            days.iter_mut().for_each(|day| day.dividend = None);
        }
    }
    let mut days = days.into_iter().peekable();
    while let Some(TradingDay { place, mut bar, split, dividend }) = days.next() {
        if let Some(next) = days.peek().filter(|next| next.bar.ticker == bar.ticker) {
            gaps.push((next.bar.at - bar.at).num_days());
            bar.adjusted = is_on_one_scale(bar.close, next);
            if next.split.is_none() && looks_like_a_split(bar.close, next.bar.close) {
                suspects.push(bar.ticker.venue().date_of(next.bar.at).to_string());
            }
        }
        split.into_iter().for_each(|split| reading.add(place, Ok(MarketEvent::Split(split))));
        dividend.into_iter().for_each(|dividend| reading.add(place, Ok(MarketEvent::Dividend(dividend))));
        reading.add(place, Ok(MarketEvent::DailyBar(Box::new(bar))));
    }
    if gaps.len() > 3 && gaps.iter().filter(|&&days| days >= 5).count() * 2 > gaps.len() {
        reading.note("Rows are a week or more apart. Each was read as one day's close, so moves will span the gaps.");
    }
    if !suspects.is_empty() {
        let dates = suspects[..suspects.len().min(5)].join(", ");
        reading.note(format!(
            "The move on {dates} looks like a split, but the file names none. If it was one, import it too."
        ));
    }
}

fn trading_day(table: &Table<'_>, row: &Row, date: NaiveDate, reading: &mut Reading) -> Result<TradingDay, String> {
    let (ticker, close) = (table.ticker(row)?, close_of(table, row)?);
    let [open, high, low, volume] =
        [Field::Open, Field::High, Field::Low, Field::Volume].map(|field| table.optional_number(row, field, reading));
    let bar = DailyBar {
        id: None,
        ticker,
        at: ticker.venue().day_on(date).bell(),
        close,
        open,
        high,
        low,
        volume,
        adjusted: false,
    };
    MarketEvent::DailyBar(Box::new(bar.clone())).check().map_err(|refusal| refusal.detail)?;
    Ok(TradingDay {
        place: row.place,
        bar,
        split: split_in(table, row, ticker, date)?,
        dividend: dividend_in(table, row, ticker, date)?,
    })
}

/// Whether a close can be compared with the next as it stands. Some exports list splits and allow for them too.
fn is_on_one_scale(close: Decimal, next: &TradingDay) -> bool {
    let distance =
        |base: Decimal| base.max(next.bar.close).checked_div(base.min(next.bar.close)).unwrap_or(Decimal::MAX);
    match &next.split {
        Some(split) => distance(close) < distance(split.adjust(close)),
        None => distance(close) < Decimal::new(14, 1),
    }
}

/// Some exports list dividends and allow for them too. A dividend under 2 % is lost in a day's move, and tells nothing.
fn allow_for_dividends(days: &[TradingDay]) -> bool {
    let votes = days.windows(2).filter_map(|pair| {
        let (close, amount) = (pair[0].bar.close, pair[1].dividend.as_ref()?.amount);
        let is_telling = amount >= close / Decimal::from(50) && pair[1].split.is_none();
        is_telling.then(|| if close - pair[1].bar.close < amount / Decimal::TWO { 1 } else { -1 })
    });
    votes.sum::<i64>() > 0
}

fn looks_like_a_split(close: Decimal, next: Decimal) -> bool {
    let ratio = close.max(next) / close.min(next);
    ratio > Decimal::new(19, 1) && (ratio / ratio.round() - Decimal::ONE).abs() < Decimal::new(3, 2)
}
