//! The one source of randomness.

use std::{ops::Range, time::Duration};

use fastrand::Rng;
use parking_lot::Mutex;

pub struct Chance {
    random: Mutex<Rng>,
    /// Faults are this many times rarer than they can be. `None` is no faults.
    rarity: Mutex<Option<u64>>,
}

impl Chance {
    pub fn new(seed: u64) -> Self {
        Self { random: Mutex::new(Rng::with_seed(seed)), rarity: Mutex::default() }
    }

    /// Rounds differ in how many they have, since work that is always cut short never gets far.
    pub fn start_faults(&self) {
        *self.rarity.lock() = Some(self.pick(&[1, 2, 4]));
    }

    pub fn stop_faults(&self) {
        *self.rarity.lock() = None;
    }

    pub fn has_faults(&self) -> bool {
        self.rarity.lock().is_some()
    }

    pub fn within(&self, range: Range<u64>) -> u64 {
        self.random.lock().u64(range)
    }

    pub fn one_in(&self, count: u64) -> bool {
        self.within(0..count) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.within(0..choices.len() as u64) as usize].clone()
    }

    /// True at most one time in `count`.
    pub fn fault(&self, count: u64) -> bool {
        let rarity = *self.rarity.lock();
        rarity.is_some_and(|rarity| self.one_in(count * rarity))
    }

    /// Now and then it takes far longer, so that what comes later overtakes it.
    pub async fn delay(&self, usual_ms: u64) {
        let longest = if self.fault(20) { 30 * usual_ms } else { usual_ms };
        tokio::time::sleep(Duration::from_millis(self.within(0..longest))).await;
    }
}
