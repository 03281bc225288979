//! A length of time as people write it.

use std::{fmt, time::Duration};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

/// Long enough to mean "never", and short enough to add to any time.
const LONGEST: Duration = Duration::from_secs(10_000 * 365 * 24 * 3600);
/// Each unit's length in nanoseconds, its symbol and its name. Months and years are no whole number of days.
const UNITS: [(u128, &str, &str); 6] = [
    (86_400_000_000_000, "d", "day"),
    (3_600_000_000_000, "h", "hour"),
    (60_000_000_000, "m", "minute"),
    (1_000_000_000, "s", "second"),
    (1_000_000, "ms", "millisecond"),
    (1, "ns", "nanosecond"),
];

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

    /// The count, symbol and name of each unit that is needed, largest first.
    fn parts(self) -> Vec<(u128, &'static str, &'static str)> {
        let mut rest = self.0.as_nanos();
        let counted = UNITS.into_iter().map(|(length, symbol, name)| {
            let count = rest / length;
            rest %= length;
            (count, symbol, name)
        });
        let parts: Vec<_> = counted.filter(|(count, ..)| *count > 0).collect();
        if parts.is_empty() { vec![(0, "s", "second")] } else { parts }
    }

    /// As an interval: "every day", or "every 2 days".
    pub(super) fn as_interval(self) -> String {
        match self.parts()[..] {
            [(1, _, name)] => format!("every {name}"),
            _ => format!("every {self}"),
        }
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        crate::parse_duration(&text)
            .map(Self)
            .map_err(|error| format!("{text:?} is not a duration ({error}): write it like 90s, 15m, 1h or 2d"))
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration)
    }
}

/// In symbols, as in "1d 12h".
impl From<Span> for String {
    fn from(span: Span) -> Self {
        Vec::from_iter(span.parts().into_iter().map(|(count, symbol, _)| format!("{count}{symbol}"))).join(" ")
    }
}

/// In words, as in "1 day 12 hours".
impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |(count, _, name)| format!("{count} {name}{}", if count == 1 { "" } else { "s" });
        formatter.pad(&Vec::from_iter(self.parts().into_iter().map(words)).join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn span(text: &str) -> Span {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_span_is_stored_in_symbols_and_shown_in_words() {
        for (written, stored, shown) in [
            ("24h", "1d", "every day"),
            ("45d", "45d", "every 45 days"),
            ("90m", "1h 30m", "every 1 hour 30 minutes"),
            ("1500ms", "1s 500ms", "every 1 second 500 milliseconds"),
            ("0s", "0s", "every 0 seconds"),
        ] {
            assert_eq!((String::from(span(written)), span(written).as_interval()), (stored.into(), shown.into()));
        }
    }

    #[test]
    fn every_span_reads_back_as_it_was_stored() {
        for written in [span("1year 1month 1us"), Span(Duration::MAX)] {
            assert_eq!(span(&String::from(written)), written);
        }
    }
}
