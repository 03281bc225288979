//! The formula language. A model writes a formula, and this gives the figure, its text and what it rests on.
//!
//! Nothing here does I/O: [`Evidence`] supplies the sources, always as of a moment.

mod cited;
mod evaluate;
mod parse;
mod print;
mod quantity;
mod table;
#[cfg(test)]
mod tests;
mod unit;
mod written;

use std::{ops::Range, sync::Arc};

use chrono::NaiveDate;
pub use evaluate::Evaluator;
pub use parse::{Formula, MAX_DEPTH, MAX_LENGTH};
pub use print::Look;
use rust_decimal::Decimal;
pub use unit::Unit;

use crate::facts::{NoFigure, Shelf, Split, Time};

/// What formulas read. It gives nothing that was filed, uploaded or recorded after `as_of`.
pub trait Evidence: Shelf {
    /// A source as a person sees it, with each row of a table on a line and ` | ` between its cells.
    fn text(&self, source: &str, as_of: Time) -> Result<Text, NoFigure>;

    fn cell(&self, source: &str, sheet: &str, cell: &str, as_of: Time) -> Result<Cell, NoFigure>;

    fn close(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure>;

    /// The day's change from the close before it, as a ratio.
    fn price_move(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure>;
}

pub struct Text {
    pub text: Arc<str>,
    pub hash: String,
    pub filed: Option<NaiveDate>,
}

pub struct Cell {
    /// As stored.
    pub value: Option<Decimal>,
    /// As its format shows it, such as `12.5%` or `$1,200`.
    pub shown: String,
    /// The first text in its row.
    pub label: Option<String>,
    pub hash: String,
}

pub struct Price {
    pub value: Decimal,
    /// Who supplied it.
    pub source: String,
    /// The prices that it rests on, in words.
    pub label: String,
    pub note: Option<String>,
    /// The day whose shares it is a price of: its own, unless it was adjusted for a later split.
    pub counted: NaiveDate,
    /// The recorded splits of the stock.
    pub splits: Vec<Split>,
}

#[derive(Clone, Debug)]
pub struct Figure {
    /// In whole units. A ratio is 0.05, and a comparison 1 or 0.
    pub value: Decimal,
    pub unit: Unit,
    pub look: Look,
    pub sources: Vec<Source>,
    /// Every plain number in the formula.
    pub constants: Vec<Decimal>,
    /// What a reader should know, such as that a quarter was derived.
    pub notes: Vec<String>,
}

/// One input of a figure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    /// An accession number, a path, a URL, a supplier of prices, or [`ESTIMATE`].
    pub source: String,
    /// In the source's own words, where it has them.
    pub label: String,
    pub value: Decimal,
    pub unit: String,
    pub period: Option<String>,
    pub dates: Option<String>,
    pub filed: Option<NaiveDate>,
    pub concept: Option<String>,
    /// Of the file that was read.
    pub hash: Option<String>,
    /// The bytes of a fact's tag in its filing, or of a cited figure in its source's text.
    pub place: Option<Range<usize>>,
}

/// The source of the writer's own number.
pub const ESTIMATE: &str = "estimate";

/// A reported amount as it reads in a note.
pub fn amount_text(value: Decimal, unit: &str) -> String {
    print::print(value, &Unit::named(unit), Look::Number)
}

impl Figure {
    /// As it reads in a note: `$391.0 billion`, `2.0%`.
    pub fn text(&self) -> String {
        let is_estimate = self.sources.iter().any(|source| source.source == ESTIMATE && source.hash.is_none());
        print::print(self.value, &self.unit, self.look) + if is_estimate { " (estimate)" } else { "" }
    }

    pub fn unit_name(&self) -> String {
        match self.look {
            _ if !self.unit.is_none() => self.unit.to_string(),
            Look::Truth => "boolean".into(),
            Look::Number => "number".into(),
            Look::Percent | Look::Quotient | Look::Multiple => "ratio".into(),
        }
    }
}
