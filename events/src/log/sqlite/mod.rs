//! The embedded log: one SQLite file, written by one thread.

mod checkpoint;
mod schema;
mod writer;

use std::{
    path::Path,
    sync::Arc,
    thread::{self, JoinHandle},
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row};
use tokio::sync::{mpsc, oneshot, watch};

pub(super) use self::schema::{Durability, End, Lineage};
use self::{
    checkpoint::Checkpointer,
    schema::unsigned,
    writer::{Job, RecentHeads, Write, Writer},
};
use super::{Log, LogError, MAX_BLOB_BYTES, MAX_RECORD_BYTES, check_size, tail::Tail};
use crate::{BlobId, Head, Record, StreamId};

/// Past this, an append waits for room.
const MAX_QUEUED_WRITES: usize = 4096;
/// One read from disk ends early once it holds this much.
const MAX_READ_BYTES: usize = 2 << 20;

/// Only one process may have the file open.
pub struct SqliteLog {
    lineage: Lineage,
    tail: Arc<Tail>,
    recent: Arc<RecentHeads>,
    /// For one look-up of a head, which is quicker than a hand-over to another thread.
    lookups: Mutex<Connection>,
    scans: Arc<tokio::sync::Mutex<Connection>>,
    queue: mpsc::Sender<Job>,
    /// Dropped after the queue and the readers, so the writer drains, then closes the file last.
    _writer: JoinOnDrop,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}

impl SqliteLog {
    /// Opens the file, or makes it. Its folder must exist.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, LogError> {
        Self::open_as(path.as_ref(), Durability::Synced, &Lineage::fresh(0))
    }

    /// A new file gets the lineage `new`.
    pub(super) fn open_as(path: &Path, durability: Durability, new: &Lineage) -> Result<Self, LogError> {
        let (connection, lineage) = schema::connect_writer(path, durability, new)?;
        let writer = Writer::new(connection, Checkpointer::new(path)?)?;
        let (queue, jobs) = mpsc::channel(MAX_QUEUED_WRITES);
        Ok(Self {
            lineage,
            tail: writer.tail.clone(),
            recent: writer.recent.clone(),
            lookups: Mutex::new(schema::connect(path, 64)?),
            scans: Arc::new(schema::connect(path, 128)?.into()),
            queue,
            _writer: JoinOnDrop(Some(spawn("log-writer", move || writer.run(jobs))?)),
        })
    }

    /// Stores records that already have their sequences, which must be past the end of this log.
    pub async fn copy(&self, records: Vec<Arc<Record>>) -> Result<(), LogError> {
        self.write(Write::Copy(records)).await.map(drop)
    }

    pub(super) fn end(&self, stream: &StreamId) -> Result<End, LogError> {
        let recent = self.recent.read().get(stream).copied();
        Ok(recent.map_or_else(|| End::stored(&self.lookups.lock(), &stream.to_string()), Ok)?)
    }

    async fn write(&self, write: Write) -> Result<u64, LogError> {
        let stopped = || LogError::Unavailable("its writer has stopped".into());
        let (reply, outcome) = oneshot::channel();
        self.queue.send(Job { write, reply }).await.map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }

    async fn scan<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, LogError> + Send + 'static,
    ) -> Result<T, LogError> {
        let connection = self.scans.clone().lock_owned().await;
        let reading = tokio::task::spawn_blocking(move || read(&connection));
        reading.await.map_err(|error| LogError::Unavailable(error.to_string()))?
    }
}

#[async_trait]
impl Log for SqliteLog {
    async fn append(&self, expected: &Head, record: Record) -> Result<u64, LogError> {
        check_size(record.bytes(), MAX_RECORD_BYTES)?;
        self.write(Write::Append { expected: expected.position.sequence(), record: Arc::new(record) }).await
    }

    async fn read_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let end = self.end(stream)?;
        if end.revision <= revision {
            return Ok(Vec::new());
        }
        self.scan(move |connection| read_back(connection, end.sequence, revision)).await
    }

    async fn read_all(&self, sequence: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError> {
        let sequence = sequence.max(self.lineage.epoch_start);
        if let Some(records) = self.tail.read(sequence, limit) {
            return Ok(records);
        }
        let last = self.tail.last_sequence();
        self.scan(move |connection| read_forward(connection, sequence, last, limit)).await
    }

    fn readable(&self) -> watch::Receiver<u64> {
        self.tail.readable()
    }

    async fn last_sequence(&self) -> Result<u64, LogError> {
        Ok(self.tail.last_sequence())
    }

    fn epoch_start(&self) -> u64 {
        self.lineage.epoch_start
    }

    fn identity(&self) -> &str {
        &self.lineage.identity
    }

    async fn put_blob(&self, bytes: Bytes) -> Result<BlobId, LogError> {
        check_size(&bytes, MAX_BLOB_BYTES)?;
        let id = BlobId::of(&bytes);
        self.write(Write::Blob(id.clone(), bytes)).await.map(|_| id)
    }

    async fn get_blob(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        let id = id.clone();
        self.scan(move |connection| {
            let mut query = connection.prepare_cached("SELECT bytes FROM blobs WHERE id = ?1")?;
            Ok(query.query_row([id.as_str()], |row| bytes(row, 0)).optional()?)
        })
        .await
    }
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, LogError> {
    thread::Builder::new().name(name.into()).spawn(run).map_err(|error| LogError::Unavailable(error.to_string()))
}

fn bytes(row: &Row<'_>, column: usize) -> rusqlite::Result<Bytes> {
    Ok(Bytes::copy_from_slice(row.get_ref(column)?.as_bytes()?))
}

fn read_forward(connection: &Connection, after: u64, last: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError> {
    let sql = "SELECT sequence, record FROM records WHERE sequence > ?1 AND sequence <= ?2 ORDER BY sequence";
    let mut query = connection.prepare_cached(sql)?;
    let mut rows = query.query([after.cast_signed(), last.cast_signed()])?;
    let (mut records, mut size) = (Vec::new(), 0);
    while records.len() < limit
        && size < MAX_READ_BYTES
        && let Some(row) = rows.next()?
    {
        let record = super::parse(unsigned(row, 0)?, bytes(row, 1)?)?;
        size += record.bytes().len();
        records.push(Arc::new(record));
    }
    Ok(records)
}

/// Follows a stream back from its last record to `revision`, and gives the records oldest first.
fn read_back(connection: &Connection, mut sequence: u64, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
    let transaction = connection.unchecked_transaction()?;
    let mut query = transaction.prepare_cached("SELECT previous_sequence, record FROM records WHERE sequence = ?1")?;
    let mut records = Vec::new();
    loop {
        let row =
            query.query_row([sequence.cast_signed()], |row| Ok((unsigned(row, 0)?, bytes(row, 1)?))).optional()?;
        let missing = || LogError::Damaged(format!("record {sequence} is missing or out of place"));
        let (previous, stored) = row.filter(|(previous, _)| *previous < sequence).ok_or_else(missing)?;
        let record = Arc::new(super::parse(sequence, stored)?);
        records.push(record.clone());
        if record.header.revision <= revision + 1 {
            records.reverse();
            return Ok(records);
        }
        sequence = previous;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing;

    #[tokio::test]
    async fn appends_are_guarded_and_survive_reopening() {
        let folder = tempfile::tempdir().unwrap();
        let (path, stream) = (folder.path().join("log.db"), StreamId::workspace());
        let record = |head: &Head| {
            Record::seal(testing::header(&stream, head), &[serde_json::json!({"type": "noted"})]).unwrap()
        };
        let log = SqliteLog::open(&path).unwrap();
        let empty = Head::default();
        assert_eq!(log.append(&empty, record(&empty)).await.unwrap(), 1);
        assert!(matches!(log.append(&empty, record(&empty)).await, Err(LogError::Conflict)));
        drop(log);
        let log = SqliteLog::open(&path).unwrap();
        let head = log.read_all(0, 10).await.unwrap()[0].head();
        assert_eq!(log.append(&head, record(&head)).await.unwrap(), 2);
        assert_eq!(log.read_stream(&stream, 0).await.unwrap().len(), 2);
        assert_eq!(log.read_stream(&stream, 1).await.unwrap()[0].sequence, 2);
    }
}
