//! The embedded log: one SQLite file, written by one thread.

mod checkpoint;
mod lane;
mod schema;
mod shelf;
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
use tokio::sync::{mpsc, watch};

pub use self::schema::means_disk_full;
pub(super) use self::{
    schema::{Durability, End, Lineage},
    shelf::FileShelf,
};
use deskhand_events::{BlobId, Head, Record, StreamId};

use self::{
    checkpoint::Checkpointer,
    lane::Lane,
    schema::unsigned,
    writer::{Job, RecentHeads, Write, Writer},
};
use super::{
    Chain, Disk, Log, LogError, MAX_BLOB_BYTES, MAX_RECORD_BYTES, OpenBlob, Stored, blobs, check_size, tail::Tail,
};

/// Past this, an append waits for room.
const MAX_QUEUED_WRITES: usize = 4096;
/// One read from disk ends early once it holds this much.
const MAX_READ_BYTES: usize = 2 << 20;
/// Reading this many events of a stream is quicker than a hand-over to another thread.
const FEW_EVENTS: u64 = 32;
const VERIFY_PAGE: usize = 256;

/// Each has a connection of its own.
#[derive(Clone, Copy)]
pub(super) enum BlobReader {
    Actor,
    Person,
    Scan,
}

/// Only one process may have the file open.
pub struct SqliteLog {
    lineage: Lineage,
    disk: Disk,
    pub(super) doomed: blobs::Doomed,
    tail: Arc<Tail>,
    recent: Arc<RecentHeads>,
    /// For a head or a few events, on the caller's thread.
    lookups: Mutex<Connection>,
    /// For the streams and blobs that actors wait for.
    actors: Lane,
    /// For whoever follows or checks the whole log.
    scans: Lane,
    /// For the streams and blobs that people look at.
    readers: Lane,
    fault: watch::Sender<Option<String>>,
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
        Self::open_as(path.as_ref(), Durability::Synced, &Lineage::fresh(0), Disk::default())
    }

    /// A new file gets the lineage `new`.
    pub(super) fn open_as(path: &Path, durability: Durability, new: &Lineage, disk: Disk) -> Result<Self, LogError> {
        let (connection, lineage) = schema::connect_writer(path, durability, new)?;
        let writer = Writer::new(connection, Checkpointer::new(path)?, disk.clone())?;
        let (queue, jobs) = mpsc::channel(MAX_QUEUED_WRITES);
        Ok(Self {
            lineage,
            disk,
            doomed: blobs::Doomed::default(),
            tail: writer.tail.clone(),
            recent: writer.recent.clone(),
            lookups: Mutex::new(schema::connect(path, 64)?),
            actors: Lane::open(path)?,
            scans: Lane::open(path)?,
            readers: Lane::open(path)?,
            fault: watch::Sender::new(None),
            queue,
            _writer: JoinOnDrop(Some(spawn("log-writer", move || writer.run(jobs))?)),
        })
    }

    /// Stores records that already have their sequences, which must be past the end of this log.
    pub(super) async fn copy(&self, records: Vec<Arc<Record>>) -> Result<(), LogError> {
        Write::Copy(records).submit(&self.queue).await.map(drop)
    }

    pub(super) async fn replace(&self, records: &[Arc<Record>]) -> Result<(), LogError> {
        Write::Replace(records.to_vec()).submit(&self.queue).await?;
        self.tail.replace(records);
        Ok(())
    }

    pub(super) async fn scrub(&self) -> Result<(), LogError> {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let bytes = self.lookups.lock().query_row(size, [], |row| unsigned(row, 0))?;
        // The new file passes through a temporary one, and through the write-ahead log.
        self.disk.check_for(2 * bytes)?;
        Write::Scrub.submit(&self.queue).await.map(drop)
    }

    pub(super) fn end(&self, stream: &StreamId) -> Result<End, LogError> {
        let recent = self.recent.read().get(stream).copied();
        Ok(recent.map_or_else(|| End::stored(&self.lookups.lock(), &stream.to_string()), Ok)?)
    }

    pub(super) fn fault(&self) -> watch::Receiver<Option<String>> {
        self.fault.subscribe()
    }

    pub(super) fn check_fault(&self) -> Result<(), LogError> {
        self.fault.borrow().as_deref().map_or(Ok(()), |fault| Err(halted(fault)))
    }

    /// Refuses every later write, and gives the error that they will get.
    pub(super) fn halt(&self, damage: String) -> LogError {
        let error = halted(&damage);
        if self.fault.borrow().is_none() {
            tracing::error!("{error}");
            self.fault.send_replace(Some(damage));
        }
        error
    }

    pub(super) fn shelf(&self, reader: BlobReader) -> FileShelf {
        let lane = match reader {
            BlobReader::Actor => &self.actors,
            BlobReader::Person => &self.readers,
            BlobReader::Scan => &self.scans,
        };
        FileShelf { lane: lane.clone(), queue: self.queue.downgrade() }
    }

    /// Passes the rows on disk, never the tail, through `chain`. Gives the last sequence.
    pub(super) async fn scan_into(&self, chain: &mut Chain) -> Result<u64, LogError> {
        let last = self.tail.last_sequence();
        while chain.wants(last) {
            let after = chain.last_sequence();
            let page = self.scans.read(move |connection| {
                // Pages that were cached before the file was harmed would hide the harm.
                connection.execute_batch("PRAGMA shrink_memory")?;
                read_rows(connection, after, last, VERIFY_PAGE)
            });
            let rows = page.await?;
            if rows.is_empty() {
                break;
            }
            rows.into_iter().for_each(|row| drop(chain.check(row)));
        }
        Ok(last)
    }
}

#[async_trait]
impl Log for SqliteLog {
    async fn append(&self, expected: &Head, record: Record) -> Result<u64, LogError> {
        check_size(record.bytes(), MAX_RECORD_BYTES)?;
        self.check_fault()?;
        Write::Append { expected: expected.position.sequence(), record: Arc::new(record) }.submit(&self.queue).await
    }

    async fn read_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let end = self.end(stream)?;
        if end.revision <= revision { Ok(Vec::new()) } else { self.read_stream_up_to(end.sequence, revision).await }
    }

    async fn read_own_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let end = self.end(stream)?;
        if end.revision <= revision {
            return Ok(Vec::new());
        } else if end.revision - revision <= FEW_EVENTS {
            return read_back(&self.lookups.lock(), end.sequence, revision);
        }
        self.actors.read(move |connection| read_back(connection, end.sequence, revision)).await
    }

    async fn read_stream_up_to(&self, last: u64, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        self.readers.read(move |connection| read_back(connection, last, revision)).await
    }

    async fn read_all(&self, sequence: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError> {
        let sequence = sequence.max(self.lineage.epoch_start);
        if let Some(records) = self.tail.read(sequence, limit) {
            return Ok(records);
        }
        let last = self.tail.last_sequence();
        self.scans
            .read(move |connection| {
                let rows = read_rows(connection, sequence, last, limit)?;
                let mut records = rows.into_iter().map(|row| super::parse(row.sequence, row.bytes).map(Arc::new));
                // A damaged record ends the page before it, and fails the page that starts with it.
                let first = records.next().transpose()?;
                Ok(first.into_iter().chain(records.map_while(Result::ok)).collect())
            })
            .await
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

    fn disk(&self) -> &Disk {
        &self.disk
    }

    async fn put_blob(&self, bytes: Bytes) -> Result<BlobId, LogError> {
        check_size(&bytes, MAX_BLOB_BYTES)?;
        self.check_fault()?;
        // It passes through the write-ahead log.
        self.disk.check_for(2 * bytes.len() as u64)?;
        blobs::put(&self.shelf(BlobReader::Actor), &self.doomed, bytes).await
    }

    async fn confirm_blob(&self, id: &BlobId) -> Result<(), LogError> {
        blobs::confirm(&self.shelf(BlobReader::Actor), &self.doomed, id).await
    }

    async fn get_blob(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        blobs::get(Arc::new(self.shelf(BlobReader::Actor)), id).await
    }

    async fn open_blob(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        blobs::open(Arc::new(self.shelf(BlobReader::Person)), id).await
    }
}

fn halted(damage: &str) -> LogError {
    LogError::Damaged(format!(
        "{damage}. This server serves reads and starts nothing. Run `deskhand log verify`, and restore a backup."
    ))
}

/// Removes a database, if it is there, with the files that SQLite keeps beside it.
pub(super) fn remove_files(path: &Path) -> Result<(), LogError> {
    let files = [path.with_extension("sqlite-wal"), path.with_extension("sqlite-shm"), path.into()];
    Ok(files.iter().filter(|file| file.exists()).try_for_each(std::fs::remove_file)?)
}

fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, LogError> {
    thread::Builder::new().name(name.into()).spawn(run).map_err(|error| LogError::Unavailable(error.to_string()))
}

fn bytes(row: &Row<'_>, column: usize) -> rusqlite::Result<Bytes> {
    Ok(Bytes::copy_from_slice(row.get_ref(column)?.as_bytes()?))
}

fn read_rows(connection: &Connection, after: u64, last: u64, limit: usize) -> Result<Vec<Stored>, LogError> {
    let sql =
        "SELECT sequence, previous_sequence, record FROM records WHERE sequence > ?1 AND sequence <= ?2 ORDER BY 1";
    let mut query = connection.prepare_cached(sql)?;
    let mut rows = query.query([after.cast_signed(), last.cast_signed()])?;
    let (mut records, mut size) = (Vec::new(), 0);
    while records.len() < limit
        && size < MAX_READ_BYTES
        && let Some(row) = rows.next()?
    {
        let stored =
            Stored { sequence: unsigned(row, 0)?, previous_sequence: Some(unsigned(row, 1)?), bytes: bytes(row, 2)? };
        size += stored.bytes.len();
        records.push(stored);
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
