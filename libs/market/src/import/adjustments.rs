//! Splits and dividends, in a table of their own or beside prices.

use chrono::NaiveDate;
use deskhand_events::market::{Dividend, MarketEvent, Split, Ticker};
use rust_decimal::Decimal;

use super::{
    columns::Field,
    days::Dating,
    numbers::is_blank,
    reading::Reading,
    table::{Row, Table},
};

pub(super) fn read(table: &Table<'_>, reading: &mut Reading) -> Result<(), String> {
    table.require_ticker()?;
    let dated = table.dated(reading)?;
    let dating = Dating::of(table, &dated);
    for (row, stamp) in dated {
        let date = dating.date(row, stamp);
        let both =
            table.ticker(row).and_then(|it| Ok((split_in(table, row, it, date)?, dividend_in(table, row, it, date)?)));
        match both {
            Ok((split, dividend)) => {
                let events = split.map(MarketEvent::Split).into_iter().chain(dividend.map(MarketEvent::Dividend));
                events.for_each(|event| reading.add(row.place, Ok(event)));
            }
            Err(cause) => reading.skip(row.place, cause),
        }
    }
    Ok(())
}

/// A split column holds new shares for old, as `7`, `4:1` or `1/10`. Zero and one mean that there was none.
pub(super) fn split_in(table: &Table<'_>, row: &Row, ticker: Ticker, date: NaiveDate) -> Result<Option<Split>, String> {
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
    let split =
        Split { id: None, ticker, at: ticker.venue().day_on(date).start, from: from.normalize(), to: to.normalize() };
    Ok((!to.is_zero() && to != from).then_some(split))
}

/// Zero means that there was none.
pub(super) fn dividend_in(
    table: &Table<'_>,
    row: &Row,
    ticker: Ticker,
    date: NaiveDate,
) -> Result<Option<Dividend>, String> {
    if is_blank(table.cell(row, Field::Dividend)) {
        return Ok(None);
    }
    let amount = table.number(row, Field::Dividend)?.normalize();
    Ok((!amount.is_zero()).then(|| Dividend { id: None, ticker, at: ticker.venue().day_on(date).start, amount }))
}
