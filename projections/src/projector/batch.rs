//! Reads the records to fold next, and decodes them before any lock is taken.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use deskhand_events::Record;
use deskhand_log::{Log, LogError};
use tokio::{runtime::Handle, task::JoinHandle};

use crate::aggregates::{Events, maker};

pub(super) const MAX_RECORDS: usize = 128;

pub(super) struct Decoded {
    pub record: Arc<Record>,
    /// Or why they cannot be decoded.
    pub events: Result<Events, String>,
}

pub(super) type Batch = Result<Vec<Decoded>, LogError>;

/// Gives [`LogError::Damaged`] only if the very next record is damaged.
pub(super) async fn read(log: &dyn Log, after: u64) -> Batch {
    let records = match log.read_all(after, MAX_RECORDS).await {
        Err(LogError::Damaged(_)) => log.read_all(after, 1).await,
        other => other,
    };
    Ok(records?.into_iter().map(decode).collect())
}

/// The same on another thread, so that it goes on while this one folds.
pub(super) fn read_ahead(log: Arc<dyn Log>, after: u64) -> JoinHandle<Batch> {
    let runtime = Handle::current();
    tokio::task::spawn_blocking(move || runtime.block_on(read(&*log, after)))
}

fn decode(record: Arc<Record>) -> Decoded {
    let events = catch_unwind(AssertUnwindSafe(|| maker(record.header.stream.kind).events(&record)));
    let events = events.map_or_else(|_| Err("decoding it panicked".into()), |it| it.map_err(|error| error.to_string()));
    Decoded { record, events }
}
