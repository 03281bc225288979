//! The one source of time.

use std::{ops::Range, sync::Arc};

use chrono::{SubsecRound, TimeDelta, Utc};
use deskhand_events::Time;
use tokio::{sync::watch, time::Instant};

/// The system's clock, plus an offset that tests can move so that they need not sleep.
#[derive(Clone, Default)]
pub struct Clock {
    offset: Arc<watch::Sender<TimeDelta>>,
    /// Set if the runtime's timer stands in for the system's clock.
    started: Option<Instant>,
}

impl Clock {
    /// Runs with the present runtime's timer, which a simulation pauses. It starts in 1970.
    pub fn of_runtime() -> Self {
        Self { started: Some(Instant::now()), ..Self::default() }
    }

    fn source(&self) -> Time {
        self.started.map_or_else(Utc::now, |started| Time::UNIX_EPOCH + started.elapsed())
    }

    /// To the microsecond.
    pub fn now(&self) -> Time {
        (self.source() + *self.offset.borrow()).trunc_subsecs(6)
    }

    /// Jumps to `time` and runs on from there.
    pub fn set(&self, time: Time) {
        self.offset.send_replace(time - self.source());
    }

    /// Sleeps until `length` after `start`, or until the clock is put back to before `start`.
    pub async fn wait_out(&self, start: Time, length: TimeDelta) {
        self.sleep_within(start..start + length).await;
    }

    pub async fn sleep_until(&self, time: Time) {
        self.sleep_within(Time::MIN_UTC..time).await;
    }

    async fn sleep_within(&self, span: Range<Time>) {
        // A long sleep is cut into pieces, so that a step of the system's clock or a suspended machine is noticed.
        const LONGEST_SLEEP: TimeDelta = TimeDelta::seconds(30);

        let mut jumps = self.offset.subscribe();
        while span.contains(&self.now()) {
            let left = (span.end - self.now()).min(LONGEST_SLEEP).to_std().unwrap_or_default();
            let _ = tokio::time::timeout(left, jumps.changed()).await;
        }
    }
}
