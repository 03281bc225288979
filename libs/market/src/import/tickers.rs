//! Lists of tickers: typed, or as brokers and funds export their holdings.

use std::collections::BTreeSet;

use deskhand_events::market::Ticker;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    columns::simplify,
    delimited::{self, TOP_ROWS},
    numbers::{is_blank, narrow},
    reading::text_of,
    table::Row,
    workbook,
};

const TICKER_HEADINGS: &str = "ticker symbol tickers symbols tickersymbol stocksymbol stockticker holdingticker holdingsticker \
                               issuerticker securityticker financialinstrument instrument code symbole símbolo 代码 股票代码 コード";
const EXCHANGE_HEADINGS: &str = "listingexch listingexchange primaryexchange exchange exch mic börse";
const KIND_HEADINGS: &str = "assetclass assettype securitytype assetcategory";
/// What a fund holds besides shares.
const OTHER_KINDS: [&str; 8] = ["cash", "money market", "future", "forward", "fx", "option", "swap", "fixed income"];
/// What stands in a column of tickers without being one.
const OTHER_ROWS: [&str; 5] = ["total", "totals", "cash", "usd", "cash_usd"];
const MAX_NOTES: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct TickerList {
    #[schema(value_type = Vec<String>)]
    pub tickers: BTreeSet<Ticker>,
    /// The rows that were left out, and why.
    pub notes: Vec<String>,
}

/// The error completes the sentence "The file cannot be read: …", with the remedy.
pub async fn read_tickers(bytes: Vec<u8>) -> Result<TickerList, String> {
    if workbook::is_one(&bytes) {
        let (mut list, note) = workbook::first_readable(bytes, |text| tickers_in(&text)).await?;
        list.notes.extend(note);
        return Ok(list);
    }
    let read = tokio::task::spawn_blocking(move || tickers_in(&text_of(bytes)?.text));
    read.await.map_err(|error| format!("{error}."))?
}

pub fn tickers_in(text: &str) -> Result<TickerList, String> {
    let width = |separator| {
        let mut top = delimited::rows(text, separator).take(TOP_ROWS);
        top.find(|row| column(row, TICKER_HEADINGS).is_some()).map(|row| (row.cells.len(), separator))
    };
    let headed = [b'|', b'\t', b';', b','].into_iter().filter_map(width).max_by_key(|(width, _)| *width);
    let mut list = match headed {
        Some((_, separator)) => holdings(delimited::rows(text, separator)),
        None => typed(text)?,
    };
    if list.tickers.is_empty() {
        let first = list.notes.first().map(|note| format!(" {note}")).unwrap_or_default();
        return Err(format!("it names no ticker. List some, or head their column Ticker.{first}"));
    }
    if list.notes.len() > MAX_NOTES {
        let more = list.notes.drain(MAX_NOTES..).count();
        list.notes.push(format!("{more} more rows were left out."));
    }
    Ok(list)
}

/// A heading in capitals could be a ticker, as `CODE` is, so the weaker ones count only in small letters.
fn column(row: &Row, headings: &str) -> Option<usize> {
    let name = |cell: &str| {
        Some(simplify(cell.trim().trim_matches('"'))).filter(|name| name.len() > 4 || cell.contains(char::is_lowercase))
    };
    let names = Vec::from_iter(row.cells.iter().map(name));
    headings.split_whitespace().find_map(|known| names.iter().position(|name| name.as_deref() == Some(known)))
}

/// A table has rows for cash, totals and small print, which are left out and told of.
fn holdings(rows: impl Iterator<Item = Row>) -> TickerList {
    let (mut list, mut columns) = (TickerList::default(), None);
    for row in rows {
        // A statement can have several tables.
        if let Some(ticker) = column(&row, TICKER_HEADINGS) {
            columns = Some([Some(ticker), column(&row, EXCHANGE_HEADINGS), column(&row, KIND_HEADINGS)]);
            continue;
        }
        let Some(columns) = columns else { continue };
        let cell = |column: Option<usize>| {
            narrow(column.and_then(|it| row.cells.get(it)).unwrap_or_default().trim().trim_matches('"')).to_string()
        };
        let [symbol, exchange, kind] = columns.map(cell);
        if !is_blank(&symbol) || symbol == "NA" {
            match holding(&symbol, &exchange, &kind.to_lowercase()) {
                Ok(ticker) => drop(list.tickers.insert(ticker)),
                Err(cause) => list.notes.push(format!("Left out {}: {cause}", row.place)),
            }
        }
    }
    list
}

fn holding(symbol: &str, exchange: &str, kind: &str) -> Result<Ticker, String> {
    if OTHER_KINDS.iter().any(|other| kind.starts_with(other)) || OTHER_ROWS.contains(&symbol.to_lowercase().as_str()) {
        return Err(format!("\"{symbol:.40}\" is not a share."));
    }
    // London's two-letter symbols end in a dot, and a spreadsheet keeps zeros behind an apostrophe.
    let ticker =
        symbol.trim_matches(['.', '\'']).parse::<Ticker>().map_err(|_| format!("\"{symbol:.40}\" is not a ticker."))?;
    let unknown = || format!("{ticker} is on \"{exchange:.60}\", which is not a known exchange.");
    let ticker = if is_blank(exchange) { ticker } else { ticker.on_exchange(exchange).ok_or_else(unknown)? };
    ticker.check().map(|()| ticker).map_err(|refusal| refusal.detail)
}

/// With no heading, all must be tickers, unless each line has one and then says something about it.
fn typed(text: &str) -> Result<TickerList, String> {
    let cells = |line| {
        str::split(line, [',', ';', '\t', '|', '，'])
            .map(|cell| cell.trim().trim_matches(['"', '\'', '[', ']']))
            .filter(|cell| !cell.is_empty() && !cell.starts_with('#'))
    };
    let is_remark = |line: &&str| line.trim_start().starts_with('#') && !line.trim_start().starts_with("###");
    let lines: Vec<Vec<_>> = text.lines().filter(|line| !is_remark(line)).map(|line| cells(line).collect()).collect();
    let lines = Vec::from_iter(lines.into_iter().filter(|cells| !cells.is_empty()));
    let is_name = |cell: &&str| {
        (cell.contains(char::is_lowercase) && cell.contains(char::is_uppercase)) || in_cell(cell, true).is_err()
    };
    let has_notes = lines.len() > 1 && lines.iter().all(|cells| cells[1..].iter().any(is_name));
    let is_alone = lines.iter().flatten().count() == 1;
    let mut tickers = BTreeSet::new();
    for cell in lines.iter().flat_map(|cells| if has_notes { &cells[..1] } else { cells }) {
        tickers.extend(in_cell(cell, is_alone)?);
    }
    Ok(TickerList { tickers, notes: Vec::new() })
}

/// A space can set off a class or an exchange, as in `BRK B`, or another ticker, as in `NVDA F`. It is the former
/// where something else sets the tickers apart. A lone `VOD LN` can be either.
fn in_cell(cell: &str, is_alone: bool) -> Result<Vec<Ticker>, String> {
    let one = |word: &str| {
        let ticker = narrow(word).parse::<Ticker>().map_err(|error| format!("{error}."))?;
        ticker.check().map(|()| ticker).map_err(|refusal| refusal.detail)
    };
    let words = cell.split_whitespace().count();
    let is_certain =
        |whole: &Ticker| cell.to_lowercase().ends_with(" equity") || cell.replace(' ', "").parse().ok() == Some(*whole);
    let apart = cell.split_whitespace().map(one).collect::<Result<Vec<_>, _>>();
    match one(cell) {
        Ok(whole) if words == 1 || is_certain(&whole) || (words == 2 && !is_alone) => Ok(vec![whole]),
        Ok(whole) if words == 2 && apart.is_err() => Ok(vec![whole]),
        Ok(whole) if words == 2 && cell.split_whitespace().last().is_some_and(|word| word.len() > 1) => {
            Err(format!("{cell} can be one ticker or two. Write {whole}, or put a comma between them."))
        }
        _ => apart,
    }
}
