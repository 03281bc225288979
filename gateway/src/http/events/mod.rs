//! The route for the event stream, and the positions from which it resumes.

mod past;
mod reader;
mod types;

use std::convert::Infallible;

use actix_web::{HttpRequest, HttpResponse};
use bytes::Bytes;
use deskhand_events::{Id, Name, Position, Refusal, project::Role, task::Power, workspace::TokenHash};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use utoipa::IntoParams;

use self::{
    reader::{Filter, Reader},
    types::Types,
};
use crate::{
    access::Desk,
    routing::{Api, Holder, Problem, Query, TaskAccess},
};

pub fn routes(api: &mut Api) {
    api.get("/v1/events", "Follow the events that the caller may see", follow).produces("text/event-stream");
}

#[derive(Deserialize, IntoParams)]
struct Wanted {
    /// Only this project's events.
    project: Option<Name>,
    /// Only the events of this task and its descendants.
    task: Option<Id>,
    /// Only events of these types, with commas between them.
    types: Option<String>,
    /// Start after this position, or with 0 at the beginning. The default is now. `Last-Event-ID` overrides it.
    after: Option<u64>,
    /// Whether replies are sent piece by piece as they are written. They are by default, except with `types`.
    text: Option<bool>,
}

async fn follow(
    Holder(caller): Holder,
    request: HttpRequest,
    Query(wanted): Query<Wanted>,
) -> Result<HttpResponse, Problem> {
    let (desk, token) = (caller.desk.clone(), TokenHash::of(&caller.secret));
    if let Some(project) = &wanted.project {
        caller.require(project, Role::Viewer)?;
    }
    let (mut task, mut stream) = (None, None);
    if let Some(id) = wanted.task {
        let access = TaskAccess::find(caller, id).await?;
        access.permit(Power::Read)?;
        (task, stream) = (Some((id, access.task()?.spec.root())), Some(access.stream));
    }
    let after = start(&desk, last_event_id(&request)?.or(wanted.after)).await?;
    let types = wanted.types.as_deref().map(Types::parse).transpose()?;
    let wants_text = wanted.text.unwrap_or(types.is_none());
    let filter = Filter { project: wanted.project, task, types: types.unwrap_or_default() };
    let mut reader = Reader::open(desk, token, filter, after, wants_text)?;
    if let Some(stream) = &stream {
        reader.look_up_past(stream).await?;
    }
    let chunks = stream::unfold(reader, async |mut reader| {
        let chunk = reader.next().await.inspect_err(|refusal| tracing::warn!("an event stream ended: {refusal}"));
        Some((Bytes::from(chunk.ok()??), reader))
    });
    let opening = stream::iter([Bytes::from_static(b": open\n\n")]);
    Ok(HttpResponse::Ok()
        .content_type("text/event-stream")
        .insert_header(("x-accel-buffering", "no"))
        .streaming(opening.chain(chunks).map(Ok::<_, Infallible>)))
}

fn last_event_id(request: &HttpRequest) -> Result<Option<u64>, Refusal> {
    let Some(id) = request.headers().get("last-event-id").filter(|id| !id.is_empty()) else { return Ok(None) };
    let id = id.to_str().ok().and_then(|id| id.parse().ok());
    id.map(Some).ok_or_else(|| Refusal::invalid("Last-Event-ID must be the id of an event, which is a number."))
}

async fn start(desk: &Desk, after: Option<u64>) -> Result<Position, Refusal> {
    let log = desk.node.log();
    match after {
        None => Ok(desk.node.views().position()),
        Some(0) => Ok(Position::end_of(log.epoch_start())),
        Some(after) => desk.check_position(Position(after)).await,
    }
}
