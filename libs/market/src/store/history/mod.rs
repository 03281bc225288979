//! This node's index of the market log, by ticker and time. It can always be rebuilt from the log.
//!
//! Prices gather in memory and go to disk as packed chunks, so a tick costs no row. What a crash loses from memory
//! is read from the log again, and every other write can be repeated without harm.

mod arrivals;
mod chunk;
mod closes;
mod events;
mod prices;
mod scan;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use deskhand_events::market::{Batch, MarketEvent, Mode, Ticker};
use deskhand_log::LogError;
use parking_lot::{Mutex, RwLock};
use rusqlite::Connection;

pub(crate) use self::arrivals::Arrived;
pub(super) use self::events::Novelty;
use self::{arrivals::Entry, prices::Held};
pub use self::{
    closes::{Adjustments, Close, Record},
    events::Recorded,
    prices::Quote,
    scan::Scan,
};
use super::{log::connect, unavailable};

/// Raise this when a table changes, and the index is rebuilt.
const VERSION: i64 = 2;
const TABLES: &str = "
    CREATE TABLE progress (version INTEGER NOT NULL, log TEXT NOT NULL, flushed INTEGER NOT NULL);
    CREATE TABLE chunks (
        ticker TEXT NOT NULL,
        first_at INTEGER NOT NULL,
        first_batch INTEGER NOT NULL,
        last_batch INTEGER NOT NULL,
        mode INTEGER NOT NULL,
        source TEXT NOT NULL,
        summary BLOB NOT NULL,
        ticks BLOB NOT NULL
    );
    CREATE INDEX chunks_by_time ON chunks (ticker, first_at);
    CREATE INDEX chunks_by_arrival ON chunks (mode, last_batch);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        at INTEGER NOT NULL,
        arrived INTEGER NOT NULL,
        source TEXT NOT NULL,
        batch INTEGER NOT NULL,
        place INTEGER NOT NULL,
        mode INTEGER NOT NULL,
        event TEXT NOT NULL
    );
    -- Every arrival of an event that came more than once.
    CREATE TABLE repeats (
        key TEXT NOT NULL,
        arrived INTEGER NOT NULL,
        batch INTEGER NOT NULL,
        place INTEGER NOT NULL,
        mode INTEGER NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (key, batch, place)
    );
    CREATE INDEX events_by_time ON events (kind, at);
    CREATE TABLE mentions (
        ticker TEXT NOT NULL,
        kind TEXT NOT NULL,
        at INTEGER NOT NULL,
        id INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
        PRIMARY KEY (ticker, kind, at, id)
    ) WITHOUT ROWID;
    CREATE INDEX mentions_by_event ON mentions (id);
";
const FLUSH_BYTES: usize = 32 << 20;
const FLUSH_EVERY: Duration = Duration::from_secs(60);
const MAX_HELD_TICKERS: usize = 200_000;
const MAX_IDLE_READERS: usize = 4;

pub(super) struct History {
    path: PathBuf,
    writer: Mutex<Writer>,
    readers: Mutex<Vec<Connection>>,
    held: RwLock<HashMap<Ticker, Held>>,
}

struct Writer {
    connection: Connection,
    held_bytes: usize,
    flushed_at: Instant,
}

impl History {
    /// Also gives the last batch that the index holds. An index of another log, or a damaged one, starts afresh.
    pub fn open(path: &Path, log: &str, last_sequence: u64) -> Result<(Self, u64), LogError> {
        let resume = || -> rusqlite::Result<_> {
            let connection = connect(path, "NORMAL")?;
            let sql = "SELECT flushed FROM progress WHERE version = ?1 AND log = ?2 AND flushed <= ?3";
            let flushed: i64 =
                connection.query_row(sql, (VERSION, log, last_sequence.cast_signed()), |row| row.get(0))?;
            Ok((connection, flushed.cast_unsigned()))
        };
        let (connection, flushed) = resume().or_else(|_| create(path, log).map(|connection| (connection, 0)))?;
        connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA cache_size = -8192")?;
        let writer = Mutex::new(Writer { connection, held_bytes: 0, flushed_at: Instant::now() });
        Ok((Self { path: path.into(), writer, readers: Mutex::default(), held: RwLock::default() }, flushed))
    }

    /// All or nothing, so that it can be tried again.
    pub fn apply(&self, batches: &[Arc<Batch>]) -> Result<(), LogError> {
        let mut writer = self.writer.lock();
        // Memory stays bounded even while the disk refuses a flush.
        if writer.held_bytes > 4 * FLUSH_BYTES {
            self.flush(&mut writer, batches.first().map_or(0, |batch| batch.sequence - 1))?;
        }
        let transaction = writer.connection.transaction()?;
        for batch in batches {
            for (entry, event) in Entry::all(batch).filter(|(_, event)| !matches!(event, MarketEvent::Price(_))) {
                events::store(&transaction, event, batch, entry)?;
            }
        }
        transaction.commit()?;
        for batch in batches {
            let (source, mut held) = (Arc::from(batch.source.as_str()), self.held.write());
            for (entry, event) in Entry::all(batch) {
                writer.held_bytes += prices::hold(&mut held, event, (&source, batch.mode), entry);
            }
        }
        Ok(())
    }

    pub fn flush_if_due(&self, applied: u64) -> Result<(), LogError> {
        let mut writer = self.writer.lock();
        if writer.held_bytes < FLUSH_BYTES && writer.flushed_at.elapsed() < FLUSH_EVERY {
            return Ok(());
        }
        self.flush(&mut writer, applied)
    }

    #[cfg(test)]
    pub fn flush_now(&self, applied: u64) -> Result<(), LogError> {
        self.flush(&mut self.writer.lock(), applied)
    }

    fn flush(&self, writer: &mut Writer, applied: u64) -> Result<(), LogError> {
        let transaction = writer.connection.transaction()?;
        // A copy, so that no reader of a last price waits for the disk.
        let mut chunks: Vec<_> = (self.held.read().iter())
            .flat_map(|(ticker, held)| held.chunks.iter().map(|chunk| (*ticker, chunk.clone())))
            .collect();
        chunks.sort_by_key(|(ticker, _)| *ticker);
        chunks.iter().try_for_each(|(ticker, chunk)| chunk.insert(&transaction, *ticker))?;
        transaction.execute("UPDATE progress SET flushed = ?1", [applied.cast_signed()])?;
        transaction.commit()?;
        let mut held = self.held.write();
        if held.len() > MAX_HELD_TICKERS {
            held.clear();
        }
        held.values_mut().for_each(|held| held.chunks = Vec::new());
        (writer.held_bytes, writer.flushed_at) = (0, Instant::now());
        Ok(())
    }

    /// Removes the live prices that came up to the batch `through`.
    pub fn forget(&self, through: u64) -> Result<(), LogError> {
        let sql = "DELETE FROM chunks WHERE rowid IN
                   (SELECT rowid FROM chunks WHERE mode = ?1 AND last_batch <= ?2 LIMIT 500)";
        while self.writer.lock().connection.execute(sql, (Mode::Live as u8, through.cast_signed()))? > 0 {}
        self.held.write().values_mut().for_each(|held| held.forget(through));
        Ok(())
    }

    /// What each event would add to the history, given the events before it.
    pub fn novelties(&self, events: &[MarketEvent], mode: Mode) -> Result<Vec<Novelty>, LogError> {
        let known_prices = self.known_prices(events, mode)?;
        let mut keys = HashSet::new();
        self.read(|reader| {
            let novelty = |event: &MarketEvent| match event {
                MarketEvent::Price(price) if known_prices.contains(&(price.ticker, price.at, price.price)) => {
                    Ok(Novelty::Known)
                }
                MarketEvent::Price(_) => Ok(Novelty::New),
                _ if !keys.insert(events::key(event)) => Ok(Novelty::Known),
                _ => events::novelty(reader, event),
            };
            events.iter().map(novelty).collect()
        })
    }

    fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T, LogError>) -> Result<T, LogError> {
        let idle = self.readers.lock().pop();
        let reader = idle.map_or_else(|| connect(&self.path, "NORMAL"), Ok)?;
        let result = read(&reader);
        let mut readers = self.readers.lock();
        if readers.len() < MAX_IDLE_READERS {
            readers.push(reader);
        }
        result
    }
}

fn create(path: &Path, log: &str) -> Result<Connection, LogError> {
    for ending in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(ending);
        match std::fs::remove_file(file) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => return Err(unavailable(error)),
            _ => {}
        }
    }
    let connection = connect(path, "OFF")?;
    connection.execute_batch(&format!("BEGIN; {TABLES}"))?;
    connection.execute("INSERT INTO progress VALUES (?1, ?2, 0)", (VERSION, log))?;
    connection.execute_batch("COMMIT; PRAGMA synchronous = NORMAL")?;
    Ok(connection)
}

fn damaged() -> LogError {
    LogError::Damaged("the market index cannot be read; stop the node and delete market-index.sqlite".into())
}
