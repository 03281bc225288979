//! Messages that are commands: `/task`, and the notebook's.

use deskhand_events::{
    Code, CommandId, Id, Kind, Origin, Principal, Refusal, StreamId,
    project::Role,
    session::{Handover, Post, Routed, Rule, Target},
    task::{Author, Control, Source, Spec},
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

/// Whether the message stops or pauses what runs in its session.
pub(crate) fn brakes(routed: &Routed) -> bool {
    let presses_brake = || matches!(parse(&routed.post.text), Ok(TaskCommand::Press(Control::Stop | Control::Pause)));
    if routed.is_command() { presses_brake() } else { routed.post.note().is_stop() }
}

async fn answer(node: &Node, session: &StreamId, command: &Post, text: String) -> Result<(), Refusal> {
    let id = Id::derive(format_args!("{}/answer", command.id));
    let post = Post { id, author: Author::Runtime, text, reply_to: Some(command.id), ..command.clone() };
    messages::show(node, session, post, Origin::default()).await
}

/// Stores a `/task` message, and waits until the session has carried it out.
pub(super) async fn post(node: &Node, session: &StreamId, post: Post, origin: Origin) -> Result<Posted, Refusal> {
    let command = parse(&post.text)?;
    if session.kind == Kind::Inbox {
        return Err(Refusal::invalid("The inbox takes no task. Write /task to an agent or a channel."));
    }
    let id = post.id;
    let task = match command {
        TaskCommand::Give { .. } => Some(given_id(&post)),
        // It is named now, so that a press which is carried out after a crash cannot meet a later task.
        TaskCommand::Status | TaskCommand::Press(_) => node.views().task_on_bar(session)?.map(|task| task.spec.id),
    };
    let routed = Routed { post, rule: Rule::Command, target: Target::Command { task } };
    messages::store(node, session, routed, origin).await?;
    messages::follow_through(node, session, |session| session.queued(id).is_none()).await;
    let task = match node.views().command_outcome(session, id).await? {
        Some(Handover::Refused(refusal)) => return Err(refusal),
        Some(Handover::Task(task)) => Some(task),
        _ => None,
    };
    Ok(Posted { id, session: session.clone(), task })
}

fn given_id(post: &Post) -> Id {
    Id::derive(format_args!("{}/task", post.id))
}

pub(super) async fn carry_out(
    node: &Node,
    session: &StreamId,
    post: &Post,
    task: Option<Id>,
    origin: Origin,
) -> Result<Handover, Refusal> {
    let by = Principal::Person(post.runner.clone());
    let origin = Origin { by, ..origin }.once(CommandId::derive(given_id(post)));
    match (parse(&post.text)?, task.map(|task| StreamId::task(&session.project, task))) {
        (TaskCommand::Give { goal, budget, on_failure }, _) => {
            let spec = Spec::new(given_id(post), routing::host_of(node, session)?, post.runner.clone(), goal);
            let spec = Spec { session: session.clone(), budget, on_failure, source: Source::Message(post.id), ..spec };
            give(node, spec, origin).await?;
        }
        (TaskCommand::Status, Some(task)) => {
            let bar = node.views().bar(&*node.views().state(&task)?, Role::Viewer, node.clock().now())?;
            answer(node, session, post, status(&bar)).await?;
        }
        (TaskCommand::Status, None) => answer(node, session, post, "There is no task here.".into()).await?,
        (TaskCommand::Press(press), Some(task)) => drop(control(node, &task, press, origin).await?),
        (TaskCommand::Press(_), None) => {
            return Err(Refusal::new(Code::NoTask, format!("There is no task here. {USAGE}")));
        }
    }
    Ok(task.map_or(Handover::Nobody, Handover::Task))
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
    let routed = Routed { post: post.clone(), rule: Rule::Command, target: Target::Nobody };
    messages::store(node, session, routed, origin.clone()).await?;
    answer(node, session, post, text).await?;
    Ok(Some(Posted { id: post.id, session: session.clone(), task: None }))
}

fn status(Bar { label, credits, goal, waits_for, .. }: &Bar) -> String {
    let spent = spending::against(credits.spent, credits.budget);
    let waits_for =
        waits_for.as_ref().filter(|it| it.until.is_some()).map_or(String::new(), |it| format!("\n{}", it.text));
    format!("{label}, {spent}: {goal}{waits_for}")
}
