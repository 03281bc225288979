//! Follows the market log into this node's history.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use deskhand_events::market::{Batch, MarketEvent};
use deskhand_log::LogError;
use parking_lot::Mutex;

use super::{Shared, packed::Unpacker, unavailable};

const RECENT_BYTES: usize = 24 << 20;
const BATCHES_AT_ONCE: usize = 256;
/// Packed prices grow about sixfold when they are read, so reads from the log are kept short.
const BATCHES_FROM_LOG: usize = 32;
const RETRY: Duration = Duration::from_secs(1);

/// The newest batches, so that following the log costs no I/O and no unpacking.
#[derive(Default)]
pub(super) struct Recent(Mutex<Window>);

#[derive(Default)]
struct Window {
    batches: BTreeMap<u64, (Arc<Batch>, usize)>,
    bytes: usize,
}

impl Recent {
    pub fn insert(&self, batch: Arc<Batch>, packed_bytes: usize) {
        let weight = packed_bytes + size_of::<Batch>() + batch.events.capacity() * size_of::<MarketEvent>();
        let mut window = self.0.lock();
        let displaced = window.batches.insert(batch.sequence, (batch, weight));
        window.bytes = window.bytes + weight - displaced.map_or(0, |(_, weight)| weight);
        while window.bytes > RECENT_BYTES
            && let Some((_, (_, weight))) = window.batches.pop_first()
        {
            window.bytes -= weight;
        }
    }

    /// The unbroken run that starts just after `after`.
    fn run(&self, after: u64, through: u64, limit: usize) -> Vec<Arc<Batch>> {
        let window = self.0.lock();
        let run = (after + 1..=through).take(limit).map_while(|sequence| window.batches.get(&sequence));
        run.map(|(batch, _)| batch.clone()).collect()
    }
}

impl Shared {
    /// Empty only if nothing is left between `after` and `through`.
    pub(super) async fn batches(
        &self,
        mut after: u64,
        through: u64,
        limit: usize,
    ) -> Result<Vec<Arc<Batch>>, LogError> {
        if after >= through {
            return Ok(Vec::new());
        }
        let mut batches = self.recent.run(after, through, limit);
        while batches.is_empty() && after < through {
            let stored = self.log.read(after, through, limit.min(BATCHES_FROM_LOG)).await?;
            after = stored.last().map_or(through, |(sequence, _)| *sequence);
            for (sequence, bytes) in stored {
                match Unpacker::batch(sequence, &bytes).map(Arc::new) {
                    Ok(batch) => {
                        self.recent.insert(batch.clone(), bytes.len());
                        batches.push(batch);
                    }
                    // One damaged batch must not hold up every later price.
                    Err(error) => tracing::error!(%error, "a market batch is skipped"),
                }
            }
        }
        Ok(batches)
    }
}

pub(super) async fn follow(shared: Arc<Shared>) {
    let mut stored = shared.progress.stored.subscribe();
    loop {
        let indexed = *shared.indexed.borrow();
        let Ok(through) = stored.wait_for(|&stored| stored > indexed).await.map(|stored| *stored) else { return };
        if let Err(error) = index(&shared, indexed, through).await {
            tracing::warn!(%error, "market data cannot be indexed; trying again");
            tokio::time::sleep(RETRY).await;
        }
    }
}

async fn index(shared: &Arc<Shared>, after: u64, through: u64) -> Result<(), LogError> {
    let batches = shared.batches(after, through, BATCHES_AT_ONCE).await?;
    let reached = batches.last().map_or(through, |batch| batch.sequence);
    let shared = shared.clone();
    let apply = move || {
        shared.history.apply(&batches)?;
        shared.indexed.send_replace(reached);
        shared.history.flush_if_due(reached)
    };
    tokio::task::spawn_blocking(apply).await.map_err(unavailable)?
}
