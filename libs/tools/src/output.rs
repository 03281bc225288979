//! Long output: stored whole, handed over in parts, and read on with `read_output`.

use std::{fs::File, os::unix::fs::FileExt, sync::Arc};

use bytes::Bytes;
use deskhand_events::{BlobId, Effect, Name, Refusal, as_data, shorten};
use deskhand_log::Log;
use quick_cache::sync::Cache;
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{Files, Invocation, Terms, Tool, ToolError, ToolOutput, ToolResult, files::blocking};

const MAX_PART_BYTES: usize = 64 << 10;
const MIN_PART_BYTES: usize = 512;
/// Room for the line that says how to read on.
const BOOKMARK_BYTES: usize = 180;
pub(super) const MAX_OUTPUT_BYTES: usize = deskhand_documents::MAX_TEXT_BYTES;
/// How many outputs are kept ready to be read on.
const MAX_OPEN_OUTPUTS: usize = 32;
pub(super) const READ_OUTPUT: &str = "read_output";

/// Read the next part of a long tool result. Such a result ends with the id and offset to pass here. Read on only while
/// you need more, since every part stays in the conversation.
#[derive(Deserialize, ToSchema)]
pub(super) struct ReadOutput {
    /// Exactly as the result gave it.
    id: BlobId,
    /// In bytes. A higher one skips ahead.
    offset: usize,
}

/// Blobs belong to no project, so a stored output opens with a line that says whose it is.
fn heading(project: &Name) -> String {
    format!("Tool output in project {project}\n")
}

/// All of a long output, as UTF-8, unless the blob is anything else or belongs to another project.
async fn stored_output(log: &dyn Log, project: &Name, id: &BlobId) -> Result<Option<Bytes>, Refusal> {
    let heading = heading(project);
    Ok(log
        .get_blob(id)
        .await?
        .filter(|blob| blob.starts_with(heading.as_bytes()))
        .map(|blob| blob.slice(heading.len()..)))
}

/// What the model gets of a tool's text, and the blob that holds all of it if that is more.
pub(super) async fn hand_over(
    log: &dyn Log,
    tool: &str,
    call: &Invocation,
    mut text: String,
    unread: usize,
    part_bytes: usize,
) -> (String, Option<BlobId>) {
    let part_bytes = part_bytes.clamp(MIN_PART_BYTES, MAX_PART_BYTES);
    if let Some(all) = (text.len() < part_bytes).then(|| as_data(tool, &text)).filter(|all| all.len() <= part_bytes) {
        return (all, None);
    }
    let shown = first_part(tool, &text, part_bytes - BOOKMARK_BYTES);
    let part = as_data(tool, &text[..shown]);
    if text.len() > MAX_OUTPUT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_OUTPUT_BYTES));
        text.push_str(&format!("\n[Cut off at {} MiB.]", MAX_OUTPUT_BYTES >> 20));
    }
    let left = text.len() - shown + unread;
    let start = match ReadOutput::deserialize(&call.arguments) {
        Ok(bookmark) if tool == READ_OUTPUT => Ok(bookmark),
        _ => log.put_blob((heading(&call.project) + &text).into()).await.map(|id| ReadOutput { id, offset: 0 }),
    };
    match start {
        Ok(ReadOutput { id, offset }) => {
            let next = json!({ "id": id, "offset": offset + shown });
            (format!("{part}\n{left} more bytes. To read on, call {READ_OUTPUT} with {next}."), Some(id))
        }
        Err(error) => {
            let cause = shorten(&error.to_string(), BOOKMARK_BYTES / 2);
            (format!("{part}\n{left} more bytes could not be kept: {cause}."), None)
        }
    }
}

/// How much of the text fits in `room` once it is marked as data. It ends at a line or a word if one is near, since
/// half of a figure reads as another figure.
fn first_part(tool: &str, text: &str, room: usize) -> usize {
    let most = text.floor_char_boundary(room);
    let excess = as_data(tool, &text[..most]).len().saturating_sub(room);
    let part = &text[..text.floor_char_boundary(most.saturating_sub(excess))];
    let after = |breaks: &[char]| part.rfind(breaks).map(|at| at + 1).filter(|end| *end > part.len() / 4 * 3);
    after(&['\n']).or_else(|| after(&[' ', '\t', '"'])).unwrap_or(part.len())
}

pub(super) struct Outputs {
    files: Files,
    /// The log gives a blob only whole, so an output is copied once to a nameless file, where a part costs its own size.
    open: Cache<(Name, BlobId), Arc<File>>,
}

impl Outputs {
    pub fn new(files: Files) -> Self {
        Self { files, open: Cache::new(MAX_OPEN_OUTPUTS) }
    }

    async fn copy(&self, project: &Name, id: &BlobId) -> Result<Arc<File>, ToolError> {
        let _room = self.files.room_for(Some(MAX_OUTPUT_BYTES as u64)).await?;
        let stored = stored_output(self.files.log(), project, id).await?;
        let whole = stored.ok_or_else(|| ToolError::Failed("No result has this id. Copy the id exactly.".into()))?;
        Ok(Arc::new(self.files.folders().nameless_file(whole).await.map_err(unreadable)?))
    }
}

impl Tool for ReadOutput {
    type Needs = Outputs;

    fn terms(_: &Outputs) -> Terms {
        Terms::of::<Self>(READ_OUTPUT, Effect::ReadOnly).held_to_clock()
    }

    async fn run(self, outputs: &Outputs, call: &Invocation) -> ToolResult {
        let Self { id, offset } = self;
        let key = (call.project.clone(), id);
        let file = outputs.open.get_or_insert_async(&key, outputs.copy(&key.0, &key.1)).await?;
        let bytes = file.metadata().map_err(unreadable)?.len() as usize;
        if offset > bytes {
            return Err(ToolError::Failed(format!("The result has only {bytes} bytes. Use a lower offset.")));
        }
        // More than a part, so that it is `hand_over` that chooses where the part ends.
        let mut window = vec![0; (bytes - offset).min(2 * MAX_PART_BYTES)];
        let read = blocking(move || file.read_exact_at(&mut window, offset as u64).map(|()| window));
        let window = read.await.map_err(unreadable)?;
        // Either edge may fall inside a character.
        let text: String = window.utf8_chunks().map(|chunk| chunk.valid()).collect();
        let cut_off = window.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        Ok(ToolOutput { unread: bytes - offset - window.len() + cut_off, ..text.into() })
    }
}

fn unreadable(error: std::io::Error) -> ToolError {
    ToolError::Transient(format!("The disk failed while the result was read: {error}."))
}
