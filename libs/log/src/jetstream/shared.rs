//! What the appender, the follower and the readers share: the replica, and what is known of the stream's end.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use deskhand_events::{Record, StreamId};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};

use super::{
    Nats, PATIENCE,
    objects::Objects,
    set_aside::is_record,
    stream::{self, unavailable},
};
use crate::{Log, LogError, SqliteLog, tail::Tail};

/// A cluster's new leader can briefly report an old end, so it is asked again before it is believed.
const CLUSTER_RECHECKS: u32 = 4;
const RECHECK_PAUSE: Duration = Duration::from_millis(500);

pub(super) struct Shared {
    pub nats: Nats,
    pub objects: Objects,
    pub allows_batches: bool,
    pub writer_id: Bytes,
    /// Runs a little ahead of the replica.
    pub tail: Tail,
    pub replica: Arc<SqliteLog>,
    pub replica_failure: Mutex<Option<LogError>>,
    /// Someone is waiting to read the replica.
    pub hurry: Notify,
    /// The highest sequence that the stream is known to hold.
    pub wanted: watch::Sender<u64>,
    /// The connection on which the stream was last found to hold our newest record.
    checked_connection: AtomicU64,
    /// When the stream's end was last asked for, and the answer.
    last_answer: tokio::sync::Mutex<Option<(Instant, Result<u64, LogError>)>>,
}

impl Shared {
    pub async fn new(nats: &Nats, replica: SqliteLog, allows_batches: bool) -> Result<Self, LogError> {
        let last = replica.last_sequence().await?;
        let tail = Tail::new(last.saturating_sub(1).max(replica.epoch_start()));
        tail.extend(&replica.read_all(last.saturating_sub(1), 1).await?);
        Ok(Self {
            nats: nats.clone(),
            objects: Objects::new(nats),
            allows_batches,
            writer_id: format!("{:016x}", fastrand::u64(..)).into(),
            tail,
            replica: replica.into(),
            replica_failure: Mutex::default(),
            hurry: Notify::new(),
            wanted: watch::Sender::new(last),
            checked_connection: AtomicU64::new(u64::MAX),
            last_answer: tokio::sync::Mutex::default(),
        })
    }

    pub fn rolled_back(&self, seen: u64) -> LogError {
        self.replica.halt(format!("NATS no longer holds record {seen}, which this node has seen: it was rolled back"))
    }

    /// Costs nothing unless NATS has been away.
    pub async fn check_writable(&self) -> Result<(), LogError> {
        self.replica.check_fault()?;
        self.replica_failure.lock().clone().map_or(Ok(()), Err)?;
        if !self.nats.is_connected() || self.checked_connection.load(Ordering::Relaxed) != self.nats.connections() {
            self.check_stream().await?;
        }
        Ok(())
    }

    /// Gives the stream's last sequence, having made sure that it is still the log that this node has followed.
    pub async fn check_stream(&self) -> Result<u64, LogError> {
        let mut rechecks = 0;
        loop {
            self.replica.check_fault()?;
            let seen = self.tail.last_sequence();
            if let Some(last) = self.end_if_unchanged().await? {
                self.wanted.send_if_modified(|wanted| std::mem::replace(wanted, last.max(*wanted)) < last);
                return Ok(last);
            }
            if rechecks == CLUSTER_RECHECKS || self.nats.client.server_info().cluster.is_none() {
                return Err(self.rolled_back(seen));
            }
            rechecks += 1;
            sleep(RECHECK_PAUSE).await;
        }
    }

    async fn end_if_unchanged(&self) -> Result<Option<u64>, LogError> {
        let (connection, newest) = (self.nats.connections(), self.tail.newest());
        let Some(state) = stream::state(&self.nats).await? else { return Ok(None) };
        if state.lineage.identity != self.replica.identity() {
            return Ok(None);
        }
        if let Some(newest) = newest {
            if state.last_sequence < newest.sequence {
                return Ok(None);
            }
            if self.checked_connection.load(Ordering::Relaxed) != connection {
                let body = match stream::message(&self.nats, newest.sequence).await? {
                    None => self.objects.erased(newest.sequence).await?,
                    found => found,
                };
                if !body.is_some_and(|body| is_record(&body, &newest.hash)) {
                    return Ok(None);
                }
            }
        }
        self.checked_connection.store(connection, Ordering::Relaxed);
        Ok(Some(state.last_sequence))
    }

    /// The stream's end at some moment after `since`. Callers that wait together share one request.
    pub async fn end_since(&self, since: Instant) -> Result<u64, LogError> {
        let mut last_answer = self.last_answer.lock().await;
        let answer = match &*last_answer {
            Some((asked, answer)) if *asked > since => answer.clone(),
            _ => last_answer.insert((Instant::now(), self.check_stream().await)).1.clone(),
        };
        // A halted node goes on serving what it has.
        if self.replica.check_fault().is_err() { Ok(self.tail.last_sequence()) } else { answer }
    }

    /// Waits until the replica holds all that the stream held at `since`.
    pub async fn catch_up(&self, since: Instant) -> Result<(), LogError> {
        self.replica_reaches(self.end_since(since).await?).await
    }

    /// The stream's records that end after `revision`, from the replica and then the tail, at least as far as `through`.
    pub async fn read_stream(
        &self,
        stream: &StreamId,
        revision: u64,
        through: u64,
    ) -> Result<Vec<Arc<Record>>, LogError> {
        let (stored, readable) = (self.replica.last_sequence().await?, self.tail.last_sequence());
        let unstored = self.tail.read_stream(stream, stored).filter(|_| readable >= through);
        if unstored.is_none() {
            self.replica_reaches(readable.max(through)).await?;
        }
        let mut records = self.replica.read_own_stream(stream, revision).await?;
        // The replica may have taken some of them meanwhile.
        let revision = records.last().map_or(revision, |last| last.last_revision());
        records.extend(unstored.into_iter().flatten().filter(|record| record.last_revision() > revision));
        Ok(records)
    }

    /// Waits for as long as the replica makes progress.
    pub async fn replica_reaches(&self, sequence: u64) -> Result<(), LogError> {
        let (mut stored, mut fault) = (self.replica.readable(), self.replica.fault());
        loop {
            let is_halted = fault.borrow_and_update().is_some();
            let target = if is_halted { sequence.min(self.tail.last_sequence()) } else { sequence };
            if *stored.borrow_and_update() >= target {
                return Ok(());
            }
            self.replica_failure.lock().clone().map_or(Ok(()), Err)?;
            self.hurry.notify_one();
            tokio::select! {
                changed = timeout(PATIENCE, stored.changed()) => {
                    changed.map_err(|_| unavailable("NATS is not sending its records"))?.map_err(unavailable)?;
                }
                _ = fault.changed() => {}
            }
        }
    }
}
