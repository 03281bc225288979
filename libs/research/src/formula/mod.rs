//! The formula language. A model writes a formula, and this gives the figure, its text and what it rests on.
//!
//! Nothing here does I/O: [`Evidence`] supplies the sources, always as of a moment.

mod cited;
mod evaluate;
mod parse;
mod print;
mod quantity;
mod rewrite;
mod table;
#[cfg(test)]
mod tests;
mod unit;
mod written;

use std::sync::Arc;

use chrono::NaiveDate;
pub use deskhand_events::note::{Input, Source};
pub use evaluate::{Evaluator, call};
pub use parse::{Formula, MAX_DEPTH, MAX_LENGTH};
pub use print::{Look, Style, grouped};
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

    /// The last day that has a close.
    fn last_close(&self, ticker: &str, as_of: Time) -> Result<NaiveDate, NoFigure>;

    /// Where anyone can read a source that was just given out for `subject`.
    fn url(&self, _subject: &str, _source: &str) -> Option<String> {
        None
    }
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
    /// The bell has not rung.
    pub is_provisional: bool,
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
    /// One for each call, from left to right.
    pub inputs: Vec<Input>,
    /// It has a `latest` or a `TTM`.
    pub is_relative: bool,
    /// The splits of the companies whose shares it counts, oldest first.
    pub splits: Vec<Split>,
    /// Every plain number in the formula.
    pub constants: Vec<Decimal>,
    /// What a reader should know, such as that a quarter was derived.
    pub notes: Vec<String>,
}

/// The source of the writer's own number.
pub const ESTIMATE: &str = "estimate";

/// A reported amount as it reads in a note.
pub fn amount_text(value: Decimal, unit: &str) -> String {
    print::print(value, &Unit::named(unit), Look::Number, Style::default())
}

impl Figure {
    /// Each once.
    pub fn sources(&self) -> Vec<&Source> {
        evaluate::distinct(&mut self.inputs.iter().flat_map(|input| &input.sources).collect())
    }

    /// As it reads in a note: `$391.0 billion`, `2.0%`.
    pub fn text(&self) -> String {
        self.in_style(Style::default())
    }

    /// Refuses a style that would make it read as another kind of figure.
    pub fn styled(&self, style: Style) -> Result<String, NoFigure> {
        style.check(&self.unit, self.look).map(|()| self.in_style(style))
    }

    fn in_style(&self, style: Style) -> String {
        let is_estimate = self.sources().iter().any(|source| source.source == ESTIMATE && source.hash.is_none());
        print::print(self.value, &self.unit, self.look, style) + if is_estimate { " (estimate)" } else { "" }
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
