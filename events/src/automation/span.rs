//! A length of time as people write it.

use std::{fmt, time::Duration};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

/// Long enough to mean "never", and short enough to add to any time.
const LONGEST: Duration = Duration::from_secs(10_000 * 365 * 24 * 3600);

/// A duration such as `90s`, `15m` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String", into = "String")]
#[schema(value_type = String, example = "15m")]
pub struct Span(Duration);

impl Span {
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub fn delta(self) -> TimeDelta {
        TimeDelta::from_std(self.0.min(LONGEST)).unwrap_or_default()
    }

    pub fn after(self, start: Time) -> Time {
        start.checked_add_signed(self.delta()).unwrap_or(Time::MAX_UTC)
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        humantime::parse_duration(&text)
            .map(Self)
            .map_err(|error| format!("{text:?} is not a duration ({error}): write it like 90s, 15m, 1h or 2d"))
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}
