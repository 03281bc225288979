//! Fills an empty log with the records of another, in a new epoch.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
};

use deskhand_events::Record;
use futures_util::future::try_join_all;

use super::{
    Disk, LogError, Nats, NatsOptions, OpenError, SqliteLog, StoredBlob,
    blobs::Shelf,
    jetstream::Restoring,
    sqlite::{BlobReader, Durability, Lineage, remove_files},
    store::EMBEDDED_FILE,
};

/// Each restore starts past the next multiple of this, so that no cursor from before it points into the new log. It
/// starts up to half of this further on, at random, so that two restores of one backup share no cursor either.
const EPOCH: u64 = 1 << 32;
const MAX_PENDING_BYTES: usize = 2 << 20;
/// They share a sync. A year of a desk has tens of thousands of small ones.
const BLOBS_AT_ONCE: usize = 32;

/// No server can open the log until [`Restore::finish`] succeeds. An unfinished restore can be begun again.
pub struct Restore {
    target: Target,
    last_sequence: u64,
    pending: Vec<Arc<Record>>,
    pending_blobs: Vec<StoredBlob>,
    pending_bytes: usize,
}

enum Target {
    Embedded { log: Box<SqliteLog>, draft: PathBuf, folder: PathBuf },
    JetStream(Box<Restoring>),
}

impl Restore {
    /// `old_end` is the last sequence of the log that was backed up.
    pub async fn begin(data: &Path, nats: Option<&NatsOptions>, old_end: u64) -> Result<Self, OpenError> {
        let epoch_start = (old_end / EPOCH + 1) * EPOCH + fastrand::u64(..EPOCH / 2);
        let lineage = Lineage::fresh(epoch_start);
        let target = if let Some(options) = nats {
            Target::JetStream(Restoring::begin(Nats::connect(options).await?, lineage).await?.into())
        } else if data.join(EMBEDDED_FILE).exists() {
            return Err(OpenError::Lasting(format!(
                "{} already holds a log. Restore into an empty folder.",
                data.display()
            )));
        } else {
            let draft = data.join("restoring.sqlite");
            remove_files(&draft)?;
            let log = SqliteLog::open_as(&draft, Durability::Synced, &lineage, Disk::default())?.into();
            Target::Embedded { log, draft, folder: data.into() }
        };
        Ok(Self {
            target,
            last_sequence: epoch_start,
            pending: Vec::new(),
            pending_blobs: Vec::new(),
            pending_bytes: 0,
        })
    }

    pub async fn add_record(&mut self, mut record: Record) -> Result<(), LogError> {
        self.last_sequence += 1;
        record.sequence = self.last_sequence;
        self.pending_bytes += record.bytes().len();
        self.pending.push(Arc::new(record));
        if self.pending_bytes >= MAX_PENDING_BYTES { self.flush().await } else { Ok(()) }
    }

    pub async fn add_blob(&mut self, blob: StoredBlob) -> Result<(), LogError> {
        self.pending_bytes += blob.bytes.len();
        self.pending_blobs.push(blob);
        let is_due = self.pending_bytes >= MAX_PENDING_BYTES || self.pending_blobs.len() >= BLOBS_AT_ONCE;
        if is_due { self.flush().await } else { Ok(()) }
    }

    async fn write_blob(&self, blob: StoredBlob) -> Result<(), LogError> {
        match &self.target {
            Target::Embedded { log, .. } => log.shelf(BlobReader::Scan).write(blob).await,
            Target::JetStream(stream) => stream.add_blob(&blob).await,
        }
    }

    pub async fn set_value(&self, name: &str, value: &str) -> Result<(), LogError> {
        match &self.target {
            Target::Embedded { log, .. } => log.shelf(BlobReader::Scan).set_value(name, value, false).await,
            Target::JetStream(stream) => stream.set_value(name, value).await,
        }
    }

    async fn flush(&mut self) -> Result<(), LogError> {
        self.pending_bytes = 0;
        let (records, blobs) = (std::mem::take(&mut self.pending), std::mem::take(&mut self.pending_blobs));
        try_join_all(blobs.into_iter().map(|blob| self.write_blob(blob))).await?;
        if records.is_empty() {
            return Ok(());
        }
        match &self.target {
            Target::Embedded { log, .. } => log.copy(records).await,
            Target::JetStream(stream) => stream.add_records(&records).await,
        }
    }

    pub async fn finish(mut self) -> Result<(), LogError> {
        self.flush().await?;
        match self.target {
            Target::Embedded { log, draft, folder } => {
                // Closing moves the write-ahead log into the file, unless the disk has no room for that.
                drop(log);
                if draft.with_extension("sqlite-wal").exists() {
                    return Err(LogError::Full);
                }
                // A write-ahead log left by a deleted file would be replayed into this one.
                remove_files(&folder.join(EMBEDDED_FILE))?;
                let renamed = fs::rename(draft, folder.join(EMBEDDED_FILE));
                Ok(renamed.and_then(|()| File::open(folder)?.sync_all())?)
            }
            Target::JetStream(stream) => stream.finish().await,
        }
    }
}
