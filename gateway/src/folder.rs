//! The data folder: its lock, and the files that a server saves in it.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use deskhand_client::{Failure, OrFail, local::default_server_link};

const LOCK_FILE: &str = "lock";

/// A data folder that no other process can use while this value lives.
pub struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    /// Makes the folder, for its user alone, if it is missing.
    pub fn lock(path: &Path) -> Result<Self, Failure> {
        let unusable = format!("The data folder {} cannot be used (choose another with --data)", path.display());
        DirBuilder::new().recursive(true).mode(0o700).create(path).or_fail(&unusable)?;
        let lock = File::options().create(true).append(true).open(path.join(LOCK_FILE)).or_fail(&unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path: path.canonicalize().or_fail(&unusable)?, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(Failure::new(format!(
                "The data folder {} is already in use by another Deskhand. Stop that one, or choose another with --data.",
                path.display()
            ))),
            Err(TryLockError::Error(error)) => Err(error).or_fail(&unusable),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Lets this user's commands find the folder, wherever they are run.
    pub fn link_as_default(&self) -> std::io::Result<()> {
        let Some(link) = default_server_link() else { return Ok(()) };
        if link.is_symlink() {
            std::fs::remove_file(&link)?;
        } else if let Some(parent) = link.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        }
        std::os::unix::fs::symlink(&self.path, link)
    }

    /// Replaces a file in one step, with one that only this user can read.
    pub fn save(&self, name: &str, line: &str) -> Result<(), Failure> {
        let path = self.path.join(name);
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
            writeln!(file, "{line}")?;
            file.as_file().sync_all()?;
            file.persist(&path).map(drop).map_err(std::io::Error::from)
        };
        save().or_fail(format_args!("{} cannot be written", path.display()))
    }
}
