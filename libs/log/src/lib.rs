//! The log: one contract, kept by an embedded SQLite file or by NATS JetStream.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

pub mod backup;
mod blobs;
mod disk;
mod erasing;
mod follower;
mod jetstream;
mod pace;
mod restore;
mod sqlite;
mod store;
mod tail;
mod verify;
mod witness;

use std::{io, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::Code;
use futures_util::stream::BoxStream;
use tokio::sync::watch;

pub use self::{
    blobs::{BlobCheck, Form, StoredBlob, blob_id},
    disk::Disk,
    follower::{Followed, Follower, Lanes, Records},
    jetstream::{Nats, NatsOptions, patiently},
    restore::Restore,
    sqlite::{SqliteLog, means_disk_full},
    store::{OpenError, Store, Verification, open},
    verify::{Chain, Damage, DamageKind, Stored},
};
use deskhand_events::{BlobId, Head, Record, RecordError, Refusal, StreamId};

/// The largest record that can be appended.
pub const MAX_RECORD_BYTES: usize = 16 << 20;
/// The largest blob that can be stored.
pub const MAX_BLOB_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum LogError {
    /// Someone else appended to the stream first. Nothing of ours was stored.
    #[error("the stream was changed by another writer")]
    Conflict,
    /// After an append, this means that the record may or may not be stored.
    #[error("the log cannot be reached: {0}")]
    Unavailable(String),
    /// NATS is set up so that it cannot hold the log, and trying again will not help.
    #[error("{0}")]
    Unfit(&'static str),
    #[error("the disk is full, so nothing was stored; free some space and try again")]
    Full,
    #[error("{0} bytes is more than the log takes in one piece")]
    TooLarge(usize),
    #[error("the very same content is being erased; try again when that is done")]
    BeingErased,
    #[error("the log is damaged: {0}")]
    Damaged(String),
}

impl From<RecordError> for LogError {
    fn from(error: RecordError) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<io::Error> for LogError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<LogError> for Refusal {
    fn from(error: LogError) -> Self {
        let code = match error {
            LogError::Conflict | LogError::Unavailable(_) | LogError::Unfit(_) | LogError::BeingErased => {
                Code::Unavailable
            }
            LogError::Full => Code::DiskFull,
            LogError::TooLarge(_) => Code::TooLarge,
            LogError::Damaged(_) => Code::LogDamaged,
        };
        Self::new(code, error.to_string())
    }
}

/// A blob that is read as it is wanted. Between two pieces it holds nothing of the log's.
pub struct OpenBlob {
    pub length: u64,
    /// None is longer than 1 MiB.
    pub pieces: BoxStream<'static, Result<Bytes, LogError>>,
}

/// An ordered, durable store of records and blobs. Its futures run on any Tokio runtime.
///
/// [`Log::read_own_stream`] and [`Log::get_blob`] are for actors, and no other read queues in front of them.
#[async_trait]
pub trait Log: Send + Sync + 'static {
    /// Stores the record if its stream still ends at `expected`, and gives its sequence.
    ///
    /// Success means that this very record is synced to disk, and only that permits an effect.
    async fn append(&self, expected: &Head, record: Record) -> Result<u64, LogError>;

    /// The stream's records that end after `revision`, up to its true end at the time of the call.
    async fn read_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError>;

    /// The same for the node that writes the stream, which need not ask for its end: it has all that it appended, and
    /// all that was [readable](Log::readable). If another writer has added more, the next append conflicts.
    async fn read_own_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError>;

    /// The record `last`, and before it those of its stream that end after `revision`.
    async fn read_stream_up_to(&self, last: u64, revision: u64) -> Result<Vec<Arc<Record>>, LogError>;

    /// Up to `limit` records of any stream that come after `sequence`, in order and up to [`Log::readable`].
    ///
    /// The newest records come from memory, so following the log costs no I/O. Large records make a page shorter:
    /// only an empty one means the end.
    async fn read_all(&self, sequence: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError>;

    /// The last sequence that this node can read. It rises as records arrive.
    fn readable(&self) -> watch::Receiver<u64>;

    /// The sequence of the last record that any node has appended.
    async fn last_sequence(&self) -> Result<u64, LogError>;

    /// The sequence just before the first record: 0, or the start of the epoch that a restore began.
    fn epoch_start(&self) -> u64;

    /// Differs between two logs, so that data derived from one is never used with another.
    fn identity(&self) -> &str;

    /// This node's own disk. An append may use its reserve, so whoever starts work checks it first.
    fn disk(&self) -> &Disk;

    /// Success means that the blob is synced to disk. What it shares with blobs before it is not stored again.
    async fn put_blob(&self, bytes: Bytes) -> Result<BlobId, LogError>;

    /// Refuses a blob that an erasure has doomed since it was put. Whoever has waited since asks just before naming it.
    async fn confirm_blob(&self, id: &BlobId) -> Result<(), LogError>;

    async fn get_blob(&self, id: &BlobId) -> Result<Option<Bytes>, LogError>;

    /// For a reader that takes the blob at its own pace.
    async fn open_blob(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError>;
}

fn check_size(bytes: &[u8], most: usize) -> Result<(), LogError> {
    if bytes.len() > most { Err(LogError::TooLarge(bytes.len())) } else { Ok(()) }
}

fn parse(sequence: u64, bytes: Bytes) -> Result<Record, LogError> {
    Record::parse(sequence, bytes).map_err(|error| LogError::Damaged(format!("record {sequence}: {error}")))
}
