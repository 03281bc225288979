//! Waits that a wrong clock cannot stretch.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Time;

/// A clock that goes back by more than this was wrong. A smaller step must not make one time due twice.
pub const CLOCK_CORRECTION: TimeDelta = TimeDelta::minutes(5);

/// A back-off, with the time at which it began by the same clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub since: Time,
    pub until: Time,
}

impl Wait {
    /// It is over if it has no length, or began under a clock that ran ahead.
    pub fn end(self, now: Time) -> Time {
        if self.until <= self.since || self.since - now > CLOCK_CORRECTION { self.until.min(now) } else { self.until }
    }
}
