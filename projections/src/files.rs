//! A project's files, with every version that a task wrote or a person uploaded.

use chrono::{DateTime, Utc};
use deskhand_events::{
    BlobId, Id, Name, Position,
    project::{self, Project},
    task::{self, Task},
};
use rusqlite::{Connection, Result, Row, params, types::FromSqlError};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Micros, Statements, Text, Unsigned},
};

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(Files)]
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct FileVersion {
    pub path: String,
    /// Counts from 1.
    pub version: u64,
    /// The content's SHA-256, or `null` if this version removed the file.
    pub blob: Option<BlobId>,
    pub at: DateTime<Utc>,
    pub position: Position,
    /// The person who uploaded it, or the agent that wrote it.
    pub author: Option<Name>,
    pub task: Option<Id>,
}

struct Files;

impl Table for Files {
    fn schema(&self) -> &'static str {
        "CREATE TABLE file_versions (
            project TEXT, path TEXT, version INTEGER, blob TEXT, at INTEGER NOT NULL, position INTEGER NOT NULL,
            author TEXT, task TEXT, PRIMARY KEY (project, path, version)
        ) WITHOUT ROWID;
        CREATE TABLE files (project TEXT, path TEXT, version INTEGER NOT NULL, PRIMARY KEY (project, path)) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (header, task) = (&change.record.header, change.latest.of::<Task>());
        let project = header.stream.project.as_str();
        let add = |(position, path, blob): (Position, &str, Option<&BlobId>)| {
            let version = db.first(
                "INSERT INTO files VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET version = version + 1 RETURNING version",
                [project, path],
                |row| row.get::<_, i64>(0),
            )?;
            let author = task.map_or(header.origin.by.person(), |task| task.agent()).map(Name::as_str);
            let (blob, task) = (blob.map(BlobId::as_str), task.map(|_| header.stream.key.as_str()));
            let row = params![project, path, version, blob, Micros(header.at), Unsigned(position.0), author, task];
            db.run("INSERT INTO file_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
        };
        changes(change).try_for_each(add)
    }
}

/// Each file that a record changes, with its new content.
pub(crate) fn changes<'a>(change: &'a Change<'_>) -> impl Iterator<Item = (Position, &'a str, Option<&'a BlobId>)> {
    let by_people = change.events::<Project>().filter_map(|(position, event)| match event {
        project::Event::FileUploaded { path, blob, .. } => Some((position, path.as_str(), Some(blob))),
        project::Event::FileRemoved { path } => Some((position, path.as_str(), None)),
        _ => None,
    });
    let by_tools = change.events::<Task>().flat_map(|(position, event)| {
        let files = if let task::Event::ToolFinished(outcome) = event { &outcome.files[..] } else { &[] };
        files.iter().map(move |file| (position, file.path.as_str(), file.blob.as_ref()))
    });
    by_people.chain(by_tools)
}

impl Views {
    /// The content of every file that exists, from which the project's folder can be written again.
    pub async fn project_files(&self, project: &Name) -> Result<Vec<(String, BlobId)>, ViewError> {
        let files = self.files(project, None, usize::MAX).await?;
        Ok(files.into_iter().filter_map(|file| Some((file.path, file.blob?))).collect())
    }

    /// The latest version of the files whose paths follow `after`: `limit` and, if there is, one more.
    pub async fn files(
        &self,
        project: &Name,
        after: Option<String>,
        limit: usize,
    ) -> Result<Vec<FileVersion>, ViewError> {
        let sql = "SELECT file_versions.* FROM files CROSS JOIN file_versions USING (project, path, version)
                   WHERE project = ? AND path > ? AND blob IS NOT NULL ORDER BY path LIMIT ?";
        let values = (Text(project.clone()), after.unwrap_or_default(), one_more(limit));
        self.read(move |db| db.all(sql, values, version)).await
    }

    /// One version of a file, or its latest.
    pub async fn file(
        &self,
        project: &Name,
        path: &str,
        version: Option<u64>,
    ) -> Result<Option<FileVersion>, ViewError> {
        let found =
            self.file_versions(project, path, version.map(|version| version.saturating_add(1)), 1).await?.items.pop();
        Ok(found.filter(|found| version.is_none_or(|version| version == found.version)))
    }

    /// Newest first.
    pub async fn file_versions(
        &self,
        project: &Name,
        path: &str,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<FileVersion>, ViewError> {
        let sql = "SELECT * FROM file_versions WHERE project = ? AND path = ? AND version < ?
                   ORDER BY version DESC LIMIT ?";
        let values = (Text(project.clone()), path.to_owned(), Unsigned(cursor.unwrap_or(u64::MAX)), one_more(limit));
        let versions = self.read(move |db| db.all(sql, values, version)).await?;
        Ok(Slice::cut(versions.into_iter().map(|found| (found.version, found)).collect(), limit))
    }
}

fn version(row: &Row<'_>) -> Result<FileVersion> {
    let blob = row.get::<_, Option<String>>(3)?.map(BlobId::try_from).transpose();
    Ok(FileVersion {
        path: row.get(1)?,
        version: row.unsigned(2)?,
        blob: blob.map_err(|error| FromSqlError::Other(error.into()))?,
        at: row.time(4)?,
        position: Position(row.unsigned(5)?),
        author: row.optional_text(6)?,
        task: row.optional_text(7)?,
    })
}
