//! The real folders: each task's scratch folder, and what is staged for the length of one call.
//!
//! Every access goes through a handle on one folder, which no path or symbolic link can leave.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use deskhand_events::{Code, Id, Name, Refusal};

use super::{FilePath, MAX_FILE_BYTES, no_such_file, not_a_file, under_a_file};
use crate::Invocation;

const STAGING: &str = "staging";
const REMOVAL_ATTEMPTS: u32 = 5;

/// Uses `scratch` and `staging` under the data folder.
#[derive(Clone)]
pub struct Folders(Arc<Path>);

/// One file or folder, and the folder that confines it.
#[derive(Clone)]
pub struct Place {
    pub root: PathBuf,
    pub path: FilePath,
}

/// A folder that is removed when this is dropped.
pub struct Staged(pub PathBuf);

impl Folders {
    /// What a crash left staged is removed in the background.
    pub fn open(data: &Path) -> io::Result<Self> {
        fs::read_dir(data.join(STAGING)).into_iter().flatten().flatten().for_each(|left| drop(Staged(left.path())));
        Ok(Self(data.canonicalize()?.into()))
    }

    pub fn data(&self) -> &Path {
        &self.0
    }

    pub fn scratch(&self, call: &Invocation, path: FilePath) -> Place {
        Place { root: self.task_folder(&call.project, call.task).join("files"), path }
    }

    /// Holds the task's scratch folder, and beside it what tools note down for themselves.
    pub fn task_folder(&self, project: &Name, task: Id) -> PathBuf {
        self.0.join(format!("scratch/{project}/{task}"))
    }

    pub fn stage(&self) -> io::Result<Staged> {
        let staged = Staged(self.0.join(STAGING).join(Id::fresh().to_string()));
        fs::create_dir_all(&staged.0).map(|()| staged)
    }

    /// A file that lasts as long as it is open.
    pub async fn nameless_file(&self, content: Bytes) -> io::Result<File> {
        let staged = self.stage()?;
        blocking(move || {
            let mut file = File::create_new(staged.0.join("file"))?;
            file.write_all(&content).map(|()| file)
        })
        .await
    }

    /// Replaces a scratch file in one step, so that a crash leaves no half of it.
    pub async fn put(&self, place: &Place, content: Bytes) -> Result<(), Refusal> {
        let folders = self.clone();
        on_disk(place, move |place| {
            fs::create_dir_all(&place.root)?;
            let (root, staged) = (place.make_parents()?, folders.stage()?);
            let staging = Dir::open_ambient_dir(&staged.0, ambient_authority())?;
            staging.write("file", content)?;
            staging.rename("file", &root, place.path.inner())
        })
        .await
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let folder = std::mem::take(&mut self.0);
        let remove = move || {
            if let Err(error) = discard(&folder) {
                tracing::warn!("{} was not removed: {error}", folder.display());
            }
        };
        // Without a runtime the server is ending, and its next start removes the folder.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn_blocking(remove);
        }
    }
}

/// Removes a folder in which a command may have locked a part, or may still be writing as it is killed.
pub fn discard(folder: &Path) -> io::Result<()> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        let Err(error) = fs::remove_dir_all(folder) else { return Ok(()) };
        match error.kind() {
            ErrorKind::NotFound => return Ok(()),
            ErrorKind::NotADirectory => return fs::remove_file(folder),
            _ if attempts == REMOVAL_ATTEMPTS => return Err(error),
            ErrorKind::PermissionDenied => {
                Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).stderr(Stdio::null()).status()?;
            }
            _ => std::thread::sleep(Duration::from_millis(100) * attempts),
        }
    }
}

impl Place {
    pub fn open_root(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.root, ambient_authority())
    }

    /// Makes the folders that the path lies under, and gives the root.
    pub fn make_parents(&self) -> io::Result<Dir> {
        let root = self.open_root()?;
        if let Some((parent, _)) = self.path.inner().rsplit_once('/') {
            root.create_dir_all(parent)?;
        }
        Ok(root)
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        // A shell command can leave a named pipe behind, and opening that would wait for ever.
        let root = self.open_root()?;
        let file = root.open_with(self.path.inner(), OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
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
}

/// Does slow work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| Err(io::Error::other(error)))
}

/// Does disk work, and words its failure without naming the server's own folders.
pub async fn on_disk<T: Send + 'static>(
    place: &Place,
    work: impl FnOnce(&Place) -> io::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let (path, place) = (place.path.as_str(), place.clone());
    blocking(move || work(&place)).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound => no_such_file(path),
        ErrorKind::IsADirectory | ErrorKind::DirectoryNotEmpty => not_a_file(path),
        ErrorKind::NotADirectory | ErrorKind::AlreadyExists => under_a_file(path),
        ErrorKind::PermissionDenied => {
            Refusal::forbidden(format!("{path} is protected, or is a link that leads outside the project's folder."))
        }
        ErrorKind::FileTooLarge => {
            let detail = format!("{path} is larger than {} MiB. Split it.", MAX_FILE_BYTES >> 20);
            Refusal::new(Code::TooLarge, detail)
        }
        _ => Refusal::unavailable(format!("The disk failed at ./{path}: {error}.")),
    })
}
