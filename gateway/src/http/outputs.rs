//! The route for all of a tool's output, where the model got it in parts.

use actix_web::{HttpResponse, http::header};
use deskhand_actors::tools::stored_output;
use deskhand_events::{BlobId, Refusal, log::LogError, task::Event};

use super::{
    kit::{Api, Path, Problem},
    task_access::{TaskAccess, TaskReader},
};

pub fn routes(api: &mut Api) {
    let summary = "Get all of a long tool output, by the `whole` of its entry in the timeline";
    api.get("/v1/tasks/{id}/outputs/{output}", summary, download).produces("text/plain");
}

async fn download(TaskReader(reader): TaskReader, path: Path) -> Result<HttpResponse, Problem> {
    let unknown = || Refusal::not_found("This task has no such output. Give the `whole` of a call in its timeline.");
    let id = BlobId::try_from(path.get::<String>("output")?).map_err(|_| unknown())?;
    if !has_output(&reader, &id).await? {
        return Err(unknown().into());
    }
    let lost = || LogError::Damaged(format!("output {id} is missing"));
    let text = stored_output(&**reader.app.node.log(), &reader.stream.project, &id).await?.ok_or_else(lost)?;
    Ok(HttpResponse::Ok()
        .content_type("text/plain; charset=utf-8")
        .insert_header((header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"))
        .body(text))
}

/// An outside agent's token reaches one task's subtree, so it is not enough that the output is the project's.
async fn has_output(access: &TaskAccess, id: &BlobId) -> Result<bool, LogError> {
    let names_it = |event: &Event| matches!(event, Event::ToolFinished(outcome) if outcome.whole.as_ref() == Some(id));
    for record in access.app.node.log().read_stream(&access.stream, 0).await? {
        if record.events::<Event>()?.iter().any(names_it) {
            return Ok(true);
        }
    }
    Ok(false)
}
