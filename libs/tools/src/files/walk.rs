//! Finds what a real folder holds. Links are not followed.

use std::io;

use cap_std::fs::Metadata;
use deskhand_events::files::SCRATCH;

use super::{FilePath, Place};

pub const MAX_ENTRIES: usize = 100_000;

#[derive(Default)]
pub struct Walk {
    /// The plain files, by path.
    pub files: Vec<(FilePath, Metadata)>,
    pub empty_folders: Vec<FilePath>,
    /// Links, pipes and the like.
    pub others: Vec<FilePath>,
    /// Why `files` may not be all of them.
    pub gap: Option<String>,
}

pub fn walk(start: &Place) -> io::Result<Walk> {
    let (root, inner) = (start.open_root()?, |path: &FilePath| format!("./{}", path.inner()));
    let (mut walk, mut seen) = (Walk::default(), 0);
    let mut pending = vec![(start.path.clone(), root.metadata(inner(&start.path))?)];
    while let Some((path, metadata)) = pending.pop() {
        if metadata.is_file() {
            walk.files.push((path, metadata));
            continue;
        } else if !metadata.is_dir() {
            walk.others.push(path);
            continue;
        }
        let seen_before = seen;
        let listed = root.read_dir(inner(&path)).and_then(|entries| {
            for entry in entries {
                seen += 1;
                if seen > 2 * MAX_ENTRIES {
                    return Err(io::Error::other("there are too many files and folders"));
                }
                let entry = entry?;
                let name = entry.file_name();
                match name.to_str().and_then(|name| path.child(name)) {
                    Some(child) => pending.push((child, entry.metadata()?)),
                    None if path.as_str().is_empty() && name == SCRATCH => {}
                    None => walk.gap = Some(format!("{name:?} in ./{path} is not a path that a project can have")),
                }
            }
            Ok(())
        });
        match listed {
            Err(error) => walk.gap = Some(format!("./{path} cannot be listed: {error}")),
            Ok(()) if seen == seen_before => walk.empty_folders.push(path),
            Ok(()) => {}
        }
    }
    walk.files.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(walk)
}
