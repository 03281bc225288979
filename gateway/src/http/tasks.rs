//! Routes that give tasks, and read them.

use actix_web::HttpResponse;
use bytes::Bytes;
use deskhand_actors::desk;
use deskhand_client::api::tasks::{CallPaging, Listing, Moment, NewTask};
use deskhand_events::{
    Name, Position, Refusal, Version,
    project::Role,
    task::{Spec, State, Task},
};
use deskhand_projections::{
    ViewError,
    tasks::{Bar, CardRecord, HistoryRecord, InboxItem, TaskFilter, TimelineEntry, Why},
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, de::IntoDeserializer};
use utoipa::IntoParams;

use super::{SESSIONS, operations::period_start, sessions};
use crate::routing::{
    Api, Caller, Editor, Json, Page, Paging, Path, Patience, Query, Reply, Tagged, TaggedReply, TaskAccess, TaskReader,
    Viewer,
};

const HISTORY_RECORDS_AT_ONCE: usize = 200;

pub fn routes(api: &mut Api) {
    for session in &SESSIONS[..2] {
        api.post(&format!("{session}/tasks"), "Give a task", give);
        api.get(&format!("{session}/bar"), "Get the bar that the session shows, or null", session_bar);
    }
    api.get("/v1/projects/{project}/tasks", "List tasks, the newest or the costliest first", list);
    api.get("/v1/projects/{project}/history", "List the endings of tasks, newest first", history);
    api.get("/v1/projects/{project}/TASK_HISTORY.md", "Export the history", export_history).produces("text/markdown");
    api.get("/v1/tasks/{id}", "Get a task's bar: now, as it was, or once it is in some state", show);
    api.get("/v1/tasks/{id}/timeline", "List what happened in a task, oldest first", timeline);
    api.get("/v1/tasks/{id}/cards", "List the cards of the task and its descendants, with their answers", cards);
    api.get("/v1/tasks/{id}/why", "Get the chain of causes, down to each call and its cost", why);
    api.get("/v1/inbox", "List the cards, choices and pauses that wait for the caller, oldest first", inbox);
}

async fn give(editor: Editor, path: Path, Json(new): Json<NewTask>) -> Reply<Bar> {
    let node = &editor.desk.node;
    let spec = Spec {
        budget: new.budget,
        on_failure: new.on_failure.unwrap_or_default(),
        mode: new.mode.unwrap_or_default(),
        max_turns: new.max_turns,
        limits: new.limits.unwrap_or_default(),
        capability: new.capability.unwrap_or_default(),
        ..Spec::new(editor.new_id(), path.session()?, editor.person().clone(), new.goal)
    };
    let task = desk::give(node, spec, editor.origin()).await?;
    Ok(Json(node.views().bar(&task, editor.role, node.clock().now())?))
}

async fn session_bar(viewer: Viewer, path: Path) -> Reply<Option<Bar>> {
    let (node, session) = (&viewer.desk.node, sessions::existing(&viewer.desk, &path)?);
    Ok(Json(node.views().session_bar(&session, viewer.role, node.clock().now())?))
}

fn states(field: &str, list: &str) -> Result<Vec<State>, Refusal> {
    let bad = |error: serde::de::value::Error| Refusal::invalid(format!("{field} cannot be used: {error}."));
    list.split(',').map(|state| State::deserialize(state.trim().into_deserializer()).map_err(bad)).collect()
}

async fn list(viewer: Viewer, Query(wanted): Query<Listing>, paging: Paging) -> Reply<Page<Bar>> {
    let (views, now) = (viewer.desk.node.views(), viewer.desk.node.clock().now());
    let start = |field, period: Option<String>| period.map(|period| period_start(field, &period, now)).transpose();
    let filter = TaskFilter {
        states: wanted.state.map(|list| states("state", &list)).transpose()?.unwrap_or_default(),
        pause_reason: wanted.pause_reason,
        session: wanted.session,
        automation: wanted.automation,
        ticker: wanted.ticker.map(|ticker| ticker.to_string()),
        agent: wanted.agent,
        runner: wanted.runner,
        since: start("period", wanted.period)?,
        started_since: start("started_in", wanted.started_in)?,
        self_pause: wanted.self_pause,
        order: wanted.sort.unwrap_or_default(),
    };
    Ok(Json(views.tasks(&viewer.project, filter, paging.cursor()?, paging.limit, viewer.role, now).await?.into()))
}

async fn show(TaskReader(reader): TaskReader, Query(moment): Query<Moment>, patience: Patience) -> TaggedReply<Bar> {
    if let Some(at) = moment.at {
        // Boxed, so that each of the many requests that wait does not carry it.
        return Box::pin(show_as_it_was(&reader, Position(at))).await;
    }
    let wanted = moment.until.map(|list| states("until", &list)).transpose()?;
    patience.until(arrival(&reader, wanted.as_deref())).await?;
    reader.require(&reader.stream.project, Role::Viewer)?;
    Ok(tagged(reader.bar(&*reader.task()?)?))
}

/// The tag covers what an edit can change, so it holds while the task works.
fn tagged(bar: Bar) -> Tagged<Bar> {
    Tagged(Version::of(&(&bar.goal, bar.credits.budget, bar.on_failure)), bar)
}

async fn check_moment(reader: &TaskAccess, at: Position) -> Result<(), Refusal> {
    let views = reader.desk.node.views();
    // A position that another node gave out may not have reached this one yet.
    views.caught_up().await?;
    reader.desk.check_position(at.min(views.position())).await.map(drop)
}

async fn show_as_it_was(reader: &TaskAccess, at: Position) -> TaggedReply<Bar> {
    check_moment(reader, at).await?;
    Ok(tagged(reader.desk.node.views().bar_at(&reader.stream, at, reader.role).await?))
}

/// Resolves once the bar is in a wanted state, or can never be.
async fn arrival(reader: &TaskAccess, wanted: Option<&[State]>) -> Result<(), Refusal> {
    let views = reader.desk.node.views();
    let is_wanted =
        |state: State| state == State::Stopped || wanted.map_or(!state.is_live(), |any| any.contains(&state));
    // A descendant's card makes the bar wait, and that is not in this task's own stream.
    let looks_below =
        |task: &Task| !task.children.all.is_empty() && (is_wanted(State::Waiting) || is_wanted(State::Working));
    let mut progress = views.progress();
    loop {
        progress.mark_unchanged();
        let task = reader.task()?;
        if is_wanted(reader.bar(&task)?.state) {
            return Ok(());
        } else if looks_below(&task) {
            progress.changed().await.map_err(|_| ViewError::Closed)?;
        } else {
            views.watch(&reader.stream, |task: &Task| is_wanted(task.state()) || looks_below(task)).await?;
        }
    }
}

async fn timeline(TaskReader(reader): TaskReader, paging: Paging) -> Reply<Page<TimelineEntry>> {
    Ok(Json(reader.desk.node.views().timeline(&reader.stream, paging.cursor()?, paging.limit).await?.into()))
}

async fn cards(TaskReader(reader): TaskReader, paging: Paging) -> Reply<Page<CardRecord>> {
    Ok(Json(reader.desk.node.views().cards(reader.task()?.spec.id, paging.cursor()?, paging.limit).await?.into()))
}

async fn why(TaskReader(reader): TaskReader, Query(CallPaging { limit, cursor, at }): Query<CallPaging>) -> Reply<Why> {
    let (views, paging) =
        (reader.desk.node.views(), Paging { limit: limit.unwrap_or(Paging::MAX_LIMIT), cursor }.checked()?);
    let mut why = match at.map(Position) {
        Some(at) => {
            check_moment(&reader, at).await?;
            views.why_at(&reader.stream, at, paging.cursor()?, paging.limit).await?
        }
        None => views.why(&*reader.task()?, paging.cursor()?, paging.limit).await?,
    };
    if reader.bound_task().is_some() {
        // What led to the task lies outside its subtree.
        why.causes.clear();
    }
    Ok(Json(why))
}

async fn history(viewer: Viewer, paging: Paging) -> Reply<Page<HistoryRecord>> {
    Ok(Json(viewer.desk.node.views().history(&viewer.project, paging.cursor()?, paging.limit).await?.into()))
}

async fn export_history(viewer: Viewer) -> HttpResponse {
    let title = stream::iter([Ok(Bytes::from(HistoryRecord::MARKDOWN_TITLE))]);
    let pages = stream::try_unfold((viewer, Some(None)), async |(viewer, cursor)| {
        let Some(cursor) = cursor else { return Ok(None) };
        let page = viewer.desk.node.views().history(&viewer.project, cursor, HISTORY_RECORDS_AT_ONCE).await?;
        let text: String = page.items.iter().map(HistoryRecord::markdown).collect();
        Ok::<_, ViewError>(Some((Bytes::from(text), (viewer, page.next.map(Some)))))
    });
    HttpResponse::Ok().content_type("text/markdown; charset=utf-8").streaming(title.chain(pages))
}

#[derive(Deserialize, IntoParams)]
struct InboxScope {
    /// Only what waits in this project.
    project: Option<Name>,
}

async fn inbox(caller: Caller, Query(scope): Query<InboxScope>, paging: Paging) -> Reply<Page<InboxItem>> {
    let may_answer = |(project, role): (Name, _)| {
        (role >= Role::Editor && scope.project.as_ref().is_none_or(|only| *only == project)).then_some(project)
    };
    let projects = caller.projects()?.into_iter().filter_map(may_answer).collect();
    Ok(Json(caller.desk.node.views().inbox(projects, paging.cursor()?, paging.limit).await?.into()))
}
