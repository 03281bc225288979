//! Rows under headings, whether they came from CSV or from JSON.

use chrono_tz::Tz;
use csv::StringRecord;
use deskhand_events::{
    Time,
    market::{Ticker, Venue, calendar},
};
use rust_decimal::Decimal;

use super::{
    adjustments,
    columns::{Columns, Field, simplify},
    edgar,
    numbers::{DecimalMark, is_blank, narrow},
    prices,
    reading::{BadRow, Hints, Place, Reading},
    stories,
    times::{DateOrder, Stamp},
};

const AMOUNTS: [Field; 8] = [
    Field::Close,
    Field::Open,
    Field::High,
    Field::Low,
    Field::PreviousClose,
    Field::Dividend,
    Field::Target,
    Field::PreviousTarget,
];

pub(super) struct Row {
    pub place: Place,
    pub cells: StringRecord,
}

impl Row {
    /// About its bytes in memory.
    pub fn weight(&self) -> usize {
        self.cells.as_slice().len() + self.cells.len() * size_of::<usize>()
    }
}

/// What the rows made from something of this weight may weigh. Values that rows share are copied into each.
pub(super) fn room_for_rows(weight: usize) -> usize {
    (16 << 20) + 32 * weight
}

pub(super) const NO_ROOM: &str = "its rows share too many or too long values. Keep only the columns that you need.";

pub(super) struct Table<'a> {
    pub headings: Vec<String>,
    pub columns: Columns,
    pub rows: Vec<Row>,
    pub hints: &'a Hints,
    /// Until [`Table::read`] settles it, the mark to use if the numbers themselves leave it open.
    pub mark: Option<DecimalMark>,
}

impl Table<'_> {
    /// Applies `--column`.
    pub fn name_columns(&mut self) -> Result<(), String> {
        for (field, name) in &self.hints.columns {
            let named = self.headings.iter().position(|heading| heading.trim().to_lowercase() == name.to_lowercase());
            let column =
                named.or_else(|| name.parse::<usize>().ok()?.checked_sub(1)).filter(|&at| at < self.headings.len());
            self.columns
                .set(*field, column.ok_or_else(|| format!("it has no column {name:?}. {}", self.list_headings()))?);
        }
        Ok(())
    }

    pub fn list_headings(&self) -> String {
        format!("Its columns are: {:.300}.", self.headings.join(", "))
    }

    pub fn read(mut self, mut reading: Reading) -> Result<Reading, String> {
        let has = |field| self.columns.has(field);
        let read = match () {
            () if has(Field::Items) && !has(Field::Close) => edgar::read_filings,
            () if has(Field::Firm) && (has(Field::Action) || has(Field::TargetChange)) => stories::read_ratings,
            () if has(Field::Change) => stories::read_guidance,
            () if has(Field::Headline) && !has(Field::Open) => stories::read_news,
            () if has(Field::Close) => prices::read_prices,
            () if has(Field::Split) || has(Field::SplitTo) || has(Field::Dividend) => adjustments::read,
            () => {
                return Err(format!(
                    "no column is a price or a headline. Name one, as in --column close=2. {}",
                    self.list_headings()
                ));
            }
        };
        if !has(Field::Date) {
            return Err(format!("no column is a date. Name one, as in --column date=1. {}", self.list_headings()));
        }
        self.mark = Some(self.settle_mark()?);
        read(&self, &mut reading)?;
        Ok(reading.sorted())
    }

    fn settle_mark(&self) -> Result<DecimalMark, String> {
        let cells = |fields: &'static [Field]| {
            self.rows.iter().flat_map(move |row| fields.iter().map(|&field| self.cell(row, field)))
        };
        let ambiguous = match self.hints.decimal_mark.map_or_else(|| DecimalMark::infer(cells(&AMOUNTS)), Ok) {
            Ok(mark) => return Ok(mark),
            Err(ambiguous) => ambiguous,
        };
        let usual = self.mark.filter(|_| ambiguous.is_none_or(|cell| !cell.contains(',')));
        match (DecimalMark::infer(cells(&[Field::Volume, Field::Split])).ok().or(usual), ambiguous) {
            (None, Some(cell)) => Err(format!(
                "in numbers such as {cell:?}, the mark may set off decimals or thousands. \
                 Say which mark is the decimal one with --decimal-mark point or --decimal-mark comma."
            )),
            (mark, _) => Ok(mark.unwrap_or(DecimalMark::Point)),
        }
    }

    pub fn mark(&self) -> DecimalMark {
        self.mark.unwrap_or(DecimalMark::Point)
    }

    /// Empty if there is no such column.
    pub fn cell<'r>(&self, row: &'r Row, field: Field) -> &'r str {
        self.columns.get(field).and_then(|column| row.cells.get(column)).unwrap_or_default().trim()
    }

    /// For a column that only one vendor has, by its simplified heading.
    pub fn cell_under<'r>(&self, row: &'r Row, heading: &str) -> &'r str {
        let column = self.headings.iter().position(|found| found.eq_ignore_ascii_case(heading));
        column.and_then(|column| row.cells.get(column)).unwrap_or_default().trim()
    }

    pub fn text(&self, row: &Row, field: Field) -> Option<String> {
        Some(self.cell(row, field)).filter(|cell| !is_blank(cell)).map(str::to_owned)
    }

    pub fn heading(&self, field: Field) -> &str {
        self.columns.get(field).and_then(|column| self.headings.get(column)).map_or("", |heading| heading.trim())
    }

    pub fn number(&self, row: &Row, field: Field) -> Result<Decimal, String> {
        let cell = self.cell(row, field);
        let number = if field == Field::Volume { self.mark().parse_count(cell) } else { self.mark().parse(cell) };
        // A spreadsheet leaves alone the cells that it took for text, so a count may have the other mark.
        let number = number.or_else(|| self.mark().other().parse_count(cell).filter(|_| field == Field::Volume));
        number.ok_or_else(|| format!("{:.60} is \"{cell:.40}\", which is not a number.", self.heading(field)))
    }

    /// A row is worth keeping without these. Vendors write zero for a price that they lack.
    pub fn optional_number(&self, row: &Row, field: Field, reading: &mut Reading) -> Option<Decimal> {
        if is_blank(self.cell(row, field)) {
            return None;
        }
        let number =
            self.number(row, field).map_err(|cause| reading.incomplete.push(BadRow { place: row.place, cause }));
        number.ok().filter(|number| field == Field::Volume || !number.is_zero())
    }

    /// The row's own tickers, or else the one that was given.
    pub fn tickers(&self, row: &Row) -> Result<Vec<Ticker>, String> {
        let cell = narrow(self.cell(row, Field::Ticker));
        let parse = |name: &str| {
            let ticker = name.trim_matches([' ', '[', ']', '\'', '"', '.']).parse::<Ticker>();
            let ticker = ticker.map_err(|error| format!("{error}."))?;
            // No trigger could follow it, and without its exchange it would be another company.
            if ticker.as_str().contains(':') {
                ticker.check().map_err(|refusal| refusal.detail)?;
            }
            Ok::<_, String>(ticker)
        };
        let names = || cell.split([',', ';', '|']).filter(|name| !name.trim().is_empty());
        let tickers: Vec<_> = names().filter_map(|name| parse(name).ok()).collect();
        match names().next() {
            None => Ok(self.hints.ticker.into_iter().collect()),
            Some(name) if tickers.is_empty() => parse(name).map(|ticker| vec![ticker]),
            Some(_) => Ok(tickers),
        }
    }

    pub fn ticker(&self, row: &Row) -> Result<Ticker, String> {
        self.tickers(row)?.first().copied().ok_or_else(|| "It names no ticker. Give one with --ticker.".into())
    }

    pub fn venue(&self, row: &Row) -> Venue {
        self.ticker(row).map_or(Venue::NEW_YORK, |ticker| ticker.venue())
    }

    pub fn require_ticker(&self) -> Result<(), String> {
        match self.columns.has(Field::Ticker) || self.hints.ticker.is_some() {
            true => Ok(()),
            false => Err("it does not say which ticker it is about. Give one, as in --ticker NVDA.".into()),
        }
    }

    /// The rows that have a readable date, each with it. The others are reported.
    pub fn dated(&self, reading: &mut Reading) -> Result<Vec<(&Row, Stamp)>, String> {
        let dates = self.rows.iter().map(|row| self.cell(row, Field::Date));
        let order = self.hints.date_order.map_or_else(|| DateOrder::infer(dates), Ok)?;
        let mut dated = Vec::with_capacity(self.rows.len());
        for row in &self.rows {
            let (date, time) = (self.cell(row, Field::Date), self.cell(row, Field::Time));
            let stamp = match Stamp::parse(date, order) {
                Some(day) if !time.is_empty() && day.written().time() == chrono::NaiveTime::MIN => {
                    let time = if time.contains(':') { time.to_owned() } else { format!("{time:0>6}") };
                    Stamp::parse(&format!("{} {time}", day.written().date().format("%Y%m%d")), order)
                        .or(Stamp::parse(&time, order))
                }
                stamp => stamp,
            };
            match stamp {
                Some(stamp) => dated.push((row, stamp)),
                None => reading.skip(row.place, format!("\"{:.60}\" is not a date.", format!("{date} {time}").trim())),
            }
        }
        Ok(dated)
    }

    /// The zone of unmarked times, if a flag or the heading gives it.
    pub fn stated_zone(&self) -> Option<Tz> {
        let heading = format!("{} {}", self.heading(Field::Date), self.heading(Field::Time)).to_lowercase();
        self.hints.zone.or((heading.contains("utc") || heading.contains("gmt")).then_some(Tz::UTC))
    }

    /// For what can happen at any hour. Where the file is vague, this is the latest likely time, so that a replay
    /// never sees it early.
    pub fn moment(&self, row: &Row, stamp: Stamp, reading: &mut Reading) -> Time {
        match (stamp, self.stated_zone()) {
            (Stamp::Date(date), _) => {
                reading.note("Rows with no time of day were put at the end of their exchange's day.");
                self.venue(row).day_on(date).end - chrono::TimeDelta::seconds(1)
            }
            (Stamp::Local(_), None) => {
                let zone = self.venue(row).zone();
                let place = if zone == calendar::ZONE { "New York" } else { zone.name() };
                reading
                    .note(format!("Times name no zone, and were read as {place} time. Change that with --time-zone."));
                stamp.in_zone(zone)
            }
            (_, zone) => stamp.in_zone(zone.unwrap_or(calendar::ZONE)),
        }
    }

    /// Fails if a second column has the same heading as the field's, as in a file with a column for each ticker.
    pub fn require_single(&self, field: Field) -> Result<(), String> {
        let heading = self.heading(field);
        let is_chosen = self.hints.columns.iter().any(|(chosen, _)| *chosen == field);
        let name = simplify(heading);
        if is_chosen || name.is_empty() || self.headings.iter().filter(|other| simplify(other) == name).count() < 2 {
            return Ok(());
        }
        Err(format!("several columns are called {heading:?}. Choose one by its number, as in --column close=2."))
    }
}
