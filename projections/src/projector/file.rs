//! Creates, checks and replaces the projections file.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use deskhand_events::Id;
use deskhand_log::{Log, means_disk_full};
use rusqlite::{Connection, params};

use crate::{
    ViewError,
    sql::{Columns, Unsigned},
    store,
};

/// Raise this when an aggregate's state, or the meaning of a row, changes while every schema stays the same.
const FOLD_VERSION: u32 = 5;

/// The last record that a file covers.
#[derive(Clone)]
pub(super) struct Progress {
    pub sequence: u64,
    /// Empty if there is no such record.
    pub hash: String,
}

/// Opens the file, if this version of the program made it from this log.
pub(super) async fn open(path: &Path, log: &dyn Log) -> Result<Option<(Connection, Progress)>, ViewError> {
    if !path.exists() {
        return Ok(None);
    }
    let read = || {
        let connection = connect(path)?;
        let (fingerprint, progress) = connection.query_row("SELECT * FROM progress", [], |row| {
            Ok((row.get::<_, String>(0)?, Progress { sequence: row.unsigned(1)?, hash: row.get(2)? }))
        })?;
        rusqlite::Result::<_>::Ok((connection, fingerprint, progress))
    };
    let reason = match read() {
        Ok((_, found, _)) if found != fingerprint(log) => "it is from another log or version".to_owned(),
        Ok((connection, _, progress)) if is_in_log(&progress, log).await? => return Ok(Some((connection, progress))),
        Ok(_) => "the log does not hold its last record".to_owned(),
        Err(error) if means_disk_full(&error) => return Err(error.into()),
        Err(error) => error.to_string(),
    };
    tracing::warn!(path = %path.display(), reason, "rebuilding the projections file");
    Ok(None)
}

/// A log that was put back from a copy of its file keeps its identity, but not its end.
async fn is_in_log(progress: &Progress, log: &dyn Log) -> Result<bool, ViewError> {
    if progress.sequence > log.last_sequence().await?.max(log.epoch_start()) {
        return Ok(false);
    }
    if progress.hash.is_empty() {
        return Ok(true);
    }
    let records = log.read_all(progress.sequence.saturating_sub(1), 1).await.unwrap_or_default();
    Ok(records.first().is_none_or(|record| record.hash == progress.hash))
}

/// Makes an empty file in place of whatever is there.
pub(super) fn create(path: &Path, log: &dyn Log) -> Result<(Connection, Progress), ViewError> {
    remove(path)?;
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let connection = connect(path)?;
    let progress = Progress { sequence: log.epoch_start(), hash: String::new() };
    connection.execute_batch(&format!("BEGIN; {}", schema()))?;
    connection
        .execute("INSERT INTO progress VALUES (?, ?, '')", params![fingerprint(log), Unsigned(progress.sequence)])?;
    connection.execute_batch("COMMIT")?;
    Ok((connection, progress))
}

/// Makes the file for a rebuild. A crash discards it, so it keeps no journal on disk and is synced only when finished.
pub(super) fn create_draft(path: &Path, log: &dyn Log) -> Result<(Connection, Progress), ViewError> {
    let (connection, progress) = create(&draft(path), log)?;
    connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384;")?;
    Ok((connection, progress))
}

/// Moves a finished draft into place. Connections to the old file go on reading the old one.
pub(super) fn replace(path: &Path, finished: Connection) -> Result<Connection, ViewError> {
    drop(finished);
    fs::File::open(draft(path))?.sync_all()?;
    remove(path)?;
    fs::rename(draft(path), path)?;
    remove(&draft(path))?;
    Ok(connect(path)?)
}

/// Where a rebuild works while the file at `path` still serves.
pub(super) fn draft(path: &Path) -> PathBuf {
    with_suffix(path, "-next")
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // With a write-ahead log, NORMAL syncs no commit, yet a power cut leaves a whole, older file.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024;
         PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = MEMORY;",
    )?;
    connection.set_prepared_statement_cache_capacity(128);
    Ok(connection)
}

fn schema() -> String {
    crate::tables().iter().fold(store::SCHEMA.to_owned(), |schema, table| schema + table.schema() + ";")
}

fn fingerprint(log: &dyn Log) -> String {
    let version = env!("CARGO_PKG_VERSION");
    Id::derive(format_args!("{version}/{FOLD_VERSION}/{}/{}/{}", log.identity(), log.epoch_start(), schema()))
        .to_string()
}

fn remove(path: &Path) -> io::Result<()> {
    ["", "-wal", "-shm"].into_iter().try_for_each(|suffix| match fs::remove_file(with_suffix(path, suffix)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    })
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
