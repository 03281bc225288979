//! The one thread that writes. Whatever queued up during a commit goes into the next, so many appends share a sync.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use deskhand_events::{Record, StreamId};
use foldhash::fast::RandomState;
use parking_lot::RwLock;
use rusqlite::{Connection, params_from_iter, types::ValueRef};
use tokio::sync::{mpsc, oneshot};

use super::{
    checkpoint::{Checkpointer, checkpoint, scrub},
    schema::{End, PAGE_BYTES, unsigned},
    shelf::table,
};
use crate::{
    Disk, LogError,
    blobs::{Form, Hash, Place, StoredBlob},
    pace::Pace,
    tail::Tail,
};

const MAX_BATCH: usize = 1024;
const GAP_FOR_EACH_STREAM: Duration = Duration::from_micros(32);
/// These two bound the memory that recent heads take, and the rows that opening the file has to read.
const MAX_RECENT_HEADS: usize = 2048;
const MAX_RECORDS_PAST_HEADS: u64 = 16_384;

pub(super) enum Write {
    /// Stored at the next sequence, if its stream still ends at `expected`.
    Append {
        expected: u64,
        record: Arc<Record>,
    },
    /// Stored at the sequences that they already have.
    Copy(Vec<Arc<Record>>),
    Blob(StoredBlob),
    Chunks(Vec<(Hash, Place)>),
    /// Takes the place of the records with the same sequences.
    Replace(Vec<Arc<Record>>),
    Statement(String, Vec<String>),
    /// Writes the file afresh, since removed bytes stay in its free space. Other writes wait meanwhile.
    Scrub,
}

impl Write {
    pub async fn submit(self, queue: &mpsc::Sender<Job>) -> Result<u64, LogError> {
        let (reply, outcome) = oneshot::channel();
        queue.send(Job { write: self, reply }).await.map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }
}

pub(super) fn stopped() -> LogError {
    LogError::Unavailable("its writer has stopped".into())
}

pub(super) struct Job {
    pub write: Write,
    /// Gets the last sequence as of this write.
    pub reply: oneshot::Sender<Result<u64, LogError>>,
}

impl Job {
    fn appends_to(&self) -> Option<&StreamId> {
        match &self.write {
            Write::Append { record, .. } => Some(&record.header.stream),
            _ => None,
        }
    }
}

/// The ends of the streams that have moved since the `heads` table was written.
pub(super) type RecentHeads = RwLock<HashMap<StreamId, End, RandomState>>;

pub(super) struct Writer {
    connection: Connection,
    checkpointer: Checkpointer,
    disk: Disk,
    heads_through: u64,
    last_sequence: u64,
    pub recent: Arc<RecentHeads>,
    pub tail: Arc<Tail>,
}

/// What a transaction has done so far. Nobody sees it before the commit.
#[derive(Default)]
struct Staged {
    heads: HashMap<StreamId, End, RandomState>,
    records: Vec<Arc<Record>>,
    outcomes: Vec<Result<u64, LogError>>,
    last_sequence: u64,
    bytes: usize,
    wrote_heads: bool,
}

impl Writer {
    pub fn new(connection: Connection, checkpointer: Checkpointer, disk: Disk) -> Result<Self, LogError> {
        let heads_through = connection.query_row("SELECT heads_through FROM log", [], |row| unsigned(row, 0))?;
        let mut last_sequence = heads_through;
        let mut recent = HashMap::default();
        {
            let sql = "SELECT sequence, last_revision, stream FROM records WHERE sequence > ?1 ORDER BY sequence";
            let mut query = connection.prepare(sql)?;
            let mut rows = query.query([heads_through.cast_signed()])?;
            while let Some(row) = rows.next()? {
                let end = End::from_row(row)?;
                last_sequence = end.sequence;
                recent.insert(row.get::<_, String>(2)?.parse().map_err(LogError::Damaged)?, end);
            }
        }
        let (recent, tail) = (Arc::new(RwLock::new(recent)), Arc::new(Tail::new(last_sequence)));
        Ok(Self { connection, checkpointer, disk, heads_through, last_sequence, recent, tail })
    }

    pub fn run(mut self, mut queue: mpsc::Receiver<Job>) {
        let (mut jobs, mut pace) = (Vec::new(), Pace::new(Instant::now(), GAP_FOR_EACH_STREAM));
        while queue.blocking_recv_many(&mut jobs, MAX_BATCH) > 0 {
            pace.note(Instant::now(), jobs.iter().filter_map(Job::appends_to));
            let scrubs = Vec::from_iter(jobs.extract_if(.., |job| matches!(job.write, Write::Scrub)));
            self.serve(&mut jobs);
            for job in scrubs {
                job.reply.send(scrub(&self.connection).map(|()| self.last_sequence)).ok();
            }
            if let Some(pause) = pace.pause(Instant::now()) {
                std::thread::sleep(pause);
            }
        }
        self.checkpointer.stop();
    }

    fn serve(&mut self, jobs: &mut Vec<Job>) {
        let mut committed = self.commit(jobs);
        if matches!(committed, Err(LogError::Full)) {
            // Starting the write-ahead log afresh uses space that the file already has.
            checkpoint(&self.connection);
            committed = self.commit(jobs);
        }
        let are_records = jobs.iter().all(|job| matches!(job.write, Write::Append { .. } | Write::Copy(_)));
        while matches!(committed, Err(LogError::Full)) && are_records && self.disk.draw_on_reserve() {
            committed = self.commit(jobs);
        }
        match committed {
            Ok(staged) => {
                self.publish(&staged);
                for (job, outcome) in jobs.drain(..).zip(staged.outcomes) {
                    job.reply.send(outcome).ok();
                }
                self.checkpointer.after_commit(&self.connection, staged.bytes);
            }
            // One large write must not sink the small ones that came with it.
            Err(LogError::Full) if jobs.len() > 1 => jobs.drain(..).for_each(|job| self.serve(&mut vec![job])),
            Err(error) => jobs.drain(..).for_each(|job| drop(job.reply.send(Err(error.clone())))),
        }
    }

    fn commit(&self, jobs: &mut [Job]) -> Result<Staged, LogError> {
        let transaction = self.connection.unchecked_transaction()?;
        let mut staged = Staged { last_sequence: self.last_sequence, ..Staged::default() };
        for job in jobs {
            let is_stored = self.stage(&mut job.write, &mut staged)?;
            staged.outcomes.push(if is_stored { Ok(staged.last_sequence) } else { Err(LogError::Conflict) });
        }
        if self.recent.read().len() >= MAX_RECENT_HEADS
            || staged.last_sequence - self.heads_through >= MAX_RECORDS_PAST_HEADS
        {
            self.write_heads(&mut staged)?;
        }
        transaction.commit()?;
        Ok(staged)
    }

    fn stage(&self, write: &mut Write, staged: &mut Staged) -> rusqlite::Result<bool> {
        match write {
            Write::Append { expected, record } => {
                let stream = record.header.stream.to_string();
                if self.end(&record.header.stream, &stream, staged)?.sequence != *expected {
                    return Ok(false);
                }
                Arc::make_mut(record).sequence = staged.last_sequence + 1;
                self.insert(record, &stream, *expected, staged)?;
            }
            Write::Copy(records) => {
                for record in records {
                    let stream = record.header.stream.to_string();
                    let previous = self.end(&record.header.stream, &stream, staged)?;
                    self.insert(record, &stream, previous.sequence, staged)?;
                }
            }
            Write::Blob(StoredBlob { form, id, bytes }) => {
                // A recipe changes when a sweep moves its chunks.
                let or = if *form == Form::Recipe { "REPLACE" } else { "IGNORE" };
                let sql = format!("INSERT OR {or} INTO {} VALUES (?1, ?2)", table(*form));
                staged.bytes += self.connection.prepare_cached(&sql)?.execute((id.as_str(), &bytes[..]))? * bytes.len();
            }
            Write::Replace(records) => {
                let mut update =
                    self.connection.prepare_cached("UPDATE records SET record = ?2 WHERE sequence = ?1")?;
                for record in records {
                    staged.bytes +=
                        update.execute((record.sequence.cast_signed(), ValueRef::Text(record.bytes())))? * PAGE_BYTES;
                }
            }
            Write::Statement(sql, values) => _ = self.connection.execute(sql, params_from_iter(values.iter()))?,
            Write::Scrub => {}
            Write::Chunks(chunks) => {
                let mut insert = self.connection.prepare_cached("INSERT OR IGNORE INTO chunks VALUES (?1, ?2, ?3)")?;
                for (hash, place) in chunks {
                    // Hashes are scattered, so each may dirty a page.
                    staged.bytes += insert.execute((&hash[..], &place.pack[..], place.offset))? * PAGE_BYTES;
                }
            }
        }
        Ok(true)
    }

    fn end(&self, stream: &StreamId, name: &str, staged: &Staged) -> rusqlite::Result<End> {
        let known = staged.heads.get(stream).copied().or_else(|| self.recent.read().get(stream).copied());
        known.map_or_else(|| End::stored(&self.connection, name), Ok)
    }

    fn insert(&self, record: &Arc<Record>, stream: &str, previous: u64, staged: &mut Staged) -> rusqlite::Result<()> {
        let end = End::of(record);
        self.connection.prepare_cached("INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5)")?.execute((
            end.sequence.cast_signed(),
            stream,
            end.revision.cast_signed(),
            previous.cast_signed(),
            ValueRef::Text(record.bytes()),
        ))?;
        staged.heads.insert(record.header.stream.clone(), end);
        staged.records.push(record.clone());
        staged.last_sequence = end.sequence;
        staged.bytes += record.bytes().len();
        Ok(())
    }

    fn write_heads(&self, staged: &mut Staged) -> rusqlite::Result<()> {
        let recent = self.recent.read();
        let older = recent.iter().filter(|(stream, _)| !staged.heads.contains_key(stream));
        let mut heads: Vec<_> = older.chain(&staged.heads).map(|(stream, end)| (stream.to_string(), *end)).collect();
        // In key order, each page is visited once, however small the cache.
        heads.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        let mut upsert = self.connection.prepare_cached(
            "INSERT INTO heads VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET sequence = ?2, revision = ?3",
        )?;
        for (stream, end) in heads {
            upsert.execute((stream, end.sequence.cast_signed(), end.revision.cast_signed()))?;
        }
        self.connection.execute("UPDATE log SET heads_through = ?1", [staged.last_sequence.cast_signed()])?;
        staged.wrote_heads = true;
        Ok(())
    }

    fn publish(&mut self, staged: &Staged) {
        self.last_sequence = staged.last_sequence;
        if staged.wrote_heads {
            self.heads_through = staged.last_sequence;
            self.recent.write().clear();
        } else {
            self.recent.write().extend(staged.heads.iter().map(|(stream, end)| (stream.clone(), *end)));
        }
        self.tail.extend(&staged.records);
    }
}

#[cfg(test)]
mod tests {
    use deskhand_events::{Head, Id, Name, testing};
    use serde_json::json;

    use super::{super::schema, *};

    fn append(writer: &mut Writer, sizes: &[usize]) -> Vec<Result<u64, LogError>> {
        let jobs = sizes.iter().map(|size| {
            let header = testing::header(&StreamId::task(&Name::fixed("desk"), Id::derive(size)), &Head::default());
            let record = Record::seal(header, &[json!({"type": "noted", "data": "x".repeat(*size)})]).unwrap();
            let (reply, outcome) = oneshot::channel();
            (Job { write: Write::Append { expected: 0, record: record.into() }, reply }, outcome)
        });
        let (mut jobs, outcomes): (Vec<_>, Vec<_>) = jobs.unzip();
        writer.serve(&mut jobs);
        outcomes.into_iter().map(|outcome| outcome.blocking_recv().unwrap()).collect()
    }

    #[test]
    fn a_full_disk_refuses_what_does_not_fit_and_leaves_no_gap() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.sqlite");
        let (connection, _) =
            schema::connect_writer(&path, schema::Durability::Synced, &schema::Lineage::fresh(0)).unwrap();
        let mut writer = Writer::new(connection, Checkpointer::new(&path).unwrap(), Disk::default()).unwrap();

        writer.connection.pragma_update(None, "max_page_count", 10).unwrap();
        assert!(matches!(append(&mut writer, &[1, 100_000, 2])[..], [Ok(1), Err(LogError::Full), Ok(2)]));
        writer.connection.pragma_update(None, "max_page_count", 100).unwrap();
        assert!(matches!(append(&mut writer, &[100_000])[..], [Ok(3)]));
    }
}
