//! CSV and its relatives: finds the separator and the headings, below any titles.

use std::collections::HashMap;

use chrono::{NaiveDate, TimeDelta};
use csv::StringRecord;
use deskhand_events::{market::calendar, shorten};
use rust_decimal::Decimal;

use super::{
    columns::{Columns, Field},
    layout,
    numbers::DecimalMark,
    reading::{Hints, Place, Reading},
    table::{Row, Table},
    wide,
};

const SEPARATORS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];
/// How far down the headings are looked for.
pub(super) const TOP_ROWS: usize = 60;
const MAX_COLUMNS: usize = 1000;
/// A quote that is never closed makes one heading of the whole file.
const MAX_HEADING_CHARACTERS: usize = 200;

pub(super) fn read(text: &str, hints: &Hints) -> Result<Reading, String> {
    // A quote after a space would otherwise be taken as part of its cell.
    let tightened = [", \"", "; \""]
        .iter()
        .find(|gap| text.contains(&format!("\"{gap}")))
        .map(|gap| text.replace(&format!("\"{gap}"), &format!("\"{}\"", &gap[..1])));
    let text = tightened.as_deref().filter(|_| text.trim_start().starts_with('"')).unwrap_or(text);
    let separator = separator(text);
    let mut rows: Vec<_> = rows(text, separator).collect();
    if rows.iter().any(|row| row.cells.len() > MAX_COLUMNS) {
        return Err(format!("it has more than {MAX_COLUMNS} columns. Save it with a row for each day or event."));
    }
    let ticker_row = wide::take_ticker_row(&mut rows);
    let width = usual_width(&rows);
    let headings = match heading_row(&rows, hints) {
        Some(at) => rows
            .drain(..=at)
            .next_back()
            .map(|row| row.cells.iter().map(|cell| shorten(cell, MAX_HEADING_CHARACTERS)).collect()),
        None => None,
    };
    let has_headings = headings.is_some();
    let headings: Vec<String> = headings.unwrap_or_else(|| (1..=width).map(|number| format!("#{number}")).collect());
    let mut reading = Reading::default();
    keep_whole_rows(&mut rows, has_headings.then_some(&headings), &mut reading);
    let mark = (separator == b',').then_some(DecimalMark::Point);
    let mut table = Table { columns: Columns::named(&headings), headings, rows, hints, mark };
    wide::lengthen(&mut table, ticker_row, &mut reading)?;
    if table.rows.is_empty() {
        return Ok(reading);
    }
    if !has_headings && is_timed_from_midnight(&table.rows) {
        rewrite_midnight_bars(&mut table, &mut reading)?;
    }
    table.name_columns()?;
    layout::complete(&mut table, has_headings, &mut reading);
    table.read(reading)
}

pub(super) fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    reader.into_records().map_while(Result::ok).filter_map(move |mut cells| {
        // The reader's own line count is off after empty lines.
        let start = cells.position().map_or(counted, |position| position.byte() as usize);
        let start = start + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        line += text.as_bytes()[counted..start].iter().filter(|&&byte| byte == b'\n').count() as u64;
        counted = start;
        if separator == b' ' {
            cells = cells.iter().filter(|cell| !cell.is_empty()).collect();
        }
        cells.iter().any(|cell| !cell.trim().is_empty()).then_some(Row { place: Place::Line(line), cells })
    })
}

/// The one under which the most headings are known, or else the first that splits most rows evenly.
fn separator(text: &str) -> u8 {
    let score = |separator: u8| {
        let top: Vec<_> = rows(text, separator).take(TOP_ROWS).collect();
        let width = usual_width(&top);
        let even = top.iter().filter(|row| row.cells.len() == width).count();
        let known = top.iter().map(|row| Columns::named(row.cells.iter().take(MAX_COLUMNS)).count()).max();
        (width > 1 && separator != b' ', width > 1, known.filter(|&known| known > 1), even * 2 > top.len())
    };
    SEPARATORS.into_iter().rev().max_by_key(|&separator| score(separator)).unwrap_or(b',')
}

fn usual_width(rows: &[Row]) -> usize {
    let mut counts = HashMap::new();
    rows.iter().for_each(|row| *counts.entry(row.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).map_or(0, |(width, _)| width)
}

/// The row with the most known headings, or else the last row of words above the data.
fn heading_row(rows: &[Row], hints: &Hints) -> Option<usize> {
    let top = &rows[..rows.len().min(TOP_ROWS)];
    let known = |row: &Row| {
        let is_named = |cell: &&str| hints.columns.iter().any(|(_, name)| name.eq_ignore_ascii_case(cell.trim()));
        let is_wordy = !row.cells.iter().any(|cell| layout::number_in(cell).is_some());
        (Columns::named(&row.cells).count() + row.cells.iter().filter(is_named).count()) * usize::from(is_wordy)
    };
    let best = top.iter().map(known).enumerate().rev().max_by_key(|&(_, known)| known).filter(|&(_, known)| known > 1);
    let width = usual_width(top);
    let is_data =
        |row: &Row| row.cells.len() == width && row.cells.iter().any(|cell| layout::number_in(cell).is_some());
    let is_wide = |&at: &usize| top[at].cells.iter().filter(|cell| !cell.trim().is_empty()).count() * 2 > width;
    best.map(|(at, _)| at).or_else(|| top.iter().position(is_data)?.checked_sub(1).filter(is_wide))
}

/// A row that was cut short, or split at a mark inside a value, has its values in the wrong columns.
fn keep_whole_rows(rows: &mut Vec<Row>, headings: Option<&Vec<String>>, reading: &mut Reading) {
    let usual = usual_width(rows);
    let named = headings.map_or(usual, Vec::len);
    rows.retain(|row| {
        let count = row.cells.len();
        let has_extra = row.cells.iter().skip(named).any(|cell| !cell.trim().is_empty());
        let cause = match row.cells.as_slice().matches('\n').count() {
            _ if !has_extra && count >= usual.min(named) => return true,
            0 => format!("It has {count} cells in place of {named}. A value that holds the separator needs quotes."),
            more => format!("A quote opens here and swallows the next {more} lines. Close it."),
        };
        reading.skip(row.place, cause);
        false
    });
}

/// LEAN's bars: milliseconds since midnight, four prices in ten-thousandths, and a volume.
fn is_timed_from_midnight(rows: &[Row]) -> bool {
    rows.iter().filter_map(midnight_bar).filter(|(since_midnight, _)| since_midnight % 1000 == 0).count() * 2
        > rows.len()
}

/// The time and the close. All are whole numbers, so a mark before three digits sets off thousands.
fn midnight_bar(row: &Row) -> Option<(i64, i64)> {
    let whole = |cell: &str| {
        let readings = [DecimalMark::Point, DecimalMark::Comma].into_iter().filter_map(|mark| mark.parse(cell.trim()));
        readings.max().filter(Decimal::is_integer)?.try_into().ok()
    };
    match row.cells.iter().take(5).map(whole).collect::<Option<Vec<i64>>>()?[..] {
        [since_midnight @ 0..86_400_000, _, high, low, close] if (low..=high).contains(&close) => {
            Some((since_midnight, close))
        }
        _ => None,
    }
}

fn rewrite_midnight_bars(table: &mut Table<'_>, reading: &mut Reading) -> Result<(), String> {
    let name = &table.hints.file_name;
    let compact = name.replace('-', "");
    let mut numbers = name
        .split(|character: char| !character.is_ascii_digit())
        .chain(compact.split(|character: char| !character.is_ascii_digit()));
    let in_name =
        numbers.find_map(|digits| NaiveDate::parse_from_str(digits, "%Y%m%d").ok().filter(|_| digits.len() == 8));
    let missing = "its rows have a time of day, but no date. Give it, as in --date 2014-06-09.";
    let date = table.hints.date.or(in_name).ok_or(missing)?;
    reading.note(format!(
        "With no headings, the rows were read as bars of {date}: milliseconds since midnight, then open, high, low and \
         close in ten-thousandths. Change the day with --date."
    ));
    let zone = table.hints.zone.or(table.hints.ticker.map(|it| it.venue().zone())).unwrap_or(calendar::ZONE);
    table.rows.retain_mut(|row| {
        let Some((since_midnight, close)) = midnight_bar(row) else {
            reading.skip(row.place, "It is not a time of day and a bar's four prices, as whole numbers.");
            return false;
        };
        let local = chrono::NaiveDateTime::from(date) + TimeDelta::milliseconds(since_midnight);
        let at = super::times::Stamp::Local(local).in_zone(zone).to_rfc3339();
        row.cells = StringRecord::from(vec![at, Decimal::new(close, 4).to_string()]);
        true
    });
    table.columns.set(Field::Date, 0);
    table.columns.set(Field::Close, 1);
    Ok(())
}
