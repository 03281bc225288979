//! Opens either log for a data folder, and looks after it: the saved head, verification and halting.

use std::{
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use utoipa::ToSchema;

use super::{
    BlobCheck, Chain, Damage, Disk, Log, LogError, Nats, NatsOptions, SqliteLog, StoredBlob,
    blobs::Shelf,
    jetstream::JetStreamLog,
    sqlite::{BlobReader, Durability, Lineage},
    witness::Witness,
};

pub(super) const EMBEDDED_FILE: &str = "log.sqlite";
const REPLICA_FILE: &str = "replica.sqlite";
const MAX_DAMAGED_BLOBS: usize = 100;
const SAVE_HEAD_EVERY: Duration = Duration::from_millis(200);

/// Names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// Someone has to change something.
    #[error("{0}")]
    Lasting(String),
    /// NATS is away, or is holding an election.
    #[error("{0}")]
    Passing(String),
}

impl From<LogError> for OpenError {
    fn from(error: LogError) -> Self {
        match error {
            LogError::Unavailable(_) => Self::Passing(error.to_string()),
            _ => Self::Lasting(error.to_string()),
        }
    }
}

/// An open log. It is cheap to clone.
#[derive(Clone)]
pub struct Store(pub(super) Arc<Inner>);

pub(super) struct Inner {
    log: Arc<dyn Log>,
    /// The embedded log, or JetStream's replica.
    pub file: Arc<SqliteLog>,
    pub jetstream: Option<Arc<JetStreamLog>>,
    witness: Witness,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Verification {
    /// How many were found sound.
    pub records: u64,
    pub streams: usize,
    pub damage: Option<Damage>,
    /// What is wrong with the first 100 damaged blobs. They halt nothing, and only reading them fails.
    #[serde(default)]
    pub damaged_blobs: Vec<String>,
}

/// Opens the log on NATS, or else the embedded one. The folder must exist, and no other process may be using it.
///
/// A log that is damaged, or shorter than this folder remembers, opens halted: see [`Store::fault`].
pub async fn open(data: &Path, nats: Option<&NatsOptions>) -> Result<Store, OpenError> {
    let (used, other) = if nats.is_some() { (REPLICA_FILE, EMBEDDED_FILE) } else { (EMBEDDED_FILE, REPLICA_FILE) };
    let path = data.join(used);
    if !path.exists() && data.join(other).exists() {
        tracing::warn!("this folder's {other} is another log, and is left alone; check --log, or back up and restore");
    }
    let unusable = |error: LogError| OpenError::Lasting(format!("cannot open {}: {error}", path.display()));
    let disk = Disk::watch(data).map_err(|error| unusable(error.into()))?;
    let inner = if let Some(options) = nats {
        let log = Arc::new(JetStreamLog::open(&Nats::connect(options).await?, &path, disk).await?);
        Inner { file: log.replica().clone(), log: log.clone(), jetstream: Some(log), witness: Witness::beside(&path) }
    } else {
        let log = Arc::new(SqliteLog::open_as(&path, Durability::Synced, &Lineage::fresh(0), disk).map_err(unusable)?);
        Inner { file: log.clone(), log, jetstream: None, witness: Witness::beside(&path) }
    };
    if let Some(objection) = inner.witness.objection(&*inner.log).await? {
        inner.file.halt(objection);
    }
    let inner = Arc::new(inner);
    tokio::spawn(keep_saving_head(Arc::downgrade(&inner), inner.log.readable()));
    Ok(Store(inner))
}

async fn keep_saving_head(store: Weak<Inner>, mut readable: watch::Receiver<u64>) {
    while let Some(store) = store.upgrade() {
        Store(store).save_head().await;
        tokio::time::sleep(SAVE_HEAD_EVERY).await;
        if readable.changed().await.is_err() {
            return;
        }
    }
}

impl Store {
    pub fn log(&self) -> Arc<dyn Log> {
        self.0.log.clone()
    }

    pub fn nats(&self) -> Option<&Nats> {
        self.0.jetstream.as_deref().map(JetStreamLog::nats)
    }

    /// Holds what is wrong once the log is halted. A halted log serves reads and refuses writes, until a restart.
    pub fn fault(&self) -> watch::Receiver<Option<String>> {
        self.0.file.fault()
    }

    /// Fails once the log is halted.
    pub fn check_sound(&self) -> Result<(), LogError> {
        self.0.file.check_fault()
    }

    /// Says at once whether new work could be stored now.
    pub fn check_writable(&self) -> Result<(), LogError> {
        self.check_sound()?;
        self.0.log.disk().check()?;
        match self.nats() {
            Some(nats) if !nats.is_connected() => Err(LogError::Unavailable("the connection to NATS is down".into())),
            _ => Ok(()),
        }
    }

    /// How many there are, and each as it is stored, the whole ones first. Includes every blob that a record readable
    /// before the call refers to.
    pub async fn blobs(&self) -> Result<(u64, BoxStream<'static, Result<StoredBlob, LogError>>), LogError> {
        let shelf = self.shelf();
        let mut listed = shelf.list().await?;
        listed.sort_by_key(|(form, _)| *form);
        let read = move |(form, id)| {
            let shelf = shelf.clone();
            async move {
                let bytes = shelf.read(form, &id).await?;
                let bytes = bytes.ok_or_else(|| LogError::Damaged(format!("blob {id} is missing")))?;
                Ok(StoredBlob { form, id, bytes })
            }
        };
        Ok((listed.len() as u64, stream::iter(listed).then(read).boxed()))
    }

    /// Reads every record and blob from where it is stored. A damaged record halts the log, across restarts, until a
    /// check passes.
    pub async fn verify(&self) -> Result<Verification, LogError> {
        let Inner { log, file, witness, .. } = &*self.0;
        self.save_head().await;
        let mut chain = Chain::new(log.epoch_start(), witness.head().map(|head| (head.sequence, head.hash)));
        let mut end = self.scan(&mut chain).await?;
        // Another node may have erased something since the scan began.
        if chain.awaits_tombstone() {
            end = self.scan(&mut chain).await?;
        }
        chain.finish(end);
        let damage = chain.damage().cloned();
        if let Some(damage) = &damage {
            file.halt(damage.detail.clone());
        }
        witness.remember_damage(damage.as_ref().map(|damage| damage.detail.as_str()))?;
        // A NATS that has lost its records may have no object store to ask.
        let damaged_blobs = if damage.is_none() { self.damaged_blobs().await? } else { Vec::new() };
        let records = chain.last_sequence() - log.epoch_start();
        Ok(Verification { records, streams: chain.streams(), damage, damaged_blobs })
    }

    async fn scan(&self, chain: &mut Chain) -> Result<u64, LogError> {
        match &self.0.jetstream {
            Some(log) => log.scan(chain).await,
            None => self.0.file.scan_into(chain).await,
        }
    }

    pub(super) fn shelf(&self) -> Arc<dyn Shelf> {
        match &self.0.jetstream {
            Some(log) => log.shelf(BlobReader::Scan),
            None => Arc::new(self.0.file.shelf(BlobReader::Scan)),
        }
    }

    /// A small value that all nodes share, and that is in no record, export or event stream.
    pub async fn value(&self, name: &str) -> Result<Option<String>, LogError> {
        self.shelf().value(name).await
    }

    pub async fn set_value(&self, name: &str, value: &str) -> Result<(), LogError> {
        self.shelf().set_value(name, value, false).await
    }

    /// Gives whichever value any node offered first.
    pub async fn settle_value(&self, name: &str, offered: &str) -> Result<String, LogError> {
        if self.value(name).await?.is_none() {
            self.shelf().set_value(name, offered, true).await?;
        }
        self.value(name).await?.ok_or_else(|| LogError::Unavailable(format!("the value {name} was not kept")))
    }

    async fn damaged_blobs(&self) -> Result<Vec<String>, LogError> {
        let (mut blobs, mut check, mut damaged) = (self.blobs().await?.1, BlobCheck::default(), Vec::new());
        while damaged.len() < MAX_DAMAGED_BLOBS
            && let Some(blob) = blobs.try_next().await?
        {
            damaged.extend(check.check(&blob).err());
        }
        Ok(damaged)
    }

    /// For a clean stop, after the last append.
    pub async fn close(&self) {
        self.save_head().await;
        if let Some(log) = &self.0.jetstream {
            log.close().await;
        }
    }

    async fn save_head(&self) {
        let Inner { log, file, witness, .. } = &*self.0;
        // A halted node's own copy is the evidence of a roll-back, as long as it still holds the head saved before.
        let is_own_history = file.check_fault().is_ok() || matches!(witness.objection(&**log).await, Ok(None));
        if is_own_history && let Err(error) = witness.save_head(&**log).await {
            tracing::warn!(%error, "cannot save the log's head");
        }
    }
}
