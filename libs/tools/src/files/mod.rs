//! Files as tools see them. A project's path names a blob in the log, and a task's scratch files are on this node.
//!
//! Nothing here changes a project's file. A tool stores the content and reports the change, which takes effect with
//! the record of its outcome. So a call that Stop or a crash cuts short leaves no trace.

mod claims;
mod folders;
mod walk;

use std::{io, path::Path, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
pub(super) use deskhand_events::files::FilePath;
use deskhand_events::{
    BlobId, Id, Name, Position, Refusal,
    files::{PresentFile, Sight},
    task::FileChange,
};
use deskhand_log::{Log, MAX_BLOB_BYTES};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::claims::Claim;
use self::claims::Claims;
pub(super) use self::{
    folders::{Folders, Place, Staged, blocking, discard, on_disk},
    walk::{MAX_ENTRIES, Walk, walk},
};
use super::Invocation;

pub const MAX_FILE_BYTES: usize = MAX_BLOB_BYTES;
/// Files up to this size have room of their own, so that they never wait behind a large one.
const SMALL_FILE_BYTES: u64 = 1 << 20;
const ROOM_FOR_SMALL_FILES: usize = 16 << 20;

/// Says which blob each path of a project names.
#[async_trait]
pub trait FileIndex: Send + Sync + 'static {
    /// Resolves once answers show all that any node has recorded.
    async fn caught_up(&self) -> Result<(), Refusal>;

    /// Resolves once answers show all that came before `position`.
    async fn applied(&self, position: Position);

    fn content(&self, project: &Name, path: &str) -> Result<Option<BlobId>, Refusal>;

    /// The first `limit` files at or under `place`, by path, as they are or as they were.
    async fn within(
        &self,
        project: &Name,
        place: &str,
        sight: Sight,
        limit: usize,
    ) -> Result<Vec<PresentFile>, Refusal>;
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Files {
    log: Arc<dyn Log>,
    index: Arc<dyn FileIndex>,
    folders: Folders,
    claims: Claims,
    /// The bytes of files that all calls together may have in hand.
    small_room: Arc<Semaphore>,
    large_room: Arc<Semaphore>,
}

/// A file that exists.
pub(super) struct Entry {
    pub path: String,
    pub bytes: Option<u64>,
    source: Source,
}

enum Source {
    Log(BlobId),
    Scratch(Place),
}

impl From<PresentFile> for Entry {
    fn from(PresentFile { path, blob, bytes, .. }: PresentFile) -> Self {
        Self { path, bytes, source: Source::Log(blob) }
    }
}

impl Files {
    pub fn open(data: &Path, log: Arc<dyn Log>, index: impl FileIndex) -> io::Result<Self> {
        Ok(Self {
            log,
            index: Arc::new(index),
            folders: Folders::open(data)?,
            claims: Claims::default(),
            small_room: Arc::new(Semaphore::new(ROOM_FOR_SMALL_FILES)),
            large_room: Arc::new(Semaphore::new(MAX_FILE_BYTES)),
        })
    }

    pub(super) fn log(&self) -> &dyn Log {
        &*self.log
    }

    pub(super) fn folders(&self) -> &Folders {
        &self.folders
    }

    pub async fn remove_scratch(&self, project: &Name, task: Id) -> io::Result<()> {
        let folder = self.folders.task_folder(project, task);
        if folder.exists() { blocking(move || discard(&folder)).await } else { Ok(()) }
    }

    /// Waits for the turn to change what is within `place`. Reads then show all that earlier holders recorded.
    pub async fn claim(&self, project: &Name, place: &str) -> Result<Claim, Refusal> {
        let claim = self.claims.take(project, place).await;
        self.index.caught_up().await?;
        Ok(claim)
    }

    /// Refuses a new file that would be a folder too, or lie under a file.
    pub async fn check_free(&self, project: &Name, path: &str) -> Result<(), Refusal> {
        if self.index.content(project, path)?.is_some() {
            return Ok(());
        }
        for folder in folders_above(path) {
            if self.index.content(project, folder)?.is_some() {
                return Err(under_a_file(path));
            }
        }
        if self.index.within(project, path, Sight::default(), 1).await?.is_empty() {
            Ok(())
        } else {
            Err(not_a_file(path))
        }
    }

    /// Refuses a replay's edit of an old version, which would undo all that was written since.
    pub(super) fn check_not_superseded(&self, call: &Invocation, path: &FilePath, seen: &[u8]) -> Result<(), Refusal> {
        if call.as_of.is_none()
            || call.files.rerun.is_some()
            || self.index.content(&call.project, path.as_str())? == Some(BlobId::of(seen))
        {
            return Ok(());
        }
        Err(Refusal::invalid(format!("This replay cannot edit {path}. Write to another path.")))
    }

    /// The first `limit` of the project's own files within `place`, as they are or as they were.
    pub async fn present(
        &self,
        project: &Name,
        place: &str,
        sight: Sight,
        limit: usize,
    ) -> Result<Vec<PresentFile>, Refusal> {
        self.index.within(project, place, sight, limit).await
    }

    /// The same, as a call sees them.
    pub(super) async fn in_log(
        &self,
        call: &Invocation,
        place: &str,
        limit: usize,
    ) -> Result<Vec<PresentFile>, Refusal> {
        self.present(&call.project, place, call.files, limit).await
    }

    /// Resolves once reads show every change that came before the call.
    pub(super) async fn catch_up_with(&self, call: &Invocation) {
        self.index.applied(call.started).await;
    }

    /// The first `limit` files at or under a path. The project's folder takes in the scratch folder.
    pub(super) async fn within(&self, call: &Invocation, path: &FilePath, limit: usize) -> Result<Vec<Entry>, Refusal> {
        if path.is_scratch() {
            return self.in_scratch(call, path.clone(), limit).await;
        }
        let mut entries = Vec::from_iter(self.in_log(call, path.as_str(), limit).await?.into_iter().map(Entry::from));
        if path.as_str().is_empty() {
            entries.extend(self.in_scratch(call, FilePath::scratch(), limit - entries.len()).await?);
        } else if entries.is_empty() {
            return Err(no_such_file(path.as_str()));
        }
        Ok(entries)
    }

    async fn in_scratch(&self, call: &Invocation, path: FilePath, limit: usize) -> Result<Vec<Entry>, Refusal> {
        let place = self.folders.scratch(call, path);
        // The folder is made by its first file. One look-up here costs less than a trip to another thread.
        if place.path.inner().is_empty() && !place.root.exists() {
            return Ok(Vec::new());
        }
        let found = on_disk(&place, walk).await?.files.into_iter().take(limit).map(|(path, metadata)| Entry {
            path: path.to_string(),
            bytes: Some(metadata.len()),
            source: Source::Scratch(Place { root: place.root.clone(), path }),
        });
        Ok(found.collect())
    }

    pub(super) async fn read(
        &self,
        call: &Invocation,
        path: &FilePath,
    ) -> Result<(Bytes, OwnedSemaphorePermit), Refusal> {
        match self.within(call, path, 1).await?.first() {
            Some(entry) if entry.path == path.as_str() => self.load(entry).await,
            _ => Err(not_a_file(path.as_str())),
        }
    }

    /// A file of the project or of the call's scratch folder, unless it is longer than `most` bytes.
    pub async fn short(&self, call: &Invocation, path: &str, most: usize) -> Result<Bytes, Refusal> {
        let (content, _) = self.read(call, &FilePath::file(path)?).await?;
        if content.len() > most {
            Err(Refusal::invalid(format!("{path} has more than {most} bytes.")))
        } else {
            Ok(content)
        }
    }

    /// Keep the permit for as long as the content, or anything as large that was made from it.
    pub(super) async fn load(&self, entry: &Entry) -> Result<(Bytes, OwnedSemaphorePermit), Refusal> {
        let mut room = self.room_for(entry.bytes).await?;
        let lost = || Refusal::not_found(format!("The log has no content for {}. Upload the file again.", entry.path));
        let content = match &entry.source {
            Source::Log(blob) => self.log().get_blob(blob).await?.ok_or_else(lost)?,
            Source::Scratch(place) => on_disk(place, Place::read).await?.into(),
        };
        drop(room.split(room.num_permits().saturating_sub(content.len())));
        Ok((content, room))
    }

    /// Waits until this many bytes may be held in memory. A file of unknown size counts as the largest.
    pub(super) async fn room_for(&self, bytes: Option<u64>) -> Result<OwnedSemaphorePermit, Refusal> {
        let bytes = bytes.unwrap_or(u64::MAX).min(MAX_FILE_BYTES as u64);
        let room = if bytes <= SMALL_FILE_BYTES { &self.small_room } else { &self.large_room };
        room.clone().acquire_many_owned(bytes as u32).await.map_err(|error| Refusal::unavailable(error.to_string()))
    }

    /// Puts the content in the log, and gives the change that would make `path` name it.
    pub(super) async fn store(&self, path: &FilePath, content: Bytes) -> Result<FileChange, Refusal> {
        let bytes = Some(content.len() as u64);
        Ok(FileChange { path: path.to_string(), blob: Some(self.log().put_blob(content).await?), bytes })
    }
}

pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

fn no_such_file(path: &str) -> Refusal {
    Refusal::not_found(format!("{path} does not exist. List the files to see what does."))
}

fn not_a_file(path: &str) -> Refusal {
    Refusal::invalid(format!("{path} is not a plain file. Name a file, not a folder."))
}

fn under_a_file(path: &str) -> Refusal {
    Refusal::invalid(format!("A part of {path} is a file, not a folder. Choose another path."))
}
