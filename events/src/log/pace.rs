//! Spaces commits out while many streams are being written.
//!
//! On a quick disk, committing as often as possible puts only a few appends in each commit, and spends the processor
//! on syncs. A crowd of writers does not notice a short wait, and a few writers are never made to wait.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use crate::StreamId;

/// This many streams within [`WINDOW`] are a crowd.
const CROWD: usize = 48;
const WINDOW: Duration = Duration::from_millis(25);
const GAP: Duration = Duration::from_millis(2);

pub(super) struct Pace {
    streams: HashSet<StreamId>,
    window_start: Instant,
    crowded_until: Instant,
    next_commit: Instant,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { streams: HashSet::new(), window_start: now, crowded_until: now, next_commit: now }
    }

    /// Takes note of a commit that began at `now`.
    pub fn note<'a>(&mut self, now: Instant, streams: impl IntoIterator<Item = &'a StreamId>) {
        if now > self.window_start + WINDOW {
            self.streams.clear();
            self.window_start = now;
        }
        self.streams.extend(streams.into_iter().take(CROWD - self.streams.len()).cloned());
        if self.streams.len() == CROWD {
            self.crowded_until = now + WINDOW;
        }
        self.next_commit = if now < self.crowded_until { now + GAP } else { now };
    }

    /// How long to let appends gather before the next commit.
    pub fn pause(&self, now: Instant) -> Option<Duration> {
        self.next_commit.checked_duration_since(now).filter(|pause| !pause.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Id, Name};

    #[test]
    fn only_a_crowd_waits() {
        let streams: Vec<_> = (0..CROWD).map(|key| StreamId::task(&Name::fixed("desk"), Id::derive(key))).collect();
        let now = Instant::now();
        let mut pace = Pace::new(now);
        (0..100).for_each(|_| pace.note(now, &streams[..8]));
        assert_eq!(pace.pause(now), None);
        streams.iter().for_each(|stream| pace.note(now, [stream]));
        assert_eq!(pace.pause(now), Some(GAP));
        pace.note(now + WINDOW * 2, &streams[..1]);
        assert_eq!(pace.pause(now + WINDOW * 2), None);
    }
}
