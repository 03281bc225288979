//! Market events that arrived together.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MarketEvent;
use crate::Time;

/// How events came in, which decides what they may cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = MarketMode)]
pub enum Mode {
    #[default]
    Live,
    /// As if live, on the events' own clock: they fire, and are never late.
    Replay,
    /// For the record only: they fire nothing.
    History,
}

/// One entry of the market log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// Rises in order of arrival, from 1. With an event's index, it names that event on every node.
    pub sequence: u64,
    pub arrived: Time,
    pub mode: Mode,
    /// A feed, a file or a person, for citing.
    pub source: String,
    pub events: Vec<MarketEvent>,
}
