//! How long to leave an outside service alone, and how often a caller may come.

use std::{hash::Hash, num::NonZero, time::Duration};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota, RateLimiter};
use tokio::sync::Mutex;

/// Pauses that double, with jitter. The caller does the sleeping, so that it can use the [`Clock`](crate::Clock).
pub struct BackOff {
    plan: ExponentialBuilder,
    pauses: ExponentialBackoff,
}

impl BackOff {
    pub fn new(first: Duration, longest: Duration) -> Self {
        // Jitter adds up to as much again.
        let plan = ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest / 2);
        let plan = plan.with_jitter().without_max_times();
        Self { plan, pauses: plan.build() }
    }

    pub fn pause(&mut self) -> Duration {
        self.pauses.next().expect("the pauses never run out")
    }

    pub fn reset(&mut self) {
        self.pauses = self.plan.build();
    }
}

/// Spaces requests evenly. The lock serves those who wait in the order in which they came.
pub struct Pace(Option<Mutex<DefaultDirectRateLimiter>>);

impl Pace {
    /// With no spacing, nobody waits.
    pub fn new(spacing: Duration) -> Self {
        Self(Quota::with_period(spacing).map(|quota| RateLimiter::direct(quota).into()))
    }

    /// One who gives up waiting has used no turn.
    pub async fn turn(&self) {
        if let Some(limiter) = &self.0 {
            limiter.lock().await.until_ready().await;
        }
    }
}

/// A rate for each key.
pub struct Throttle<K: Hash + Eq + Clone>(DefaultKeyedRateLimiter<K>);

impl<K: Hash + Eq + Clone> Throttle<K> {
    const KEYS_BETWEEN_CLEAN_UPS: usize = 4096;

    /// A key that has been quiet may use ten seconds' worth at once.
    pub fn per_second(rate: NonZero<u32>) -> Self {
        let burst = rate.saturating_mul(const { NonZero::new(10).unwrap() });
        Self(RateLimiter::keyed(Quota::per_second(rate).allow_burst(burst)))
    }

    pub fn per_minute(rate: NonZero<u32>) -> Self {
        Self(RateLimiter::keyed(Quota::per_minute(rate)))
    }

    pub fn admits(&self, key: &K) -> bool {
        let (before, is_admitted) = (self.0.len(), self.0.check_key(key).is_ok());
        if self.0.len() > before && self.0.len().is_multiple_of(Self::KEYS_BETWEEN_CLEAN_UPS) {
            self.0.retain_recent();
        }
        is_admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_the_longest_and_start_again() {
        let mut back_off = BackOff::new(Duration::from_secs(1), Duration::from_secs(60));
        let pauses: Vec<_> = (0..100).map(|_| back_off.pause().as_secs()).collect();
        assert!(pauses[0] <= 2 && pauses[5..].iter().all(|pause| (30..=60).contains(pause)), "{pauses:?}");
        back_off.reset();
        assert!(back_off.pause().as_secs() <= 2);
    }
}
