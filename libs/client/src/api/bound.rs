//! One end of a period, as callers write it.

use chrono::{Datelike, NaiveDate, TimeDelta};
use chrono_tz::Tz;
use deskhand_events::{Time, automation::start_of_day};
use serde::{Deserialize, Serialize};

/// A whole day in the automation's zone, or a moment.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(untagged, try_from = "String")]
pub enum Bound {
    Day(NaiveDate),
    Moment(Time),
}

impl TryFrom<String> for Bound {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bound = text.parse().map(Self::Day).or_else(|_| text.parse().map(Self::Moment)).ok();
        bound.filter(|bound| (1900..2200).contains(&bound.start(Tz::UTC).year())).ok_or_else(|| {
            format!("\"{text:.40}\" is not a date or time from 1900 to 2199: write 2025-01-27 or 2025-01-27T14:30:00Z")
        })
    }
}

impl Bound {
    pub fn start(self, zone: Tz) -> Time {
        match self {
            Self::Day(date) => start_of_day(date, zone),
            Self::Moment(at) => at,
        }
    }

    /// The first moment after it.
    pub fn end(self, zone: Tz) -> Time {
        match self {
            Self::Day(date) => start_of_day(date + TimeDelta::days(1), zone),
            Self::Moment(at) => at + TimeDelta::nanoseconds(1),
        }
    }
}
