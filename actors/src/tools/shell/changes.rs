//! Finds the project files that a command changed, and puts their content in the log.

use std::{collections::BTreeMap, fs};

use cap_std::fs::MetadataExt;
use deskhand_events::{BlobId, Refusal};

use crate::tools::{
    Folders,
    folders::{Place, on_disk},
    path::FilePath,
    search::{MAX_ENTRIES, walk},
};

const MAX_CHANGED_FILES: usize = 1000;
const MAX_CHANGED_BYTES: u64 = 256 << 20;

/// Differs after any write. A command can set a file's modification time, but not its change time.
#[derive(PartialEq)]
pub(super) struct Stamp {
    bytes: u64,
    inode: u64,
    changed: (i64, i64),
}

pub(super) type Survey = BTreeMap<FilePath, Stamp>;

pub(super) async fn survey(project: &Place) -> Result<Survey, Refusal> {
    let walk = on_disk(project, |project| {
        fs::create_dir_all(&project.root)?;
        walk(&project.open_root()?, &project.path)
    });
    let walk = walk.await?;
    if walk.is_cut_short {
        return Err(Refusal::invalid(format!("The project has over {MAX_ENTRIES} files and folders. Remove some.")));
    }
    let stamps = walk.files.into_iter().map(|(path, file)| {
        (path, Stamp { bytes: file.len(), inode: file.ino(), changed: (file.ctime(), file.ctime_nsec()) })
    });
    Ok(stamps.collect())
}

/// Adds to `files` every change since `before` that can be stored, and gives the first reason why one cannot.
pub(super) async fn store(
    folders: &Folders,
    project: &Place,
    before: Survey,
    files: &mut Vec<(String, Option<BlobId>)>,
) -> Result<(), Refusal> {
    let after = survey(project).await?;
    files.extend(before.keys().filter(|path| !after.contains_key(path)).map(|path| (path.to_string(), None)));
    let changed = after.into_iter().filter(|(path, stamp)| before.get(path) != Some(stamp));
    let (mut outcome, mut stored_bytes) = (Ok(()), 0);
    for (count, (path, stamp)) in changed.enumerate() {
        if count >= MAX_CHANGED_FILES || stored_bytes > MAX_CHANGED_BYTES {
            let most = format!("{MAX_CHANGED_FILES} files and {} MiB", MAX_CHANGED_BYTES >> 20);
            return Err(Refusal::invalid(format!("One command can save {most}. Keep working files under scratch/.")));
        }
        let place = Place { root: project.root.clone(), path };
        match async { folders.store(on_disk(&place, Place::read).await?.into()).await }.await {
            Ok(blob) => {
                stored_bytes += stamp.bytes;
                files.push((place.path.to_string(), Some(blob)));
            }
            Err(refusal) => outcome = outcome.and(Err(refusal)),
        }
    }
    outcome
}
