//! Finds the date and the close from the values, where headings are missing or in an unknown language.

use rust_decimal::Decimal;

use super::{
    columns::Field,
    numbers::DecimalMark,
    reading::Reading,
    table::Table,
    times::{DateOrder, Stamp},
};

const SAMPLE_ROWS: usize = 400;
const MAX_NUMERIC_COLUMNS: usize = 10;
/// With fewer bars, the steps between them say too little about which end is the close.
const TELLING_ROWS: usize = 12;

pub(super) fn number_in(cell: &str) -> Option<Decimal> {
    DecimalMark::Point.parse(cell.trim()).or_else(|| DecimalMark::Comma.parse(cell.trim()))
}

pub(super) fn complete(table: &mut Table<'_>, has_headings: bool, reading: &mut Reading) {
    if !table.columns.has(Field::Date) {
        let is_date =
            |cell: &str| [DateOrder::Dmy, DateOrder::Mdy].iter().any(|&order| Stamp::parse(cell, order).is_some());
        // A price or a volume can pass for a count of days or seconds, so only the first column may be a bare number.
        let holds_dates =
            |&column: &usize| mostly(table, column, |cell| is_date(cell) && (column == 0 || number_in(cell).is_none()));
        let Some(column) = (0..table.headings.len()).find(holds_dates) else { return };
        table.columns.set(Field::Date, column);
    }
    if !table.columns.has(Field::Time)
        && let Some(next) = table.columns.get(Field::Date).map(|date| date + 1)
        && mostly(table, next, |cell| cell.len() <= 8 && chrono::NaiveTime::parse_and_remainder(cell, "%H:%M").is_ok())
    {
        table.columns.set(Field::Time, next);
    }
    if !table.columns.have_a_subject() && find_prices(table, has_headings).is_some() {
        let close = table.heading(Field::Close);
        reading.note(format!(
            "Column {close} was taken for the close, from its values. Change that with --column close=N."
        ));
    }
}

fn mostly(table: &Table<'_>, column: usize, fits: impl Fn(&str) -> bool) -> bool {
    let sample = &table.rows[..table.rows.len().min(SAMPLE_ROWS)];
    sample.iter().filter(|row| row.cells.get(column).is_some_and(|cell| fits(cell.trim()))).count() * 2 >= sample.len()
}

fn find_prices(table: &mut Table<'_>, has_headings: bool) -> Option<()> {
    let is_free = |column: &usize| {
        ![Field::Date, Field::Time, Field::Volume].iter().any(|&field| table.columns.get(field) == Some(*column))
    };
    let is_numeric = |column: &usize| mostly(table, *column, |cell| number_in(cell).is_some());
    let numeric: Vec<_> =
        (0..table.headings.len()).filter(is_free).filter(is_numeric).take(MAX_NUMERIC_COLUMNS).collect();
    if let [only] = numeric[..] {
        // A lone column under a heading could be anything, such as a dividend.
        return (!has_headings).then(|| table.columns.set(Field::Close, only));
    }
    let values = sample(table, &numeric)?;
    let (start, [low, one, other, high]) =
        (0..numeric.len().checked_sub(3)?).find_map(|start| Some((start, bar_shape(&values, start)?)))?;
    // A bar opens near the close of the bar before it, and closes further from that bar's open.
    let gaps = |open: usize, close: usize| {
        let gaps = values.windows(2).map(|pair| pair[1][open].saturating_sub(pair[0][close]).abs());
        gaps.fold(Decimal::ZERO, Decimal::saturating_add)
    };
    let is_clearly = |open, close| {
        values.len() >= TELLING_ROWS && gaps(open, close).saturating_mul(Decimal::new(12, 1)) < gaps(close, open)
    };
    let is_usual_order = !has_headings && [one, high, low, other] == [start, start + 1, start + 2, start + 3];
    let (open, close) = match () {
        () if is_clearly(other, one) => (other, one),
        () if is_clearly(one, other) || is_usual_order => (one, other),
        () => return None,
    };
    for (field, index) in [(Field::Open, open), (Field::High, high), (Field::Low, low), (Field::Close, close)] {
        table.columns.set(field, numeric[index]);
    }
    Some(())
}

/// The numbers of the first rows, oldest first.
fn sample(table: &Table<'_>, numeric: &[usize]) -> Option<Vec<Vec<Decimal>>> {
    let cells = table.rows.iter().flat_map(|row| numeric.iter().filter_map(|&column| row.cells.get(column)));
    let mark = table.hints.decimal_mark.or(DecimalMark::infer(cells.map(str::trim)).ok()).unwrap_or(DecimalMark::Point);
    let mut dated = table.dated(&mut Reading::default()).ok()?;
    dated.truncate(SAMPLE_ROWS);
    dated.sort_by_key(|(_, stamp)| stamp.written());
    let numbers =
        |cells: &csv::StringRecord| numeric.iter().map(|&column| mark.parse(cells.get(column)?.trim())).collect();
    Some(dated.iter().filter_map(|(row, _)| numbers(&row.cells)).collect())
}

/// Among four neighbouring columns: the low, the two ends in the file's order, and the high.
fn bar_shape(values: &[Vec<Decimal>], start: usize) -> Option<[usize; 4]> {
    let four = start..start + 4;
    let nearly_always = |holds: &dyn Fn(&[Decimal]) -> bool| {
        values.iter().filter(|row| holds(row)).count() * 20 >= values.len().max(1) * 19
    };
    let low = four.clone().find(|&low| nearly_always(&|row| four.clone().all(|other| row[low] <= row[other])))?;
    let high = four
        .clone()
        .find(|&high| high != low && nearly_always(&|row| four.clone().all(|other| row[high] >= row[other])))?;
    let mut ends = four.filter(|&column| column != low && column != high);
    let shape = [low, ends.next()?, ends.next()?, high];
    nearly_always(&|row| row[high] / Decimal::TWO <= row[low]).then_some(shape)
}
