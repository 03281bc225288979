//! The file's blobs, and this node's index of chunks.

use std::collections::HashMap;

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::BlobId;
use futures_util::{StreamExt, stream};
use rusqlite::{Connection, MAIN_DB, OptionalExtension};
use tokio::sync::mpsc::WeakSender;

use super::{
    bytes,
    lane::Lane,
    schema::unsigned,
    writer::{Job, Write, stopped},
};
use crate::{
    LogError, OpenBlob,
    blobs::{Form, Hash, Place, Shelf, StoredBlob},
};

/// SQLite finds a piece by following the blob's pages from its start, so smaller ones would cost more in all.
const PIECE_BYTES: usize = 1 << 20;

pub(crate) struct FileShelf {
    pub(super) lane: Lane,
    /// Weak, so that a download does not keep the log from closing.
    pub(super) queue: WeakSender<Job>,
}

pub(super) fn table(form: Form) -> &'static str {
    match form {
        Form::Whole => "blobs",
        Form::Recipe => "recipes",
    }
}

impl FileShelf {
    async fn submit(&self, write: Write) -> Result<(), LogError> {
        write.submit(&self.queue.upgrade().ok_or_else(stopped)?).await.map(drop)
    }

    async fn length(&self, form: Form, id: &BlobId) -> Result<Option<u64>, LogError> {
        let (sql, id) = (format!("SELECT length(bytes) FROM {} WHERE id = ?1", table(form)), id.clone());
        let find = move |connection: &Connection| {
            Ok(connection.prepare_cached(&sql)?.query_row([id.as_str()], |row| unsigned(row, 0)).optional()?)
        };
        self.lane.read(find).await
    }

    /// For a replica, whose blobs are only copies.
    pub(crate) async fn clear(&self) -> Result<(), LogError> {
        self.submit(Write::Statement("DELETE FROM blobs".into(), Vec::new())).await
    }
}

#[async_trait]
impl Shelf for FileShelf {
    async fn has(&self, form: Form, id: &BlobId) -> Result<bool, LogError> {
        Ok(self.length(form, id).await?.is_some())
    }

    async fn write(&self, blob: StoredBlob) -> Result<(), LogError> {
        self.submit(Write::Blob(blob)).await
    }

    async fn remove(&self, form: Form, id: &BlobId) -> Result<(), LogError> {
        self.submit(Write::Statement(format!("DELETE FROM {} WHERE id = ?1", table(form)), vec![id.to_string()])).await
    }

    async fn value(&self, name: &str) -> Result<Option<String>, LogError> {
        let name = name.to_owned();
        let read = move |connection: &Connection| {
            let mut query = connection.prepare_cached("SELECT value FROM named_values WHERE name = ?1")?;
            Ok(query.query_row([name], |row| row.get(0)).optional()?)
        };
        self.lane.read(read).await
    }

    async fn set_value(&self, name: &str, value: &str, is_first: bool) -> Result<(), LogError> {
        let sql =
            format!("INSERT OR {} INTO named_values VALUES (?1, ?2)", if is_first { "IGNORE" } else { "REPLACE" });
        self.submit(Write::Statement(sql, vec![name.into(), value.into()])).await
    }

    async fn read(&self, form: Form, id: &BlobId) -> Result<Option<Bytes>, LogError> {
        let (sql, id) = (format!("SELECT bytes FROM {} WHERE id = ?1", table(form)), id.clone());
        let read = move |connection: &Connection| {
            Ok(connection.prepare_cached(&sql)?.query_row([id.as_str()], |row| bytes(row, 0)).optional()?)
        };
        self.lane.read(read).await
    }

    async fn open_whole(&self, id: &BlobId) -> Result<Option<OpenBlob>, LogError> {
        let Some(length) = self.length(Form::Whole, id).await? else { return Ok(None) };
        let (lane, id) = (self.lane.clone(), id.clone());
        // Opened for each piece, since a transaction that waited for the reader would keep the WAL growing.
        let pieces = stream::iter((0..length as usize).step_by(PIECE_BYTES)).then(move |start| {
            let (lane, id) = (lane.clone(), id.clone());
            let read = move |connection: &Connection| {
                // A scrub numbers the rows afresh.
                let _moment = connection.unchecked_transaction()?;
                let mut find = connection.prepare_cached("SELECT rowid FROM blobs WHERE id = ?1")?;
                let row = find.query_row([id.as_str()], |row| row.get::<_, i64>(0))?;
                let mut piece = vec![0; PIECE_BYTES.min(length as usize - start)];
                connection.blob_open(MAIN_DB, c"blobs", c"bytes", row, true)?.read_at_exact(&mut piece, start)?;
                Ok(Bytes::from(piece))
            };
            async move { lane.read(read).await }
        });
        Ok(Some(OpenBlob { length, pieces: pieces.boxed() }))
    }

    async fn list(&self) -> Result<Vec<(Form, BlobId)>, LogError> {
        let list = |connection: &Connection| {
            // Pages that were cached before the file was harmed would hide the harm from a check.
            connection.execute_batch("PRAGMA shrink_memory")?;
            let mut query = connection.prepare("SELECT false, id FROM blobs UNION ALL SELECT true, id FROM recipes")?;
            let blobs = query.query_and_then([], |row| {
                let id = BlobId::try_from(row.get::<_, String>(1)?).map_err(|error| LogError::Damaged(error.into()))?;
                Ok((if row.get(0)? { Form::Recipe } else { Form::Whole }, id))
            })?;
            blobs.collect()
        };
        self.lane.read(list).await
    }

    async fn find_chunks(&self, chunks: Vec<Hash>) -> Result<HashMap<Hash, Place>, LogError> {
        let find = move |connection: &Connection| {
            let transaction = connection.unchecked_transaction()?;
            let mut query = transaction.prepare_cached("SELECT pack, start FROM chunks WHERE hash = ?1")?;
            let mut places = HashMap::new();
            for hash in chunks {
                let place = query.query_row([&hash[..]], |row| Ok(Place { pack: row.get(0)?, offset: row.get(1)? }));
                places.extend(place.optional()?.map(|place| (hash, place)));
            }
            Ok(places)
        };
        self.lane.read(find).await
    }

    async fn note_chunks(&self, mut chunks: Vec<(Hash, Place)>) -> Result<(), LogError> {
        // In key order, each page is visited once, however small the cache.
        chunks.sort_unstable_by_key(|(hash, _)| *hash);
        self.submit(Write::Chunks(chunks)).await
    }
}
