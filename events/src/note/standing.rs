//! Whether a note is still true.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Input;

/// The last of these that applies wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NoteState)]
pub enum State {
    #[default]
    Current,
    /// `latest` or `TTM` now means a newer period.
    Outdated,
    /// The same period now has another value.
    Restated,
    /// A watch that was false is now true.
    Tripped,
    Withdrawn,
}

/// What has become of one figure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = FigureChange)]
pub struct Change {
    pub state: State,
    pub value: Decimal,
    /// Printed as the figure was, with more digits if those would hide the change.
    pub text: String,
    /// Such as `a 4-for-1 split`, or the newer period.
    pub cause: String,
    pub inputs: Vec<Input>,
}

/// What evaluating a figure again came to, unless it was as published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    Changed(Change),
    /// Its source cannot be reached, or no longer answers. What was known before stands.
    Unchecked(String),
}

impl Change {
    /// Whether it says the same, whichever copy of a source gave it.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let calls = |change: &Self| Vec::from_iter(change.inputs.iter().map(|input| input.call.clone()));
        // A watch that stays tripped keeps the values that tripped it.
        self.state == other.state
            && self.value == other.value
            && (self.state == State::Tripped || calls(self) == calls(other))
    }
}
