//! How events get onto the market log.

use std::sync::{Arc, atomic::Ordering};

use deskhand_events::{
    Id, Refusal, Time,
    market::{Batch, EventKind, MarketEvent, Mode},
};
use serde::{Deserialize, Serialize};

use super::{
    Market,
    history::Novelty,
    log::Entry,
    packed::{Packer, nanos},
};

/// The most that may wait to be stored and indexed on one node.
pub(super) const ROOM_BYTES: usize = 256 << 20;
/// A batch ends with the event that passes this size. With the largest event, that fits NATS's default of 1 MiB.
const BATCH_BYTES: usize = 128 << 10;
/// What even the smallest append takes from the room.
const LEAST_WEIGHT: usize = 16 << 10;

/// Where some events came from, and what they may cause.
#[derive(Clone, Debug)]
pub struct Intake {
    pub mode: Mode,
    pub source: String,
    pub arrived: Time,
    /// The same events sent again with the same key are stored once.
    pub key: Option<Id>,
    /// Leaves out what the history already holds, for sources that repeat themselves.
    pub only_new: bool,
}

impl Intake {
    pub fn new(mode: Mode, source: impl Into<String>, arrived: Time) -> Self {
        Self { mode, source: source.into(), arrived, key: None, only_new: mode == Mode::History }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = MarketEventsAccepted)]
pub struct Appended {
    /// Events that were stored.
    pub accepted: usize,
    /// Events of an import that were recorded already.
    pub known: usize,
    /// Daily bars, splits and dividends of an import that replace different figures for the same day.
    pub replaced: usize,
    /// The last batch that holds the events, or 0 if none was stored.
    pub sequence: u64,
}

impl Market {
    /// Stores checked events in order. Success means that they are synced to disk and in this node's history.
    pub async fn append(&self, intake: Intake, mut events: Vec<MarketEvent>) -> Result<Appended, Refusal> {
        self.disk.check()?;
        let weight = (events.len() * size_of::<MarketEvent>()).clamp(LEAST_WEIGHT, ROOM_BYTES);
        let Ok(_room) = self.shared.room.try_acquire_many(weight as u32) else {
            return Err(Refusal::too_many(
                "Too many market events are waiting to be stored. Send these again shortly.",
            ));
        };
        let mut appended = Appended::default();
        events.iter_mut().for_each(MarketEvent::move_to_own_exchange);
        if intake.only_new && !events.is_empty() {
            self.caught_up().await?;
            (events, appended) = self.blocking(move |market| market.without_known(events, intake.mode)).await?;
        }
        appended.accepted = events.len();
        if events.is_empty() {
            return Ok(appended);
        }
        let (batches, entries): (Vec<_>, Vec<_>) = with_lasting_copy(&intake, events).into_iter().unzip();
        let sizes: Vec<_> = entries.iter().map(|entry| entry.bytes.len()).collect();
        let sequences = self.shared.log.append(entries).await?;
        let indexed = *self.shared.indexed.borrow();
        for ((batch, size), sequence) in batches.into_iter().zip(sizes).zip(sequences) {
            // An earlier sequence is the answer to a repeated key, and that batch has its own time of arrival.
            if sequence > indexed && intake.key.is_none() {
                self.shared.recent.insert(Arc::new(Batch { sequence, ..batch }), size);
            }
            appended.sequence = appended.sequence.max(sequence);
        }
        self.shared.progress.stored(appended.sequence);
        self.shared.taken_in.fetch_add(appended.accepted as u64, Ordering::Relaxed);
        if self.indexed(appended.sequence).await.is_err() {
            tracing::warn!(sequence = appended.sequence, "market events are stored, but the history lags behind");
        }
        Ok(appended)
    }

    /// How many events this node has stored since it started.
    pub fn taken_in(&self) -> u64 {
        self.shared.taken_in.load(Ordering::Relaxed)
    }

    fn without_known(&self, events: Vec<MarketEvent>, mode: Mode) -> Result<(Vec<MarketEvent>, Appended), Refusal> {
        let novelties = self.shared.history.novelties(&events, mode)?;
        let count = |sort| novelties.iter().filter(|&&novelty| novelty == sort).count();
        let appended =
            Appended { known: count(Novelty::Known), replaced: count(Novelty::Replaces), ..Appended::default() };
        let new = events.into_iter().zip(&novelties).filter(|(_, novelty)| **novelty != Novelty::Known);
        Ok((new.map(|(event, _)| event).collect(), appended))
    }
}

/// A live batch with prices expires whole, so what else is in it is stored once more, as history.
fn with_lasting_copy(intake: &Intake, events: Vec<MarketEvent>) -> Vec<(Batch, Entry)> {
    let mut packed = pack(intake, events);
    let expiring = packed.iter().filter(|(_, entry)| entry.expires).flat_map(|(batch, _)| &batch.events);
    let lasting = expiring.filter(|event| event.kind() != EventKind::Price).cloned().collect();
    let key = intake.key.map(|key| Id::derive(format_args!("{key}/lasting")));
    packed.extend(pack(&Intake { mode: Mode::History, key, ..intake.clone() }, lasting));
    packed
}

pub(super) fn pack(intake: &Intake, events: Vec<MarketEvent>) -> Vec<(Batch, Entry)> {
    let Intake { mode, arrived, .. } = *intake;
    let mut events = events.into_iter().peekable();
    let mut packed = Vec::new();
    while events.peek().is_some() {
        let mut batch = Batch { sequence: 0, arrived, mode, source: intake.source.clone(), events: Vec::new() };
        let mut packer = Packer::batch(&batch);
        let header_bytes = packer.bytes.len();
        while packer.bytes.len() - header_bytes < BATCH_BYTES
            && let Some(event) = events.next()
        {
            packer.event(&event);
            batch.events.push(event);
        }
        let key = intake.key.map(|key| Id::derive(format_args!("{key}/{}", packed.len())));
        let expires = mode == Mode::Live && batch.events.iter().any(|event| event.kind() == EventKind::Price);
        packed.push((batch, Entry { arrived: nanos(arrived), expires, key, bytes: packer.bytes.into() }));
    }
    packed
}
