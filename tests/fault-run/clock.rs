//! Each node's wall clock, through libfaketime. NATS keeps the machine's time, which is far from theirs.

use std::{fs, sync::LazyLock};

use chrono::{DateTime, TimeDelta, Utc};
use deskhand_tests::Setup;

/// Mid-month, so that no jump carries a monthly cap into another period.
const START: &str = "2026-03-16T14:00:00Z";

static AHEAD_OF_THE_MACHINE: LazyLock<TimeDelta> =
    LazyLock::new(|| TimeDelta::seconds((START.parse::<DateTime<Utc>>().unwrap() - Utc::now()).num_seconds()));

/// The right time, in the run.
pub fn now() -> DateTime<Utc> {
    Utc::now() + *AHEAD_OF_THE_MACHINE
}

pub struct Clock {
    file: String,
}

impl Clock {
    pub fn new(name: &str) -> Self {
        let clock = Self { file: format!("/run/{name}.clock") };
        clock.set_wrong_by(0);
        clock
    }

    /// A running process notices within a second.
    pub fn set_wrong_by(&self, seconds: i64) {
        let draft = format!("{}.new", self.file);
        fs::write(&draft, format!("{:+}", AHEAD_OF_THE_MACHINE.num_seconds() + seconds)).unwrap();
        fs::rename(draft, &self.file).unwrap();
    }

    pub fn govern(&self, setup: Setup) -> Setup {
        setup
            .env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1")
            .env("FAKETIME_TIMESTAMP_FILE", &self.file)
            .env("FAKETIME_CACHE_DURATION", "1")
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            .env("FAKETIME_DISABLE_SHM", "1")
    }
}
