//! When each aggregate next needs waking, whether or not its actor is in memory.

use std::collections::{BTreeSet, HashMap};

use deskhand_events::{StreamId, Time};
use deskhand_io::Clock;
use parking_lot::Mutex;
use tokio::sync::Notify;

#[derive(Default)]
pub(super) struct Alarms {
    queue: Mutex<Queue>,
    earlier: Notify,
}

#[derive(Default)]
struct Queue {
    by_time: BTreeSet<(Time, StreamId)>,
    by_stream: HashMap<StreamId, Time>,
}

impl Alarms {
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
            queue.by_stream.insert(stream.clone(), time);
            queue.by_time.insert((time, stream.clone()));
        }
    }

    /// Waits for the next alarm to ring, and removes it.
    pub async fn next(&self, clock: &Clock) -> StreamId {
        loop {
            let first = self.queue.lock().by_time.first().map(|(time, _)| *time);
            tokio::select! {
                biased;
                () = clock.sleep_until(first.unwrap_or(Time::MAX_UTC)) => {}
                () = self.earlier.notified() => continue,
            }
            let mut queue = self.queue.lock();
            if queue.by_time.first().is_some_and(|(time, _)| *time <= clock.now())
                && let Some((_, stream)) = queue.by_time.pop_first()
            {
                queue.by_stream.remove(&stream);
                return stream;
            }
        }
    }
}
