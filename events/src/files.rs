//! A project's files: each path names a blob.

mod path;

pub use self::path::{FilePath, SCRATCH, project_path};
use crate::{BlobId, Id, Time};

/// Which versions someone sees. The default is the present ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sight {
    pub as_of: Option<Time>,
    /// What this rerun has written lies over them, and nobody else sees that.
    pub rerun: Option<Id>,
}

/// What a path names at present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PresentFile {
    pub path: String,
    pub blob: BlobId,
    /// `None` for a version that a task wrote under 0.1.0.
    pub bytes: Option<u64>,
    pub at: Time,
    /// A task wrote it, where the others were uploaded.
    pub by_agent: bool,
}

/// Whether `path` is `place` or lies under it. The empty place is the whole project.
pub fn is_within(path: &str, place: &str) -> bool {
    path.strip_prefix(place).is_some_and(|rest| place.is_empty() || rest.is_empty() || rest.starts_with('/'))
}
