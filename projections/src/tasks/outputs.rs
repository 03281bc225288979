//! Which long tool outputs each task has.

use deskhand_events::{
    BlobId, StreamId,
    task::{Event, Task},
};
use rusqlite::{Connection, Result};

use crate::{
    Change, Table, ViewError, Views,
    sql::{Statements, Text},
};

pub(super) struct Outputs;

impl Table for Outputs {
    fn schema(&self) -> &'static str {
        "CREATE TABLE outputs (task TEXT, blob TEXT, PRIMARY KEY (task, blob)) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        for (_, event) in change.events::<Task>() {
            if let Event::ToolFinished(outcome) = event
                && let Some(blob) = &outcome.whole
            {
                db.run("INSERT OR IGNORE INTO outputs VALUES (?, ?)", (Text(change.latest.stream), Text(blob)))?;
            }
        }
        Ok(())
    }
}

impl Views {
    /// Whether one of the task's own tool calls gave this output.
    pub async fn has_output(&self, task: &StreamId, output: &BlobId) -> Result<bool, ViewError> {
        // A timeline is read from the log, so it can name an output before the views have it.
        self.caught_up().await?;
        let key = (Text(task.clone()), Text(output.clone()));
        let row = self.read(move |db| db.first("SELECT 1 FROM outputs WHERE task = ? AND blob = ?", key, |_| Ok(())));
        Ok(row.await?.is_some())
    }
}
