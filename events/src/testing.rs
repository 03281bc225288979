//! Runs an aggregate's rules in memory, for tests.

use std::ops::Deref;

use crate::{Aggregate, Decision, Head, Header, Name, Origin, Principal, Record, Refusal, Stamp, StreamId, Time, Wake};

/// Monday 5 January 2026, 15:00 UTC, when New York is trading.
pub const START: Time = Time::from_timestamp(1_767_625_200, 0).unwrap();

/// A header for the record that follows `head`.
pub fn header(stream: &StreamId, head: &Head) -> Header {
    Header {
        format: Record::FORMAT,
        stream: stream.clone(),
        revision: head.revision + 1,
        previous: head.hash.clone(),
        nonce: format!("{:032x}", fastrand::u128(..)),
        at: START,
        origin: Origin::default(),
        wake: Wake::Never,
    }
}

/// One aggregate with its own clock. It reads as the aggregate's state.
#[derive(Clone)]
pub struct Scenario<A: Aggregate> {
    pub stream: StreamId,
    pub now: Time,
    pub by: Principal,
    pub state: A,
    pub events: Vec<A::Event>,
}

impl<A: Aggregate> Scenario<A> {
    pub fn new(stream: StreamId) -> Self {
        let by = Principal::Person(Name::fixed("owner"));
        Self { stream, now: START, by, state: A::default(), events: Vec::new() }
    }

    /// Decides a command as an actor would, and gives the events of the record.
    ///
    /// # Panics
    /// If the rules emit an event and then refuse.
    pub fn when(&mut self, command: A::Command, facts: &A::Facts) -> Result<Vec<A::Event>, Refusal> {
        self.record(|decision| A::decide(decision, command, facts).map(|()| A::advance(decision, facts)))
    }

    pub fn advance(&mut self, facts: &A::Facts) -> Vec<A::Event> {
        self.always(|decision| A::advance(decision, facts))
    }

    pub fn recover(&mut self) -> Vec<A::Event> {
        self.always(A::recover)
    }

    fn always(&mut self, rule: impl FnOnce(&mut Decision<'_, A>)) -> Vec<A::Event> {
        let never_refuses = |decision: &mut Decision<'_, A>| {
            rule(decision);
            Ok(())
        };
        self.record(never_refuses).unwrap_or_default()
    }

    fn record(
        &mut self,
        rule: impl FnOnce(&mut Decision<'_, A>) -> Result<(), Refusal>,
    ) -> Result<Vec<A::Event>, Refusal> {
        let next = Stamp { stream: &self.stream, revision: self.events.len() as u64 + 1, at: self.now, by: &self.by };
        let mut decision = Decision::new(&mut self.state, next);
        let outcome = rule(&mut decision);
        let events = decision.into_events();
        assert!(outcome.is_ok() || events.is_empty(), "refused after emitting {events:?}");
        self.events.extend_from_slice(&events);
        outcome.map(|()| events)
    }
}

impl<A: Aggregate> Deref for Scenario<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.state
    }
}
