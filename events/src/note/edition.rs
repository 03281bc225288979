//! One version of a note, with each figure as it was evaluated. It never changes.

use std::{collections::BTreeSet, fmt, ops::Range};

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Credits, Id, Name, Time, market::Ticker};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edition {
    /// As readers get it, with its figures printed.
    pub title: String,
    /// The Markdown, with its figures printed.
    pub text: String,
    pub written_title: Written,
    pub body: Written,
    /// Nothing that became known later went into it.
    pub as_of: Time,
    /// Its moment was chosen, and is not when it was written.
    pub is_backdated: bool,
    pub figures: Vec<Figure>,
}

/// Text as its writer typed it, and what stands in place of each `{{ … }}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub text: String,
    /// In order, by their bytes in `text`.
    pub pieces: Vec<(Range<usize>, Piece)>,
}

/// A figure is named by its index in the edition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Piece {
    Figure(usize),
    Exhibit(Exhibit),
}

/// A table or a chart, all of whose values are figures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = NoteExhibit)]
pub struct Exhibit {
    pub kind: ExhibitKind,
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<ExhibitRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExhibitKind {
    Table,
    /// A bar for each row, from zero.
    Bars,
    /// A line through the rows.
    Line,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ExhibitRow {
    pub label: String,
    /// For each column, an index into the note's figures.
    pub figures: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Figure {
    pub kind: FigureKind,
    pub formula: String,
    /// What followed the formula's first `|`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub filters: String,
    /// The formula with each `latest` and `TTM` as the period that it meant, if it has any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pinned: Option<String>,
    pub value: Decimal,
    pub unit: String,
    /// For a watch, what it means if it becomes true.
    pub text: String,
    /// One for each call in the formula, from left to right.
    pub inputs: Vec<Input>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NoteFigureKind)]
pub enum FigureKind {
    /// Printed in the text.
    Figure,
    /// A value of a table or a chart.
    Point,
    /// A comparison, which is not printed. Its value is 1 while it holds.
    Watch,
    /// A passage of a source. Its value is 1.
    Quotation,
}

/// What one call of `fact`, `close` or another function gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = FigureInput)]
pub struct Input {
    /// With the period that `latest` or `TTM` meant.
    pub call: String,
    pub value: Decimal,
    pub unit: String,
    /// As it would be printed.
    pub text: String,
    /// What can change it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<Subject>,
    /// A move that was taken before the bell.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_provisional: bool,
    /// More than one if it was derived or summed.
    pub sources: Vec<Source>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FigureSubject)]
pub enum Subject {
    Filings(Ticker),
    Prices(Ticker),
    File(String),
}

/// One reported value, where it stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = FigureSource)]
pub struct Source {
    /// An accession number, a path, a URL, a supplier of prices, or `estimate`.
    pub source: String,
    /// In the source's own words, where it has them.
    pub label: String,
    pub value: Decimal,
    pub unit: String,
    pub period: Option<String>,
    /// A balance's day, or a span such as `2023-10-01..2024-09-28`.
    pub dates: Option<String>,
    pub filed: Option<NaiveDate>,
    pub concept: Option<String>,
    /// The SHA-256 of the file that was read.
    pub hash: Option<String>,
    /// Where anyone can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The bytes of a fact's tag in its filing, or of a cited figure in its source's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub place: Option<Range<usize>>,
}

/// Who and what made a version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Byline {
    /// Who published it, or whose access its task acted with.
    pub person: Option<Name>,
    /// The top task, if an agent published it.
    pub task: Option<Id>,
    pub automation: Option<Name>,
    /// The publishing agent first, then the members whose reports it reviewed and accepted.
    pub agents: Vec<Contributor>,
    pub approved_by: Option<Name>,
    /// What the task and its team had spent by then.
    pub cost: Credits,
    pub is_replay: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = NoteContributor)]
pub struct Contributor {
    pub agent: Name,
    /// The provider's own name for the model that last answered.
    pub model: Option<String>,
}

impl Edition {
    /// Whatever is followed for it.
    pub fn subjects(&self) -> BTreeSet<&Subject> {
        self.figures.iter().flat_map(|figure| &figure.inputs).filter_map(|input| input.subject.as_ref()).collect()
    }

    /// In the order in which they are first cited.
    pub fn tickers(&self) -> Vec<Ticker> {
        let mut seen = BTreeSet::new();
        let subjects = self.figures.iter().flat_map(|figure| &figure.inputs).flat_map(|input| &input.subject);
        subjects.filter_map(Subject::ticker).filter(|ticker| seen.insert(*ticker)).collect()
    }
}

impl Figure {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().flat_map(|input| &input.sources)
    }

    /// Whether the next close can change it.
    pub fn follows_closes(&self) -> bool {
        let is_price = |input: &Input| matches!(input.subject, Some(Subject::Prices(_)));
        self.inputs.iter().any(|input| input.is_provisional || (self.pinned.is_some() && is_price(input)))
    }
}

impl Subject {
    pub fn ticker(&self) -> Option<Ticker> {
        match self {
            Self::Filings(ticker) | Self::Prices(ticker) => Some(*ticker),
            Self::File(_) => None,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Filings(ticker) => write!(formatter, "filings {ticker}"),
            Self::Prices(ticker) => write!(formatter, "prices {ticker}"),
            Self::File(path) => write!(formatter, "file {path}"),
        }
    }
}
