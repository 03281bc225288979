//! A log in memory that fails in each way that the contract allows. As on JetStream, each node reads a copy that lags.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{BlobId, Head, Record, StreamId};
use deskhand_log::{Disk, Log, LogError, OpenBlob};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{leases::Life, world::Outside};

/// The projector reads ahead on another thread if it is far behind, so the copy never gets far ahead of it.
const COPIED_AT_ONCE: u64 = 64;

/// What outlasts the nodes.
#[derive(Default)]
pub struct Storage {
    pub records: Mutex<Vec<Arc<Record>>>,
    streams: Mutex<BTreeMap<StreamId, Vec<Arc<Record>>>>,
    blobs: Mutex<BTreeMap<String, Bytes>>,
    end: watch::Sender<u64>,
}

impl Storage {
    pub fn end(&self) -> u64 {
        *self.end.borrow()
    }

    fn store(&self, expected: &Head, mut record: Record) -> Option<Arc<Record>> {
        let mut streams = self.streams.lock();
        let stream = streams.entry(record.header.stream.clone()).or_default();
        if stream.last().map(|last| last.head()).unwrap_or_default() != *expected {
            return None;
        }
        record.sequence = self.end() + 1;
        let record = Arc::new(record);
        stream.push(record.clone());
        self.records.lock().push(record.clone());
        self.end.send_replace(record.sequence);
        Some(record)
    }

    fn read(&self, stream: &StreamId, revision: u64, last: u64) -> Vec<Arc<Record>> {
        let streams = self.streams.lock();
        let records = streams.get(stream).into_iter().flatten();
        records.filter(|record| record.last_revision() > revision && record.sequence <= last).cloned().collect()
    }
}

/// One life's link to the storage.
pub struct FaultyLog {
    outside: Arc<Outside>,
    life: Life,
    readable: watch::Sender<u64>,
    /// The last record of each stream that this life has stored, whether or not it heard so.
    own: Mutex<BTreeMap<StreamId, u64>>,
    disk: Disk,
    pub is_cut_off: AtomicBool,
}

impl FaultyLog {
    pub fn connect(outside: Arc<Outside>, life: Life) -> Arc<Self> {
        let (readable, own, disk, is_cut_off) = Default::default();
        let log = Arc::new(Self { outside, life, readable, own, disk, is_cut_off });
        tokio::spawn(log.clone().copy());
        log
    }

    async fn copy(self: Arc<Self>) {
        let (mut end, mut copied) = (self.outside.storage.end.subscribe(), 0);
        while let Ok(end) = end.wait_for(|end| *end > copied).await.map(|end| *end) {
            self.travel().await;
            copied = end.min(copied + COPIED_AT_ONCE);
            self.readable.send_replace(copied);
            tokio::task::yield_now().await;
        }
    }

    async fn travel(&self) {
        self.outside.chance.delay(10).await;
        while self.is_cut_off.load(Ordering::Relaxed) {
            self.outside.chance.delay(50).await;
        }
    }

    async fn reach(&self) -> Result<&Storage, LogError> {
        self.travel().await;
        if self.outside.chance.fault(80) { Err(unavailable()) } else { Ok(&self.outside.storage) }
    }
}

fn unavailable() -> LogError {
    LogError::Unavailable("a simulated fault".into())
}

#[async_trait]
impl Log for FaultyLog {
    async fn append(&self, expected: &Head, record: Record) -> Result<u64, LogError> {
        let Outside { chance, ledger, .. } = &*self.outside;
        let decided = ledger.lock().moment();
        let storage = self.reach().await?;
        if chance.fault(300) {
            return Err(LogError::Full);
        }
        let Some(record) = storage.store(expected, record) else {
            // A conflict is only known once the copy shows the other record.
            let end = storage.end();
            while *self.readable.borrow() < end {
                self.travel().await;
            }
            return Err(LogError::Conflict);
        };
        self.own.lock().insert(record.header.stream.clone(), record.sequence);
        self.outside.tell(self.life, format_args!("stores {}", record.sequence));
        ledger.lock().stored(&record, decided);
        self.travel().await;
        if chance.fault(40) {
            return Err(unavailable());
        }
        ledger.lock().confirmed(decided, self.life);
        Ok(record.sequence)
    }

    async fn read_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        Ok(self.reach().await?.read(stream, revision, u64::MAX))
    }

    async fn read_own_stream(&self, stream: &StreamId, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let storage = self.reach().await?;
        let last = self.own.lock().get(stream).copied().unwrap_or(0).max(*self.readable.borrow());
        Ok(storage.read(stream, revision, last))
    }

    async fn read_stream_up_to(&self, last: u64, revision: u64) -> Result<Vec<Arc<Record>>, LogError> {
        let storage = self.reach().await?;
        let stream = storage.records.lock()[last as usize - 1].header.stream.clone();
        Ok(storage.read(&stream, revision, last))
    }

    async fn read_all(&self, sequence: u64, limit: usize) -> Result<Vec<Arc<Record>>, LogError> {
        let (records, readable) = (self.outside.storage.records.lock(), *self.readable.borrow() as usize);
        Ok(records[..readable].iter().skip(sequence as usize).take(limit).cloned().collect())
    }

    fn readable(&self) -> watch::Receiver<u64> {
        self.readable.subscribe()
    }

    async fn last_sequence(&self) -> Result<u64, LogError> {
        Ok(self.reach().await?.end())
    }

    fn epoch_start(&self) -> u64 {
        0
    }

    fn identity(&self) -> &str {
        "simulated"
    }

    fn disk(&self) -> &Disk {
        &self.disk
    }

    async fn put_blob(&self, bytes: Bytes) -> Result<BlobId, LogError> {
        let id = BlobId::of(&bytes);
        self.reach().await?.blobs.lock().insert(id.to_string(), bytes);
        Ok(id)
    }

    async fn confirm_blob(&self, _: &BlobId) -> Result<(), LogError> {
        self.reach().await.map(drop)
    }

    async fn get_blob(&self, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        Ok(self.reach().await?.blobs.lock().get(&id.to_string()).cloned())
    }

    async fn open_blob(&self, _: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        unreachable!("only downloads read a blob in pieces")
    }
}
