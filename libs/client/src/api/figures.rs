//! Formulas, their figures, and a company's statements.

use chrono::NaiveDate;
use deskhand_events::note::Source;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Bound;

/// Evaluate a formula, such as fact("AAPL","revenue","FY2024") / fact("AAPL","revenue","FY2023") - 1, and show its
/// sources. The functions are fact, close, move, cited, cell and estimate.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewFigure {
    pub formula: String,
    /// Use only what was known at this time, or at the end of this day in New York.
    #[schema(value_type = Option<String>)]
    pub as_of: Option<Bound>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Figure {
    /// In whole units. A ratio is 0.05, and a comparison 1 or 0.
    pub value: Decimal,
    /// Such as `USD`, `USD/shares`, `shares`, `ratio`, `number` or `boolean`.
    pub unit: String,
    /// As it reads in a note.
    pub text: String,
    pub sources: Vec<Source>,
    /// Every plain number in the formula.
    pub constants: Vec<Decimal>,
    /// What a reader should know, such as that a quarter was derived.
    pub notes: Vec<String>,
}

/// Show a company's three statements, with the line names that fact() takes.
#[derive(Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WhichStatements {
    /// Or the path of an uploaded filing or company-facts file.
    pub ticker: String,
    /// Separated by commas, as in `FY2024,FY2024Q4,TTM`. The default is three years and the newest quarter.
    pub periods: Option<String>,
    /// Use only what was known at this time, or at the end of this day in New York.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub as_of: Option<Bound>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Statements {
    pub company: String,
    pub columns: Vec<StatementColumn>,
    pub rows: Vec<StatementRow>,
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StatementColumn {
    /// As `fact` takes it.
    pub period: String,
    pub end: Option<NaiveDate>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StatementRow {
    /// `income`, `balance` or `cash_flow`.
    pub statement: String,
    /// As `fact` takes it.
    pub line: String,
    pub title: String,
    /// One for each column: null where `fact` would refuse.
    pub cells: Vec<Option<StatementCell>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StatementCell {
    pub value: Decimal,
    pub unit: String,
    pub text: String,
    /// It was never filed, and comes from periods that were.
    pub derived: bool,
}
