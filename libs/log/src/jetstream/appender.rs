//! Sends the appends that are waiting as one group, and settles those whose outcome is unclear.
//!
//! A refused guard may be our own earlier try, and a time-out may hide a success. Both are settled in one way: bring
//! the replica up to date, and see which record, if any, follows the head that the append expected.

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use deskhand_events::Record;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep},
};

use super::{
    RETRY_PAUSE, Shared,
    follower::WRITING_SUBJECT,
    publish::{MAX_BATCH, Message, publish},
};
use crate::{Log, LogError, pace::Pace};

const MAX_BATCH_BYTES: usize = 4 << 20;
/// Where the server syncs each message apart, a larger group saves nothing. It only holds back the first answers, and
/// leaves the server idle while all their writers work at once.
const MAX_SYNCED_APART: usize = 64;
/// A batch costs the server as much as a hundred of its messages do, so they are further apart than a file's commits.
const GAP_FOR_EACH_STREAM: Duration = Duration::from_micros(80);
const ANNOUNCE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Append {
    pub record: Record,
    pub message: Message,
    pub deadline: Instant,
    /// An earlier try may still turn out to be stored.
    pub is_in_doubt: bool,
    pub reply: oneshot::Sender<Result<u64, LogError>>,
}

impl Append {
    fn answer(self, outcome: Result<u64, LogError>) {
        self.reply.send(outcome).ok();
    }
}

pub(super) struct Appender {
    shared: Arc<Shared>,
    stored: mpsc::UnboundedSender<Vec<Arc<Record>>>,
    waiting: VecDeque<Append>,
    announced: Option<Instant>,
    pace: Pace,
}

impl Appender {
    pub fn new(shared: Arc<Shared>, stored: mpsc::UnboundedSender<Vec<Arc<Record>>>) -> Self {
        let pace = Pace::new(Instant::now().into_std(), GAP_FOR_EACH_STREAM);
        Self { shared, stored, waiting: VecDeque::new(), announced: None, pace }
    }

    pub async fn run(mut self, mut queue: mpsc::Receiver<Append>) {
        loop {
            if let Some(pause) = self.pace.pause(Instant::now().into_std()).filter(|_| self.shares_syncs()) {
                sleep(pause).await;
            }
            if self.waiting.is_empty() {
                let Some(append) = queue.recv().await else { return };
                self.waiting.push_back(append);
            }
            while self.waiting.len() < MAX_BATCH
                && let Ok(append) = queue.try_recv()
            {
                self.waiting.push_back(append);
            }
            if let Err(error) = self.send_group().await {
                self.give_up_overdue(&error);
                if !self.waiting.is_empty() {
                    sleep(RETRY_PAUSE).await;
                }
            }
        }
    }

    async fn send_group(&mut self) -> Result<(), LogError> {
        self.shared.check_writable().await?;
        self.announce().await;
        let group = self.take_group();
        self.pace.note(Instant::now().into_std(), group.iter().map(|append| &append.record.header.stream));
        let seen = self.shared.tail.last_sequence();
        let messages: Vec<_> = group.iter().map(|append| &append.message).collect();
        let outcomes = publish(&self.shared.nats, &messages, self.shared.allows_batches).await;
        let (mut stored, mut replies, mut unclear, mut failure) = (Vec::new(), Vec::new(), Vec::new(), None);
        for (mut append, outcome) in group.into_iter().zip(outcomes) {
            match outcome {
                Ok(sequence) if sequence <= seen => append.answer(Err(self.shared.rolled_back(seen))),
                Ok(sequence) => {
                    append.record.sequence = sequence;
                    stored.push(Arc::new(append.record));
                    replies.push((append.reply, sequence));
                }
                Err(LogError::Full) if !append.is_in_doubt => append.answer(Err(LogError::Full)),
                Err(error) => {
                    append.is_in_doubt = true;
                    unclear.push(append);
                    failure = Some(error);
                }
            }
        }
        self.stored.send(stored).ok();
        for (reply, sequence) in replies {
            reply.send(Ok(sequence)).ok();
        }
        let Some(failure) = failure else { return Ok(()) };
        let before = self.waiting.len() + unclear.len();
        self.settle(unclear).await;
        if self.waiting.len() < before { Ok(()) } else { Err(failure) }
    }

    /// A batch has one commit, and a cluster groups its own writes.
    fn shares_syncs(&self) -> bool {
        let nats = &self.shared.nats;
        nats.replicas > 1 || (self.shared.allows_batches && nats.has_atomic_batches())
    }

    /// The guards of a batch are all checked against the stream as it was, so it holds each subject once.
    fn take_group(&mut self) -> Vec<Append> {
        let (mut streams, mut bytes, mut group) = (HashSet::new(), 0, Vec::new());
        let most = if self.shares_syncs() { MAX_BATCH } else { MAX_SYNCED_APART };
        for append in std::mem::take(&mut self.waiting) {
            if group.len() < most && bytes < MAX_BATCH_BYTES && streams.insert(append.record.header.stream.clone()) {
                bytes += append.message.body.len();
                group.push(append);
            } else {
                self.waiting.push_back(append);
            }
        }
        group
    }

    /// Answers the appends whose fate the log shows, and puts the others back to be sent again.
    async fn settle(&mut self, unclear: Vec<Append>) {
        let caught_up = self.shared.catch_up(Instant::now()).await;
        for append in unclear.into_iter().rev() {
            let fate = if caught_up.is_ok() { self.fate(&append).await.transpose() } else { None };
            match fate {
                Some(outcome) => append.answer(outcome),
                None => self.waiting.push_front(append),
            }
        }
    }

    /// `None` while the stream still ends where the append expects.
    async fn fate(&self, append: &Append) -> Result<Option<u64>, LogError> {
        let (replica, header) = (&self.shared.replica, &append.record.header);
        if Some(replica.end(&header.stream)?.sequence) == append.message.guard {
            return Ok(None);
        }
        let following = replica.read_own_stream(&header.stream, header.revision.saturating_sub(1)).await?;
        let ours = following.first().filter(|record| record.hash == append.record.hash);
        ours.map(|record| Some(record.sequence)).ok_or(LogError::Conflict)
    }

    fn give_up_overdue(&mut self, error: &LogError) {
        let (now, may_pass) = (Instant::now(), matches!(error, LogError::Unavailable(_)));
        for append in std::mem::take(&mut self.waiting) {
            match error {
                _ if may_pass && now < append.deadline => self.waiting.push_back(append),
                LogError::Full if append.is_in_doubt => append.answer(Err(LogError::Unavailable(error.to_string()))),
                _ => append.answer(Err(error.clone())),
            }
        }
    }

    /// Tells other nodes to start following. A node that writes alone never has its records sent back to it.
    async fn announce(&mut self) {
        if self.announced.is_none_or(|at| at.elapsed() >= ANNOUNCE_EVERY) {
            self.announced = Some(Instant::now());
            self.shared.nats.client.publish(WRITING_SUBJECT, self.shared.writer_id.clone()).await.ok();
        }
    }
}
