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
use deskhand_events::{
    Id, Name, Origin, Refusal, StreamId, Time,
    automation::{Automation, Command, Evidence, MAX_MATCHES, Match, Place},
    market::{Batch, Mode},
};
use deskhand_log::Lanes;
use deskhand_market::{
    Market,
    triggers::{Arrival, Hit, Matcher, Memory, Watch},
};
use deskhand_projections::{Views, automation};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::Node;

/// Matches are handed to their lanes after the batch that passes this many.
const MATCHES_AT_ONCE: usize = 10_000;
/// Matching pauses while this many matches wait for delivery.
const MAX_UNDELIVERED: usize = 50_000;
const DELIVERIES_AT_ONCE: usize = 64;
/// A node that has just joined hears within this time how far matching has come.
const ANNOUNCE_EVERY: Duration = Duration::from_secs(2);
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// One target that does not answer holds its project's other matches up for at most this long.
const SETTLE_WAIT: Duration = Duration::from_secs(10);

/// By project, then by automation.
type Matches = BTreeMap<Name, BTreeMap<StreamId, Vec<Match>>>;

#[derive(Serialize, Deserialize)]
struct Checkpoint<M> {
    log: Id,
    sequence: u64,
    memory: M,
}

struct Matching {
    matcher: Matcher,
    log: Id,
    /// The last batch that was matched.
    sequence: u64,
    /// The index holds the triggers and watchlists as of this record of the main log.
    indexed: u64,
}

pub async fn follow(node: &Node, checkpoint_every: Duration) -> Result<Infallible, Refusal> {
    let market = node.market();
    let mut matching = Matching::resume(market).await?;
    let (mut follower, mut lanes) = (market.follow(matching.sequence), Lanes::default());
    let (mut taken, mut taken_at, mut unsaved) = (matching.sequence, Instant::now(), None);
    loop {
        if unsaved.is_none() && matching.sequence != taken && taken_at.elapsed() >= checkpoint_every {
            let now = node.clock().now();
            let checkpoint;
            (matching, checkpoint) = market.blocking(move |_| matching.checkpoint(now)).await?;
            (taken, taken_at, unsaved) = (matching.sequence, Instant::now(), Some(checkpoint));
        }
        let delivered = lanes.done_through(matching.sequence);
        market.announce_matched(delivered).await;
        if let Some(checkpoint) = unsaved.take_if(|_| delivered >= taken) {
            market.save_checkpoint(checkpoint).await?;
        }
        let has_room = lanes.backlog() < MAX_UNDELIVERED;
        let has_more = tokio::select! {
            ended = lanes.advance() => ended.map(|()| false)?,
            ready = follower.ready(), if has_room => ready.map(|()| true)?,
            () = sleep(ANNOUNCE_EVERY) => false,
        };
        if !has_more {
            continue;
        }
        let (after, batches) = (matching.sequence, follower.next().await?);
        let Some(last) = batches.last().map(|batch| batch.sequence) else { continue };
        // After the read, so that the index has every trigger that was saved before these events came.
        matching.refresh(node.views()).await?;
        let matches;
        (matching, matches) = market.blocking(move |market| matching.observe(market, &batches)).await?;
        if matching.sequence < last {
            follower.seek(matching.sequence);
        }
        for (project, matches) in matches {
            let (node, count) = (node.clone(), matches.values().map(Vec::len).sum());
            let deliver = move |(stream, matches)| deliver(node.clone(), stream, matches);
            lanes.push(project, after, count, stream::iter(matches).for_each_concurrent(DELIVERIES_AT_ONCE, deliver));
        }
    }
}

impl Matching {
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
                self.matcher.observe(event, &arrival, &market.record_at(batch.sequence), &mut hits)?;
                count += hits.len();
                for Hit { watch, ticker, movement, duplicate } in hits.drain(..) {
                    let (event, source) = (Evidence::copy(event), batch.source.clone());
                    let evidence = Evidence { ticker, event, movement, source, replay: batch.mode == Mode::Replay };
                    let found = Match { place: Place { index, ..start }, arrived: batch.arrived, evidence, duplicate };
                    let in_project = matches.entry(watch.stream.project.clone()).or_default();
                    in_project.entry(watch.stream.clone()).or_default().push(found);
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
async fn deliver(node: Node, stream: StreamId, matches: Vec<Match>) {
    for matches in matches.chunks(MAX_MATCHES) {
        while let Err(refusal) =
            node.send::<Automation>(&stream, Command::Consider(matches.into()), Origin::default()).await
        {
            if !refusal.will_pass() {
                return tracing::error!("{stream} cannot be told of its matches: {refusal}");
            }
            sleep(RETRY_DELAY).await;
        }
        let _ = timeout(SETTLE_WAIT, node.views().watch(&stream, Automation::is_settled)).await;
    }
}
