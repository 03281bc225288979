//! The ladder's last rung: a model chooses the session for a message that names none.

use deskhand_events::{
    Id, Kind, Name, Origin, Refusal, StreamId, ToolSpec, as_data, fill,
    session::Post,
    shorten,
    task::{Limits, Purpose, Source, Spec, Task},
    templates,
};
use serde_json::json;

use super::{give, open_side, routing};
use crate::Node;

/// Of each kind. Those with a task come first.
const SESSIONS_SHOWN: usize = 50;
const CHARACTERS_SHOWN: usize = 400;
const NONE: &str = "none";

/// Doubt, or a model that fails, opens a side session, which leaves running tasks alone.
pub(super) async fn choose(node: &Node, inbox: &StreamId, post: &Post) -> Result<StreamId, Refusal> {
    let project = &inbox.project;
    let sessions = candidates(node, project).await?;
    let is_agent = |session: &&StreamId| session.kind == Kind::Agent;
    let no_agent = || Refusal::not_found("The project has no agent to answer. Create one first.");
    let fallback = &sessions.iter().filter(is_agent).min().ok_or_else(no_agent)?.key;
    let answer = ask(node, inbox, post, &sessions).await?;
    match sessions.iter().find(|session| Some(label(session)) == answer) {
        Some(chosen) => Ok(chosen.clone()),
        None => {
            open_side(node, project, fallback, Id::derive(format_args!("{}/side", post.id)), Origin::default()).await
        }
    }
}

async fn candidates(node: &Node, project: &Name) -> Result<Vec<StreamId>, Refusal> {
    let live = node.views().live_tasks(project).await?.into_iter().map(|task| task.host);
    let mut sessions: Vec<_> = live.filter(|host| host.kind != Kind::Inbox).collect();
    sessions.sort();
    sessions.dedup();
    sessions.truncate(SESSIONS_SHOWN);
    for kind in [Kind::Agent, Kind::Channel] {
        for view in node.views().sessions(project, kind, None, SESSIONS_SHOWN, node.clock().now()).await? {
            let session = StreamId::new(project, kind, view.name);
            sessions.extend(Some(session).filter(|session| !sessions.contains(session)));
        }
    }
    sessions.retain(|session| routing::replier(node, session).is_ok_and(|replier| replier.is_some()));
    Ok(sessions)
}

fn label(session: &StreamId) -> String {
    format!("{}s/{}", session.kind.as_str(), session.key)
}

fn describe(node: &Node, session: &StreamId) -> Result<String, Refusal> {
    let Some(task) = routing::shown_task(node, session)? else { return Ok(format!("{}: no task", label(session))) };
    let cards = task.cards.iter().filter_map(|card| card.summary.as_ref().or(card.tool.as_ref()));
    let choices = task.ending().into_iter().flat_map(|ending| &ending.choices).map(|choice| &choice.text);
    let questions = cards.chain(choices).take(4).map(|text| shorten(text, CHARACTERS_SHOWN)).collect::<Vec<_>>();
    let goal = shorten(&task.spec.goal, CHARACTERS_SHOWN);
    Ok(format!("{}: {}", label(session), json!({ "state": task.state(), "goal": goal, "open_questions": questions })))
}

async fn ask(node: &Node, inbox: &StreamId, post: &Post, sessions: &[StreamId]) -> Result<Option<String>, Refusal> {
    let lines = sessions.iter().map(|session| describe(node, session)).collect::<Result<Vec<_>, _>>()?;
    let (listed, message) = (as_data("sessions", &lines.join("\n")), as_data("inbox", &post.text));
    let goal = fill(templates::ROUTE, &[("sessions", &listed), ("message", &message)]);
    let labels: Vec<_> = sessions.iter().map(label).chain([NONE.into()]).collect();
    let properties = json!({ "session": { "type": "string", "enum": labels } });
    let parameters =
        json!({ "type": "object", "properties": properties, "required": ["session"], "additionalProperties": false });
    let answer = ToolSpec { name: "route".into(), description: "Name the session.".into(), parameters };
    let id = Id::derive(format_args!("{}/route", post.id));
    let spec = Spec {
        purpose: Purpose::Query { answer: Box::new(answer), may_look: false },
        agent: Some(Name::fixed("router")),
        source: Source::Message(post.id),
        // Routing is worth one call.
        limits: Limits { actions: 1, tokens: 1 },
        ..Spec::new(id, inbox.clone(), post.runner.clone(), goal)
    };
    let stream = spec.stream();
    give(node, spec, Origin::person(&post.runner)).await?;
    let task = node.views().watch::<Task>(&stream, |task| task.ending().is_some()).await?;
    Ok(task.ending().and_then(|ending| Some(ending.output.as_ref()?["session"].as_str()?.to_owned())))
}
