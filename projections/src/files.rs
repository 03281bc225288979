//! A project's files, with every version that a task wrote or a person uploaded.

use chrono::{DateTime, Utc};
use deskhand_events::{
    BlobId, Id, Name, Position,
    files::{PresentFile, Sight, is_within},
    project::{self, Project},
    task::{self, Task},
};
use rusqlite::{Connection, Result, Row, params, types::FromSqlError};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Change, Slice, Table, ViewError, Views,
    slice::one_more,
    sql::{Columns, Json, Micros, Statements, Text, Unsigned},
};

const LONGEST_LISTING_KEPT: usize = 256;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![Box::new(Files), Box::new(crate::reruns::Reruns)]
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileVersion {
    pub path: String,
    /// Counts from 1.
    pub version: u64,
    /// The content's SHA-256, or `null` if this version removed the file or was erased.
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
            author TEXT, task TEXT, bytes INTEGER, dated INTEGER NOT NULL, PRIMARY KEY (project, path, version)
        ) WITHOUT ROWID;
        CREATE TABLE files (project TEXT, path TEXT, version INTEGER NOT NULL, PRIMARY KEY (project, path)) WITHOUT ROWID"
    }

    fn apply(&mut self, change: &Change<'_>, db: &Connection) -> Result<()> {
        let (header, task) = (&change.record.header, change.latest.of::<Task>());
        let project = header.stream.project.as_str();
        let add = |(position, path, blob, bytes): Written<'_>| {
            let version = db.first(
                "INSERT INTO files VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET version = version + 1 RETURNING version",
                [project, path],
                |row| row.get::<_, i64>(0),
            )?;
            let author = task.map_or(header.origin.by.person(), |task| task.agent()).map(Name::as_str);
            // What a replay writes was made from what was known at its clock, and belongs to that time.
            let dated = Micros(task.and_then(|task| task.spec.replayed_at()).unwrap_or(header.at));
            let (blob, task) = (blob.map(BlobId::as_str), task.map(|_| header.stream.key.as_str()));
            let (at, bytes) = (Micros(header.at), bytes.map(Unsigned));
            let row = params![project, path, version, blob, at, Unsigned(position.0), author, task, bytes, dated];
            db.run("INSERT INTO file_versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row).map(drop)
        };
        for (_, event) in change.events::<Project>() {
            if let project::Event::VersionsErased { hashes } = event {
                let sql = "UPDATE file_versions SET blob = NULL, bytes = NULL
                           WHERE project = ? AND blob IN (SELECT value FROM json_each(?))";
                db.run(sql, params![project, Json(hashes)])?;
            }
        }
        written(change).try_for_each(add)
    }
}

/// A path, with its new content and size.
type Written<'a> = (Position, &'a str, Option<&'a BlobId>, Option<u64>);

fn written<'a>(change: &'a Change<'_>) -> impl Iterator<Item = Written<'a>> {
    let by_people = change.events::<Project>().filter_map(|(position, event)| match event {
        project::Event::FileUploaded { path, blob, bytes } => Some((position, path.as_str(), Some(blob), Some(*bytes))),
        project::Event::FileRemoved { path } => Some((position, path.as_str(), None, None)),
        _ => None,
    });
    let is_rerun = change.latest.of::<Task>().is_some_and(|task| task.spec.rerun.is_some());
    let by_tools = change.events::<Task>().filter(move |_| !is_rerun).flat_map(|(position, event)| {
        let files = if let task::Event::ToolFinished(outcome) = event { &outcome.files[..] } else { &[] };
        files.iter().map(move |file| (position, file.path.as_str(), file.blob.as_ref(), file.bytes))
    });
    by_people.chain(by_tools)
}

/// Each file that a record changes, with its new content.
pub(crate) fn changes<'a>(change: &'a Change<'_>) -> impl Iterator<Item = (Position, &'a str, Option<&'a BlobId>)> {
    written(change).map(|(position, path, blob, _)| (position, path, blob))
}

impl Views {
    /// The first `limit` files that are [within](is_within) `place`, by path, as they are or as they were.
    pub async fn files_within(
        &self,
        project: &Name,
        place: &str,
        sight: Sight,
        limit: usize,
    ) -> Result<Vec<PresentFile>, ViewError> {
        let Some(rerun) = sight.rerun else { return self.shared_files(project, place, sight.as_of, limit).await };
        let mut own = self.rerun_files(rerun).await?;
        own.retain(|path, _| is_within(path, place));
        for file in self.shared_files(project, place, sight.as_of, limit.saturating_add(own.len())).await? {
            own.entry(file.path.clone()).or_insert(Some(file));
        }
        Ok(own.into_values().flatten().take(limit).collect())
    }

    async fn shared_files(
        &self,
        project: &Name,
        place: &str,
        as_of: Option<DateTime<Utc>>,
        limit: usize,
    ) -> Result<Vec<PresentFile>, ViewError> {
        let (store, key) = (self.store(), (project.clone(), place.to_owned(), limit));
        let (last_file, is_unsaved) = {
            let memory = store.memory();
            match memory.listings.get(&key) {
                Some((last_file, files)) if *last_file == memory.last_file && as_of.is_none() => {
                    return Ok(files.clone());
                }
                _ => (memory.last_file, memory.files.keys().any(|(of, path)| of == project && is_within(path, place))),
            }
        };
        let sql =
            "SELECT path, blob, bytes, at, task IS NOT NULL FROM files CROSS JOIN file_versions USING (project, path)
                   WHERE project = ?1 AND path >= ?2 AND path < coalesce(?3, x'') AND (path = ?2 OR path > ?4)
                   AND file_versions.version = iif(?6 IS NULL, files.version, (
                       SELECT past.version FROM file_versions AS past
                       WHERE past.project = ?1 AND past.path = files.path AND past.dated <= ?6
                       ORDER BY past.dated DESC, past.version DESC LIMIT 1
                   )) AND blob IS NOT NULL ORDER BY path LIMIT ?5";
        // `0` is the character after `/`, and SQLite sorts a blob after all text.
        let (end, inside) =
            if place.is_empty() { (None, String::new()) } else { (Some(format!("{place}0")), format!("{place}/")) };
        let values = (Text(project.clone()), place.to_owned(), end, inside, Unsigned(limit as u64), as_of.map(Micros));
        let present = |row: &Row<'_>| {
            let bytes = row.get::<_, Option<Unsigned>>(2)?.map(|Unsigned(bytes)| bytes);
            Ok(PresentFile {
                path: row.get(0)?,
                blob: blob_id(row.get(1)?)?,
                bytes,
                at: row.time(3)?,
                by_agent: row.get(4)?,
            })
        };
        let files =
            self.read_up_to(if is_unsaved { last_file } else { 0 }, move |db| db.all(sql, values, present)).await?;
        if as_of.is_none() && files.len() <= LONGEST_LISTING_KEPT {
            store.memory().listings.insert(key, (last_file, files.clone()));
        }
        Ok(files)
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

    /// Each path that has had the content of any version of this one, with that content. The newest come first.
    pub async fn copies(&self, project: &Name, path: &str) -> Result<Vec<(String, BlobId)>, ViewError> {
        let sql = "SELECT path, blob FROM file_versions WHERE project = ?1 AND blob IN (
                       SELECT blob FROM file_versions WHERE project = ?1 AND path = ?2 AND bytes IS NOT 0
                   ) ORDER BY position DESC";
        let values = (Text(project.clone()), path.to_owned());
        self.read(move |db| db.all(sql, values, |row| Ok((row.get(0)?, blob_id(row.get(1)?)?)))).await
    }

    /// The content that the path had just before `position`.
    pub async fn content_at(
        &self,
        project: &Name,
        path: &str,
        position: Position,
    ) -> Result<Option<BlobId>, ViewError> {
        let sql =
            "SELECT * FROM file_versions WHERE project = ? AND path = ? AND position < ? ORDER BY version DESC LIMIT 1";
        let values = (Text(project.clone()), path.to_owned(), Unsigned(position.0));
        Ok(self.read(move |db| db.first(sql, values, version)).await?.and_then(|found| found.blob))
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
    Ok(FileVersion {
        path: row.get(1)?,
        version: row.unsigned(2)?,
        blob: row.get::<_, Option<String>>(3)?.map(blob_id).transpose()?,
        at: row.time(4)?,
        position: Position(row.unsigned(5)?),
        author: row.optional_text(6)?,
        task: row.optional_text(7)?,
    })
}

pub(crate) fn blob_id(text: String) -> Result<BlobId> {
    Ok(BlobId::try_from(text).map_err(|error| FromSqlError::Other(error.into()))?)
}
