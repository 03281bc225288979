//! The market log in a SQLite file of its own.

use std::{path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::Id;
use deskhand_log::LogError;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row};
use tokio::sync::oneshot;

use super::{Entry, MarketLog};
use crate::store::unavailable;

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS batches (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT,
        arrived INTEGER NOT NULL,
        key TEXT,
        batch BLOB NOT NULL
    );
    CREATE UNIQUE INDEX IF NOT EXISTS batches_by_key ON batches (key) WHERE key IS NOT NULL;
    CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value BLOB NOT NULL);
";
/// Apart from the table, so that a file from before the column gets it too.
const EXPIRY: &str = "
    ALTER TABLE batches ADD COLUMN expires INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX batches_by_expiry ON batches (expires);
    DROP INDEX IF EXISTS batches_by_arrival;
";
const CHECKPOINT: &str = "matcher";

type Waiting = (Vec<Entry>, oneshot::Sender<Result<Vec<u64>, LogError>>);

pub(crate) struct SqliteMarketLog {
    identity: String,
    writer: Arc<Mutex<Connection>>,
    reader: Arc<Mutex<Connection>>,
    queue: Arc<Mutex<Queue>>,
}

/// Appends that arrive during one commit share the next.
#[derive(Default)]
struct Queue {
    waiting: Vec<Waiting>,
    is_committing: bool,
}

pub(crate) fn connect(path: &Path, synchronous: &str) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}; PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = 33554432;"
    ))?;
    Ok(connection)
}

impl SqliteMarketLog {
    pub fn open(path: &Path) -> Result<Self, LogError> {
        let writer = connect(path, "FULL")?;
        writer.execute_batch(&format!("BEGIN; {TABLES}"))?;
        if writer.prepare("SELECT expires FROM batches").is_err() {
            writer.execute_batch(EXPIRY)?;
        }
        writer.execute("INSERT OR IGNORE INTO notes VALUES ('identity', ?1)", [Id::fresh().to_string()])?;
        writer.execute_batch("COMMIT")?;
        Ok(Self {
            identity: writer.query_row("SELECT value FROM notes WHERE name = 'identity'", [], |row| row.get(0))?,
            writer: Arc::new(Mutex::new(writer)),
            reader: Arc::new(Mutex::new(connect(path, "FULL")?)),
            queue: Arc::default(),
        })
    }
}

async fn with<T: Send + 'static>(
    connection: &Arc<Mutex<Connection>>,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, LogError> {
    let connection = connection.clone();
    Ok(tokio::task::spawn_blocking(move || work(&connection.lock())).await.map_err(unavailable)??)
}

fn stored_batch(row: &Row<'_>) -> rusqlite::Result<(u64, Bytes)> {
    Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get::<_, Vec<u8>>(1)?.into()))
}

fn drain(queue: &Mutex<Queue>, writer: &Mutex<Connection>) {
    loop {
        let group = {
            let mut queue = queue.lock();
            queue.is_committing = !queue.waiting.is_empty();
            std::mem::take(&mut queue.waiting)
        };
        if group.is_empty() {
            return;
        }
        let mut committed = commit(&mut writer.lock(), &group).map(Vec::into_iter).map_err(LogError::from);
        for (entries, answer) in group {
            // The caller may have gone away, and its events stay stored.
            drop(answer.send(match &mut committed {
                Ok(sequences) => Ok(sequences.take(entries.len()).collect()),
                Err(LogError::Full) => Err(LogError::Full),
                Err(error) => Err(unavailable(error)),
            }));
        }
    }
}

fn commit(writer: &mut Connection, group: &[Waiting]) -> rusqlite::Result<Vec<u64>> {
    let transaction = writer.transaction()?;
    let store = |entry: &Entry| {
        let key = entry.key.map(|key| key.to_string());
        let mut find = transaction.prepare_cached("SELECT sequence FROM batches WHERE key = ?1")?;
        if let Some(first) = find.query_row([&key], |row| row.get(0)).optional()? {
            return Ok(first);
        }
        let mut insert =
            transaction.prepare_cached("INSERT INTO batches (arrived, key, batch, expires) VALUES (?1, ?2, ?3, ?4)")?;
        insert.insert((entry.arrived, &key, &entry.bytes[..], entry.expires))
    };
    let entries = group.iter().flat_map(|(entries, _)| entries);
    let sequences = entries.map(|entry| store(entry).map(i64::cast_unsigned)).collect::<Result<_, _>>()?;
    transaction.commit()?;
    Ok(sequences)
}

#[async_trait]
impl MarketLog for SqliteMarketLog {
    fn identity(&self) -> &str {
        &self.identity
    }

    async fn append(&self, entries: Vec<Entry>) -> Result<Vec<u64>, LogError> {
        let (answer, answered) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            queue.waiting.push((entries, answer));
            if !std::mem::replace(&mut queue.is_committing, true) {
                let (queue, writer) = (self.queue.clone(), self.writer.clone());
                tokio::task::spawn_blocking(move || drain(&queue, &writer));
            }
        }
        answered.await.map_err(unavailable)?
    }

    async fn read(&self, after: u64, through: u64, limit: usize) -> Result<Vec<(u64, Bytes)>, LogError> {
        with(&self.reader, move |reader| {
            let sql = "SELECT sequence, batch FROM batches WHERE sequence > ?1 AND sequence <= ?2 ORDER BY 1 LIMIT ?3";
            let mut query = reader.prepare_cached(sql)?;
            query.query_map((after.cast_signed(), through.cast_signed(), limit as i64), stored_batch)?.collect()
        })
        .await
    }

    async fn last_sequence(&self) -> Result<u64, LogError> {
        let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'batches'";
        with(&self.reader, |reader| reader.query_row(sql, [], |row| row.get(0)).map(i64::cast_unsigned)).await
    }

    async fn next_lasting(&self, after: u64) -> Result<Option<(u64, Bytes)>, LogError> {
        let sql = "SELECT sequence, batch FROM batches WHERE expires = 0 AND sequence > ?1 ORDER BY 1 LIMIT 1";
        with(&self.reader, move |reader| reader.query_row(sql, [after.cast_signed()], stored_batch).optional()).await
    }

    async fn forget(&self, through: u64) -> Result<(), LogError> {
        // Short transactions let appends in between.
        let sql = "DELETE FROM batches WHERE sequence IN
                   (SELECT sequence FROM batches WHERE expires = 1 AND sequence <= ?1 LIMIT 200)";
        while with(&self.writer, move |writer| writer.execute(sql, [through.cast_signed()])).await? > 0 {}
        Ok(())
    }

    async fn note(&self, name: &str) -> Result<(Option<Bytes>, u64), LogError> {
        let (sql, name) = ("SELECT value FROM notes WHERE name = ?1", name.to_owned());
        let value =
            with(&self.reader, |reader| reader.query_row(sql, [name], |row| row.get::<_, Vec<u8>>(0)).optional());
        Ok((value.await?.map(Bytes::from), 0))
    }

    /// There is no other node, so revisions are not counted.
    async fn save_note(&self, name: &str, bytes: Bytes, _replaces: Option<u64>) -> Result<u64, LogError> {
        let (sql, name) = ("INSERT OR REPLACE INTO notes VALUES (?1, ?2)", name.to_owned());
        with(&self.writer, move |writer| writer.execute(sql, (name, &bytes[..])).map(|_| 0)).await
    }

    async fn checkpoint(&self) -> Result<Option<Bytes>, LogError> {
        Ok(self.note(CHECKPOINT).await?.0)
    }

    async fn save_checkpoint(&self, bytes: Bytes) -> Result<(), LogError> {
        self.save_note(CHECKPOINT, bytes, None).await.map(drop)
    }

    async fn announce_matched(&self, _sequence: u64) {}
}
