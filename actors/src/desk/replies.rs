//! Stops what a session is saying outside any task: its agents' ordinary replies, and a plan turn.

use std::collections::BTreeSet;

use deskhand_events::{
    Id, Name, Origin, Refusal, StreamId,
    notebook::Notebook,
    session::Session,
    task::{Command, Control, Task},
};
use futures_util::future::try_join_all;

use crate::Node;

/// The task that holds an agent's ordinary replies in a session.
pub(super) fn chat_id(session: &StreamId, agent: &Name) -> Id {
    Id::derive(format_args!("{session}/chat/{agent}"))
}

/// Resolves once no reply is running, nor on its way from one agent to another.
pub(super) async fn stop(node: &Node, session: &StreamId, origin: &Origin) -> Result<(), Refusal> {
    let (views, origin) = (node.views(), Origin { command: None, ..origin.clone() });
    let mut replies = BTreeSet::from_iter(views.chats(session).await?);
    replies.extend(views.state::<Notebook>(&session.notebook()).ok().and_then(|it| Some(it.turn()?.task)));
    let is_replying =
        |id: &Id| views.state::<Task>(&StreamId::task(&session.project, *id)).is_ok_and(|it| it.is_replying());
    let mut running = Vec::from_iter(replies.iter().copied().filter(is_replying));
    if let Some(channel) = views.state::<Session>(session)?.channel() {
        replies.extend(channel.lead.iter().chain(&channel.members).map(|agent| chat_id(session, agent)));
    }
    while !running.is_empty() {
        let stop_one = async |id: &Id| {
            let stream = StreamId::task(&session.project, *id);
            Refusal::lasting(node.send::<Task>(&stream, Command::Control(Control::Stop), origin.clone()).await)
        };
        try_join_all(running.iter().map(stop_one)).await?;
        // A mention that one of those had already sent is ahead of this in its receiver's mailbox.
        let still_replies = async |id: &Id| match node.wake::<Task>(&StreamId::task(&session.project, *id)).await {
            Err(refusal) if refusal.is_transient() => Err(refusal),
            chat => Ok(chat.is_ok_and(|chat| chat.is_replying()).then_some(*id)),
        };
        running = try_join_all(replies.iter().map(still_replies)).await?.into_iter().flatten().collect();
    }
    Ok(())
}
