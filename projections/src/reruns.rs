//! The reruns of each task, and the files that they wrote, which only they see.

use std::collections::BTreeMap;

use deskhand_events::{
    Id,
    files::PresentFile,
    task::{Event, Task},
};
use rusqlite::{Connection, Result, Row, params};

use crate::{
    Change, Slice, Table, ViewError, Views,
    files::blob_id,
    slice::one_more,
    sql::{Columns, Micros, Statements, Text, Unsigned},
};

pub(crate) struct Reruns;

impl Table for Reruns {
    fn schema(&self) -> &'static str {
        "CREATE TABLE reruns (original TEXT, number INTEGER, task TEXT NOT NULL, PRIMARY KEY (original, number)) WITHOUT ROWID;
         CREATE TABLE rerun_files (
             rerun TEXT, path TEXT, blob TEXT, bytes INTEGER, at INTEGER NOT NULL, PRIMARY KEY (rerun, path)
         ) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let Some((task, events)) = change.of::<Task>() else { return Ok(()) };
        let (spec, Some(rerun)) = (&task.spec, &task.spec.rerun) else { return Ok(()) };
        for event in events {
            match event {
                Event::TaskStarted(_) if spec.lineage().is_none() => {
                    let row = params![Text(rerun.of), Unsigned(change.latest.number), Text(spec.id)];
                    db.run("INSERT INTO reruns VALUES (?, ?, ?)", row)?;
                }
                Event::ToolFinished(outcome) => {
                    for file in &outcome.files {
                        let (blob, at) = (file.blob.as_ref().map(Text), Micros(change.record.header.at));
                        let row = params![Text(spec.root()), file.path, blob, file.bytes.map(Unsigned), at];
                        db.run("REPLACE INTO rerun_files VALUES (?, ?, ?, ?, ?)", row)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Views {
    /// Newest first.
    pub async fn reruns(&self, original: Id, cursor: Option<u64>, limit: usize) -> Result<Slice<Id>, ViewError> {
        let sql = "SELECT number, task FROM reruns WHERE original = ? AND number < ? ORDER BY number DESC LIMIT ?";
        let values = (Text(original), Unsigned(cursor.unwrap_or(u64::MAX)), one_more(limit));
        let rows = self.read(move |db| db.all(sql, values, |row| Ok((row.unsigned(0)?, row.text(1)?)))).await?;
        Ok(Slice::cut(rows, limit))
    }

    /// By path, with `None` for a file that it removed.
    pub(crate) async fn rerun_files(&self, rerun: Id) -> Result<BTreeMap<String, Option<PresentFile>>, ViewError> {
        let read = |row: &Row<'_>| {
            let (path, at): (String, _) = (row.get(0)?, row.time(3)?);
            let bytes = row.get::<_, Option<Unsigned>>(2)?.map(|Unsigned(bytes)| bytes);
            let blob = row.get::<_, Option<String>>(1)?.map(blob_id).transpose()?;
            Ok((path.clone(), blob.map(|blob| PresentFile { path, blob, bytes, at, by_agent: true })))
        };
        let sql = "SELECT path, blob, bytes, at FROM rerun_files WHERE rerun = ?";
        Ok(self.read(move |db| db.all(sql, [Text(rerun)], read)).await?.into_iter().collect())
    }
}
