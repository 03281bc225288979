//! Folds records into memory, and saves them to the file in batches.

use std::{
    collections::HashSet,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use deskhand_events::{Kind, Name, StreamId, Wake};
use deskhand_log::{Log, LogError};
use rusqlite::{Connection, ErrorCode, params};
use tokio::task::JoinHandle;

use super::{
    batch::{self, Batch, Decoded},
    file::{self, Progress},
};
use crate::{
    Change, Latest, Table, ViewError,
    aggregates::{State, maker},
    sql::{Json, Statements, Text, Unsigned},
    store::{Entry, Saved, Store},
};

/// Together these bound the memory that is pinned between two commits.
const MAX_UNSAVED_IDLE: usize = 256;
const MAX_UNSAVED_STREAMS: usize = 16_384;
const MAX_UNSAVED_RECORDS: u64 = 50_000;

pub(crate) struct Writer {
    pub store: Arc<Store>,
    /// The projects whose files have changed since their watchers were last woken.
    pub changed_files: HashSet<Name>,
    db: Connection,
    tables: Vec<Box<dyn Table>>,
    applied: Progress,
    saved: u64,
    /// How many of the unsaved streams have work to do now, and so will change again soon.
    busy: usize,
    /// While far behind, the next batch is read as this one is folded.
    read_ahead: Option<JoinHandle<Batch>>,
}

impl Writer {
    /// Goes on from the file's position, or from the start if the file is of no use.
    pub async fn open(path: &Path, log: &dyn Log) -> Result<Self, ViewError> {
        match Self::resume(path, log).await? {
            Some(writer) => Ok(writer),
            None => file::create(path, log).and_then(|(db, progress)| Self::new(path, db, progress, true)),
        }
    }

    pub async fn resume(path: &Path, log: &dyn Log) -> Result<Option<Self>, ViewError> {
        file::open(path, log).await?.map(|(db, progress)| Self::new(path, db, progress, false)).transpose()
    }

    /// Starts afresh beside the file at `path`, whose place it takes with [`Writer::move_to`].
    pub fn draft(path: &Path, log: &dyn Log) -> Result<Self, ViewError> {
        let (db, progress) = file::create_draft(path, log)?;
        Self::new(&file::draft(path), db, progress, true)
    }

    /// Puts the file that this writer has rebuilt in the place of the one at `path`.
    pub fn move_to(mut self, path: &Path) -> Result<Self, ViewError> {
        self.commit()?;
        drop(self.store);
        Self::new(path, file::replace(path, self.db)?, self.applied, true)
    }

    fn new(path: &Path, db: Connection, applied: Progress, is_new: bool) -> Result<Self, ViewError> {
        let store = Arc::new(Store::open(path, is_new)?);
        Ok(Self {
            store,
            changed_files: HashSet::new(),
            db,
            tables: crate::tables(),
            saved: applied.sequence,
            applied,
            busy: 0,
            read_ahead: None,
        })
    }

    pub fn applied(&self) -> u64 {
        self.applied.sequence
    }

    pub fn saved(&self) -> u64 {
        self.saved
    }

    pub fn is_full(&self) -> bool {
        let unsaved = self.store.memory().unsaved.len();
        // Each commit saves every busy stream again, so the more there are, the more idle ones it takes to force one.
        unsaved - self.busy >= MAX_UNSAVED_IDLE.max(3 * self.busy)
            || unsaved >= MAX_UNSAVED_STREAMS
            || self.applied() - self.saved >= MAX_UNSAVED_RECORDS
    }

    pub async fn catch_up(&mut self, log: &Arc<dyn Log>, target: u64) -> Result<(), ViewError> {
        while self.applied() < target {
            self.follow(log, target).await?;
            if self.is_full() {
                self.commit()?;
            }
        }
        Ok(())
    }

    /// Folds the next batch of a log that is readable up to `readable`, and gives its records.
    pub async fn follow(&mut self, log: &Arc<dyn Log>, readable: u64) -> Result<Vec<Decoded>, ViewError> {
        let records = match self.read_ahead.take() {
            Some(reading) => reading.await.map_err(|_| ViewError::Closed)?,
            None => batch::read(&**log, self.applied()).await,
        };
        if self.db.is_autocommit() {
            self.db.run("BEGIN", [])?;
        }
        let records = match records {
            // The record's stream is unknown. Its next record will not follow on, which marks it unreadable.
            Err(LogError::Damaged(reason)) => {
                self.applied = Progress { sequence: self.applied() + 1, hash: String::new() };
                tracing::error!(sequence = self.applied(), reason, "skipping a record that cannot be read");
                return Ok(Vec::new());
            }
            other => other?,
        };
        if let Some(end) = records.last().map(|last| last.record.sequence)
            && readable.saturating_sub(end) > batch::MAX_RECORDS as u64
        {
            self.read_ahead = Some(batch::read_ahead(log.clone(), end));
        }
        for decoded in &records {
            self.apply(decoded)?;
            self.applied.sequence = decoded.record.sequence;
        }
        match records.last() {
            Some(last) => self.applied.hash.clone_from(&last.record.hash),
            None => self.applied = Progress { sequence: readable, hash: String::new() },
        }
        Ok(records)
    }

    fn apply(&mut self, decoded: &Decoded) -> Result<(), ViewError> {
        let record = &*decoded.record;
        let (header, stream) = (&record.header, &record.header.stream);
        let maker = maker(stream.kind);
        let mut memory = self.store.memory();
        let unsaved = memory.unsaved.remove(stream);
        self.busy -= usize::from(unsaved.as_ref().is_some_and(|entry| entry.wake == Wake::Now));
        let known = match unsaved.or_else(|| memory.cache.remove(stream).map(|(_, entry)| entry)) {
            Some(entry) => Some(entry),
            None if record.header.revision == 1 && memory.absent.get(stream).is_some() => None,
            None => parking_lot::MutexGuard::unlocked(&mut memory, || self.store.load(&self.db, stream))?,
        };
        let Entry { number, state, saved, .. } = known.unwrap_or_else(|| {
            if stream.kind == Kind::Task {
                memory.new_tasks.insert(stream.key.clone(), stream.project.clone());
            }
            Entry { number: record.sequence, state: Ok(maker.empty()), wake: Wake::Never, saved: None }
        });
        if let Some(command) = header.origin.command {
            memory.commands.insert((stream.clone(), command.key), command.content);
        }
        let state = state.and_then(|state| fold(state, decoded));
        let wake = if state.is_ok() { header.wake } else { Wake::Never };
        memory.unsaved.insert(stream.clone(), Entry { number, state: state.clone(), wake, saved });
        drop(memory);
        self.busy += usize::from(wake == Wake::Now);

        let (Ok(state), Ok(events)) = (state, &decoded.events) else { return Ok(()) };
        let change = Change { record, latest: Latest { stream, number, state: &*state }, events: &**events };
        if crate::sessions::may_change_chat(&change) {
            self.store.memory().last_chat = record.sequence;
        }
        if stream.kind == Kind::Note {
            self.store.memory().last_note = record.sequence;
        }
        let files = crate::files::changes(&change)
            .map(|(_, path, blob)| ((stream.project.clone(), path.to_owned()), blob.cloned()));
        let mut files = files.peekable();
        if files.peek().is_some() {
            // Under one lock, or a listing could be kept that has only some of them.
            let mut memory = self.store.memory();
            memory.files.extend(files);
            memory.last_file = record.sequence;
            self.changed_files.insert(stream.project.clone());
        }
        each_table(&mut self.tables, Some(stream), |table| table.apply(&change, &self.db))
    }

    /// Saves everything that was applied, and the position, in one transaction.
    pub fn commit(&mut self) -> Result<(), ViewError> {
        if self.db.is_autocommit() {
            return Ok(());
        }
        let mut entries: Vec<_> =
            self.store.memory().unsaved.iter().map(|(stream, entry)| (stream.clone(), entry.clone())).collect();
        entries.sort_unstable_by_key(|(_, entry)| entry.number);
        for (stream, entry) in &mut entries {
            self.save(stream, entry)?;
        }
        self.save_commands()?;
        each_table(&mut self.tables, None, |table| table.flush(&self.db))?;
        self.db
            .run("UPDATE progress SET sequence = ?, hash = ?", params![Unsigned(self.applied()), self.applied.hash])?;
        self.db.run("COMMIT", [])?;
        (self.saved, self.busy) = (self.applied(), 0);

        let mut memory = self.store.memory();
        memory.commits += 1;
        memory.unsaved.clear();
        memory.commands.clear();
        memory.new_tasks.clear();
        memory.files.clear();
        for (stream, entry) in entries {
            memory.absent.remove(&stream);
            // A task that waits or has ended may not be looked at for days.
            if stream.kind == Kind::Task && entry.wake != Wake::Now {
                memory.cache.remove(&stream);
            } else {
                memory.cache.insert(stream, entry);
            }
        }
        Ok(())
    }

    fn save(&mut self, stream: &StreamId, entry: &mut Entry) -> Result<(), ViewError> {
        let (db, number, project) = (&self.db, Unsigned(entry.number), stream.project.as_str());
        if entry.saved.is_none() {
            let name = params![number, stream.key.as_str(), stream.kind.as_str(), project];
            db.run("INSERT INTO streams VALUES (?, ?, ?, ?)", name)?;
        }
        if entry.wake != entry.saved.map_or(Wake::Never, |saved| saved.wake) {
            match entry.wake {
                Wake::Never => db.run("DELETE FROM wakes WHERE project = ? AND stream = ?", params![project, number]),
                wake => db.run("REPLACE INTO wakes VALUES (?, ?, ?)", params![project, number, Json(wake)]),
            }?;
        }
        let snapshot = entry.state.clone().and_then(|state| {
            state.encode().map_err(|error| report(stream, format!("its state cannot be saved: {error}")))
        });
        entry.saved = Some(Saved { wake: entry.wake, bytes: snapshot.as_ref().map_or(0, Vec::len) });
        match snapshot {
            Ok(bytes) => db.run(
                "INSERT INTO snapshots VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2",
                params![number, bytes],
            ),
            Err(reason) => db.run("REPLACE INTO unreadable VALUES (?, ?)", params![number, reason]),
        }?;
        let Ok(state) = &entry.state else { return Ok(()) };
        let latest = Latest { stream, number: entry.number, state: &**state };
        each_table(&mut self.tables, Some(stream), |table| table.settle(&latest, db))
    }

    fn save_commands(&self) -> Result<(), ViewError> {
        let mut commands: Vec<_> = {
            let memory = self.store.memory();
            let numbered = |((stream, key), content): (&(StreamId, _), &_)| {
                Some((memory.unsaved.get(stream)?.number, *key, *content))
            };
            memory.commands.iter().filter_map(numbered).collect()
        };
        commands.sort_unstable();
        for (number, key, content) in commands {
            let content = (content != key).then_some(Text(content));
            self.db.run("REPLACE INTO commands VALUES (?, ?, ?)", params![Unsigned(number), Text(key), content])?;
        }
        Ok(())
    }
}

fn fold(state: Arc<dyn State>, Decoded { record, events }: &Decoded) -> Result<Arc<dyn State>, Arc<str>> {
    let header = &record.header;
    let outcome = if header.revision != state.head().revision + 1 || header.previous != state.head().hash {
        Err("it does not follow on from the record before".to_owned())
    } else {
        events.as_ref().map_err(String::clone).and_then(|events| {
            catch_unwind(AssertUnwindSafe(|| state.fold(record, events))).map_err(|_| "folding it panicked".to_owned())
        })
    };
    outcome.map_err(|reason| report(&header.stream, format!("at revision {}, {reason}", header.revision)))
}

fn report(stream: &StreamId, reason: String) -> Arc<str> {
    tracing::error!(%stream, reason, "a stream cannot be read");
    reason.into()
}

/// A fault of the file fails the transaction. A table's own fault would recur on every try, so it costs only the row.
fn each_table(
    tables: &mut [Box<dyn Table>],
    stream: Option<&StreamId>,
    mut step: impl FnMut(&mut dyn Table) -> rusqlite::Result<()>,
) -> Result<(), ViewError> {
    use ErrorCode::{CannotOpen, DatabaseBusy, DatabaseCorrupt, DiskFull, NotADatabase, OutOfMemory, SystemIoFailure};
    for table in tables {
        let reason = match catch_unwind(AssertUnwindSafe(|| step(&mut **table))) {
            Ok(Ok(())) => continue,
            Ok(Err(error)) => match error.sqlite_error_code() {
                Some(
                    CannotOpen | DatabaseBusy | DatabaseCorrupt | DiskFull | NotADatabase | OutOfMemory
                    | SystemIoFailure,
                ) => return Err(error.into()),
                _ => error.to_string(),
            },
            Err(_) => "it panicked".to_owned(),
        };
        tracing::error!(stream = stream.map(tracing::field::display), reason, "a table missed a change");
    }
    Ok(())
}
