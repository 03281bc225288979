//! Posting, cancelling and moving messages.

use std::time::Duration;

use deskhand_events::{
    Code, CommandId, Id, Kind, Name, Origin, Principal, Refusal, StreamId,
    session::{Command, Post, Routed, Rule, Session, Target},
    task::Control,
};
use deskhand_projections::sessions::{DeliveryStatus, Message};

use super::{commands, control, routing};
use crate::Node;

/// What a session has stored is acknowledged after this long, even if the work that follows from it is still owed.
const WAIT_FOR_OWED_WORK: Duration = Duration::from_secs(30);

/// Where a message went.
#[derive(Clone, Debug)]
pub struct Posted {
    pub id: Id,
    pub session: StreamId,
    pub task: Option<Id>,
}

/// Stores a message and routes it, to `task` if one is named.
pub async fn post(
    node: &Node,
    session: &StreamId,
    mut post: Post,
    task: Option<Id>,
    origin: Origin,
) -> Result<Posted, Refusal> {
    if task.is_none() && commands::is_command(&post.text) {
        return commands::post(node, session, post, origin).await;
    }
    if task.is_none()
        && let Some(posted) = commands::for_notebook(node, session, &post, &origin).await?
    {
        return Ok(posted);
    }
    let (rule, target) = match task {
        Some(task) => {
            post.reply_to = Some(task);
            (Rule::Explicit, routing::by_reply(node, session, task, &post).await?)
        }
        None => routing::place(node, session, &post).await?,
    };
    let id = post.id;
    store(node, session, Routed { post, rule, target }, origin).await?;
    follow(node, session, id).await
}

/// Stores a message that is only to be read by people.
pub async fn show(node: &Node, session: &StreamId, post: Post, origin: Origin) -> Result<(), Refusal> {
    store(node, session, Routed { post, rule: Rule::Session, target: Target::Nobody }, origin).await
}

pub(super) async fn store(node: &Node, session: &StreamId, routed: Routed, origin: Origin) -> Result<(), Refusal> {
    let once = origin.command.unwrap_or(CommandId::derive(routed.post.id));
    node.send::<Session>(session, Command::Post(Box::new(routed)), origin.once(once)).await.map(drop)
}

/// Waits for work that the session owes, and that goes on whether or not anyone waits.
pub(super) async fn follow_through(node: &Node, session: &StreamId, is_done: impl FnMut(&Session) -> bool) {
    let _ = tokio::time::timeout(WAIT_FOR_OWED_WORK, node.views().watch(session, is_done)).await;
}

/// Waits until the session has handed the message on, and says where it is then.
async fn follow(node: &Node, session: &StreamId, id: Id) -> Result<Posted, Refusal> {
    let is_handed_on = |session: &Session| session.queued(id).is_none();
    follow_through(node, session, is_handed_on).await;
    let mut message = find(node, &session.project, id).await?;
    if message.session != *session {
        follow_through(node, &message.session, is_handed_on).await;
        message = find(node, &session.project, id).await?;
    }
    Ok(Posted { id, session: message.session, task: message.task })
}

async fn find(node: &Node, project: &Name, id: Id) -> Result<Message, Refusal> {
    node.views().message(project, id).await?.ok_or_else(|| Refusal::not_found(format!("There is no message {id}.")))
}

/// Takes a message back, if no model has had it yet.
pub async fn cancel_delivery(node: &Node, project: &Name, id: Id, origin: Origin) -> Result<(), Refusal> {
    let message = find(node, project, id).await?;
    if message.status == Some(DeliveryStatus::Cancelled) {
        return Ok(());
    }
    let not_queued = || Refusal::new(Code::NotQueued, "No task has the message queued, so it cannot be cancelled.");
    let task = StreamId::task(project, message.task.or(message.chat).ok_or_else(not_queued)?);
    control(node, &task, Control::WithdrawNote { note: id }, origin).await.map(drop)
}

/// Posts a misrouted message in the right session, and takes it back from the wrong one if it is still unread.
pub async fn move_message(
    node: &Node,
    project: &Name,
    id: Id,
    to: &StreamId,
    origin: Origin,
) -> Result<Posted, Refusal> {
    let message = find(node, project, id).await?;
    let original = message.post.ok_or_else(|| Refusal::invalid("Only a message that a person posted can be moved."))?;
    if to.kind == Kind::Inbox || *to == message.session {
        return Err(Refusal::invalid("Name an agent, a channel or a side session other than the message's own."));
    }
    let copy = Id::derive(format_args!("{id}/moved/{to}"));
    let runner = origin.by.person().unwrap_or(&original.runner).clone();
    let post = Post { id: copy, reply_to: None, runner, copy_of: Some(id), ..original };
    let origin = Origin { command: None, ..origin };
    let target = routing::by_session(node, to, &post)?;
    store(node, to, Routed { post, rule: Rule::Moved, target }, origin).await?;
    follow(node, to, copy).await
}

/// The rest of a move, which the session `to` owes once it holds the copy.
pub(super) async fn retire_original(
    node: &Node,
    original: Id,
    to: &StreamId,
    copy: &Post,
    origin: &Origin,
) -> Result<(), Refusal> {
    let origin = Origin { by: Principal::Person(copy.runner.clone()), command: None, ..origin.clone() };
    let session = find(node, &to.project, original).await?.session;
    Refusal::lasting(cancel_delivery(node, &to.project, original, origin.clone()).await)?;
    let mark = Command::MarkMoved { message: original, to: to.clone(), copy: copy.id };
    node.send::<Session>(&session, mark, origin.once(CommandId::derive(copy.id))).await.map(drop)
}
