//! The market log: one contract, kept by a SQLite file or by a JetStream stream.

mod jetstream;
mod sqlite;

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::Id;
use deskhand_log::LogError;
use tokio::sync::watch;

pub(super) use self::{
    jetstream::JetStreamMarketLog,
    sqlite::{SqliteMarketLog, connect},
};

/// A packed batch on its way to the log.
pub(super) struct Entry {
    pub arrived: i64,
    /// It holds live prices, which retention removes.
    pub expires: bool,
    /// An entry whose key the log has seen is not stored again, and gets the first one's sequence.
    pub key: Option<Id>,
    pub bytes: Bytes,
}

#[async_trait]
pub(super) trait MarketLog: Send + Sync + 'static {
    fn identity(&self) -> &str;

    /// Stores the entries in order, synced to disk, and gives their sequences.
    async fn append(&self, entries: Vec<Entry>) -> Result<Vec<u64>, LogError>;

    /// Up to `limit` batches with sequences in `after + 1..=through`. Empty only if none is left there.
    async fn read(&self, after: u64, through: u64, limit: usize) -> Result<Vec<(u64, Bytes)>, LogError>;

    async fn last_sequence(&self) -> Result<u64, LogError>;

    /// The first batch after `after` that does not expire.
    async fn next_lasting(&self, after: u64) -> Result<Option<(u64, Bytes)>, LogError>;

    /// Removes the batches that expire, up to and with `through`.
    async fn forget(&self, through: u64) -> Result<(), LogError>;

    /// A small named value, as it was last saved by any node, and its revision.
    async fn note(&self, name: &str) -> Result<(Option<Bytes>, u64), LogError>;

    /// Gives the new revision. It fails if another node has saved the note since the revision that it `replaces`.
    async fn save_note(&self, name: &str, bytes: Bytes, replaces: Option<u64>) -> Result<u64, LogError>;

    async fn checkpoint(&self) -> Result<Option<Bytes>, LogError>;

    async fn save_checkpoint(&self, bytes: Bytes) -> Result<(), LogError>;

    /// Tells the other nodes, if there are any.
    async fn announce_matched(&self, sequence: u64);
}

/// How far the log and the matcher have got, as far as this node has heard.
#[derive(Default)]
pub(super) struct Progress {
    pub stored: watch::Sender<u64>,
    pub matched: watch::Sender<u64>,
}

impl Progress {
    pub fn stored(&self, sequence: u64) {
        raise(&self.stored, sequence);
    }

    pub fn matched(&self, sequence: u64) {
        raise(&self.matched, sequence);
    }
}

fn raise(mark: &watch::Sender<u64>, sequence: u64) {
    mark.send_if_modified(|mark| std::mem::replace(mark, sequence.max(*mark)) < sequence);
}
