//! Follows the market log, and tells each automation of its matches.
//!
//! The checkpoint is saved only after delivery, so a crash loses no match. It repeats some, which each automation
//! knows by their place in the market log.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use deskhand_actors::Node;
use deskhand_events::{
    Id, Origin, Refusal, StreamId, Time,
    automation::{Automation, Command, Evidence, MAX_MATCHES, Match, Place},
    market::{Batch, Mode},
};
use deskhand_market::{
    Market,
    triggers::{Arrival, Hit, Matcher, Memory, Watch},
};
use deskhand_projections::{Views, automation};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

const BATCHES_AT_ONCE: usize = 64;
/// Matching pauses after the batch that passes this many matches, until they are delivered.
const MATCHES_AT_ONCE: usize = 10_000;
const DELIVERIES_AT_ONCE: usize = 64;
/// A node that has just joined hears within this time how far matching has come.
const ANNOUNCE_EVERY: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// One target that does not answer holds the others' matches up for at most this long.
const SETTLE_WAIT: Duration = Duration::from_secs(10);

type Matches = BTreeMap<StreamId, Vec<Match>>;

#[derive(Serialize, Deserialize)]
struct Checkpoint<M> {
    log: Id,
    sequence: u64,
    memory: M,
}

struct Follower {
    matcher: Matcher,
    log: Id,
    /// The last batch that was matched.
    sequence: u64,
    /// The index holds the triggers and watchlists as of this record of the main log.
    indexed: u64,
}

pub async fn follow(node: &Node, checkpoint_every: Duration) -> Result<Infallible, Refusal> {
    let market = node.market();
    let mut readable = market.readable();
    let mut follower = Follower::resume(market).await?;
    let (mut saved, mut saved_at) = (follower.sequence, Instant::now());
    loop {
        market.announce_matched(follower.sequence).await;
        if follower.sequence != saved && saved_at.elapsed() >= checkpoint_every {
            let checkpoint;
            let now = node.clock().now();
            (follower, checkpoint) = market.blocking(move |_| follower.checkpoint(now)).await?;
            market.save_checkpoint(checkpoint).await?;
            (saved, saved_at) = (follower.sequence, Instant::now());
        }
        readable.mark_unchanged();
        let batches = market.read(follower.sequence, BATCHES_AT_ONCE).await?;
        if batches.is_empty() {
            let _ = timeout(ANNOUNCE_EVERY, readable.changed()).await;
            continue;
        }
        // After the read, so that the index has every trigger that was saved before these events came.
        follower.refresh(node.views()).await?;
        let matches;
        (follower, matches) = market.blocking(move |market| follower.observe(market, &batches)).await?;
        let deliveries = stream::iter(matches);
        deliveries.for_each_concurrent(DELIVERIES_AT_ONCE, |(stream, matches)| deliver(node, stream, matches)).await;
    }
}

impl Follower {
    async fn resume(market: &Market) -> Result<Self, Refusal> {
        let log = Place::end_of(market.identity(), 0).log;
        let read = market.checkpoint().await?.map(|bytes| serde_json::from_slice::<Checkpoint<Memory>>(&bytes));
        let checkpoint = read.transpose().unwrap_or_else(|error| {
            tracing::warn!("the matcher's checkpoint cannot be read, so all retained events are matched: {error}");
            None
        });
        let (sequence, memory) =
            checkpoint.filter(|saved| saved.log == log).map(|saved| (saved.sequence, saved.memory)).unwrap_or_default();
        Ok(Self { matcher: Matcher::new(memory), log, sequence, indexed: 0 })
    }

    fn checkpoint(mut self, now: Time) -> Result<(Self, Bytes), Refusal> {
        let checkpoint = Checkpoint { log: self.log, sequence: self.sequence, memory: self.matcher.memory(now) };
        let bytes = serde_json::to_vec(&checkpoint).map_err(|error| Refusal::unavailable(error.to_string()))?;
        Ok((self, bytes.into()))
    }

    async fn refresh(&mut self, views: &Views) -> Result<(), Refusal> {
        loop {
            views.caught_up().await?;
            let (after, through) = (self.indexed, views.position().sequence());
            if through == after {
                return Ok(());
            }
            let changes = views.read(move |db| automation::changes(db, after)).await?;
            // A rebuild of the projections may have emptied the tables in between.
            if views.position().sequence() >= through {
                for (stream, definition, sees_after) in changes.automations {
                    self.matcher
                        .set(&stream, definition.and_then(|definition| Watch::new(&stream, &definition, sees_after)));
                }
                for (project, name, tickers) in changes.watchlists {
                    self.matcher.set_watchlist(&project, &name, tickers);
                }
                self.indexed = through;
                return Ok(());
            }
        }
    }

    fn observe(mut self, market: &Market, batches: &[Arc<Batch>]) -> Result<(Self, Matches), Refusal> {
        let (mut matches, mut count, mut hits) = (Matches::new(), 0, Vec::new());
        for batch in batches {
            let start = Place { log: self.log, batch: batch.sequence, index: 0 };
            let arrival = Arrival { at: batch.arrived, mode: batch.mode, batch: Some(start) };
            for (index, event) in (0..).zip(&batch.events) {
                self.matcher.observe(event, &arrival, market, &mut hits)?;
                count += hits.len();
                for Hit { watch, ticker, movement, duplicate } in hits.drain(..) {
                    let (event, source) = (Evidence::copy(event), batch.source.clone());
                    let evidence = Evidence { ticker, event, movement, source, replay: batch.mode == Mode::Replay };
                    let found = Match { place: Place { index, ..start }, arrived: batch.arrived, evidence, duplicate };
                    matches.entry(watch.stream.clone()).or_default().push(found);
                }
            }
            self.sequence = batch.sequence;
            if count >= MATCHES_AT_ONCE {
                break;
            }
        }
        Ok((self, matches))
    }
}

/// Returns once every match has its receipt.
async fn deliver(node: &Node, stream: StreamId, matches: Vec<Match>) {
    for matches in matches.chunks(MAX_MATCHES) {
        while let Err(refusal) =
            node.send::<Automation>(&stream, Command::Consider(matches.into()), Origin::default()).await
        {
            // Waiting does not mend a damaged stream, and every other automation would wait too.
            if !refusal.is_transient() || refusal.code == "log_damaged" {
                return tracing::error!("{stream} cannot be told of its matches: {refusal}");
            }
            sleep(RETRY_DELAY).await;
        }
        let _ = timeout(SETTLE_WAIT, node.views().watch(&stream, Automation::is_settled)).await;
    }
}
