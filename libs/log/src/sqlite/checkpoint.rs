//! Moves the write-ahead log into the main file without holding up commits.
//!
//! A thread of its own copies the bulk. SQLite starts the write-ahead log afresh only once all of it is copied, which
//! a busy writer never lets happen, so the writer copies the few pages that came in meanwhile.

use std::{
    path::Path,
    sync::mpsc::{self, Receiver, SyncSender},
    thread::JoinHandle,
    time::Duration,
};

use rusqlite::{Connection, ErrorCode};

use super::{schema, spawn};
use crate::LogError;

const EVERY_BYTES: usize = 8 << 20;
/// What a commit writes beside its rows: a leaf and, often, the file's first page. That is about 12 KiB, but it counts
/// for less, since the main file does not grow by it and each checkpoint slows a few of a lone writer's commits.
const COMMIT_BYTES: usize = 4 << 10;
const TRIES_TO_EMPTY: u32 = 5;

pub(super) struct Checkpointer {
    start: SyncSender<()>,
    finished: Receiver<()>,
    thread: JoinHandle<()>,
    written_bytes: usize,
    is_running: bool,
}

impl Checkpointer {
    pub fn new(path: &Path) -> Result<Self, LogError> {
        let connection = schema::connect(path, 16)?;
        let (start, started) = mpsc::sync_channel(1);
        let (finish, finished) = mpsc::sync_channel(1);
        let thread = spawn("log-checkpoint", move || {
            for () in started {
                // The second pass takes what was written during the first, which leaves the writer less to do.
                checkpoint(&connection);
                checkpoint(&connection);
                finish.send(()).ok();
            }
        })?;
        Ok(Self { start, finished, thread, written_bytes: 0, is_running: false })
    }

    pub fn after_commit(&mut self, writer: &Connection, bytes: usize) {
        self.written_bytes += bytes + COMMIT_BYTES;
        if self.is_running {
            if self.finished.try_recv().is_ok() {
                checkpoint(writer);
                (self.is_running, self.written_bytes) = (false, 0);
            }
        } else if self.written_bytes >= EVERY_BYTES {
            self.is_running = self.start.send(()).is_ok();
        }
    }

    pub fn stop(self) {
        drop((self.start, self.finished));
        self.thread.join().ok();
    }
}

pub(super) fn checkpoint(connection: &Connection) {
    // A full disk is reported once, and not for each write that meets it.
    if let Err(error) = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
        && error.sqlite_error_code() != Some(ErrorCode::DiskFull)
    {
        tracing::warn!(%error, "the log's checkpoint failed, and will be tried again");
    }
}

/// Leaves no byte that was deleted or replaced in the file or in its write-ahead log.
pub(super) fn scrub(connection: &Connection) -> Result<(), LogError> {
    connection.execute_batch("VACUUM")?;
    for _ in 0..TRIES_TO_EMPTY {
        if !connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))? {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Err(LogError::Unavailable("a long read keeps the write-ahead log from being emptied".into()))
}
