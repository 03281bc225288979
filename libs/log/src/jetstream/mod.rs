//! The log on NATS JetStream. Appends go to one stream, and reads come from a replica on this node's disk.

mod appender;
mod connect;
mod follower;
mod objects;
mod publish;
mod restore;
mod set_aside;
mod shared;
mod shelf;
mod stream;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, oneshot, watch},
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

pub use self::connect::{Nats, NatsOptions};
pub(super) use self::restore::Restoring;
use deskhand_events::{BlobId, Head, Record, StreamId, Time};

use self::{
    appender::{Append, Appender},
    follower::{Follower, WRITING_SUBJECT, write_replica},
    objects::Objects,
    publish::Message,
    shared::Shared,
    shelf::ObjectShelf,
    stream::{Reader, State, not_made, unavailable},
};
use super::{
    Disk, Log, LogError, MAX_BLOB_BYTES, MAX_RECORD_BYTES, OpenBlob, OpenError, SqliteLog,
    blobs::{self, Shelf},
    check_size,
    sqlite::{BlobReader, Durability, Lineage, remove_files},
    verify::{Chain, Stored},
};

/// How long a call keeps trying while NATS is away.
const PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// Finds the records of a writer that died before it announced them, and a stream that was replaced.
const CHECK_EVERY: Duration = Duration::from_secs(1);
const MAX_QUEUED: usize = 4096;

pub(super) struct JetStreamLog {
    shared: Arc<Shared>,
    queue: mpsc::Sender<Append>,
    /// The sequence of this node's last successful append.
    acknowledged: AtomicU64,
    /// When an append last ended with its fate unknown, until the stream's end has been read since.
    doubted_at: Mutex<Option<Instant>>,
    tasks: tokio::sync::Mutex<JoinSet<()>>,
}

impl JetStreamLog {
    /// Makes the stream if this is the first node, and returns once the replica is up to date.
    pub async fn open(nats: &Nats, replica_file: &Path, disk: Disk) -> Result<Self, OpenError> {
        let mut replica = open_replica(replica_file, disk.clone()).await?;
        let state = patiently(|| find_or_create(nats, replica.is_none())).await?;
        if state.as_ref().is_some_and(|state| state.is_restoring) {
            return Err(OpenError::Lasting(
                "a restore into this NATS has not finished. Wait for it, or run it again.".into(),
            ));
        }
        let was_restored = |state: &&State| state.lineage.epoch_start > 0;
        if let Some(restored) = state.as_ref().filter(was_restored) {
            replica.take_if(|replica| replica.identity() != restored.lineage.identity);
        }
        let replica = match (replica, &state) {
            (Some(replica), _) => replica,
            (None, Some(state)) => {
                remove_files(replica_file)?;
                SqliteLog::open_as(replica_file, Durability::Rebuildable, &state.lineage, disk)?
            }
            (None, None) => {
                return Err(OpenError::Passing("the NATS stream vanished as it was made. Try again.".into()));
            }
        };
        let mut nats = nats.clone();
        nats.replicas = state.as_ref().map_or(nats.replicas, |state| state.replicas);
        let shared = Shared::new(&nats, replica, state.is_some_and(|state| state.allows_batches)).await?;
        let log = Self::start(Arc::new(shared)).await?;
        patiently(|| log.shared.catch_up(Instant::now())).await?;
        Ok(log)
    }

    async fn start(shared: Arc<Shared>) -> Result<Self, LogError> {
        let writers = shared.nats.client.subscribe(WRITING_SUBJECT).await.map_err(unavailable)?;
        let (queue, appends) = mpsc::channel(MAX_QUEUED);
        let (to_replica, unwritten) = mpsc::channel(MAX_QUEUED);
        // Bounded by the appender, which stops while the replica cannot be written.
        let (stored, own) = mpsc::unbounded_channel();
        let (mut tasks, runtime) = (JoinSet::new(), &shared.nats.runtime);
        tasks.spawn_on(Appender::new(shared.clone(), stored).run(appends), runtime);
        tasks.spawn_on(Follower::new(shared.clone(), to_replica).run(own, writers), runtime);
        tasks.spawn_on(write_replica(shared.clone(), unwritten), runtime);
        tasks.spawn_on(keep_checking(shared.clone()), runtime);
        Ok(Self { shared, queue, acknowledged: AtomicU64::new(0), doubted_at: Mutex::new(None), tasks: tasks.into() })
    }

    pub fn nats(&self) -> &Nats {
        &self.shared.nats
    }

    pub fn replica(&self) -> &Arc<SqliteLog> {
        &self.shared.replica
    }

    pub fn shelf(&self, reader: BlobReader) -> Arc<dyn Shelf> {
        Arc::new(ObjectShelf { shared: self.shared.clone(), replica: self.shared.replica.shelf(reader) })
    }

    /// Passes what NATS itself holds, not the replica, through `chain`. Gives the last sequence.
    pub async fn scan(&self, chain: &mut Chain) -> Result<u64, LogError> {
        let state = patiently(|| stream::state(self.nats())).await?;
        let state = state.filter(|state| state.lineage.identity == self.identity());
        let last = state.map_or(self.epoch_start(), |state| state.last_sequence);
        // A reader can be lost at any point, as in an election. The next goes on from there.
        let mut deadline = Instant::now() + PATIENCE;
        loop {
            let before = chain.last_sequence();
            match self.scan_up_to(last, chain).await {
                Err(LogError::Unavailable(_)) if chain.last_sequence() > before => deadline = Instant::now() + PATIENCE,
                Err(LogError::Unavailable(_)) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
                outcome => return outcome.map(|()| last),
            }
        }
    }

    async fn scan_up_to(&self, last: u64, chain: &mut Chain) -> Result<(), LogError> {
        let Shared { nats, objects, .. } = &*self.shared;
        if !chain.wants(last) {
            return Ok(());
        }
        let mut reader = Reader::open(nats, chain.last_sequence()).await?;
        while chain.wants(last) {
            let Ok(message) = timeout(PATIENCE / 3, reader.next()).await else {
                // Silence means either that the rest is gone or that NATS is.
                let next = stream::message(nats, chain.last_sequence() + 1).await?;
                return next.map_or(Ok(()), |_| Err(unavailable("NATS stopped sending its records")));
            };
            let (sequence, body) = message?;
            while chain.wants(sequence - 1)
                && let Some(bytes) = objects.erased(chain.last_sequence() + 1).await?
            {
                chain.check(Stored { sequence: chain.last_sequence() + 1, previous_sequence: None, bytes });
            }
            chain.check(Stored { sequence, previous_sequence: None, bytes: objects.unpack(sequence, body).await? });
        }
        Ok(())
    }

    pub async fn allows_removal(&self) -> Result<bool, LogError> {
        Ok(patiently(|| stream::state(self.nats())).await?.is_some_and(|state| !state.denies_removal))
    }

    /// Removes the record's message, and keeps `left` beside the stream for whoever comes to that gap.
    pub async fn erase(&self, left: &Record, now: Time) -> Result<(), LogError> {
        // Appends are guarded by the last sequence of their subject, which must not go back.
        while self.shared.replica.end(&left.header.stream)?.sequence <= left.sequence {
            match self.append(&left.head(), left.mark_after(now, format!("{:016x}", fastrand::u64(..)))?).await {
                Ok(_) | Err(LogError::Conflict) => patiently(|| self.shared.catch_up(Instant::now())).await?,
                Err(error) => return Err(error),
            }
        }
        let Shared { nats, objects, .. } = &*self.shared;
        patiently(|| objects.keep_erased(left)).await?;
        let stream = nats.jetstream.get_stream_no_info(stream::NAME).await.map_err(unavailable)?;
        patiently(|| stream::destroy_message(&stream, left.sequence)).await?;
        patiently(|| objects.destroy_large(left)).await
    }

    pub async fn replace_own(&self, records: &[Arc<Record>]) -> Result<(), LogError> {
        self.shared.replica_reaches(records.last().map_or(0, |last| last.sequence)).await?;
        self.shared.replica.replace(records).await?;
        self.shared.tail.replace(records);
        Ok(())
    }

    pub async fn close(&self) {
        self.shared.replica_reaches(self.shared.tail.last_sequence()).await.ok();
        self.tasks.lock().await.shutdown().await;
    }
}

/// `None` when there is no replica worth keeping.
async fn open_replica(file: &Path, disk: Disk) -> Result<Option<SqliteLog>, LogError> {
    if !file.exists() {
        return Ok(None);
    }
    let opened = async {
        let replica = SqliteLog::open_as(file, Durability::Rebuildable, &Lineage::fresh(0), disk)?;
        let last = replica.last_sequence().await?;
        let has_records = !replica.read_all(last.saturating_sub(1), 1).await?.is_empty();
        Ok(has_records.then_some(replica))
    };
    match opened.await {
        Err(LogError::Damaged(damage)) => {
            tracing::warn!(damage, "this node's copy of the log cannot be read, and is being fetched again");
            Ok(None)
        }
        other => other,
    }
}

/// A node that has seen records never makes an empty stream in the place of one that is gone.
async fn find_or_create(nats: &Nats, may_create: bool) -> Result<Option<State>, LogError> {
    match stream::state(nats).await? {
        None if may_create => {
            Objects::create(nats).await?;
            // If another node wins this race, the next try finds its stream.
            nats.jetstream.create_stream(stream::config(nats, &Lineage::fresh(0), false)).await.map_err(not_made)?;
        }
        Some(state) if !state.allows_batches && nats.has_atomic_batches() => {
            if let Err(error) = stream::allow_batches(nats).await {
                tracing::warn!(%error, "the NATS stream cannot take batches, so each append has a sync of its own");
            }
        }
        found => return Ok(found),
    }
    stream::state(nats).await
}

async fn keep_checking(shared: Arc<Shared>) {
    loop {
        let since = Instant::now();
        sleep(CHECK_EVERY).await;
        shared.end_since(since).await.ok();
    }
}

/// Tries again for a while, as long as NATS is away or is holding an election.
pub async fn patiently<T, F: Future<Output = Result<T, LogError>>>(attempt: impl Fn() -> F) -> Result<T, LogError> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt().await {
            Err(LogError::Unavailable(_)) if Instant::now() < deadline => sleep(RETRY_PAUSE).await,
            outcome => return outcome,
        }
    }
}

#[async_trait]
impl Log for JetStreamLog {
    async fn append(&self, expected: &Head, record: Record) -> Result<u64, LogError> {
        check_size(record.bytes(), MAX_RECORD_BYTES)?;
        self.shared.replica.check_fault()?;
        let body = patiently(|| self.shared.objects.pack(&record)).await?;
        let message = Message::new(&record.header.stream, Some(expected.position.sequence()), body);
        let (reply, outcome) = oneshot::channel();
        let append = Append { record, message, deadline: Instant::now() + PATIENCE, is_in_doubt: false, reply };
        self.queue.send(append).await.map_err(|_| unavailable("it is closed"))?;
        let outcome = outcome.await.map_err(|_| unavailable("it is closed"))?;
        match outcome {
            Ok(sequence) => _ = self.acknowledged.fetch_max(sequence, Ordering::Relaxed),
            Err(LogError::Unavailable(_)) => *self.doubted_at.lock() = Some(Instant::now()),
            Err(_) => {}
        }
        outcome
    }

    async fn read_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        patiently(|| self.shared.catch_up(Instant::now())).await?;
        self.shared.replica.read_stream(stream, revision).await
    }

    async fn read_own_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let doubt = *self.doubted_at.lock();
        if let Some(since) = doubt {
            patiently(|| self.shared.catch_up(Instant::now())).await?;
            self.doubted_at.lock().take_if(|latest| *latest == since);
        }
        self.shared.read_stream(stream, revision, self.acknowledged.load(Ordering::Relaxed)).await
    }

    async fn read_stream_up_to(&self, last: u64, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        self.shared.replica_reaches(last).await?;
        self.shared.replica.read_stream_up_to(last, revision).await
    }

    async fn read_all(&self, sequence: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError> {
        let sequence = sequence.max(self.epoch_start());
        if let Some(records) = self.shared.tail.read(sequence, limit) {
            return Ok(records);
        }
        self.shared.replica_reaches(sequence + 1).await?;
        self.shared.replica.read_all(sequence, limit).await
    }

    fn readable(&self) -> watch::Receiver<u64> {
        self.shared.tail.readable()
    }

    async fn last_sequence(&self) -> Result<u64, LogError> {
        patiently(|| self.shared.end_since(Instant::now())).await
    }

    fn epoch_start(&self) -> u64 {
        self.shared.replica.epoch_start()
    }

    fn identity(&self) -> &str {
        self.shared.replica.identity()
    }

    fn disk(&self) -> &Disk {
        self.shared.replica.disk()
    }

    async fn put_blob(&self, bytes: Bytes) -> Result<BlobId, LogError> {
        check_size(&bytes, MAX_BLOB_BYTES)?;
        self.shared.replica.check_fault()?;
        self.disk().check()?;
        blobs::put(&*self.shelf(BlobReader::Actor), &self.shared.replica.doomed, bytes).await
    }

    async fn confirm_blob(&self, id: &BlobId) -> Result<(), LogError> {
        blobs::confirm(&*self.shelf(BlobReader::Actor), &self.shared.replica.doomed, id).await
    }

    async fn get_blob(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        blobs::get(self.shelf(BlobReader::Actor), id).await
    }

    async fn open_blob(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        blobs::open(self.shelf(BlobReader::Person), id).await
    }
}
