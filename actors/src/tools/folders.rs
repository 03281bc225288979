//! Each project's folder and each task's scratch folder, on this node's disk.
//!
//! The log holds every project file as a blob, so these folders are a copy and are never synced. Every access goes
//! through a handle on one folder, which no path or symbolic link can leave.

use std::{
    fs,
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use deskhand_events::{
    BlobId, Id, Name, Refusal, RefusalKind,
    log::{Log, MAX_BLOB_BYTES},
};
use tokio::sync::{Mutex, MutexGuard};

use super::path::{FilePath, project_path};

pub const MAX_FILE_BYTES: usize = MAX_BLOB_BYTES;
const LOCKS: usize = 64;

/// Cheap to clone.
#[derive(Clone)]
pub struct Folders(Arc<Inner>);

struct Inner {
    data: PathBuf,
    log: Arc<dyn Log>,
    /// New content is written here and then moved into place, so that no reader sees half a file.
    staging: Dir,
    locks: [Mutex<()>; LOCKS],
    hasher: RandomState,
}

/// One file or folder, and the project's or scratch folder that confines it.
#[derive(Clone, Hash)]
pub(super) struct Place {
    pub root: PathBuf,
    pub path: FilePath,
}

impl Folders {
    /// Uses `files`, `scratch` and `staging` under the data folder.
    pub fn open(data: &Path, log: Arc<dyn Log>) -> io::Result<Self> {
        let staging = data.join("staging");
        ignore_missing(fs::remove_dir_all(&staging))?;
        fs::create_dir_all(&staging)?;
        let staging = Dir::open_ambient_dir(staging, ambient_authority())?;
        let locks = std::array::from_fn(|_| Mutex::new(()));
        Ok(Self(Arc::new(Inner { data: data.canonicalize()?, log, staging, locks, hasher: RandomState::new() })))
    }

    /// Succeeds if there is no such file.
    pub async fn remove(&self, project: &Name, path: &str) -> Result<(), Refusal> {
        let place = self.project_file(project, path)?;
        let _lock = self.lock(&place).await;
        on_disk(&place, |place| {
            let remove = || {
                let root = place.open_root()?;
                root.remove_file(place.path.inner())?;
                // The log knows only files, so a folder lasts as long as it holds one.
                let mut folders = Path::new(place.path.inner()).ancestors().skip(1);
                let _first_not_empty = folders.try_for_each(|folder| root.remove_dir(folder));
                Ok(())
            };
            ignore_missing(remove())
        })
        .await
    }

    pub(crate) async fn remove_scratch(&self, project: &Name, task: Id) -> Result<(), Refusal> {
        let place = Place { root: self.task_folder(project, task), path: FilePath::scratch() };
        if !place.root.exists() {
            return Ok(());
        }
        on_disk(&place, |place| ignore_missing(fs::remove_dir_all(&place.root))).await
    }

    /// Rewrites each file that is missing or differs from its blob. One that fails does not stop the others.
    pub async fn restore(&self, project: &Name, files: Vec<(String, BlobId)>) -> Result<(), Refusal> {
        let mut outcome = Ok(());
        for (path, blob) in files {
            outcome = outcome.and(self.restore_file(project, &path, blob).await);
        }
        outcome
    }

    async fn restore_file(&self, project: &Name, path: &str, blob: BlobId) -> Result<(), Refusal> {
        let place = self.project_file(project, path)?;
        let _lock = self.lock(&place).await;
        if on_disk(&place, |place| Ok(BlobId::of(&place.read()?))).await.is_ok_and(|present| present == blob) {
            return Ok(());
        }
        let missing = || Refusal::not_found(format!("The log has no content for {path}. Upload the file again."));
        self.put(&place, self.0.log.get_blob(&blob).await?.ok_or_else(missing)?).await
    }

    pub(super) fn data(&self) -> &Path {
        &self.0.data
    }

    pub(super) fn place(&self, project: &Name, task: Id, path: FilePath) -> Place {
        let root = if path.is_scratch() { self.task_folder(project, task).join("files") } else { self.root(project) };
        Place { root, path }
    }

    /// Holds the task's scratch folder, and beside it what tools note down for themselves.
    pub(super) fn task_folder(&self, project: &Name, task: Id) -> PathBuf {
        self.0.data.join(format!("scratch/{project}/{task}"))
    }

    fn root(&self, project: &Name) -> PathBuf {
        self.0.data.join(format!("files/{project}"))
    }

    fn project_file(&self, project: &Name, path: &str) -> Result<Place, Refusal> {
        Ok(Place { root: self.root(project), path: FilePath::file(&project_path(path)?)? })
    }

    /// Keeps other writers off the file.
    pub(super) async fn lock(&self, place: &Place) -> MutexGuard<'_, ()> {
        self.0.locks[self.0.hasher.hash_one(place) as usize % LOCKS].lock().await
    }

    pub(super) async fn store(&self, bytes: Bytes) -> Result<BlobId, Refusal> {
        Ok(self.0.log.put_blob(bytes).await?)
    }

    /// Replaces the file in one step. The caller holds its lock.
    pub(super) async fn put(&self, place: &Place, bytes: Bytes) -> Result<(), Refusal> {
        let folders = self.clone();
        on_disk(place, move |place| {
            fs::create_dir_all(&place.root)?;
            let (root, path) = (place.open_root()?, Path::new(place.path.inner()));
            if let Some(parent) = path.parent().filter(|parent| !parent.as_os_str().is_empty()) {
                root.create_dir_all(parent)?;
            }
            let (staging, staged) = (&folders.0.staging, Id::fresh().to_string());
            let moved = staging.write(&staged, bytes).and_then(|()| staging.rename(&staged, &root, path));
            moved.inspect_err(|_| drop(staging.remove_file(&staged)))
        })
        .await
    }
}

impl Place {
    pub fn open_root(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.root, ambient_authority())
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        read_file(&self.open_root()?, self.path.inner())
    }
}

pub(super) fn read_file(root: &Dir, path: &str) -> io::Result<Vec<u8>> {
    // A shell command can leave a named pipe behind, and opening that would wait for ever.
    let file = root.open_with(path, OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if metadata.len() > MAX_FILE_BYTES as u64 {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Does disk work off the async threads, and words its failure without naming the server's own folders.
pub(super) async fn on_disk<T: Send + 'static>(
    place: &Place,
    work: impl FnOnce(&Place) -> io::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let (path, place) = (&place.path, place.clone());
    let done = tokio::task::spawn_blocking(move || work(&place)).await;
    done.unwrap_or_else(|error| Err(io::Error::other(error))).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Refusal::not_found(format!("{path} does not exist. List the files to see what does.")),
        ErrorKind::IsADirectory | ErrorKind::DirectoryNotEmpty => {
            Refusal::invalid(format!("{path} is not a plain file. Name a file, not a folder."))
        }
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => {
            Refusal::invalid(format!("A part of {path} is a file, not a folder. Choose another path."))
        }
        ErrorKind::PermissionDenied => {
            Refusal::forbidden(format!("{path} is protected, or is a link that leads outside the project's folder."))
        }
        ErrorKind::FileTooLarge => {
            let detail = format!("{path} is larger than {} MiB. Split it.", MAX_FILE_BYTES >> 20);
            Refusal::new(RefusalKind::TooLarge, "too_large", detail)
        }
        _ => Refusal::unavailable(format!("The disk failed at {path}: {error}.")),
    })
}

fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
