//! Walks folders, to list their files or to find text in them.

use std::{fmt::Write, io};

use cap_std::fs::{Dir, Metadata};
use deskhand_events::Refusal;

use super::{
    documents,
    folders::{Place, on_disk, read_file},
    path::{FilePath, SCRATCH},
};

pub(super) const MAX_ENTRIES: usize = 100_000;
const MAX_LISTED: usize = 2000;
const MAX_MATCHES: usize = 200;
const MAX_SEARCHED_BYTES: u64 = 256 << 20;
/// How much of a long line is shown on each side of a match.
const CONTEXT_BYTES: usize = 150;

/// The plain files at or under a place, by path. Links are not followed.
#[derive(Default)]
pub(super) struct Walk {
    pub files: Vec<(FilePath, Metadata)>,
    /// Whether there were more than [`MAX_ENTRIES`] files and folders.
    pub is_cut_short: bool,
}

pub(super) fn walk(root: &Dir, start: &FilePath) -> io::Result<Walk> {
    let inner = |path: &FilePath| format!("./{}", path.inner());
    let (mut walk, mut seen) = (Walk::default(), 0);
    let mut pending = vec![(start.clone(), root.metadata(inner(start))?)];
    while let Some((path, metadata)) = pending.pop() {
        if metadata.is_file() {
            walk.files.push((path, metadata));
        } else if metadata.is_dir() && !walk.is_cut_short {
            for entry in root.read_dir(inner(&path)).into_iter().flatten().flatten() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    walk.is_cut_short = true;
                    break;
                }
                pending.extend(entry.file_name().to_str().and_then(|name| path.child(name)).zip(entry.metadata().ok()));
            }
        }
    }
    walk.files.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(walk)
}

pub(super) async fn list(places: Vec<Place>) -> Result<String, Refusal> {
    report(places, "No files.", |_, walk, text| {
        for (path, metadata) in walk.files.iter().take(MAX_LISTED) {
            let _ = writeln!(text, "{path} ({} bytes)", metadata.len());
        }
        walk.files.len() <= MAX_LISTED
    })
    .await
}

/// Finds the query as plain text, in any case, in the names of files and in those that hold text.
pub(super) async fn find(places: Vec<Place>, query: &str) -> Result<String, Refusal> {
    if query.is_empty() {
        return Err(Refusal::invalid("query is empty. Give the text to find."));
    }
    let query = query.to_lowercase();
    let (mut matches, mut searched_bytes) = (0, 0);
    report(places, "No matches.", move |root, walk, text| {
        for (path, metadata) in &walk.files {
            if searched_bytes > MAX_SEARCHED_BYTES {
                return false;
            }
            searched_bytes += metadata.len();
            let content = read_file(root, path.inner()).ok().and_then(|bytes| documents::text::decode(&bytes, None));
            let name = path.as_str().to_lowercase().contains(&query).then(|| format!("{path}: the name matches"));
            let lines = (1..).zip(content.as_ref().map_or("", |content| &content.text).lines());
            let lines = lines.filter_map(|(number, line)| Some(format!("{path}:{number}: {}", excerpt(line, &query)?)));
            for found in name.into_iter().chain(lines) {
                matches += 1;
                if matches > MAX_MATCHES {
                    return false;
                }
                let _ = writeln!(text, "{found}");
            }
        }
        true
    })
    .await
}

fn excerpt<'a>(line: &'a str, query: &str) -> Option<&'a str> {
    // Lower-casing can change lengths a little, which the context on each side absorbs.
    let at = line.to_lowercase().find(query)?;
    let start = line.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
    Some(line[start..line.ceil_char_boundary(at + query.len() + CONTEXT_BYTES)].trim())
}

/// Has `describe` write about the files of each place, and say whether it covered them all.
async fn report(
    mut places: Vec<Place>,
    if_empty: &str,
    mut describe: impl FnMut(&Dir, &Walk, &mut String) -> bool + Send + 'static,
) -> Result<String, Refusal> {
    // A folder is made by its first file. One look-up here costs less than a trip to another thread.
    places.retain(|place| !matches!(place.path.as_str(), "" | SCRATCH) || place.root.exists());
    let Some(first) = places.first().cloned() else { return Ok(if_empty.into()) };
    let text = on_disk(&first, move |_| {
        let mut text = String::new();
        for place in places {
            let root = place.open_root()?;
            let walk = walk(&root, &place.path)?;
            if !describe(&root, &walk, &mut text) || walk.is_cut_short {
                text.push_str("There is more. Narrow the call to see it.");
                break;
            }
        }
        Ok(text)
    })
    .await?;
    Ok(if text.is_empty() { if_empty.into() } else { text })
}
