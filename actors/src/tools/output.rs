//! Long output: stored whole, handed over in parts, and read on with `read_output`.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{BlobId, Effect, Name, Refusal, ToolSpec, agent::Policy, as_data, log::Log};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Invocation, Tool, ToolError, ToolOutput, tool_spec};

pub const MAX_PART_BYTES: usize = 64 << 10;
const MIN_PART_BYTES: usize = 256;
pub(super) const MAX_OUTPUT_BYTES: usize = 16 << 20;
pub(super) const READ_OUTPUT: &str = "read_output";

/// A place in a stored output.
#[derive(Deserialize)]
struct Bookmark {
    id: BlobId,
    offset: usize,
}

/// Blobs belong to no project, so a stored output opens with a line that says whose it is.
fn heading(project: &Name) -> String {
    format!("Tool output in project {project}\n")
}

/// All of a long output, as UTF-8, unless the blob is anything else or belongs to another project.
pub async fn stored_output(log: &dyn Log, project: &Name, id: &BlobId) -> Result<Option<Bytes>, Refusal> {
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
    part_bytes: usize,
) -> (String, Option<BlobId>) {
    let shown = text.floor_char_boundary(part_bytes.clamp(MIN_PART_BYTES, MAX_PART_BYTES));
    let part = as_data(tool, &text[..shown]);
    if shown == text.len() {
        return (part, None);
    }
    if text.len() > MAX_OUTPUT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_OUTPUT_BYTES));
        text.push_str(&format!("\n[Cut off at {} MiB.]", MAX_OUTPUT_BYTES >> 20));
    }
    let left = text.len() - shown;
    let start = match call.parse() {
        Ok(bookmark) if tool == READ_OUTPUT => Ok(bookmark),
        _ => log.put_blob((heading(&call.project) + &text).into()).await.map(|id| Bookmark { id, offset: 0 }),
    };
    match start {
        Ok(Bookmark { id, offset }) => {
            let next = json!({ "id": id, "offset": offset + shown });
            (format!("{part}\n{left} more bytes. To read on, call {READ_OUTPUT} with {next}."), Some(id))
        }
        Err(error) => (format!("{part}\n{left} more bytes could not be kept: {error}."), None),
    }
}

pub(super) struct ReadOutput {
    spec: ToolSpec,
    log: Arc<dyn Log>,
}

impl ReadOutput {
    pub fn new(log: Arc<dyn Log>) -> Self {
        let properties = json!({ "id": { "type": "string" }, "offset": { "type": "integer" } });
        Self { spec: tool_spec(READ_OUTPUT, "Read on in a long result.", properties, &["id", "offset"]), log }
    }
}

#[async_trait]
impl Tool for ReadOutput {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::ReadOnly
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        let Bookmark { id, offset } = call.parse()?;
        let stored = stored_output(&*self.log, &call.project, &id).await?;
        let whole = stored.as_deref().and_then(|text| str::from_utf8(text).ok());
        let whole = whole.ok_or_else(|| ToolError::Failed("No result has this id. Copy the id exactly.".into()))?;
        if offset > whole.len() {
            return Err(ToolError::Failed(format!("The result has only {} bytes. Use a lower offset.", whole.len())));
        }
        Ok(whole[whole.ceil_char_boundary(offset)..].to_owned().into())
    }
}
