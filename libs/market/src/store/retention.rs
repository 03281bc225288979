//! When live prices expire. Their age is counted in the time that a server ran, so a wrong clock cannot delete them.

use std::{collections::VecDeque, time::Duration};

use chrono::TimeDelta;
use deskhand_events::{Refusal, Time};
use serde::{Deserialize, Serialize};

use super::Market;

pub const RETAIN_EVERY: TimeDelta = TimeDelta::minutes(10);
const AGES: &str = "ages";
const MARKS_IN_A_PERIOD: u32 = 200;

#[derive(Default, Serialize, Deserialize)]
struct Ages {
    /// How long the log has been in use.
    running: Duration,
    counted_at: Option<Time>,
    /// Where the log ended after so much running, oldest first.
    marks: VecDeque<(Duration, u64)>,
    /// The last batch that is old enough to go.
    expired: u64,
}

impl Ages {
    fn count(&mut self, now: Time, last_sequence: u64, period: Duration) {
        let passed = self.counted_at.replace(now).map_or(TimeDelta::zero(), |before| now - before);
        self.running += passed.min(RETAIN_EVERY * 2).to_std().unwrap_or_default();
        if self.marks.back().is_none_or(|(marked, _)| self.running - *marked >= period / MARKS_IN_A_PERIOD) {
            self.marks.push_back((self.running, last_sequence));
        }
        while let Some((_, sequence)) = self.marks.pop_front_if(|(marked, _)| self.running - *marked >= period) {
            self.expired = sequence;
        }
    }
}

impl Market {
    /// Forgets the live prices that are `period` old. Call it every [`RETAIN_EVERY`], on every node.
    pub async fn retain(&self, period: Duration, now: Time) -> Result<(), Refusal> {
        let mut ages: Ages = self.load_note(AGES).await?;
        ages.count(now, self.last_sequence().await?, period);
        self.save_note(AGES, &ages).await?;
        if ages.expired == 0 {
            return Ok(());
        }
        self.shared.log.forget(ages.expired).await?;
        self.blocking(move |market| Ok(market.shared.history.forget(ages.expired)?)).await
    }
}
