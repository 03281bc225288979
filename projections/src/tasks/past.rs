//! A task's state at a past position. A table keeps its state now and then, so only the events since are folded.

use deskhand_events::{
    Aggregate, Folded, Position, Refusal, Stamp, StreamId, Time,
    task::{Event, Task},
};
use rusqlite::{Connection, Result, params};

use crate::{
    Change, Table, ViewError, Views,
    sql::{Columns, Micros, Statements, Text, Unsigned},
};

/// About fifty steps, so most tasks have no row.
const EVERY_EVENTS: u64 = 256;
/// A state of twice this size is kept half as often, and so on, so the table stays small beside the log.
const USUAL_STATE_BYTES: u64 = 16 << 10;

pub(super) struct PastStates;

impl Table for PastStates {
    fn schema(&self) -> &'static str {
        "CREATE TABLE past_states (stream TEXT, sequence INTEGER, at INTEGER NOT NULL, state TEXT NOT NULL,
         PRIMARY KEY (stream, sequence))"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (record, Some(task)) = (change.record, change.latest.of::<Task>()) else { return Ok(()) };
        let (before, now) = ((record.header.revision - 1) / EVERY_EVENTS, task.head.revision / EVERY_EVENTS);
        // The largest power of two that divides a mark which this record has passed.
        let Some(rank) = (before ^ now).checked_ilog2() else { return Ok(()) };
        let state =
            serde_json::to_string(task).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
        if state.len() as u64 >> rank <= USUAL_STATE_BYTES {
            let row = params![Text(change.latest.stream), Unsigned(record.sequence), Micros(record.header.at), state];
            db.run("INSERT INTO past_states VALUES (?, ?, ?, ?)", row)?;
        }
        Ok(())
    }
}

impl Views {
    pub(super) async fn started_task_at(
        &self,
        stream: &StreamId,
        position: Position,
    ) -> Result<(Folded<Task>, Time), ViewError> {
        let found = Some(self.task_at(stream, position).await?).filter(|(task, _)| task.exists());
        Ok(found.ok_or_else(|| Refusal::not_found(format!("The task had not started at position {position}.")))?)
    }

    /// The state after the last event at or before `position`, and that event's time.
    pub(super) async fn task_at(
        &self,
        stream: &StreamId,
        position: Position,
    ) -> Result<(Folded<Task>, Time), ViewError> {
        const SQL: &str =
            "SELECT state, at FROM past_states WHERE stream = ? AND sequence < ? ORDER BY sequence DESC LIMIT 1";
        let values = (Text(stream.clone()), Unsigned(position.sequence()));
        // It forces no commit: a state that is not saved yet only makes the fold longer.
        let kept = self.read_up_to(0, move |db| db.first(SQL, values, |row| Ok((row.json(0)?, row.time(1)?))));
        let (mut task, mut at): (Folded<Task>, Time) = kept.await?.unwrap_or_default();
        let mut pages = self.pages(stream, task.head.revision);
        while let Some(records) = pages.next().await? {
            for record in records {
                for (index, (revision, event)) in record.revisions::<Event>()?.enumerate() {
                    if record.position(index) > position {
                        return Ok((task, at));
                    }
                    at = record.header.at;
                    task.state.evolve(&event, &Stamp { stream, revision, at, by: &record.header.origin.by });
                    (task.head.position, task.head.revision) = (record.position(index), revision);
                }
            }
        }
        Ok((task, at))
    }
}
