//! Messages that are commands: `/task`, and the notebook's.

use deskhand_events::{
    Code, CommandId, Id, Kind, Origin, Refusal, StreamId,
    project::Role,
    session::{Post, Routed, Rule, Target},
    task::{Author, Source, Spec},
};
use deskhand_projections::{spending, tasks::Bar};

use super::{
    Posted, control, give, messages, routing,
    task_command::{TaskCommand, USAGE, parse},
};
use crate::Node;

pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub(super) fn is_command(text: &str) -> bool {
    first_word(text).0.eq_ignore_ascii_case("/task")
}

async fn store(node: &Node, session: &StreamId, post: &Post, origin: &Origin) -> Result<(), Refusal> {
    let routed = Routed { post: post.clone(), rule: Rule::Command, target: Target::Nobody };
    messages::store(node, session, routed, origin.clone()).await
}

async fn answer(node: &Node, session: &StreamId, command: &Post, text: String) -> Result<(), Refusal> {
    let id = Id::derive(format_args!("{}/answer", command.id));
    let post = Post { id, author: Author::Runtime, text, reply_to: Some(command.id), ..command.clone() };
    messages::show(node, session, post, Origin::default()).await
}

pub(super) async fn carry_out(node: &Node, session: &StreamId, post: Post, origin: Origin) -> Result<Posted, Refusal> {
    let command = parse(&post.text)?;
    if session.kind == Kind::Inbox {
        return Err(Refusal::invalid("The inbox takes no task. Write /task to an agent or a channel."));
    }
    store(node, session, &post, &origin).await?;
    let id = Id::derive(format_args!("{}/task", post.id));
    let origin = origin.once(CommandId::derive(id));
    // The bar of an agent's own session also shows a task that it began in a side one.
    let bar = node.views().session_bar(session, Role::Viewer, node.clock().now())?;
    let task = match (command, bar) {
        (TaskCommand::Give { goal, budget, on_failure }, _) => {
            let spec = Spec::new(id, routing::host_of(node, session)?, post.runner.clone(), goal);
            let spec = Spec { session: session.clone(), budget, on_failure, source: Source::Message(post.id), ..spec };
            Some(give(node, spec, origin).await?.spec.id)
        }
        (TaskCommand::Status, bar) => {
            answer(node, session, &post, bar.as_ref().map_or("There is no task here.".into(), status)).await?;
            bar.map(|bar| bar.id)
        }
        (TaskCommand::Press(press), Some(bar)) => {
            Some(control(node, &StreamId::task(&session.project, bar.id), press, origin).await?.spec.id)
        }
        (TaskCommand::Press(_), None) => {
            return Err(Refusal::new(Code::NoTask, format!("There is no task here. {USAGE}")));
        }
    };
    Ok(Posted { id: post.id, session: session.clone(), task })
}

/// Gives `None` for a message that the notebook does not take.
pub(super) async fn for_notebook(
    node: &Node,
    session: &StreamId,
    post: &Post,
    origin: &Origin,
) -> Result<Option<Posted>, Refusal> {
    let Some(outcome) = crate::notebook::chat_command(node, session, post).await else { return Ok(None) };
    let text = outcome?;
    store(node, session, post, origin).await?;
    answer(node, session, post, text).await?;
    Ok(Some(Posted { id: post.id, session: session.clone(), task: None }))
}

fn status(Bar { label, credits, goal, waits_for, .. }: &Bar) -> String {
    let spent = spending::against(credits.spent, credits.budget);
    let waits_for =
        waits_for.as_ref().filter(|it| it.until.is_some()).map_or(String::new(), |it| format!("\n{}", it.text));
    format!("{label}, {spent}: {goal}{waits_for}")
}
