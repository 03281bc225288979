//! Sums over model calls.

use std::ops::AddAssign;

use deskhand_events::{Credits, Usage, task::Settlement};
use rusqlite::{Result, Row};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use crate::sql::{Columns, Unsigned};

/// The four counts do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TokenCounts)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cached: u64,
    pub cache_write: u64,
}

impl From<Usage> for Tokens {
    fn from(Usage { input, output, cached, cache_write }: Usage) -> Self {
        Self { input, output, cached, cache_write }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = SpendTotals)]
pub struct Totals {
    /// Attempts, failed ones included.
    pub calls: u64,
    #[serde(serialize_with = "as_number", deserialize_with = "from_number")]
    #[schema(value_type = f64)]
    pub credits: Credits,
    /// The part of `credits` for which the provider reported no usage.
    #[serde(serialize_with = "as_number", deserialize_with = "from_number")]
    #[schema(value_type = f64)]
    pub estimated_credits: Credits,
    pub tokens: Tokens,
}

fn as_number<S: Serializer>(credits: &Credits, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(credits.as_f64())
}

fn from_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Credits, D::Error> {
    f64::deserialize(deserializer).map(crate::spending::credits)
}

/// The columns that hold a [`Totals`], as a table declares them or as an upsert adds to them.
macro_rules! totals {
    (columns) => {
        "calls INTEGER, credits INTEGER, estimated INTEGER, input INTEGER, output INTEGER, cached INTEGER,
         cache_write INTEGER"
    };
    (added) => {
        "calls = calls + excluded.calls, credits = credits + excluded.credits,
         estimated = estimated + excluded.estimated, input = input + excluded.input, output = output + excluded.output,
         cached = cached + excluded.cached, cache_write = cache_write + excluded.cache_write"
    };
}
pub(crate) use totals;

impl Totals {
    pub(crate) fn of(call: &Settlement) -> Self {
        let estimated_credits = if call.estimated { call.cost } else { Credits::ZERO };
        Self { calls: 1, credits: call.cost, estimated_credits, tokens: call.usage.into() }
    }

    pub(crate) fn columns(&self) -> [Unsigned; 7] {
        let Tokens { input, output, cached, cache_write } = self.tokens;
        [self.calls, self.credits.0, self.estimated_credits.0, input, output, cached, cache_write].map(Unsigned)
    }

    /// Reads the columns that start at `first`.
    pub(crate) fn read(row: &Row<'_>, first: usize) -> Result<Self> {
        let column = |offset: usize| row.unsigned(first + offset);
        let tokens = Tokens { input: column(3)?, output: column(4)?, cached: column(5)?, cache_write: column(6)? };
        Ok(Self { calls: column(0)?, credits: Credits(column(1)?), estimated_credits: Credits(column(2)?), tokens })
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.calls, other.calls);
        self.credits += other.credits;
        self.estimated_credits += other.estimated_credits;
        add(&mut self.tokens.input, other.tokens.input);
        add(&mut self.tokens.output, other.tokens.output);
        add(&mut self.tokens.cached, other.tokens.cached);
        add(&mut self.tokens.cache_write, other.tokens.cache_write);
    }
}
