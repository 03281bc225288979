//! The one way to follow a log: a cursor that pulls bounded batches, and lanes for the work that they cause.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use async_trait::async_trait;
use deskhand_events::{Name, Record, Refusal};
use tokio::{
    sync::{oneshot, watch},
    task::JoinSet,
};

use crate::Log;

const MAX_BATCH_ENTRIES: usize = 256;

/// Entries in the order of their sequences, which may have gaps.
#[async_trait]
pub trait Followed: Send + Sync {
    type Entry: Send;

    /// A batch ends with the entry that takes it to this weight.
    const BATCH_WEIGHT: usize;

    /// Only an empty page means the end.
    async fn entries(&self, after: u64, limit: usize) -> Result<Vec<Self::Entry>, Refusal>;

    fn sequence(entry: &Self::Entry) -> u64;

    fn weight(entry: &Self::Entry) -> usize;
}

pub struct Records(pub Arc<dyn Log>);

#[async_trait]
impl Followed for Records {
    type Entry = Arc<Record>;

    const BATCH_WEIGHT: usize = 32 << 10;

    async fn entries(&self, after: u64, limit: usize) -> Result<Vec<Arc<Record>>, Refusal> {
        Ok(self.0.read_all(after, limit).await?)
    }

    fn sequence(record: &Arc<Record>) -> u64 {
        record.sequence
    }

    fn weight(record: &Arc<Record>) -> usize {
        record.bytes().len()
    }
}

/// It reads at its owner's pace, so one that stalls holds a cursor and nothing else.
pub struct Follower<L = Records> {
    log: L,
    /// It reads no further. Followers that look at read models stay behind what those have applied.
    limit: watch::Receiver<u64>,
    reached: u64,
    /// About how many entries fill a batch, so that few are read only to be read again.
    batch_entries: usize,
}

impl<L: Followed> Follower<L> {
    pub fn new(log: L, limit: watch::Receiver<u64>, after: u64) -> Self {
        Self { log, limit, reached: after, batch_entries: 1 }
    }

    /// Every entry up to this sequence has been given out or passed over.
    pub fn reached(&self) -> u64 {
        self.reached
    }

    pub fn seek(&mut self, after: u64) {
        self.reached = after;
    }

    pub fn is_caught_up(&self) -> bool {
        self.reached >= *self.limit.borrow()
    }

    /// Waits until there is more. Nothing is lost if this is cancelled.
    pub async fn ready(&mut self) -> Result<(), Refusal> {
        let more = self.limit.wait_for(|limit| *limit > self.reached).await;
        more.map(drop).map_err(|_| Refusal::unavailable("The server is shutting down."))
    }

    /// Waits for the next batch, which a gap can leave empty. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Vec<L::Entry>, Refusal> {
        self.ready().await?;
        self.read_up_to(u64::MAX).await
    }

    /// The next entry alone, for a reader that seeks from one to another.
    pub async fn read_one(&mut self) -> Result<Vec<L::Entry>, Refusal> {
        self.batch_entries = 1;
        self.read_up_to(u64::MAX).await
    }

    /// The next batch that ends at or before `last`. It does not wait for more.
    pub async fn read_up_to(&mut self, last: u64) -> Result<Vec<L::Entry>, Refusal> {
        // The newest entries come from memory, so a follower that is behind would never let others run.
        tokio::task::yield_now().await;
        let last = last.min(*self.limit.borrow());
        if last <= self.reached {
            return Ok(Vec::new());
        }
        let mut entries = self.log.entries(self.reached, self.batch_entries).await?;
        let mut weight = 0;
        let filling = entries.iter().position(|entry| {
            weight += L::weight(entry);
            weight >= L::BATCH_WEIGHT
        });
        self.batch_entries = filling.map_or(2 * self.batch_entries, |at| at + 1).min(MAX_BATCH_ENTRIES);
        entries.truncate(self.batch_entries);
        entries.retain(|entry| L::sequence(entry) <= last);
        self.reached = entries.last().map_or(last, L::sequence);
        Ok(entries)
    }
}

/// Runs each project's work in order, and beside that of the others, so that a stalled project holds up no other.
/// Dropping it cancels the work.
#[derive(Default)]
pub struct Lanes {
    running: JoinSet<Ticket>,
    /// Closes when the lane's latest work has ended.
    ends: HashMap<Name, oneshot::Receiver<()>>,
    unfinished: BTreeMap<Ticket, usize>,
    issued: u64,
}

/// The sequence after which the work's cause came, and a serial number.
type Ticket = (u64, u64);

impl Lanes {
    /// `after` is a sequence from which a follower that starts over would come to this work again.
    pub fn push(&mut self, project: Name, after: u64, weight: usize, work: impl Future<Output = ()> + Send + 'static) {
        self.issued += 1;
        let (ticket, (ending, end)) = ((after, self.issued), oneshot::channel());
        let ahead = self.ends.insert(project, end);
        self.unfinished.insert(ticket, weight);
        self.running.spawn(async move {
            if let Some(ahead) = ahead {
                let _closed = ahead.await;
            }
            work.await;
            drop(ending);
            ticket
        });
    }

    /// Waits until some work has ended, and fails if it panicked. Nothing is lost if this is cancelled.
    pub async fn advance(&mut self) -> Result<(), Refusal> {
        let Some(ended) = self.running.join_next().await else { return std::future::pending().await };
        self.unfinished.remove(&ended.map_err(|error| Refusal::unavailable(error.to_string()))?);
        Ok(())
    }

    /// Up to which sequence all work has ended, for a follower that has come to `reached`.
    pub fn done_through(&self, reached: u64) -> u64 {
        self.unfinished.first_key_value().map_or(reached, |((after, _), _)| *after)
    }

    pub fn backlog(&self) -> usize {
        self.unfinished.values().sum()
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::mpsc;

    use super::*;

    /// Each entry weighs as much as its sequence.
    struct Numbers(Vec<u64>);

    #[async_trait]
    impl Followed for Numbers {
        type Entry = u64;

        const BATCH_WEIGHT: usize = 10;

        async fn entries(&self, after: u64, limit: usize) -> Result<Vec<u64>, Refusal> {
            Ok(self.0.iter().copied().filter(|number| *number > after).take(limit).collect())
        }

        fn sequence(number: &u64) -> u64 {
            *number
        }

        fn weight(number: &u64) -> usize {
            *number as usize
        }
    }

    #[tokio::test]
    async fn a_follower_crosses_gaps_in_bounded_batches_and_keeps_behind_its_limit() {
        let limit = watch::Sender::new(25);
        let mut follower = Follower::new(Numbers(vec![1, 2, 3, 4, 7, 8, 20, 30]), limit.subscribe(), 0);
        let mut batches = Vec::new();
        while !follower.is_caught_up() {
            batches.push(follower.next().await.unwrap());
        }
        assert_eq!(batches, [vec![1], vec![2, 3], vec![4, 7], vec![8, 20], vec![]]);
        limit.send_replace(30);
        assert_eq!((follower.next().await.unwrap(), follower.reached()), (vec![30], 30));
    }

    #[tokio::test]
    async fn a_stalled_lane_holds_back_its_own_work_and_the_checkpoint_but_no_other_lane() {
        let (mut lanes, (go, stalled)) = (Lanes::default(), oneshot::channel());
        let (tell, mut told) = mpsc::unbounded_channel();
        let say = |word: &'static str| {
            let tell = tell.clone();
            async move { tell.send(word).unwrap() }
        };
        lanes.push(Name::fixed("slow"), 3, 1, async { stalled.await.unwrap() });
        lanes.push(Name::fixed("slow"), 4, 10, say("slow"));
        lanes.push(Name::fixed("quick"), 5, 100, say("quick"));
        lanes.advance().await.unwrap();
        assert_eq!((told.try_recv(), lanes.done_through(6), lanes.backlog()), (Ok("quick"), 3, 11));
        go.send(()).unwrap();
        while lanes.backlog() > 0 {
            lanes.advance().await.unwrap();
        }
        assert_eq!((told.try_recv(), lanes.done_through(6)), (Ok("slow"), 6));
    }
}
