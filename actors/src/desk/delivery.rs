//! Takes a stored message to its target. A session owes this for each message, in order.

use deskhand_events::{
    Code, CommandId, Id, Name, Origin, Principal, Refusal, StreamId,
    session::{Handover, Post, Routed, Rule, Target},
    task::{Author, Command, Control, Delivery, Note, Purpose, Spec, Task},
};

use super::{commands, control, inbox, messages, replies, routing};
use crate::Node;

/// Fails only if trying again can help.
pub(crate) async fn hand_on(
    node: &Node,
    session: &StreamId,
    routed: &Routed,
    origin: Origin,
) -> Result<Handover, Refusal> {
    let Routed { post, rule, target } = routed;
    let by =
        if let Author::Person(_) = post.author { Principal::Person(post.runner.clone()) } else { origin.by.clone() };
    let origin = Origin { by, ..origin }.once(CommandId::derive(post.id));
    if let Some(original) = post.copy_of {
        Refusal::lasting(messages::retire_original(node, original, session, post, &origin).await)?;
    }
    if post.note().is_stop() && stops_everything(node, session, target) {
        Refusal::lasting(replies::stop(node, session, &origin).await)?;
    }
    let handed = match target {
        Target::Task(task) => to_task(node, session, routed, *task, origin).await,
        Target::Chat(agent) => to_chat(node, session, post, agent, origin).await,
        Target::Session(other) => to_session(node, other.clone(), post, *rule, origin).await,
        Target::Command { task } => commands::carry_out(node, session, post, *task, origin).await,
        Target::Nobody => Ok(Handover::Nobody),
        Target::Undecided => match inbox::choose(node, session, post).await {
            Ok(chosen) => to_session(node, chosen, post, *rule, origin).await,
            Err(refusal) => Err(refusal),
        },
    };
    match handed {
        Err(refusal) if refusal.is_transient() => Err(refusal),
        Err(refusal) if routed.is_command() => Ok(Handover::Refused(refusal)),
        Err(refusal) => Ok(Handover::Failed(refusal.detail)),
        handed => handed,
    }
}

/// "stop" is for the whole session, unless it is addressed to one member or child.
fn stops_everything(node: &Node, session: &StreamId, target: &Target) -> bool {
    let takes_slot =
        |id| node.views().state::<Task>(&StreamId::task(&session.project, id)).is_ok_and(|it| it.spec.takes_slot());
    matches!(target, Target::Chat(_)) || matches!(target, Target::Task(id) if takes_slot(*id))
}

/// Words that a task can no longer take go to its parent, and at last to an ordinary reply.
async fn to_task(
    node: &Node,
    session: &StreamId,
    Routed { post, rule, .. }: &Routed,
    task: Id,
    origin: Origin,
) -> Result<Handover, Refusal> {
    // An agent's capability may cover the task that it named, and nothing above it.
    let may_pass_on = *rule != Rule::Explicit || matches!(post.author, Author::Person(_));
    // A revival is claimed in the session's own stream, which already has the message under its plain id.
    let origin = origin.once(CommandId::derive(format_args!("{}/to-task", post.id)));
    let mut next = Some(task);
    while let Some(task) = next {
        let stream = StreamId::task(&session.project, task);
        match control(node, &stream, Control::Message { note: post.note(), delivery: post.delivery }, origin.clone())
            .await
        {
            Err(refusal) if refusal.code == Code::WrongState && may_pass_on => {
                next = node.views().state::<Task>(&stream)?.spec.parent();
            }
            taken => return taken.map(|_| Handover::Task(task)),
        }
    }
    let no_lead = || Refusal::new(Code::NoLead, "The task is over, and nobody leads the channel to reply.");
    to_chat(node, session, post, &routing::replier(node, session)?.ok_or_else(no_lead)?, origin).await
}

async fn to_chat(
    node: &Node,
    session: &StreamId,
    post: &Post,
    agent: &Name,
    origin: Origin,
) -> Result<Handover, Refusal> {
    chat(node, session, agent, &post.runner, post.note(), post.delivery, origin).await.map(Handover::Chat)
}

/// Gives the note to the task that holds the agent's ordinary replies in the session, and gives that task's id.
pub(crate) async fn chat(
    node: &Node,
    session: &StreamId,
    agent: &Name,
    runner: &Name,
    note: Note,
    delivery: Delivery,
    origin: Origin,
) -> Result<Id, Refusal> {
    let id = replies::chat_id(session, agent);
    let spec = Spec::new(id, routing::host_of(node, session)?, runner.clone(), "");
    let spec = Box::new(Spec { purpose: Purpose::Chat, session: session.clone(), agent: Some(agent.clone()), ..spec });
    let origin = origin.once(CommandId::derive(note.id));
    node.send::<Task>(&spec.stream(), Command::Chat { spec, note, delivery }, origin).await.map(|_| id)
}

async fn to_session(
    node: &Node,
    session: StreamId,
    post: &Post,
    rule: Rule,
    origin: Origin,
) -> Result<Handover, Refusal> {
    let replied_to = match post.reply_to {
        Some(id) => Some(routing::by_reply(node, &session, id, post).await?),
        None => None,
    };
    // A message changes session once at most.
    let target = match replied_to.filter(|target| !matches!(target, Target::Session(_))) {
        Some(target) => target,
        None if rule == Rule::Mention => routing::on_being_mentioned(node, &session)?,
        None => routing::by_session(node, &session, post)?,
    };
    messages::store(node, &session, Routed { post: post.clone(), rule, target }, origin).await?;
    Ok(Handover::Session(session))
}
