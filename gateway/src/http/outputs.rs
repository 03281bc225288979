//! The route for all of a tool's output, where the model got it in parts.

use actix_web::HttpResponse;
use deskhand_events::{BlobId, Refusal};
use deskhand_log::{LogError, OpenBlob};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::download;
use crate::routing::{Api, Path, Problem, TaskReader};

pub fn routes(api: &mut Api) {
    let summary = "Get all of a long tool output, by the `whole` of its entry in the timeline";
    api.get("/v1/tasks/{id}/outputs/{output}", summary, download).produces("text/plain");
}

async fn download(TaskReader(reader): TaskReader, path: Path) -> Result<HttpResponse, Problem> {
    let unknown = || Refusal::not_found("This task has no such output. Give the `whole` of a call in its timeline.");
    let id = BlobId::try_from(path.get::<String>("output")?).map_err(|_| unknown())?;
    // An outside agent's token reaches one task's subtree, so it is not enough that the output is the project's.
    if !reader.desk.node.views().has_output(&reader.stream, &id).await? {
        return Err(unknown().into());
    }
    let lost = || LogError::Damaged(format!("output {id} is missing"));
    let text = without_heading(reader.desk.node.log().open_blob(&id).await?.ok_or_else(lost)?).await?;
    Ok(download::send(&reader.desk, HttpResponse::Ok().content_type("text/plain; charset=utf-8"), text)?)
}

/// A stored output opens with a line that says whose it is.
async fn without_heading(mut blob: OpenBlob) -> Result<OpenBlob, LogError> {
    let first = blob.pieces.try_next().await?.unwrap_or_default();
    let start = memchr::memchr(b'\n', &first).map_or(0, |end| end + 1);
    let pieces = stream::iter([Ok(first.slice(start..))]).chain(blob.pieces).boxed();
    Ok(OpenBlob { length: blob.length - start as u64, pieces })
}
