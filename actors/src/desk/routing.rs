//! The routing ladder, below its first rung of commands.

use deskhand_events::{
    Id, Kind, Name, Refusal, StreamId,
    session::{Definition, Post, Rule, Session, Target},
    task::{Purpose, Task},
};

use crate::{Committed, Node};

/// The names that follow an `@` at the start of a word.
pub(crate) fn mentions(text: &str) -> impl Iterator<Item = Name> {
    text.match_indices('@')
        .filter(|(at, _)| !text[..*at].ends_with(char::is_alphanumeric))
        .filter_map(|(at, _)| text[at + 1..].split(|character| !Name::allows(character)).next()?.parse().ok())
}

/// The agent or channel behind a session.
pub(super) fn host_of(node: &Node, session: &StreamId) -> Result<StreamId, Refusal> {
    Ok(node.views().state::<Session>(session)?.host(session))
}

/// The task whose bar the session shows.
pub(super) fn shown_task(node: &Node, session: &StreamId) -> Result<Option<Committed<Task>>, Refusal> {
    let slot = &node.views().state::<Session>(&host_of(node, session)?)?.slot;
    let Some(holder) = slot.holder else { return Ok(None) };
    let task = node.views().state::<Task>(&StreamId::task(&session.project, holder))?;
    Ok(Some(task).filter(|task| task.spec.session == *session && task.cleared.is_none() && !task.actions().is_empty()))
}

/// Who gives ordinary replies in a session.
pub(super) fn replier(node: &Node, session: &StreamId) -> Result<Option<Name>, Refusal> {
    Ok(match &node.views().state::<Session>(session)?.definition {
        Some(Definition::Agent(_)) => Some(session.key.clone()),
        Some(Definition::Side { agent }) => Some(agent.clone()),
        Some(Definition::Channel(channel)) => channel.lead.clone(),
        None => None,
    })
}

pub(super) async fn place(node: &Node, session: &StreamId, post: &Post) -> Result<(Rule, Target), Refusal> {
    if let Some(id) = post.reply_to {
        return Ok((Rule::Reply, by_reply(node, session, id).await?));
    }
    if let Some(target) = by_mention(node, session, &post.text)? {
        return Ok((Rule::Mention, target));
    }
    Ok(if session.kind == Kind::Inbox {
        (Rule::Inbox, Target::Undecided)
    } else {
        (Rule::Session, by_session(node, session)?)
    })
}

/// `id` is that of a task, a message or a card.
pub(super) async fn by_reply(node: &Node, session: &StreamId, id: Id) -> Result<Target, Refusal> {
    let task_with = |id| node.views().state::<Task>(&StreamId::task(&session.project, id));
    let mut task = task_with(id)?;
    if !task.exists() {
        let message = node.views().message(&session.project, id).await?;
        let message =
            message.ok_or_else(|| Refusal::not_found(format!("This project has no message, card or task {id}.")))?;
        match message.task.or(message.chat) {
            Some(id) => task = task_with(id)?,
            None if message.session == *session || message.session.kind == Kind::Inbox => {
                return by_session(node, session);
            }
            None => return Ok(Target::Session(message.session)),
        }
    }
    Ok(match (&task.spec.purpose, task.agent()) {
        _ if task.spec.session != *session => Target::Session(task.spec.session.clone()),
        (Purpose::Chat, Some(agent)) => Target::Chat(agent.clone()),
        _ => Target::Task(task.spec.id),
    })
}

fn by_mention(node: &Node, session: &StreamId, text: &str) -> Result<Option<Target>, Refusal> {
    let state = node.views().state::<Session>(session)?;
    for agent in mentions(text) {
        if node.views().agent(&session.project, &agent)?.is_none() {
            continue;
        } else if replier(node, session)?.as_ref() == Some(&agent) {
            return by_session(node, session).map(Some);
        } else if !state.channel().is_some_and(|channel| channel.includes(&agent)) {
            return Ok(Some(Target::Session(StreamId::agent(&session.project, &agent))));
        }
        let team = shown_task(node, session)?;
        let assignment = team.iter().flat_map(|team| team.children.running()).find(|it| it.request.agent == agent);
        return Ok(Some(assignment.map_or(Target::Chat(agent), |child| Target::Task(child.request.id))));
    }
    Ok(None)
}

pub(super) fn by_session(node: &Node, session: &StreamId) -> Result<Target, Refusal> {
    Ok(match shown_task(node, session)? {
        Some(task) => Target::Task(task.spec.id),
        None if session.kind == Kind::Inbox => Target::Undecided,
        None => replier(node, session)?.map_or(Target::Nobody, Target::Chat),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_is_not_a_mention() {
        let found: Vec<_> =
            super::mentions("@a, mail desk@example.com or (@b-2). @ @").map(|it| it.to_string()).collect();
        assert_eq!(found, ["a", "b-2"]);
    }
}
