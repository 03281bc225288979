//! Tables that name their tickers in their headings, laid out again with a row for each ticker and time.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_events::market::Ticker;

use super::{
    columns::{Columns, Field},
    delimited::TOP_ROWS,
    numbers::is_blank,
    reading::Reading,
    table::{NO_ROOM, Row, Table, room_for_rows},
};

const OF_A_TICKER: [Field; 7] =
    [Field::Close, Field::Open, Field::High, Field::Low, Field::Volume, Field::Split, Field::Dividend];

/// Takes out a row such as `Ticker,ACME,BOLT` from beside the headings, and the row `Date,,` below both.
pub(super) fn take_ticker_row(rows: &mut Vec<Row>) -> Option<Row> {
    let has_headings = |row: Option<&Row>| row.is_some_and(|row| row.cells.iter().skip(1).any(is_of_a_ticker));
    let is_ticker_row = |at: &usize| {
        let cells = || rows[*at].cells.iter().skip(1).map(str::trim).filter(|cell| !cell.is_empty());
        Columns::named(rows[*at].cells.get(0)).has(Field::Ticker)
            && cells().next().is_some()
            && cells().all(|cell| ticker_in(cell).is_some())
            && (has_headings(rows.get(at + 1)) || has_headings(rows[..*at].last()))
    };
    let at = (0..rows.len().min(TOP_ROWS)).find(is_ticker_row)?;
    let is_label = |row: &Row| {
        row.cells.iter().skip(1).all(|cell| cell.trim().is_empty()) && Columns::named(&row.cells).has(Field::Date)
    };
    if let Some(label) = rows.iter().skip(at).take(3).position(is_label) {
        rows.remove(at + label);
    }
    Some(rows.remove(at))
}

pub(super) fn lengthen(table: &mut Table<'_>, ticker_row: Option<Row>, reading: &mut Reading) -> Result<(), String> {
    if table.columns.has(Field::Ticker) || !table.hints.columns.is_empty() {
        return Ok(());
    }
    let owned = |(column, heading): (usize, &String)| match &ticker_row {
        Some(row) => Some((ticker_in(row.cells.get(column).filter(|_| column > 0)?)?, heading.clone())),
        None => split_heading(heading),
    };
    let mut owners: Vec<_> = table.headings.iter().enumerate().map(owned).collect();
    if owners.iter().all(Option::is_none) {
        let Some(bare) = bare_tickers(table) else { return Ok(()) };
        reading.note("Each column that is headed by a ticker was read as its closes.");
        owners = bare;
    }
    let mut tickers = BTreeMap::<Ticker, BTreeMap<String, usize>>::new();
    for (column, (ticker, heading)) in owners.iter().enumerate().filter_map(|(column, it)| Some((column, it.as_ref()?)))
    {
        tickers.entry(*ticker).or_default().insert(heading.clone(), column);
    }
    // One word in one heading may be no ticker at all, as in `PX Close`.
    if let Some(given) = table.hints.ticker.filter(|_| tickers.len() == 1 && ticker_row.is_none()) {
        tickers = tickers.into_values().map(|columns| (given, columns)).collect();
    }
    let shared = Vec::from_iter((0..owners.len()).filter(|column| owners[*column].is_none()));
    let own = Vec::from_iter(tickers.values().flat_map(BTreeMap::keys).cloned().collect::<BTreeSet<_>>());
    let long = |row: &Row, ticker: &Ticker, columns: &BTreeMap<String, usize>| {
        let cell = |column: Option<&usize>| column.and_then(|column| row.cells.get(*column)).unwrap_or_default();
        let values = || own.iter().map(|heading| cell(columns.get(heading)));
        let cells = || shared.iter().map(|it| cell(Some(it))).chain([ticker.as_str()]).chain(values()).collect();
        // A ticker has no values from before it was listed, or on its own exchange's holidays.
        columns.values().any(|it| !is_blank(cell(Some(it)).trim())).then(|| Row { place: row.place, cells: cells() })
    };
    let mut room = room_for_rows(table.rows.iter().map(Row::weight).sum());
    let rows = table.rows.iter().flat_map(|row| tickers.iter().filter_map(|(it, columns)| long(row, it, columns)));
    let rows = rows.map(|row| room.checked_sub(row.weight()).map(|left| room = left).map(|()| row));
    table.rows = rows.collect::<Option<_>>().ok_or(NO_ROOM)?;
    // Above the dates, such a file has the name of the row of headings.
    let heading = |column: &usize| {
        if ticker_row.is_some() && *column == 0 { "Date".into() } else { table.headings[*column].clone() }
    };
    table.headings = shared.iter().map(heading).chain(["Ticker".into()]).chain(own).collect();
    table.columns = Columns::named(&table.headings);
    Ok(())
}

/// Written in capitals, and on a known exchange.
fn ticker_in(text: &str) -> Option<Ticker> {
    text.parse().ok().filter(|ticker: &Ticker| !text.contains(char::is_lowercase) && ticker.check().is_ok())
}

fn is_of_a_ticker(heading: &str) -> bool {
    let columns = Columns::named([heading]);
    heading.trim().len() > 1 && OF_A_TICKER.iter().any(|field| columns.has(*field))
}

/// `ACME.Close`, `Close_ACME`, `ACME Adj Close` or `('Close', 'ACME')`.
fn split_heading(heading: &str) -> Option<(Ticker, String)> {
    let trim = |part| str::trim_matches(part, [' ', '(', ')', '\'', '"', ',']);
    let marks = heading
        .match_indices(['.', '_', ' ', ','])
        .filter(|_| !is_of_a_ticker(heading) && heading.contains(char::is_lowercase));
    let halves = marks.map(|(at, _)| (trim(&heading[..at]), trim(&heading[at + 1..])));
    let mut readings = halves.flat_map(|(one, other)| [(one, other), (other, one)]);
    readings.find_map(|(ticker, field)| {
        let is_field = field.contains(char::is_lowercase) && (is_of_a_ticker(field) || field == "Adjusted");
        Some((ticker_in(ticker).filter(|_| is_field)?, field.to_owned()))
    })
}

/// `Date,ACME,BOLT`. One heading in capitals beside another in capitals could be any word.
fn bare_tickers(table: &Table<'_>) -> Option<Vec<Option<(Ticker, String)>>> {
    let [date, rest @ ..] = &table.headings[..] else { return None };
    let is_plain = table.columns.get(Field::Date) == Some(0) && !rest.iter().any(|heading| is_of_a_ticker(heading));
    let tickers: Vec<_> = rest.iter().map(|heading| ticker_in(heading.trim())).collect::<Option<_>>()?;
    let is_telling = match table.hints.ticker {
        Some(given) => tickers.contains(&given),
        None => tickers.len() > 1 || (tickers.len() == 1 && date.contains(char::is_lowercase)),
    };
    let owners = [None].into_iter().chain(tickers.into_iter().map(|ticker| Some((ticker, "Close".into()))));
    (is_plain && is_telling).then(|| owners.collect())
}
