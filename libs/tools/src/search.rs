//! Lists files, and finds text in them.

use deskhand_events::Refusal;

use super::{
    Files, Invocation,
    files::{FilePath, MAX_ENTRIES, blocking},
};

const MAX_LISTED: usize = 2000;
const MAX_MATCHES: usize = 200;
const MAX_SEARCHED_BYTES: usize = 256 << 20;
/// How much of a long line is shown on each side of a match.
const CONTEXT_BYTES: usize = 150;

pub(super) async fn list(files: &Files, call: &Invocation, folder: &FilePath) -> Result<String, Refusal> {
    let entries = files.within(call, folder, MAX_LISTED + 1).await?;
    let mut lines = Vec::new();
    for entry in entries.iter().take(MAX_LISTED) {
        let bytes = match entry.bytes {
            Some(bytes) => Some(bytes),
            None => files.load(entry).await.ok().map(|(content, _)| content.len() as u64),
        };
        lines.push(bytes.map_or_else(|| entry.path.clone(), |bytes| format!("{} ({bytes} bytes)", entry.path)));
    }
    Ok(report(lines, entries.len() > MAX_LISTED, "No files."))
}

/// Finds the query as plain text, in any case, in the names of files and in those that hold text.
pub(super) async fn find(files: &Files, call: &Invocation, folder: &FilePath, query: &str) -> Result<String, Refusal> {
    if query.is_empty() {
        return Err(Refusal::invalid("query is empty. Give the text to find."));
    }
    let entries = files.within(call, folder, MAX_ENTRIES + 1).await?;
    let (mut found, mut searched_bytes, mut has_more) = (Vec::new(), 0, entries.len() > MAX_ENTRIES);
    for entry in entries {
        if searched_bytes > MAX_SEARCHED_BYTES || found.len() > MAX_MATCHES {
            has_more = true;
            break;
        }
        let query = query.to_lowercase();
        found.extend(entry.path.to_lowercase().contains(&query).then(|| format!("{}: the name matches", entry.path)));
        let (content, room) = match files.load(&entry).await {
            Ok(loaded) => loaded,
            Err(refusal) if refusal.is_transient() => return Err(refusal),
            Err(_) => continue,
        };
        searched_bytes += content.len();
        let content = match deskhand_documents::is_marked_up(&entry.path, &content) {
            true => deskhand_documents::file_text(&entry.path, content.into(), false).await.unwrap_or_default().into(),
            false => content,
        };
        let search = blocking(move || {
            let _room = room;
            Ok(matching_lines(&entry.path, &content, &query))
        });
        found.extend(search.await.map_err(|error| Refusal::unavailable(format!("The search failed: {error}.")))?);
    }
    has_more |= found.len() > MAX_MATCHES;
    found.truncate(MAX_MATCHES);
    Ok(report(found, has_more, "No matches."))
}

fn matching_lines(path: &str, content: &[u8], query: &str) -> Vec<String> {
    let text = deskhand_documents::text::decode(content, None).map(|decoded| decoded.text).unwrap_or_default();
    let described = |(number, line)| Some(format!("{path}:{number}: {}", excerpt(line, query)?));
    (1..).zip(text.lines()).filter_map(described).take(MAX_MATCHES + 1).collect()
}

fn excerpt<'a>(line: &'a str, query: &str) -> Option<&'a str> {
    // Lower-casing can change lengths a little, which the context on each side absorbs.
    let at = line.to_lowercase().find(query)?;
    let start = line.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
    Some(line[start..line.ceil_char_boundary(at + query.len() + CONTEXT_BYTES)].trim())
}

fn report(lines: Vec<String>, has_more: bool, if_empty: &str) -> String {
    let text: String = lines.into_iter().map(|line| line + "\n").collect();
    match text {
        text if has_more => text + "There is more. Narrow the call to see it.",
        text if text.is_empty() => if_empty.into(),
        text => text,
    }
}
