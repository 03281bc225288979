//! Reads a stream forwards, a page at a time. The log links each record only to the one before it, so a table
//! notes where each page ends.

use std::sync::Arc;

use deskhand_events::{Position, Record, StreamId};
use rusqlite::{Connection, Result, params};

use crate::{
    Change, Table, ViewError, Views,
    sql::{Columns, Statements, Text, Unsigned},
};

/// A usual step adds no row, and a short stream has none.
const PAGE_EVENTS: u64 = 64;
/// A record of this size ends its page, which bounds the page's bytes.
const LARGE_RECORD_BYTES: usize = 32 << 10;

pub(crate) struct PageEnds;

impl Table for PageEnds {
    fn schema(&self) -> &'static str {
        "CREATE TABLE page_ends (stream TEXT, revision INTEGER, sequence INTEGER NOT NULL, PRIMARY KEY (stream, revision))
         WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let record = change.record;
        let before = record.header.revision - 1;
        let last = before + record.event_count as u64;
        if last / PAGE_EVENTS > before / PAGE_EVENTS || record.bytes().len() >= LARGE_RECORD_BYTES {
            let row = params![Text(change.latest.stream), Unsigned(last), Unsigned(record.sequence)];
            db.run("INSERT INTO page_ends VALUES (?, ?, ?)", row)?;
        }
        Ok(())
    }
}

/// A place in a stream. It holds no records.
pub struct Pages {
    views: Views,
    stream: StreamId,
    /// The last revision read, until the stream's end is reached.
    after: Option<u64>,
}

impl Views {
    /// The stream's records that end after `revision`.
    pub fn pages(&self, stream: &StreamId, revision: u64) -> Pages {
        Pages { views: self.clone(), stream: stream.clone(), after: Some(revision) }
    }

    /// Starts at most a page before the first event after `position`.
    pub async fn pages_near(&self, stream: &StreamId, position: Position) -> Result<Pages, ViewError> {
        const SQL: &str =
            "SELECT revision FROM page_ends WHERE stream = ? AND sequence < ? ORDER BY revision DESC LIMIT 1";
        Ok(self.pages(stream, self.page_end(SQL, stream, position.sequence()).await?.unwrap_or(0)))
    }

    /// It forces no commit: the ends that are not saved yet only make the last page longer.
    async fn page_end(&self, sql: &'static str, stream: &StreamId, bound: u64) -> Result<Option<u64>, ViewError> {
        let values = (Text(stream.clone()), Unsigned(bound));
        self.read_up_to(0, move |db| db.first(sql, values, |row| row.unsigned(0))).await
    }
}

impl Pages {
    /// One or more records, or `None` at the stream's end.
    pub async fn next(&mut self) -> Result<Option<Vec<Arc<Record>>>, ViewError> {
        const SQL: &str = "SELECT sequence FROM page_ends WHERE stream = ? AND revision > ? ORDER BY revision LIMIT 1";
        let Some(after) = self.after else { return Ok(None) };
        let (log, end) = (self.views.log(), self.views.page_end(SQL, &self.stream, after).await?);
        let records = match end {
            Some(end) => log.read_stream_up_to(end, after).await?,
            None => log.read_stream(&self.stream, after).await?,
        };
        self.after = end.and(records.last()).map(|last| last.head().revision);
        Ok(Some(records).filter(|records| !records.is_empty()))
    }
}
