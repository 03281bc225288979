//! A command's own copy of the project: made from the log, and compared afterwards to find what the command changed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, Write},
    path::PathBuf,
    time::SystemTime,
};

use bytes::Bytes;
use cap_std::fs::{Metadata, MetadataExt, OpenOptions, OpenOptionsExt};
use deskhand_events::files::Sight;
use deskhand_events::{BlobId, Refusal, task::FileChange};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::{
    Claim, Files, Invocation,
    files::{FilePath, MAX_ENTRIES, Place, Staged, Walk, folders_above, on_disk, walk},
};

/// All of a command's changes go in one record, together with its output.
const MAX_LISTED_BYTES: usize = 400 << 10;
/// What a change takes in that record besides its path.
const BYTES_FOR_REMOVAL: usize = 25;
const BYTES_FOR_CONTENT: usize = 105;
const MAX_NEW_BYTES: usize = 256 << 20;
const MAX_NAMED: usize = 5;

/// Differs after any write. A command can set a file's modification time, but not its change time.
type Stamp = (u64, u64, [i64; 4]);

fn stamp(file: &Metadata) -> Stamp {
    (file.len(), file.ino(), [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
}

pub(super) struct ProjectCopy<'a> {
    files: &'a Files,
    call: &'a Invocation,
    pub staged: Staged,
    pub root: PathBuf,
    /// Each file as it was copied.
    copied: BTreeMap<String, (BlobId, Stamp)>,
    /// For the model: where the copy and the project differ through no change of the command's.
    pub remarks: String,
}

impl<'a> ProjectCopy<'a> {
    pub async fn make(files: &'a Files, call: &'a Invocation, most_bytes: u64) -> Result<Self, Refusal> {
        let too_large = || {
            Refusal::invalid(format!(
                "The command was not run: it works on a copy of the project, which may have {MAX_ENTRIES} files and {} \
                 MiB. Remove files, or ask the operator to raise shell.disk_mib.",
                most_bytes >> 20
            ))
        };
        let present = files.in_log(call, "", MAX_ENTRIES + 1).await?;
        if present.len() > MAX_ENTRIES {
            return Err(too_large());
        }
        let staged = files.folders().stage().map_err(disk_failed)?;
        let root = staged.0.join("project");
        fs::create_dir(&root).map_err(disk_failed)?;
        let mut copy = Self { files, call, staged, root, copied: BTreeMap::new(), remarks: String::new() };
        let (mut copied_bytes, mut left_out) = (0, Vec::new());
        for file in present {
            let (path, blob, at) = (file.path.clone(), file.blob.clone(), file.at.into());
            let written = async {
                let place = copy.place(FilePath::file(&path)?);
                let (content, _room) = files.load(&file.into()).await?;
                copied_bytes += content.len() as u64;
                on_disk(&place, move |place| write(place, &content, at)).await
            };
            match written.await {
                _ if copied_bytes > most_bytes => return Err(too_large()),
                Ok(stamp) => _ = copy.copied.insert(path, (blob, stamp)),
                Err(refusal) if refusal.is_transient() => return Err(refusal),
                Err(_) => left_out.push(path),
            }
        }
        copy.remark("Left out of the command's folder, as they have no content or lie under a file", &left_out);
        copy.restore_empty_folders().await?;
        Ok(copy)
    }

    fn place(&self, path: FilePath) -> Place {
        Place { root: self.root.clone(), path }
    }

    fn remark(&mut self, what: &str, paths: &[impl ToString]) {
        if !paths.is_empty() {
            self.remarks += &format!("{what}: {}.\n", some_of(paths));
        }
    }

    /// The log knows only files, but a folder that one command of a task makes must be there for the next.
    fn note_of_empty_folders(&self) -> PathBuf {
        self.files.folders().task_folder(&self.call.project, self.call.task).join("empty-folders")
    }

    async fn restore_empty_folders(&self) -> Result<(), Refusal> {
        let note = self.note_of_empty_folders();
        on_disk(&self.place(FilePath::default()), move |project| {
            let root = project.open_root()?;
            for folder in fs::read_to_string(note).unwrap_or_default().lines() {
                let _may_be_a_file_by_now = root.create_dir_all(folder);
            }
            Ok(())
        })
        .await
    }

    /// Gives all that the command changed, with the claim under which that may be recorded, or else a refusal.
    pub async fn changes(&mut self) -> Result<(Vec<FileChange>, Option<Claim>), Refusal> {
        let project = self.place(FilePath::default());
        let Walk { files, empty_folders, others, gap } = on_disk(&project, walk).await?;
        if let Some(gap) = gap {
            return Err(Refusal::invalid(format!("{gap}.")));
        }
        let changes = self.store(files).await?;
        let (note, listed) =
            (self.note_of_empty_folders(), Vec::from_iter(empty_folders.iter().map(FilePath::as_str)).join("\n"));
        let mut claim = None;
        if !changes.is_empty() {
            claim = Some(self.files.claim(&self.call.project, "").await?);
            self.check_unopposed(&changes).await?;
            let blobs = BTreeSet::from_iter(changes.iter().filter_map(|change| change.blob.as_ref()));
            try_join_all(blobs.into_iter().map(|blob| self.files.log().confirm_blob(blob))).await?;
        }
        on_disk(&project, move |_| fs::write(note, listed)).await?;
        self.remark("Not saved, as they are links or not plain files", &others);
        Ok((changes, claim))
    }

    async fn store(&self, found: Vec<(FilePath, Metadata)>) -> Result<Vec<FileChange>, Refusal> {
        let too_much = || {
            let most = format!("{} MiB of new content, and about 2,500 changed files", MAX_NEW_BYTES >> 20);
            Refusal::invalid(format!("One command can save {most}. Work in parts, or under scratch/."))
        };
        let remaining = BTreeSet::from_iter(found.iter().map(|(path, _)| path.as_str()));
        let removed = self.copied.keys().filter(|path| !remaining.contains(path.as_str()));
        let mut changes =
            Vec::from_iter(removed.map(|path| FileChange { path: path.clone(), blob: None, bytes: None }));
        let mut listed_bytes: usize =
            changes.iter().map(|gone| json!(gone.path).to_string().len() + BYTES_FOR_REMOVAL).sum();
        let mut stored = BTreeSet::from_iter(self.copied.values().map(|(blob, _)| blob.clone()));
        // Nothing goes to the log until all is known to fit, since a blob is there for good.
        let (mut to_store, mut new_bytes) = (Vec::new(), 0);
        for (path, metadata) in found {
            let before = self.copied.get(path.as_str());
            if before.is_some_and(|(_, then)| *then == stamp(&metadata)) {
                continue;
            }
            let (place, bytes) = (self.place(path), metadata.len());
            let _room = self.files.room_for(Some(bytes)).await?;
            let blob = on_disk(&place, |place| Ok(BlobId::of(&place.read()?))).await?;
            if before.is_some_and(|(then, _)| *then == blob) {
                continue;
            }
            listed_bytes += json!(place.path.as_str()).to_string().len() + BYTES_FOR_CONTENT;
            if stored.insert(blob.clone()) {
                new_bytes += bytes as usize;
                to_store.push((place.clone(), blob.clone(), bytes));
            }
            changes.push(FileChange { path: place.path.to_string(), blob: Some(blob), bytes: Some(bytes) });
            if new_bytes > MAX_NEW_BYTES || listed_bytes > MAX_LISTED_BYTES {
                break;
            }
        }
        if new_bytes > MAX_NEW_BYTES || listed_bytes > MAX_LISTED_BYTES {
            return Err(too_much());
        }
        for (place, blob, bytes) in to_store {
            let _room = self.files.room_for(Some(bytes)).await?;
            let content = Bytes::from(on_disk(&place, Place::read).await?);
            if self.files.log().put_blob(content).await? != blob {
                return Err(Refusal::invalid(format!(
                    "{} was still being written. Wait for what you start.",
                    place.path
                )));
            }
        }
        Ok(changes)
    }

    /// Refuses changes that would undo what someone else did while the command ran, or clash with it.
    async fn check_unopposed(&self, changes: &[FileChange]) -> Result<(), Refusal> {
        let present = self.files.present(&self.call.project, "", Sight::default(), usize::MAX).await?;
        let mut merged = BTreeMap::from_iter(present.iter().map(|file| (file.path.clone(), &file.blob)));
        let mut opposed = BTreeSet::new();
        for FileChange { path, blob, .. } in changes {
            let theirs = match blob {
                Some(blob) => merged.insert(path.clone(), blob),
                None => merged.remove(path),
            };
            if theirs != blob.as_ref() && theirs != self.copied.get(path).map(|(blob, _)| blob) {
                opposed.insert(path.as_str());
            }
        }
        for change in changes.iter().filter(|change| change.blob.is_some() && !self.copied.contains_key(&change.path)) {
            let inside = format!("{}/", change.path);
            if merged.range(inside.clone()..).next().is_some_and(|(path, _)| path.starts_with(&inside))
                || folders_above(&change.path).any(|folder| merged.contains_key(folder))
            {
                opposed.insert(&change.path);
            }
        }
        if opposed.is_empty() {
            return Ok(());
        }
        let paths = some_of(&Vec::from_iter(opposed));
        Err(Refusal::invalid(format!("Someone else changed {paths} while it ran. Look again, and run it again.")))
    }
}

/// The log keeps no modes, so whatever looks like a program may be run.
fn write(place: &Place, content: &[u8], at: SystemTime) -> io::Result<Stamp> {
    let mode = if content.starts_with(b"#!") || content.starts_with(b"\x7fELF") { 0o755 } else { 0o644 };
    let root = place.make_parents()?;
    let mut file = root.open_with(place.path.inner(), OpenOptions::new().write(true).create_new(true).mode(mode))?;
    file.write_all(content)?;
    file.into_std().set_modified(at)?;
    Ok(stamp(&root.metadata(place.path.inner())?))
}

fn some_of(paths: &[impl ToString]) -> String {
    let named = Vec::from_iter(paths.iter().take(MAX_NAMED).map(ToString::to_string)).join(", ");
    if paths.len() > MAX_NAMED { format!("{named} and {} more", paths.len() - MAX_NAMED) } else { named }
}

fn disk_failed(error: io::Error) -> Refusal {
    Refusal::unavailable(format!("The command was not run, as the disk failed: {error}."))
}
