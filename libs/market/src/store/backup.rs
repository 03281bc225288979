//! The batches that do not expire, on their way into a backup and out of one.

use std::path::Path;

use bytes::Bytes;
use deskhand_events::{
    BlobId, Id,
    market::{Batch, Mode},
};
use deskhand_log::{LogError, Nats};
use futures_util::{Stream, stream};
use tokio::task::JoinSet;

use super::{
    Intake, Market,
    intake::pack,
    log::{Entry, MarketLog},
    open_log,
    packed::Unpacker,
};

const BATCHES_AT_ONCE: usize = 64;

impl Market {
    /// Each as it is stored, up to the log's end as this node knows it.
    pub fn lasting_batches(&self) -> impl Stream<Item = Result<Bytes, LogError>> + use<> {
        let last = *self.shared.progress.stored.borrow();
        stream::try_unfold((self.shared.clone(), 0), move |(shared, after)| async move {
            let next = shared.log.next_lasting(after).await?.filter(|(sequence, _)| *sequence <= last);
            Ok(next.map(|(sequence, bytes)| (bytes, (shared, sequence))))
        })
    }
}

/// Fills a market log that no server has open.
pub struct MarketRestore {
    log: Box<dyn MarketLog>,
    pending: Vec<Entry>,
    damaged: u64,
    _tasks: JoinSet<()>,
}

impl MarketRestore {
    pub async fn begin(folder: &Path, nats: Option<&Nats>) -> Result<Self, LogError> {
        let mut tasks = JoinSet::new();
        Ok(Self {
            log: open_log(folder, nats, Default::default(), &mut tasks).await?,
            pending: Vec::new(),
            damaged: 0,
            _tasks: tasks,
        })
    }

    /// A batch that was damaged before its backup was taken matches its hash all the same.
    pub fn sound_batch(bytes: &[u8]) -> Option<Batch> {
        Unpacker::batch(0, bytes).ok().filter(|batch| batch.events.iter().all(|event| event.check().is_ok()))
    }

    /// As history, so that nothing fires a second time. A restore that is run again adds nothing.
    pub async fn add(&mut self, bytes: &[u8]) -> Result<(), LogError> {
        let Some(batch) = Self::sound_batch(bytes) else {
            self.damaged += 1;
            return Ok(());
        };
        let key = Some(Id::derive(BlobId::of(bytes)));
        let intake = Intake { key, ..Intake::new(Mode::History, batch.source, batch.arrived) };
        self.pending.extend(pack(&intake, batch.events).into_iter().map(|(_, entry)| entry));
        if self.pending.len() >= BATCHES_AT_ONCE {
            self.log.append(std::mem::take(&mut self.pending)).await?;
        }
        Ok(())
    }

    /// Gives the number of damaged batches, which were left out so that they cost nothing else.
    pub async fn finish(self) -> Result<u64, LogError> {
        self.log.append(self.pending).await.map(|_| self.damaged)
    }
}
