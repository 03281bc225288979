//! Routes that post and list messages, and follow each one's delivery.

use deskhand_actors::desk;
use deskhand_client::api::sessions::{Destination, MessageListing, NewMessage, PostedMessage};
use deskhand_events::{
    Code, Id, Kind, Name, Refusal, StreamId,
    session::Post,
    task::{Author, Power, Task},
};
use deskhand_projections::sessions::{Message, MessageFilter};

use super::{SESSIONS, sessions};
use crate::{
    access::Desk,
    routing::{Api, Caller, Editor, Empty, Json, Page, Paging, Path, Patience, Query, Reply, TaskDelegate, Viewer},
};

const INBOX: &str = "/v1/projects/{project}/inbox";
/// How an outside agent signs, if its task has no agent of its own.
const OUTSIDE_AGENT: &str = "outside-agent";

pub fn routes(api: &mut Api) {
    for session in SESSIONS.into_iter().chain([INBOX]) {
        api.post(&format!("{session}/messages"), "Post a message", post);
        api.get(&format!("{session}/messages"), "List the messages, oldest first", list);
    }
    api.post(INBOX, "Post a message that names no session, to be routed", post);
    api.post("/v1/tasks/{id}/messages", "Send a task a note", prompt);
    api.get("/v1/projects/{project}/messages/{id}", "Get a message; with `wait`, once it is no longer queued", show);
    api.post("/v1/projects/{project}/messages/{id}/cancel", "Withdraw a message that is still queued", cancel);
    api.post("/v1/projects/{project}/messages/{id}/move", "Move a misrouted message to another session", reroute);
}

fn as_post(new: NewMessage, caller: &Caller) -> Post {
    let mut post = Post::new(caller.new_id(), caller.person(), new.text);
    (post.reply_to, post.delivery) = (new.reply_to, new.delivery.unwrap_or_default());
    if new.answers_cards == Some(false) {
        post.author = Author::Agent(caller.person().clone());
    }
    post
}

fn posted(desk::Posted { id, session, task }: desk::Posted) -> Json<PostedMessage> {
    Json(PostedMessage { id, session, task })
}

async fn post(editor: Editor, path: Path, Json(new): Json<NewMessage>) -> Reply<PostedMessage> {
    Ok(posted(desk::post(&editor.desk.node, &path.session()?, as_post(new, &editor), None, editor.origin()).await?))
}

async fn prompt(TaskDelegate(access): TaskDelegate, Json(new): Json<NewMessage>) -> Reply<PostedMessage> {
    access.permit(Power::Prompt)?;
    let (node, task, mut post) = (&access.desk.node, access.task()?, as_post(new, &access));
    if let Some((holder, capability)) = access.bound_task().zip(access.capability()) {
        Refusal::check_length("text", &post.text, capability.max_prompt)?;
        if !task.is_live() {
            return Err(Refusal::new(Code::WrongState, "The task has ended. Create a new child instead.").into());
        }
        let holder = node.views().state::<Task>(&StreamId::task(&access.stream.project, holder))?;
        post.author = Author::Agent(holder.agent().cloned().unwrap_or(Name::fixed(OUTSIDE_AGENT)));
        post.reply_to = None;
    }
    Ok(posted(desk::post(node, &task.spec.session, post, Some(task.spec.id), access.origin()).await?))
}

async fn list(
    viewer: Viewer,
    path: Path,
    Query(wanted): Query<MessageListing>,
    paging: Paging,
) -> Reply<Page<Message>> {
    let session = sessions::existing(&viewer.desk, &path)?;
    let MessageListing { newest_first, task, status } = wanted;
    let filter = MessageFilter { newest_first: newest_first.unwrap_or_default(), task, status };
    Ok(Json(viewer.desk.node.views().messages(&session, filter, paging.cursor()?, paging.limit).await?.into()))
}

async fn find(desk: &Desk, project: &Name, id: Id) -> Reply<Message> {
    let unknown = || Refusal::not_found(format!("Project {project} has no message {id}."));
    Ok(Json(desk.node.views().message(project, id).await?.ok_or_else(unknown)?))
}

async fn show(viewer: Viewer, path: Path, patience: Patience) -> Reply<Message> {
    let id = path.get("id")?;
    patience.until(viewer.desk.node.views().delivered(&viewer.project, id)).await?;
    find(&viewer.desk, &viewer.project, id).await
}

async fn cancel(editor: Editor, path: Path, _: Json<Empty>) -> Reply<Message> {
    let id = path.get("id")?;
    desk::cancel_delivery(&editor.desk.node, &editor.project, id, editor.origin()).await?;
    find(&editor.desk, &editor.project, id).await
}

async fn reroute(editor: Editor, path: Path, Json(Destination { session }): Json<Destination>) -> Reply<PostedMessage> {
    if session.project != editor.project || !matches!(session.kind, Kind::Agent | Kind::Channel | Kind::Side) {
        return Err(Refusal::invalid("session must be an agent, a channel or a side session of this project.").into());
    }
    Ok(posted(
        desk::move_message(&editor.desk.node, &editor.project, path.get("id")?, &session, editor.origin()).await?,
    ))
}
