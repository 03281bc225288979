//! The three statements as one table. Each cell is what `fact` gives for its line and period.

use std::{collections::BTreeSet, fmt};

use chrono::NaiveDate;
use rust_decimal::Decimal;

use super::{
    Answer, Books, Company, NoFigure, Period,
    books::Asked,
    lines::{Kind, MAPPING},
    refuse,
};

const MOST_PERIODS: usize = 12;
const DEFAULT_YEARS: usize = 3;

#[derive(Debug)]
pub struct Statements {
    pub company: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Column {
    /// As `fact` takes it.
    pub period: String,
    pub end: Option<NaiveDate>,
}

#[derive(Debug)]
pub struct Row {
    /// `income`, `balance` or `cash_flow`.
    pub statement: &'static str,
    pub line: &'static str,
    pub title: &'static str,
    pub cells: Vec<Option<Answer>>,
    is_per_share: bool,
}

impl Company<'_> {
    /// With no periods, the last three years, then the newest quarter and the same one a year before.
    pub fn statements(&mut self, periods: &[Period]) -> Result<Statements, NoFigure> {
        if periods.len() > MOST_PERIODS {
            return refuse(format!("Ask for at most {MOST_PERIODS} periods at a time."));
        }
        let mut periods = periods.to_vec();
        if periods.is_empty() {
            // Each column is named for its period, so one that is not the newest misleads nobody.
            let _ = self.gather(Period::Latest, false);
            if self.copied_until().is_none() {
                self.read_newest()?;
            }
            periods = self.books().usual_periods();
        }
        for period in &periods {
            // Company facts give all but debt, so a filing that is out of reach need not cost the table.
            self.gather(*period, true).or_else(|_| self.gather(*period, false))?;
        }
        let books = self.books();
        let rows = MAPPING.lines.iter().map(|line| {
            let asked = Asked { books: &books, line, segment: None };
            let cells = periods.iter().map(|period| asked.answer(*period).ok().flatten()).collect();
            let is_per_share = line.kind == Kind::PerShare;
            Row { statement: &line.statement, line: &line.name, title: &line.title, cells, is_per_share }
        });
        let rows: Vec<_> = rows.filter(|row| row.cells.iter().any(Option::is_some)).collect();
        if rows.is_empty() {
            let line = &MAPPING.lines[0];
            let asked = Asked { books: &books, line, segment: None };
            return refuse(asked.what_there_is(periods.first().copied().unwrap_or(Period::Latest)));
        }
        let company = self.files.first().map(|held| held.facts.company.clone()).unwrap_or_default();
        let columns = periods.iter().map(|period| Column { period: period.to_string(), end: books.end_of(*period) });
        let mut notes = Vec::new();
        for split in books.splits() {
            let cells = rows.iter().filter(|row| row.is_per_share).flat_map(|row| row.cells.iter().flatten());
            let stale = cells
                .filter(|cell| cell.facts[0].filed.is_some_and(|filed| filed <= split.after))
                .map(|cell| cell.period.as_str());
            let stale = Vec::from_iter(BTreeSet::from_iter(stale)).join(", ");
            notes.extend(
                (!stale.is_empty())
                    .then(|| format!("Shares and per-share figures of {stale} are from before a {split}.")),
            );
        }
        Ok(Statements { company, columns: columns.collect(), rows, notes })
    }
}

impl Books<'_> {
    fn usual_periods(&self) -> Vec<Period> {
        let years = self.calendar.years.iter().rev().filter(|year| year.end_of(4).is_some()).take(DEFAULT_YEARS);
        let mut periods: Vec<_> = years.map(|year| Period::Year(year.name)).collect();
        if let Some((year, quarter)) = self.calendar.latest().filter(|(_, quarter)| *quarter < 4) {
            periods.extend([year.name, year.name - 1].map(|name| Period::Quarter(name, quarter)));
        }
        periods
    }

    fn end_of(&self, period: Period) -> Option<NaiveDate> {
        let (year, quarter) = match period {
            Period::Dates(span) => return Some(span.end),
            Period::Year(name) => (self.year(name, 4).ok()??, 4),
            Period::Quarter(name, quarter) | Period::YearToDate(name, quarter) | Period::TrailingTo(name, quarter) => {
                (self.year(name, quarter).ok()??, quarter)
            }
            Period::Trailing | Period::Latest => self.calendar.latest()?,
        };
        year.end_of(quarter)
    }
}

/// For a model: few tokens, and the names that `fact` takes.
impl fmt::Display for Statements {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let answers = || self.rows.iter().flat_map(|row| row.cells.iter().flatten());
        let currency = answers().map(|answer| answer.unit.as_str()).find(|unit| unit.len() == 3).unwrap_or_default();
        let is_large = answers().any(|answer| answer.value.abs() >= Decimal::from(10_000_000_000_u64));
        let (scale, word) = if is_large { (1_000_000, "millions") } else { (1000, "thousands") };
        writeln!(
            out,
            "{}: {currency} and shares in {word}, except per share. * is derived, - is not available.",
            self.company
        )?;
        let line = |first: &str, cells: &mut dyn Iterator<Item = String>| {
            format!("{first}|{}", Vec::from_iter(cells).join("|"))
        };
        writeln!(out, "{}", line("line", &mut self.columns.iter().map(|column| column.period.clone())))?;
        let mut ends = self.columns.iter().map(|column| column.end.map_or("-".into(), |end| end.to_string()));
        write!(out, "{}", line("ends", &mut ends))?;
        for row in &self.rows {
            let cell = |answer: &Answer| {
                let value = if row.is_per_share { answer.value } else { (answer.value / Decimal::from(scale)).round() };
                let other_unit =
                    if answer.unit == "shares" || answer.unit.starts_with(currency) { "" } else { &answer.unit };
                format!("{}{other_unit}{}", value.normalize(), if answer.is_derived { "*" } else { "" })
            };
            write!(
                out,
                "\n{}",
                line(row.line, &mut row.cells.iter().map(|answer| answer.as_ref().map_or("-".into(), cell)))
            )?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n{note}"))
    }
}
