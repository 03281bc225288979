//! The routing ladder, below its first rung of commands.

use deskhand_events::{
    Id, Kind, Name, Refusal, StreamId,
    session::{Definition, Post, Rule, Session, Target},
    task::{Outcome, Purpose, Status, Task},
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

/// The session's own task, while that is on its bar.
pub(super) fn shown_task(node: &Node, session: &StreamId) -> Result<Option<Committed<Task>>, Refusal> {
    Ok(node.views().task_on_bar(session)?.filter(|task| task.spec.session == *session))
}

/// The task that takes words which name nothing. What an automation has delivered stays as it is, unless someone
/// replies to it or presses Continue.
fn listening_task(node: &Node, session: &StreamId) -> Result<Option<Committed<Task>>, Refusal> {
    let is_delivered = |task: &Task| task.outcome() == Some(Outcome::Done) && task.spec.firing().is_some();
    Ok(shown_task(node, session)?.filter(|task| !is_delivered(task)))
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
        return Ok((Rule::Reply, by_reply(node, session, id, post).await?));
    }
    if let Some(target) = by_mention(node, session, post)? {
        return Ok((Rule::Mention, target));
    }
    Ok(if session.kind == Kind::Inbox {
        (Rule::Inbox, Target::Undecided)
    } else {
        (Rule::Session, by_session(node, session, post)?)
    })
}

/// `id` is that of a task, a message or a card.
pub(super) async fn by_reply(node: &Node, session: &StreamId, id: Id, post: &Post) -> Result<Target, Refusal> {
    let task_with = |id| node.views().state::<Task>(&StreamId::task(&session.project, id));
    let mut task = task_with(id)?;
    if !task.exists() {
        let message = node.views().message(&session.project, id).await?;
        let message =
            message.ok_or_else(|| Refusal::not_found(format!("This project has no message, card or task {id}.")))?;
        match message.task.or(message.chat) {
            Some(id) => task = task_with(id)?,
            None if message.session == *session || message.session.kind == Kind::Inbox => {
                return by_session(node, session, post);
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

/// Words that are typed under a task's bar are for that task, whoever else they name. They leave it only for one of
/// its running members, or if they start with the name.
fn by_mention(node: &Node, session: &StreamId, post: &Post) -> Result<Option<Target>, Refusal> {
    let (state, task) = (node.views().state::<Session>(session)?, listening_task(node, session)?);
    let is_agent = |name: &Name| matches!(node.views().agent(&session.project, name), Ok(Some(_)));
    let Some(agent) = mentions(&post.text).find(is_agent) else { return Ok(None) };
    if replier(node, session)?.as_ref() == Some(&agent) {
        return by_session(node, session, post).map(Some);
    }
    let is_member = state.channel().is_some_and(|channel| channel.includes(&agent));
    let mut running = task.iter().flat_map(|team| team.children.running());
    if let Some(assignment) = running.find(|child| is_member && child.request.agent == agent) {
        return Ok(Some(Target::Task(assignment.request.id)));
    }
    let is_addressed = post.text.trim_start().starts_with(&format!("@{agent}"));
    Ok(match task {
        Some(_) if !is_addressed => None,
        _ if is_member => Some(Target::Chat(agent)),
        _ => Some(Target::Session(StreamId::agent(&session.project, &agent))),
    })
}

/// The writer was in another session and did not see this one's bar, so no task here is resumed or restarted.
pub(super) fn on_being_mentioned(node: &Node, session: &StreamId) -> Result<Target, Refusal> {
    let is_at_work = |task: &Committed<Task>| task.status == Status::Running && task.cards.is_empty();
    shown_task(node, session)?
        .filter(is_at_work)
        .map_or_else(|| for_reply(node, session), |task| Ok(Target::Task(task.spec.id)))
}

pub(super) fn by_session(node: &Node, session: &StreamId, post: &Post) -> Result<Target, Refusal> {
    if post.note().is_stop() {
        // An agent's page also shows a task that it began in a side session, and a channel may have no lead.
        let live =
            node.views().task_on_bar(session)?.filter(|task| task.is_live()).map(|task| Target::Task(task.spec.id));
        let state = node.views().state::<Session>(session)?;
        let member =
            state.channel().filter(|channel| channel.lead.is_none()).and_then(|channel| channel.members.first());
        if let Some(target) = live.or(member.cloned().map(Target::Chat)) {
            return Ok(target);
        }
    }
    listening_task(node, session)?.map_or_else(|| for_reply(node, session), |task| Ok(Target::Task(task.spec.id)))
}

fn for_reply(node: &Node, session: &StreamId) -> Result<Target, Refusal> {
    if session.kind == Kind::Inbox {
        return Ok(Target::Undecided);
    }
    Ok(replier(node, session)?.map_or(Target::Nobody, Target::Chat))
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
