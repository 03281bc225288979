//! How an area adds rows to the projections file.

use std::any::Any;

use deskhand_events::{Aggregate, Folded, Position, Record, StreamId};
use rusqlite::{Connection, Result};

/// Rows that are derived from the log and from nothing else.
///
/// Every method runs on the projector's thread, in the transaction that also saves its position, so each record counts
/// exactly once. What a table holds in memory may be dropped at any commit.
pub trait Table: Send {
    /// The `CREATE` statements. A change to this text rebuilds the file.
    fn schema(&self) -> &'static str;

    /// Sees every record of every stream, in order. For rows that record what happened.
    fn apply(&mut self, _change: &Change<'_>, _db: &Connection) -> Result<()> {
        Ok(())
    }

    /// Sees each stream that changed, once for each commit. For rows that mirror a state.
    fn settle(&mut self, _latest: &Latest<'_>, _db: &Connection) -> Result<()> {
        Ok(())
    }

    /// Ends each commit. For sums that were gathered in memory.
    fn flush(&mut self, _db: &Connection) -> Result<()> {
        Ok(())
    }
}

/// A stream, as far as it has been folded.
pub struct Latest<'a> {
    pub stream: &'a StreamId,
    /// The sequence of the stream's first record: a short key that sorts by age.
    pub number: u64,
    pub(crate) state: &'a dyn Any,
}

impl<'a> Latest<'a> {
    /// The state, if the stream holds an `A`.
    pub fn of<A: Aggregate>(&self) -> Option<&'a Folded<A>> {
        self.state.downcast_ref()
    }
}

/// A record that has just been folded.
pub struct Change<'a> {
    pub record: &'a Record,
    pub latest: Latest<'a>,
    pub(crate) events: &'a dyn Any,
}

impl<'a> Change<'a> {
    /// The state after the record, and the record's events, if the stream holds an `A`.
    pub fn of<A: Aggregate>(&self) -> Option<(&'a Folded<A>, &'a [A::Event])> {
        Some((self.latest.of()?, self.events.downcast_ref::<Vec<A::Event>>()?))
    }

    /// The record's events, each with its position. There are none unless the stream holds an `A`.
    pub fn events<A: Aggregate>(&self) -> impl Iterator<Item = (Position, &'a A::Event)> + use<'a, A> {
        let (record, events) = (self.record, self.of::<A>().map_or(&[][..], |(_, events)| events));
        events.iter().enumerate().map(move |(index, event)| (record.position(index), event))
    }
}
