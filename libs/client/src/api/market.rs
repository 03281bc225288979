//! Market events on their way in and out.

use deskhand_events::market::{EventKind, Mode, Ticker};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Posting {
    /// `history` fires nothing and leaves out what is recorded already. `replay` fires and is never late.
    #[serde(default)]
    #[param(inline)]
    pub mode: Mode,
    /// What agents cite for these events.
    pub source: Option<String>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Filter {
    #[param(value_type = Option<String>)]
    pub ticker: Option<Ticker>,
    /// Without it, everything but daily bars.
    #[serde(rename = "type")]
    #[param(inline)]
    pub kind: Option<EventKind>,
}
