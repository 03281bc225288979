//! Spaces commits out while many streams are being written.
//!
//! On a quick disk, committing as often as possible puts only a few appends in each commit, and spends the processor
//! on syncs. A crowd of writers does not notice a short wait, and a few writers are never made to wait.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use deskhand_events::StreamId;
use foldhash::fast::RandomState;

/// This many streams within [`WINDOW`] are a crowd.
const CROWD: usize = 48;
const WINDOW: Duration = Duration::from_millis(25);
const MAX_STREAMS_COUNTED: usize = 256;

pub(super) struct Pace {
    /// The larger the crowd, the longer each writer waits for the processor anyway.
    gap_for_each_stream: Duration,
    streams: HashSet<StreamId, RandomState>,
    window_start: Instant,
    streams_in_last_window: usize,
    next_commit: Instant,
}

impl Pace {
    pub fn new(now: Instant, gap_for_each_stream: Duration) -> Self {
        Self {
            gap_for_each_stream,
            streams: HashSet::default(),
            window_start: now,
            streams_in_last_window: 0,
            next_commit: now,
        }
    }

    /// Takes note of a commit that began at `now`.
    pub fn note<'a>(&mut self, now: Instant, streams: impl IntoIterator<Item = &'a StreamId>) {
        if now > self.window_start + WINDOW {
            self.streams_in_last_window = if now < self.window_start + 2 * WINDOW { self.streams.len() } else { 0 };
            self.streams.clear();
            self.window_start = now;
        }
        for stream in streams {
            if self.streams.len() < MAX_STREAMS_COUNTED {
                self.streams.insert(stream.clone());
            }
        }
        let writers = self.streams.len().max(self.streams_in_last_window);
        self.next_commit = if writers >= CROWD { now + self.gap_for_each_stream * writers as u32 } else { now };
    }

    /// How long to let appends gather before the next commit.
    pub fn pause(&self, now: Instant) -> Option<Duration> {
        self.next_commit.checked_duration_since(now).filter(|pause| !pause.is_zero())
    }
}

#[cfg(test)]
mod tests {
    use deskhand_events::{Id, Name};

    use super::*;

    #[test]
    fn only_a_crowd_waits_and_the_wait_is_bounded() {
        let streams: Vec<_> = (0..1000).map(|key| StreamId::task(&Name::fixed("desk"), Id::derive(key))).collect();
        let now = Instant::now();
        let mut pace = Pace::new(now, Duration::from_micros(32));
        (0..100).for_each(|_| pace.note(now, &streams[..8]));
        assert_eq!(pace.pause(now), None);
        streams[..50].iter().for_each(|stream| pace.note(now, [stream]));
        assert_eq!(pace.pause(now), Some(Duration::from_micros(1600)));
        pace.note(now, &streams);
        assert_eq!(pace.pause(now), Some(Duration::from_micros(8192)));
        pace.note(now + WINDOW * 2, &streams[..1]);
        assert_eq!(pace.pause(now + WINDOW * 2), None);
    }
}
