//! The outside documents that each project keeps: filings, and pages that its tasks fetched.

use deskhand_events::{
    Name, Time,
    project::{self, Project},
    sources::KeptSource,
    task::{self, Task},
};
use rusqlite::{Connection, Result, params};

use crate::{
    Change, Table, ViewError, Views,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned},
};

pub(crate) struct Sources;

impl Table for Sources {
    fn schema(&self) -> &'static str {
        "CREATE TABLE sources (
            project TEXT, source TEXT, position INTEGER, known_at INTEGER NOT NULL, is_filing INTEGER NOT NULL,
            kept TEXT NOT NULL, PRIMARY KEY (project, source, position)
        ) WITHOUT ROWID;
        CREATE INDEX kept_filings ON sources (project) WHERE is_filing"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let read = change.events::<Project>().filter_map(|(position, event)| match event {
            project::Event::SourceKept(kept) => Some((position, &**kept)),
            _ => None,
        });
        let fetched = change.events::<Task>().filter_map(|(position, event)| match event {
            task::Event::ToolFinished(outcome) => Some((position, outcome.fetched.as_deref()?)),
            _ => None,
        });
        let header = &change.record.header;
        read.chain(fetched).try_for_each(|(position, kept)| {
            let known_at = Micros(kept.filing.as_ref().map_or(header.at, |filing| filing.known_at));
            let (project, position) = (header.stream.project.as_str(), Unsigned(position.0));
            let row = params![project, kept.source, position, known_at, kept.filing.is_some(), Json(kept)];
            db.run("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?)", row).map(drop)
        })
    }
}

impl Views {
    /// The last version that was known by `as_of`, and since when.
    pub async fn kept_source(
        &self,
        project: &Name,
        source: &str,
        as_of: Option<Time>,
    ) -> Result<Option<(KeptSource, Time)>, ViewError> {
        let sql = "SELECT kept, known_at FROM sources WHERE project = ? AND source = ? AND known_at <= ?
                   ORDER BY position DESC LIMIT 1";
        let values = (Text(project.clone()), source.to_owned(), Micros(as_of.unwrap_or(Time::MAX_UTC)));
        self.read(move |db| db.first(sql, values, |row| Ok((row.json(0)?, row.time(1)?)))).await
    }

    pub async fn kept_filings(&self, project: &Name) -> Result<Vec<KeptSource>, ViewError> {
        let sql = "SELECT kept, max(position) FROM sources WHERE project = ? AND is_filing GROUP BY source";
        let project = Text(project.clone());
        self.read(move |db| db.all(sql, [project], |row| row.json(0))).await
    }
}
