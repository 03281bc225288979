//! Tables of daily bars, shorter bars, trades and splits.

use std::collections::{BTreeMap, HashSet};

use chrono::{NaiveDate, NaiveTime};
use deskhand_events::market::{
    DailyBar, MarketEvent, Price, Split, Ticker,
    calendar::{self, Day, ZONE},
};
use rust_decimal::Decimal;

use super::{
    columns::Field,
    numbers::is_blank,
    reading::{Place, Reading},
    table::{Row, Table},
    times::Stamp,
    zones,
};

type Dated<'a> = (&'a Row, Stamp);

pub(super) fn read_prices(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    table.require_single(Field::Close)?;
    let mut dated = table.dated(reading)?;
    // Trades of one moment are then still in the order in which they happened.
    if dated.first().zip(dated.last()).is_some_and(|(first, last)| first.1.written() > last.1.written()) {
        dated.reverse();
    }
    match is_daily(table, &dated) {
        true => read_days(table, &dated, reading),
        false => read_moments(table, &dated, reading)?,
    }
    Ok(())
}

/// The day that a daily bar is about. Vendors time one at some midnight, at the open or at the close.
fn day_of(stamp: Stamp) -> NaiveDate {
    match stamp {
        Stamp::Exact(exact) if exact.time() != NaiveTime::MIN => calendar::date_of(exact.to_utc()),
        _ => stamp.written().date(),
    }
}

fn is_daily(table: &Table<'_>, dated: &[Dated<'_>]) -> bool {
    let is_a_day = |stamp: Stamp| {
        let at = stamp.in_zone(ZONE);
        stamp.written().time() == NaiveTime::MIN || at == Day::of(at).start
    };
    let sample = &dated[..dated.len().min(5000)];
    if sample.iter().filter(|(_, stamp)| is_a_day(*stamp)).count() * 2 > sample.len() {
        return true;
    }
    let mut days = HashSet::new();
    let is_one_a_day = sample.iter().all(|(row, stamp)| days.insert((table.cell(row, Field::Ticker), day_of(*stamp))));
    let is_at_the_close = |(_, stamp): &Dated<'_>| {
        let at = stamp.in_zone(table.stated_zone().unwrap_or(ZONE));
        at == Day::of(at).bell()
    };
    let has_several_days = sample.iter().any(|(_, stamp)| day_of(*stamp) != day_of(sample[0].1));
    is_one_a_day && ((has_several_days && table.columns.has(Field::Open)) || sample.iter().all(is_at_the_close))
}

/// A close far outside its own bar shows a value in the wrong column or on the wrong scale.
fn close_of(table: &Table<'_>, row: &Row) -> Result<Decimal, String> {
    let close = table.number(row, Field::Close)?;
    let bound = |field| {
        table.columns.has(field).then(|| table.number(row, field).ok()).flatten().filter(|bound| !bound.is_zero())
    };
    let is_adjusted = || table.heading(Field::Close).to_lowercase().contains("adj");
    match bound(Field::Low).zip(bound(Field::High)) {
        Some((low, high))
            if (close / Decimal::TWO > high || close < low / Decimal::TWO)
                && close > Decimal::ZERO
                && !is_adjusted() =>
        {
            Err(format!("The close, {close}, is far outside the row's low and high, {low} to {high}."))
        }
        _ => Ok(close),
    }
}

fn read_moments(table: &Table<'_>, dated: &[Dated<'_>], reading: &mut Reading) -> Result<(), String> {
    let unmarked: Vec<_> =
        dated.iter().map(|(_, stamp)| *stamp).filter(|stamp| matches!(stamp, Stamp::Local(_))).collect();
    let zone = match table.stated_zone() {
        Some(zone) => zone,
        None if unmarked.is_empty() => ZONE,
        None => {
            let (zone, reason) = zones::infer(&unmarked)?;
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
}

fn read_days(table: &Table<'_>, dated: &[Dated<'_>], reading: &mut Reading) {
    let mut days = BTreeMap::<(Ticker, NaiveDate), TradingDay>::new();
    for &(row, stamp) in dated {
        let date = day_of(stamp);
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
    let mut days = days.into_values().peekable();
    while let Some(TradingDay { place, mut bar, split }) = days.next() {
        if let Some(next) = days.peek().filter(|next| next.bar.ticker == bar.ticker) {
            gaps.push((next.bar.at - bar.at).num_days());
            bar.adjusted = is_on_one_scale(bar.close, next);
            if next.split.is_none() && looks_like_a_split(bar.close, next.bar.close) {
                suspects.push(calendar::date_of(next.bar.at).to_string());
            }
        }
        split.into_iter().for_each(|split| reading.add(place, Ok(MarketEvent::Split(split))));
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
    let bar = DailyBar { id: None, ticker, at: Day::on(date).bell(), close, open, high, low, volume, adjusted: false };
    MarketEvent::DailyBar(Box::new(bar.clone())).check().map_err(|refusal| refusal.detail)?;
    Ok(TradingDay { place: row.place, bar, split: split_in(table, row, ticker, date)? })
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

fn looks_like_a_split(close: Decimal, next: Decimal) -> bool {
    let ratio = close.max(next) / close.min(next);
    ratio > Decimal::new(19, 1) && (ratio / ratio.round() - Decimal::ONE).abs() < Decimal::new(3, 2)
}

/// A split column holds new shares for old, as `7`, `4:1` or `1/10`. Zero and one mean that there was none.
fn split_in(table: &Table<'_>, row: &Row, ticker: Ticker, date: NaiveDate) -> Result<Option<Split>, String> {
    let cell = table.cell(row, Field::Split);
    let (to, from) = match cell.split_once([':', '/']).or_else(|| cell.split_once("for")) {
        _ if table.columns.has(Field::SplitTo) => {
            (table.number(row, Field::SplitTo)?, table.number(row, Field::SplitFrom)?)
        }
        _ if is_blank(cell) => return Ok(None),
        Some((to, from)) => {
            let side = |side: &str| table.mark().parse(side.trim_matches([' ', '-']));
            side(to)
                .zip(side(from))
                .ok_or_else(|| format!("\"{cell:.40}\" is not a split. Write new shares for old, as in 4:1."))?
        }
        None => (table.number(row, Field::Split)?, Decimal::ONE),
    };
    let split = Split { id: None, ticker, at: Day::on(date).start, from: from.normalize(), to: to.normalize() };
    Ok((!to.is_zero() && to != from).then_some(split))
}

pub(super) fn read_splits(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    for (row, stamp) in table.dated(reading)? {
        let split = table.ticker(row).and_then(|ticker| split_in(table, row, ticker, day_of(stamp)));
        if let Some(split) = split.transpose() {
            reading.add(row.place, split.map(MarketEvent::Split));
        }
    }
    Ok(())
}
