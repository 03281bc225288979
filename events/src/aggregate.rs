//! The shape that every aggregate has.

use std::{fmt::Debug, ops::Deref};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Head, Id, Principal, Record, RecordError, Refusal, StreamId, Time, Version, Wake};

/// State that is folded from one stream, and the rules for adding to that stream.
///
/// The default value is the state before the first event. The serialised state is only ever a snapshot.
pub trait Aggregate: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    type Command: Clone + Debug + Serialize + DeserializeOwned + Send + 'static;
    /// An enum with `#[serde(tag = "type", content = "data", rename_all = "snake_case")]`.
    type Event: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static;
    /// What the rules need to know of the world outside this stream.
    type Facts;
    /// Names something to be done outside the rules. It runs for as long as it is owed, and is cancelled after.
    type Work: Clone + Debug + Ord + Send + Unpin + 'static;

    /// Refuses, or emits events. It never does both.
    fn decide(decision: &mut Decision<'_, Self>, command: Self::Command, facts: &Self::Facts) -> Result<(), Refusal>;

    /// Never refuses, because history must still load after the rules change.
    fn evolve(&mut self, event: &Self::Event, stamp: &Stamp<'_>);

    /// Of the definition that `command` would change or remove, if there is one.
    fn version(&self, _command: &Self::Command) -> Option<Version> {
        None
    }

    /// Emits whatever follows from the state and the time. It runs after each command, in the same record, and alone
    /// when the alarm rings.
    fn advance(_decision: &mut Decision<'_, Self>, _facts: &Self::Facts) {}

    /// Settles what a previous owner left in flight. It runs after loading, before any work.
    fn recover(_decision: &mut Decision<'_, Self>) {}

    /// What must happen now.
    fn owed(&self) -> Vec<Self::Work> {
        Vec::new()
    }

    /// When [`Aggregate::advance`] next has something to do.
    fn alarm(&self) -> Option<Time> {
        None
    }

    /// The task at the root of the work that this stream is part of.
    fn correlation(&self) -> Option<Id> {
        None
    }

    fn wake(&self) -> Wake {
        if self.owed().is_empty() { self.alarm().map_or(Wake::Never, Wake::At) } else { Wake::Now }
    }
}

/// What the record says about one of its events.
#[derive(Clone, Copy, Debug)]
pub struct Stamp<'a> {
    pub stream: &'a StreamId,
    pub revision: u64,
    pub at: Time,
    pub by: &'a Principal,
}

/// The events of one record, as they are being decided. It reads as the state that those events lead to.
pub struct Decision<'a, A: Aggregate> {
    state: &'a mut A,
    next: Stamp<'a>,
    events: Vec<A::Event>,
}

impl<'a, A: Aggregate> Decision<'a, A> {
    /// `next` is the stamp that the first event will have.
    pub fn new(state: &'a mut A, next: Stamp<'a>) -> Self {
        Self { state, next, events: Vec::new() }
    }

    pub(crate) fn emit(&mut self, event: A::Event) {
        self.state.evolve(&event, &self.next);
        self.next.revision += 1;
        self.events.push(event);
    }

    pub fn now(&self) -> Time {
        self.next.at
    }

    pub fn by(&self) -> &'a Principal {
        self.next.by
    }

    pub fn stream(&self) -> &'a StreamId {
        self.next.stream
    }

    pub(crate) fn next_revision(&self) -> u64 {
        self.next.revision
    }

    /// An id for whatever the next event creates.
    pub fn new_id(&self) -> Id {
        Id::derive(format_args!("{}/{}", self.next.stream, self.next.revision))
    }

    pub fn events(&self) -> &[A::Event] {
        &self.events
    }

    pub fn into_events(self) -> Vec<A::Event> {
        self.events
    }
}

impl<A: Aggregate> Deref for Decision<'_, A> {
    type Target = A;

    fn deref(&self) -> &A {
        self.state
    }
}

/// An aggregate's state, and how much of its stream that covers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folded<A> {
    pub head: Head,
    pub state: A,
}

impl<A: Aggregate> Folded<A> {
    /// Folds the stream's next record in, and gives back its events.
    pub fn apply(&mut self, record: &Record) -> Result<Vec<A::Event>, RecordError> {
        let events = record.events()?;
        self.apply_decoded(record, &events);
        Ok(events)
    }

    /// The same, for a caller that has the record's events already.
    pub fn apply_decoded(&mut self, record: &Record, events: &[A::Event]) {
        let header = &record.header;
        for (revision, event) in (header.revision..).zip(events) {
            self.state.evolve(event, &Stamp { stream: &header.stream, revision, at: header.at, by: &header.origin.by });
        }
        self.head = record.head();
    }
}

impl<A> Deref for Folded<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.state
    }
}
