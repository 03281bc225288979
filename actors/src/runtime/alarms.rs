//! When each aggregate next needs waking, whether or not its actor is in memory.

use std::collections::{BTreeSet, HashMap};

use chrono::TimeDelta;
use deskhand_events::{StreamId, Time};
use deskhand_io::Clock;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// How soon it is noticed that the clock was put back.
const LONGEST_SLEEP: TimeDelta = TimeDelta::seconds(10);

pub(super) struct Alarms {
    clock: Clock,
    queue: Mutex<Queue>,
    earlier: Notify,
}

#[derive(Default)]
struct Queue {
    by_time: BTreeSet<(Time, StreamId)>,
    by_stream: HashMap<StreamId, Time>,
    /// The latest that the clock has shown while an alarm was set.
    set_at: Time,
}

impl Queue {
    /// An alarm that was set while the clock ran ahead would be late by as much. Each actor sets its own again.
    fn follow_clock(&mut self, now: Time) {
        if now < self.set_at {
            self.by_stream.values_mut().for_each(|time| *time = now.min(*time));
            self.by_time = self.by_stream.iter().map(|(stream, time)| (*time, stream.clone())).collect();
            self.set_at = now;
        }
    }
}

impl Alarms {
    pub fn new(clock: Clock) -> Self {
        Self { clock, queue: Mutex::default(), earlier: Notify::new() }
    }

    /// Replaces the stream's alarm.
    pub fn set(&self, stream: &StreamId, alarm: Option<Time>) {
        let mut queue = self.queue.lock();
        if let Some(old) = queue.by_stream.remove(stream) {
            queue.by_time.remove(&(old, stream.clone()));
        }
        if let Some(time) = alarm {
            if queue.by_time.first().is_none_or(|(first, _)| time < *first) {
                self.earlier.notify_one();
            }
            queue.set_at = queue.set_at.max(self.clock.now());
            queue.by_stream.insert(stream.clone(), time);
            queue.by_time.insert((time, stream.clone()));
        }
    }

    /// Waits for the next alarm to ring, and removes it.
    pub async fn next(&self) -> StreamId {
        loop {
            let (now, first) = {
                let mut queue = self.queue.lock();
                let now = self.clock.now();
                queue.follow_clock(now);
                let first = queue.by_time.first().map(|(time, _)| *time);
                if first.is_some_and(|time| time <= now)
                    && let Some((_, stream)) = queue.by_time.pop_first()
                {
                    queue.by_stream.remove(&stream);
                    return stream;
                }
                (now, first)
            };
            tokio::select! {
                biased;
                () = self.clock.wait_out(now, (first.unwrap_or(now) - now).min(LONGEST_SLEEP)), if first.is_some() => {}
                () = self.earlier.notified() => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn an_alarm_rings_when_the_clock_is_put_back() {
        let (clock, stream) = (Clock::default(), StreamId::workspace());
        let alarms = Alarms::new(clock.clone());
        alarms.set(&stream, Some(clock.now() + TimeDelta::hours(1)));
        assert_eq!(alarms.next().now_or_never(), None);
        clock.set(clock.now() - TimeDelta::days(1));
        assert_eq!(alarms.next().now_or_never(), Some(stream));
    }
}
