//! Messages that are commands: `/task`, and the notebook's.

use deskhand_events::{
    CommandId, Id, Kind, Origin, Refusal, StreamId,
    project::Role,
    session::{Post, Routed, Rule, Target},
    task::{Author, Control, OnFailure, Source, Spec},
};
use deskhand_projections::tasks::Bar;

use super::{Posted, control, give, messages, routing};
use crate::Node;

const USAGE: &str =
    "Write `/task GOAL`, with `--budget N` or `--ask` if you like, or `/task status|pause|resume|stop`.";

#[derive(Debug, PartialEq)]
enum TaskCommand<'a> {
    Give { goal: &'a str, budget: Option<u64>, on_failure: OnFailure },
    Status,
    Press(Control),
}

pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

pub(super) fn is_command(text: &str) -> bool {
    first_word(text).0.eq_ignore_ascii_case("/task")
}

/// Options stand before or after the goal, never inside it.
fn parse(text: &str) -> Result<TaskCommand<'_>, Refusal> {
    let mut goal = first_word(text).1;
    match goal.to_ascii_lowercase().as_str() {
        "status" => return Ok(TaskCommand::Status),
        "pause" => return Ok(TaskCommand::Press(Control::Pause)),
        "resume" => return Ok(TaskCommand::Press(Control::Resume)),
        "stop" => return Ok(TaskCommand::Press(Control::Stop)),
        _ => {}
    }
    let (mut budget, mut on_failure) = (None, OnFailure::Explore);
    // Phones and chat clients turn two hyphens into a dash.
    let option = |word: &'_ str| word.strip_prefix("--").or_else(|| word.strip_prefix('—')).map(str::to_owned);
    let last_word = |text| -> (&str, &str) {
        str::rsplit_once(text, char::is_whitespace).map_or(("", text), |(rest, word)| (rest.trim_end(), word))
    };
    loop {
        let ((first, after), (before, last)) = (first_word(goal), last_word(goal));
        let is_budget = |word| option(word).is_some_and(|name| name == "budget");
        let joined = |word| option(word).and_then(|name| Some(name.strip_prefix("budget=")?.to_owned()));
        let (figure, rest) = match () {
            () if option(first).is_some_and(|name| name == "ask") => (None, after),
            () if option(last).is_some_and(|name| name == "ask") => (None, before),
            () if is_budget(first) => (Some(first_word(after).0.to_owned()), first_word(after).1),
            () if is_budget(last) => (Some(String::new()), before),
            () if is_budget(last_word(before).1) => (Some(last.to_owned()), last_word(before).0),
            () if joined(first).is_some() => (joined(first), after),
            () if joined(last).is_some() => (joined(last), before),
            () if first.starts_with("--") => {
                return Err(Refusal::invalid(format!("{first} is not an option. {USAGE}")));
            }
            () if goal.is_empty() => return Err(Refusal::invalid(format!("The goal is missing. {USAGE}"))),
            () => return Ok(TaskCommand::Give { goal, budget, on_failure }),
        };
        match figure {
            Some(figure) => {
                let not_whole =
                    |_| Refusal::invalid(format!("--budget takes a whole number of credits, not {figure:?}."));
                budget = Some(figure.parse().map_err(not_whole)?);
            }
            None => on_failure = OnFailure::Ask,
        }
        goal = rest;
    }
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
            return Err(Refusal::conflict("no_task", format!("There is no task here. {USAGE}")));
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

fn status(Bar { label, credits, goal, .. }: &Bar) -> String {
    let spent = (credits.spent * 100.0).round() / 100.0;
    let budget = credits.budget.map_or(String::new(), |budget| format!(" of {budget}"));
    format!("{label} ({spent}{budget} credits): {goal}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_stand_before_or_after_the_goal() {
        let expected =
            TaskCommand::Give { goal: "Check the --ask flag\nagain", budget: Some(50), on_failure: OnFailure::Ask };
        for text in [
            "/task --budget 50 --ask Check the --ask flag\nagain",
            " /TASK Check the --ask flag\nagain --ask --budget 50 ",
            "/task —ask Check the --ask flag\nagain --budget=50",
        ] {
            assert_eq!(parse(text).as_ref(), Ok(&expected), "{text}");
        }
    }

    #[test]
    fn a_control_word_controls_only_when_it_stands_alone() {
        assert_eq!(parse("/task Stop"), Ok(TaskCommand::Press(Control::Stop)));
        let goal = "stop losses report";
        assert_eq!(
            parse("/task stop losses report"),
            Ok(TaskCommand::Give { goal, budget: None, on_failure: OnFailure::Explore })
        );
    }

    #[test]
    fn any_mix_of_words_is_read_or_refused_with_a_reason() {
        let words = ["--budget", "--ask", "--budget=", "--", "—", "5", "-1", "é", "\u{a0}", "stop", "\n"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..5000 {
            let text: Vec<_> = (0..random.usize(..6)).map(|_| words[random.usize(..words.len())]).collect();
            match parse(&format!("/task {}", text.join(" "))) {
                Ok(TaskCommand::Give { goal, .. }) => assert!(!goal.trim().is_empty()),
                Ok(_) => assert!(text.contains(&"stop")),
                Err(refusal) => assert_eq!(refusal.code, "invalid"),
            }
        }
    }
}
