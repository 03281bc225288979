//! Puts every record of the stream, in order, into the tail and then the replica.
//!
//! Our own records come straight from the appender. A consumer is open only while other nodes are writing, or when
//! something is missing.

use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};

use async_nats::Subscriber;
use bytes::Bytes;
use deskhand_events::Record;
use futures_util::{FutureExt, StreamExt};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{RETRY_PAUSE, Shared, stream::Reader};
use crate::{LogError, parse};

pub(super) const WRITING_SUBJECT: &str = "deskhand.writing";
/// How long the consumer stays open after another writer last announced itself.
/// Messages do not count, as they may be our own.
const LINGER: Duration = Duration::from_secs(10);
/// A missing record is usually our own, with its acknowledgement on the way.
const OWN_RECORD_GRACE: Duration = Duration::from_millis(50);
/// An open consumer that brings nothing for this long, though records are missing, is replaced.
const STALL: Duration = Duration::from_secs(2);
const MAX_RUN: usize = 256;
const MAX_RUN_BYTES: usize = 1 << 20;
/// The replica is written this often, unless someone is waiting to read it.
const REPLICA_DELAY: Duration = Duration::from_millis(20);

pub(super) struct Follower {
    shared: Arc<Shared>,
    to_replica: mpsc::Sender<Arc<Record>>,
    /// Our own records that came before those ahead of them in the log.
    early: BTreeMap<u64, Arc<Record>>,
    /// In order, and not yet handed on.
    run: Vec<Arc<Record>>,
    last: u64,
    reader: Option<Reader>,
    reader_connection: u64,
    others_seen: Instant,
}

impl Follower {
    pub fn new(shared: Arc<Shared>, to_replica: mpsc::Sender<Arc<Record>>) -> Self {
        let (last, others_seen) = (shared.tail.last_sequence(), Instant::now());
        let (early, run) = Default::default();
        Self { shared, to_replica, early, run, last, reader: None, reader_connection: 0, others_seen }
    }

    pub async fn run(mut self, mut own: mpsc::UnboundedReceiver<Vec<Arc<Record>>>, mut writers: Subscriber) {
        let mut wanted = self.shared.wanted.subscribe();
        let mut stuck: Option<(u64, Instant)> = None;
        while self.shared.replica.check_fault().is_ok() {
            let is_behind = *wanted.borrow_and_update() > self.last || !self.early.is_empty();
            let patience = if self.reader.is_some() { STALL } else { OWN_RECORD_GRACE };
            let still_stuck = stuck.filter(|(at, _)| *at == self.last);
            stuck = is_behind.then(|| still_stuck.unwrap_or((self.last, Instant::now() + patience)));
            let closes = self.reader.is_some().then_some(self.others_seen + LINGER);
            tokio::select! {
                biased;
                Some(records) = own.recv() => self.take_own(records),
                Some(writer) = writers.next() => if writer.payload != self.shared.writer_id {
                    self.others_seen = Instant::now();
                    if self.reader.is_none() || self.reader_connection != self.shared.nats.connections() {
                        self.open_reader().await;
                    }
                },
                message = next(&mut self.reader) => self.take_messages(message).await,
                _ = wanted.changed() => {}
                () = until(stuck.map(|(_, deadline)| deadline)) => {
                    self.open_reader().await;
                    stuck = None;
                }
                () = until(closes) => self.reader = None,
            }
            self.hand_on().await;
        }
    }

    async fn open_reader(&mut self) {
        self.reader = None;
        (self.reader_connection, self.others_seen) = (self.shared.nats.connections(), Instant::now());
        if self.shared.check_stream().await.is_ok() {
            self.reader = Reader::open(&self.shared.nats, self.last).await.ok();
        }
    }

    fn take_own(&mut self, records: Vec<Arc<Record>>) {
        for record in records {
            if record.sequence == self.last + 1 {
                self.push(record);
            } else if record.sequence > self.last {
                self.early.insert(record.sequence, record);
            }
        }
    }

    fn push(&mut self, record: Arc<Record>) {
        let mut next = Some(record);
        while let Some(record) = next {
            self.last = record.sequence;
            self.run.push(record);
            next = self.early.remove(&(self.last + 1));
        }
    }

    /// Takes this message and any others that have already arrived.
    async fn take_messages(&mut self, first: Result<(u64, Bytes), LogError>) {
        let (mut message, mut bytes) = (Some(first), 0);
        while let Some(received) = message.take() {
            bytes += received.as_ref().map_or(0, |(_, body)| body.len());
            if let Err(error) = self.take_message(received).await {
                if let LogError::Damaged(damage) = error {
                    self.shared.replica.halt(damage);
                }
                self.reader = None;
            } else if self.run.len() < MAX_RUN && bytes < MAX_RUN_BYTES {
                message = next(&mut self.reader).now_or_never();
            }
        }
    }

    async fn take_message(&mut self, message: Result<(u64, Bytes), LogError>) -> Result<(), LogError> {
        let (sequence, body) = message?;
        if self.reader_connection != self.shared.nats.connections() {
            return Err(LogError::Unavailable("the stream has not been checked since NATS came back".into()));
        }
        while sequence > self.last + 1 {
            let missing = self.last + 1;
            let removed = || LogError::Damaged(format!("record {missing} was removed from NATS"));
            let left = self.shared.objects.erased(missing).await?.ok_or_else(removed)?;
            self.take_bytes(missing, left)?;
        }
        if sequence > self.last {
            let bytes = self.shared.objects.unpack(sequence, body).await?;
            self.take_bytes(sequence, bytes)?;
        }
        Ok(())
    }

    fn take_bytes(&mut self, sequence: u64, bytes: Bytes) -> Result<(), LogError> {
        let record = parse(sequence, bytes)?;
        if !record.is_intact() {
            return Err(LogError::Damaged(format!("record {sequence} in NATS does not match its hash")));
        }
        self.push(Arc::new(record));
        Ok(())
    }

    async fn hand_on(&mut self) {
        self.shared.tail.extend(&self.run);
        for record in self.run.drain(..) {
            if self.to_replica.capacity() == 0 {
                self.shared.hurry.notify_one();
            }
            self.to_replica.send(record).await.ok();
        }
    }
}

async fn next(reader: &mut Option<Reader>) -> Result<(u64, Bytes), LogError> {
    match reader {
        Some(reader) => reader.next().await,
        None => pending().await,
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => pending().await,
    }
}

/// Writes the replica in few, large commits. Followers of the log do not wait for it.
pub(super) async fn write_replica(shared: Arc<Shared>, mut queue: mpsc::Receiver<Arc<Record>>) {
    while let Some(first) = queue.recv().await {
        timeout(REPLICA_DELAY, shared.hurry.notified()).await.ok();
        let mut records = vec![first];
        records.extend(std::iter::from_fn(|| queue.try_recv().ok()));
        while let Err(error) = shared.replica.copy(records.clone()).await {
            if shared.replica_failure.lock().replace(error.clone()).is_none() {
                tracing::error!(%error, "cannot write this node's copy of the log");
            }
            sleep(RETRY_PAUSE).await;
        }
        *shared.replica_failure.lock() = None;
    }
}
