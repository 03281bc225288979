//! Market data: a log of batches in order of arrival, and this node's index of it by ticker and time.
//!
//! Both are apart from the log of tasks, so that a burst of prices never delays a task's append.

mod backup;
mod candles;
mod feeds;
mod history;
mod indexer;
mod intake;
mod log;
mod packed;
mod quotation;
mod retention;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeSet,
    ops::{ControlFlow, RangeInclusive},
    path::Path,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{
    Refusal, Time,
    market::{Batch, EventKind, MarketEvent, Ticker},
};
use deskhand_log::{Disk, Followed, Follower, LogError, Nats};
use tokio::{
    sync::{Semaphore, watch},
    task::JoinSet,
};

pub(crate) use self::history::Arrived;
pub use self::{
    backup::MarketRestore,
    candles::Candle,
    feeds::{FeedHealth, FeedState},
    history::{Adjustments, Close, Quote, Record, Recorded, Scan},
    intake::{Appended, Intake},
    quotation::Quotation,
    retention::RETAIN_EVERY,
};
use self::{
    history::History,
    indexer::Recent,
    log::{JetStreamMarketLog, MarketLog, Progress, SqliteMarketLog},
};

const LOG_FILE: &str = "market.sqlite";
const INDEX_FILE: &str = "market-index.sqlite";
const BATCHES_AT_ONCE: usize = 64;
const INDEX_WAIT: Duration = Duration::from_secs(30);

/// Cheap to clone. Methods that are not `async` may read this node's disk: see [`Market::blocking`].
#[derive(Clone)]
pub struct Market {
    shared: Arc<Shared>,
    disk: Disk,
    /// Ends the background work with the last clone.
    _tasks: Arc<JoinSet<()>>,
}

struct Shared {
    log: Box<dyn MarketLog>,
    history: History,
    recent: Recent,
    progress: Arc<Progress>,
    /// The last batch that `history` holds.
    indexed: watch::Sender<u64>,
    room: Semaphore,
    taken_in: AtomicU64,
}

impl Market {
    /// Keeps the log in `folder`, or in JetStream if given a connection.
    pub async fn open(folder: &Path, nats: Option<&Nats>) -> Result<Self, Refusal> {
        let progress = Arc::new(Progress::default());
        let mut tasks = JoinSet::new();
        let log = open_log(folder, nats, progress.clone(), &mut tasks).await?;
        let last = log.last_sequence().await?;
        progress.stored(last);
        let (history, indexed) = History::open(&folder.join(INDEX_FILE), log.identity(), last)?;
        let shared = Arc::new(Shared {
            log,
            history,
            recent: Recent::default(),
            progress,
            indexed: watch::Sender::new(indexed),
            room: Semaphore::new(intake::ROOM_BYTES),
            taken_in: AtomicU64::new(0),
        });
        tasks.spawn(indexer::follow(shared.clone()));
        Ok(Self { shared, disk: Disk::default(), _tasks: Arc::new(tasks) })
    }

    /// Takes no events in while this disk is full.
    pub fn on(self, disk: Disk) -> Self {
        Self { disk, ..self }
    }

    /// Differs between two market logs, whose sequences have nothing to do with each other.
    pub fn identity(&self) -> &str {
        self.shared.log.identity()
    }

    /// Gives each batch after `sequence` once this node's history holds it. Retention leaves gaps.
    pub fn follow(&self, sequence: u64) -> Follower<Self> {
        Follower::new(self.clone(), self.readable(), sequence)
    }

    /// The last batch in this node's history.
    pub fn readable(&self) -> watch::Receiver<u64> {
        self.shared.indexed.subscribe()
    }

    /// The last batch that any node has stored.
    pub async fn last_sequence(&self) -> Result<u64, Refusal> {
        let last = self.shared.log.last_sequence().await?;
        self.shared.progress.stored(last);
        Ok(last)
    }

    /// Resolves once this node's history holds all that was stored before the call.
    pub async fn caught_up(&self) -> Result<(), Refusal> {
        self.indexed(self.last_sequence().await?).await
    }

    async fn indexed(&self, sequence: u64) -> Result<(), Refusal> {
        let mut indexed = self.readable();
        match tokio::time::timeout(INDEX_WAIT, indexed.wait_for(|&indexed| indexed >= sequence)).await {
            Ok(Ok(_)) => Ok(()),
            _ => Err(Refusal::unavailable("This node is still indexing market data. Try again in a moment.")),
        }
    }

    /// Keeps the matcher's state beside the log, out of retention's reach.
    pub async fn save_checkpoint(&self, state: Bytes) -> Result<(), Refusal> {
        Ok(self.shared.log.save_checkpoint(state).await?)
    }

    pub async fn checkpoint(&self) -> Result<Option<Bytes>, Refusal> {
        Ok(self.shared.log.checkpoint().await?)
    }

    /// Tells every node that the batches up to `sequence` have their receipts and tasks.
    pub async fn announce_matched(&self, sequence: u64) {
        self.shared.progress.matched(sequence);
        self.shared.log.announce_matched(sequence).await;
    }

    /// The last sequence that was announced as matched.
    pub fn matched(&self) -> watch::Receiver<u64> {
        self.shared.progress.matched.subscribe()
    }

    /// Runs reads of the history away from the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let market = self.clone();
        tokio::task::spawn_blocking(move || read(&market)).await.map_err(unavailable)?
    }

    /// The price with the latest time. Only the first call for a ticker reads the disk.
    pub fn last_price(&self, ticker: Ticker) -> Option<Quote> {
        let last = self.shared.history.last_price(ticker);
        last.inspect_err(|error| tracing::warn!(%ticker, %error, "the last price cannot be read")).ok().flatten()
    }

    /// The last price at or before `at`.
    pub(crate) fn price_at(&self, ticker: Ticker, at: Time) -> Result<Option<Quote>, Refusal> {
        Ok(self.shared.history.price_at(ticker, at)?)
    }

    /// All that is on record.
    pub fn record(&self) -> Record<'_> {
        self.record_at(u64::MAX)
    }

    /// What was on record once the batch `sequence` had come.
    pub fn record_at(&self, sequence: u64) -> Record<'_> {
        Record { history: &self.shared.history, through: sequence.min(i64::MAX.cast_unsigned()).cast_signed() }
    }

    /// Visits recorded events in order of their own time, each once however often it arrived.
    pub fn scan(&self, scan: &Scan, mut visit: impl FnMut(MarketEvent) -> ControlFlow<()>) -> Result<(), Refusal> {
        Ok(self.shared.history.scan(scan, |event, _| visit(event))?)
    }

    /// Each time that one of these events came, up to the batch `through`, in the order in which they came.
    pub(crate) fn arrivals(&self, scan: &Scan, through: u64) -> Result<Vec<Arrived>, Refusal> {
        Ok(self.shared.history.arrivals(scan, through)?)
    }

    /// The batches among `sequences` that brought a price, a split or a dividend from before `before`.
    pub(crate) fn revisions(
        &self,
        ticker: Ticker,
        before: Time,
        sequences: RangeInclusive<u64>,
    ) -> Result<BTreeSet<u64>, Refusal> {
        Ok(self.shared.history.revisions(ticker, before, sequences)?)
    }

    /// Up to `limit` events other than prices, newest first, that come before the [`Recorded::place`] `before`.
    pub fn latest(
        &self,
        ticker: Option<Ticker>,
        kinds: &[EventKind],
        before: (i64, i64),
        limit: usize,
    ) -> Result<Vec<Recorded>, Refusal> {
        Ok(self.shared.history.latest(ticker, kinds, before, limit)?)
    }
}

#[async_trait]
impl Followed for Market {
    type Entry = Arc<Batch>;

    const BATCH_WEIGHT: usize = 100_000;

    async fn entries(&self, after: u64, limit: usize) -> Result<Vec<Arc<Batch>>, Refusal> {
        let through = *self.shared.indexed.borrow();
        Ok(self.shared.batches(after, through, limit.min(BATCHES_AT_ONCE)).await?)
    }

    fn sequence(batch: &Arc<Batch>) -> u64 {
        batch.sequence
    }

    fn weight(batch: &Arc<Batch>) -> usize {
        batch.events.len()
    }
}

async fn open_log(
    folder: &Path,
    nats: Option<&Nats>,
    progress: Arc<Progress>,
    tasks: &mut JoinSet<()>,
) -> Result<Box<dyn MarketLog>, LogError> {
    Ok(match nats {
        Some(nats) => Box::new(JetStreamMarketLog::open(nats, progress, tasks).await?),
        None => Box::new(SqliteMarketLog::open(&folder.join(LOG_FILE))?),
    })
}

fn unavailable(error: impl std::fmt::Display) -> LogError {
    LogError::Unavailable(error.to_string())
}
