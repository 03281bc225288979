//! The file's tables, and how connections to it are made.

use std::{path::Path, time::Duration};

use deskhand_events::Record;
use rusqlite::{Connection, ErrorCode, OptionalExtension, ffi};

use crate::LogError;

/// An index on `records (stream)` would dirty a page for each stream in each commit. So each row points to its
/// stream's previous one, and `heads` is brought up to date only now and then, as far as `log.heads_through`.
const TABLES: &str = "
    CREATE TABLE log (identity TEXT NOT NULL, epoch_start INTEGER NOT NULL, heads_through INTEGER NOT NULL);
    CREATE TABLE records (
        sequence INTEGER PRIMARY KEY,
        stream TEXT NOT NULL,
        last_revision INTEGER NOT NULL,
        previous_sequence INTEGER NOT NULL,
        record TEXT NOT NULL
    );
    CREATE TABLE heads (stream TEXT PRIMARY KEY, sequence INTEGER NOT NULL, revision INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE blobs (id TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
";
/// What each version from 2 on has added. A program that knows only an older one refuses the file.
const ADDED: [&str; 2] = [
    "CREATE TABLE recipes (id TEXT NOT NULL UNIQUE, bytes BLOB NOT NULL);
     CREATE TABLE chunks (hash BLOB PRIMARY KEY, pack BLOB NOT NULL, start INTEGER NOT NULL) WITHOUT ROWID;",
    "CREATE TABLE named_values (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;",
];
const VERSION: u32 = ADDED.len() as u32 + 1;
pub(super) const PAGE_BYTES: usize = 8192;

/// What tells one log from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lineage {
    pub identity: String,
    pub epoch_start: u64,
}

impl Lineage {
    pub fn fresh(epoch_start: u64) -> Self {
        Self { identity: uuid::Uuid::now_v7().to_string(), epoch_start }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    /// Each commit is synced.
    Synced,
    /// A power cut can lose the newest commits, but cannot damage the file.
    Rebuildable,
}

pub(super) fn connect(path: &Path, cache_kib: i64) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(5))?;
    connection.pragma_update(None, "cache_size", -cache_kib)?;
    connection.pragma_update(None, "fullfsync", true)?;
    Ok(connection)
}

/// Opens the one connection that writes. A new file gets the lineage `new`.
pub(super) fn connect_writer(
    path: &Path,
    durability: Durability,
    new: &Lineage,
) -> Result<(Connection, Lineage), LogError> {
    let mut connection = connect(path, 1024)?;
    let synchronous = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
    connection.execute_batch(&format!(
        "PRAGMA page_size = {PAGE_BYTES}; PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous};
         PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 33554432;"
    ))?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))?;
    if version > VERSION {
        return Err(deskhand_events::RecordError::NewerFormat(version).into());
    } else if version < VERSION {
        let transaction = connection.transaction()?;
        if version == 0 {
            transaction.execute_batch(TABLES)?;
            transaction
                .execute("INSERT INTO log VALUES (?1, ?2, ?2)", (&new.identity, new.epoch_start.cast_signed()))?;
        }
        ADDED[version.saturating_sub(1) as usize..].iter().try_for_each(|added| transaction.execute_batch(added))?;
        transaction.pragma_update(None, "user_version", VERSION)?;
        transaction.commit()?;
    }
    let lineage = connection.query_row("SELECT identity, epoch_start FROM log", [], |row| {
        Ok(Lineage { identity: row.get(0)?, epoch_start: unsigned(row, 1)? })
    })?;
    Ok((connection, lineage))
}

/// Where a stream ends. The default is a stream that has no record.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct End {
    pub sequence: u64,
    pub revision: u64,
}

impl End {
    pub fn of(record: &Record) -> Self {
        Self { sequence: record.sequence, revision: record.last_revision() }
    }

    pub(super) fn from_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { sequence: unsigned(row, 0)?, revision: unsigned(row, 1)? })
    }

    /// As of the last time that heads were written.
    pub(super) fn stored(connection: &Connection, stream: &str) -> rusqlite::Result<Self> {
        let mut query = connection.prepare_cached("SELECT sequence, revision FROM heads WHERE stream = ?1")?;
        Ok(query.query_row([stream], Self::from_row).optional()?.unwrap_or_default())
    }
}

pub(super) fn unsigned(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

/// A quota or a limit on file size shows as a failed write, which never leaves a commit behind.
pub fn means_disk_full(error: &rusqlite::Error) -> bool {
    error.sqlite_error().is_some_and(|cause| {
        cause.code == ErrorCode::DiskFull
            || matches!(cause.extended_code.get(), ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE)
    })
}

impl From<rusqlite::Error> for LogError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error() {
            _ if means_disk_full(&error) => Self::Full,
            Some(cause) if !matches!(cause.code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Unavailable(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}
