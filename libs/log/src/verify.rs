//! Checks stored records, in order, against their hashes, their streams' chains and the log's numbering.

use std::collections::HashMap;

use bytes::Bytes;
use deskhand_events::{Id, Kind, Record, StreamId, erasure};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The first thing that is wrong with a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Damage {
    pub kind: DamageKind,
    pub sequence: u64,
    /// Of the record, where that can be told.
    #[schema(value_type = Option<String>)]
    pub stream: Option<StreamId>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DamageKind {
    Changed,
    Removed,
    Reordered,
}

/// A record as it lies in a log or a backup, before anything about it is believed.
pub struct Stored {
    pub sequence: u64,
    /// Of its stream's previous record, in a store that keeps this.
    pub previous_sequence: Option<u64>,
    pub bytes: Bytes,
}

#[derive(Default)]
struct Link {
    sequence: u64,
    revision: u64,
    hash: Box<str>,
}

/// Takes every record of a log in order, and stops at the first damage.
pub struct Chain {
    last_sequence: u64,
    streams: HashMap<StreamId, Link>,
    /// A record that the log is known to have held, by sequence and hash.
    saved_head: Option<(u64, String)>,
    /// The first record of each erasure whose tombstone has not come yet.
    unexplained: HashMap<Id, (u64, StreamId)>,
    damage: Option<Damage>,
}

impl Chain {
    pub fn new(epoch_start: u64, saved_head: Option<(u64, String)>) -> Self {
        Self {
            last_sequence: epoch_start,
            streams: HashMap::new(),
            saved_head,
            unexplained: HashMap::new(),
            damage: None,
        }
    }

    /// Of the last sound record.
    pub fn last_sequence(&self) -> u64 {
        self.last_sequence
    }

    pub fn streams(&self) -> usize {
        self.streams.len()
    }

    pub fn damage(&self) -> Option<&Damage> {
        self.damage.as_ref()
    }

    pub(super) fn wants(&self, end: u64) -> bool {
        self.damage.is_none() && self.last_sequence < end
    }

    pub(super) fn awaits_tombstone(&self) -> bool {
        !self.unexplained.is_empty()
    }

    /// Gives the record if it is sound.
    pub fn check(&mut self, stored: Stored) -> Option<Record> {
        if self.damage.is_some() {
            return None;
        }
        let record = self.examine(stored).map_err(|damage| self.damage = Some(*damage)).ok()?;
        let head = record.head();
        self.last_sequence = record.sequence;
        let link = Link { sequence: record.sequence, revision: head.revision, hash: head.hash.into() };
        self.streams.insert(record.header.stream.clone(), link);
        if let Some(erasure) = record.erasure {
            self.unexplained.entry(erasure).or_insert((record.sequence, record.header.stream.clone()));
        }
        if record.header.stream.kind == Kind::Erasure {
            for event in record.events().unwrap_or_default() {
                if let erasure::Event::ErasureScoped { id, .. } = event {
                    self.unexplained.remove(&id);
                }
            }
        }
        Some(record)
    }

    /// Checks that the records went as far as `end`, and as far as the saved head.
    pub fn finish(&mut self, end: u64) {
        let end = self.saved_head.as_ref().map_or(end, |(saved, _)| end.max(*saved));
        if self.wants(end) {
            let why = format!("the log ends before it, but once reached record {end}");
            self.damage = Some(*damage(DamageKind::Removed, self.last_sequence + 1, None, &why));
        } else if let Some((sequence, stream)) = self.unexplained.values().min().filter(|_| self.damage.is_none()) {
            let why = "it is marked as erased, but the log has no such erasure";
            self.damage = Some(*damage(DamageKind::Changed, *sequence, Some(stream), why));
        }
    }

    fn examine(&self, Stored { sequence, previous_sequence, bytes }: Stored) -> Result<Record, Box<Damage>> {
        use DamageKind::{Changed, Removed, Reordered};

        let expected = self.last_sequence + 1;
        if sequence != expected {
            let kind = if sequence > expected { Removed } else { Reordered };
            return Err(damage(kind, expected, None, &format!("record {sequence} comes in its place")));
        }
        let record =
            Record::parse(sequence, bytes).map_err(|error| damage(Changed, sequence, None, &error.to_string()))?;
        let (header, start) = (&record.header, Link::default());
        let found = |kind, sequence, why: &str| Err(damage(kind, sequence, Some(&header.stream), why));
        let link = self.streams.get(&header.stream).unwrap_or(&start);
        if !record.is_intact() {
            found(Changed, sequence, "it does not match its hash")
        } else if header.revision != link.revision + 1 {
            let why = format!("it starts at revision {}, where {} is due", header.revision, link.revision + 1);
            found(Reordered, sequence, &why)
        } else if header.previous != *link.hash {
            let culprit = if link.sequence == 0 { sequence } else { link.sequence };
            found(Changed, culprit, &format!("record {sequence} names another hash for the one before it"))
        } else if previous_sequence.is_some_and(|previous| previous != link.sequence) {
            found(Reordered, sequence, "it is stored in another record's place")
        } else if self.saved_head.as_ref().is_some_and(|(saved, hash)| *saved == sequence && *hash != record.hash) {
            found(Changed, sequence, "it is not the record that this server saw there")
        } else {
            Ok(record)
        }
    }
}

fn damage(kind: DamageKind, sequence: u64, stream: Option<&StreamId>, why: &str) -> Box<Damage> {
    let verb = match kind {
        DamageKind::Changed => "changed",
        DamageKind::Removed => "removed",
        DamageKind::Reordered => "reordered",
    };
    let of = stream.map(|stream| format!(" of {stream}")).unwrap_or_default();
    let detail = format!("record {sequence}{of} was {verb}: {why}");
    Box::new(Damage { kind, sequence, stream: stream.cloned(), detail })
}
