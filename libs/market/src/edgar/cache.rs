//! EDGAR's replies, as they were read, within one bound on memory.

use std::{any::Any, sync::Arc, time::Duration};

use deskhand_events::{Refusal, Time};
use deskhand_io::Clock;
use quick_cache::Weighter;

const CACHE_BYTES: u64 = 64 << 20;
/// So few that the cache is one shard, in which the largest reply fits.
const USUAL_ENTRIES: usize = 32;

pub(super) struct Cache {
    entries: quick_cache::sync::Cache<String, Entry, BySize>,
    clock: Clock,
}

#[derive(Clone)]
struct Entry {
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
    at: Time,
}

#[derive(Clone)]
struct BySize;

impl Weighter<String, Entry> for BySize {
    fn weight(&self, path: &String, entry: &Entry) -> u64 {
        (path.len() + entry.bytes) as u64
    }
}

impl Cache {
    pub fn new(clock: Clock) -> Self {
        Self { entries: quick_cache::sync::Cache::with_weighter(USUAL_ENTRIES, CACHE_BYTES, BySize), clock }
    }

    /// `load` gives the value with its size. Those who want the same path meanwhile wait for it.
    pub async fn get<T: Send + Sync + 'static>(
        &self,
        path: &str,
        lasts: Duration,
        load: impl Future<Output = Result<Option<(T, usize)>, Refusal>>,
    ) -> Result<Option<Arc<T>>, Refusal> {
        let now = self.clock.now();
        self.entries.remove_if(path, |entry| !(now - entry.at).abs().to_std().is_ok_and(|age| age < lasts));
        let entry = match self.entries.get_value_or_guard_async(path).await {
            Ok(entry) => entry,
            Err(vacancy) => {
                let Some((value, bytes)) = load.await? else { return Ok(None) };
                let entry = Entry { value: Arc::new(value), bytes, at: now };
                vacancy.insert(entry.clone()).ok();
                entry
            }
        };
        Ok(entry.value.downcast().ok())
    }

    /// Every value of this type, whatever its age.
    pub fn all<T: Send + Sync + 'static>(&self) -> Vec<Arc<T>> {
        self.entries.iter().filter_map(|(_, entry)| entry.value.downcast().ok()).collect()
    }
}
