//! What was parsed lately, by the hash of its file.

use std::sync::Arc;

use deskhand_documents::Cells;
use deskhand_events::{BlobId, Time};
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync::Cache};
use tokio::sync::Semaphore;

use crate::facts::Facts;

/// Each kind has this much. A large company's facts take about 4 MiB, and a 10-K's under 1 MiB.
const BYTES: u64 = 96 << 20;
const BYTES_A_FACT: usize = 250;
const BYTES_A_CELL: usize = 64;
/// How many files are parsed at once, since each is held whole meanwhile.
const PARSERS: usize = 2;
const MISSING: usize = 1024;

pub(super) type Sheets = Vec<(String, Cells)>;

pub(super) struct Memory {
    pub facts: Recent<Facts>,
    pub sheets: Recent<Sheets>,
    /// When each of these filings was last found missing.
    pub missing: quick_cache::sync::Cache<String, Time>,
    pub parsers: Semaphore,
}

impl Default for Memory {
    fn default() -> Self {
        let facts = Recent::new(|facts: &Facts| facts.all().count() * BYTES_A_FACT);
        let sheets = Recent::new(|sheets: &Sheets| {
            sheets.iter().flat_map(|(_, cells)| cells.values()).map(|cell| cell.len() + BYTES_A_CELL).sum()
        });
        Self { facts, sheets, missing: quick_cache::sync::Cache::new(MISSING), parsers: Semaphore::new(PARSERS) }
    }
}

pub(super) struct Recent<T> {
    cache: Mutex<Cache<BlobId, (Arc<T>, u64), BySize>>,
    size: fn(&T) -> usize,
}

#[derive(Clone)]
struct BySize;

impl<T> Weighter<BlobId, (Arc<T>, u64)> for BySize {
    fn weight(&self, _: &BlobId, (_, bytes): &(Arc<T>, u64)) -> u64 {
        *bytes
    }
}

impl<T> Recent<T> {
    fn new(size: fn(&T) -> usize) -> Self {
        Self { cache: Mutex::new(Cache::with_weighter(BYTES, BySize)), size }
    }

    pub fn get(&self, hash: &BlobId) -> Option<Arc<T>> {
        self.cache.lock().get(hash).map(|(kept, _)| kept.clone())
    }

    pub fn keep(&self, hash: &BlobId, parsed: T) -> Arc<T> {
        // Nothing is free, and one huge file must still fit, or it would be parsed for every figure.
        let bytes = ((self.size)(&parsed) as u64).clamp(4096, BYTES / 2);
        let parsed = Arc::new(parsed);
        self.cache.lock().insert(hash.clone(), (parsed.clone(), bytes));
        parsed
    }
}
