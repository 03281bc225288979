//! Routes for a session's work items, decisions and plans.

mod plans;

use deskhand_actors::notebook::{act, check_session};
use deskhand_client::api::notebook::{DecisionFilter, ItemFilter, NewDecision};
use deskhand_events::{
    Id, Refusal, StreamId,
    notebook::{Action, ItemChange, Ruling, WorkItem},
};
use deskhand_projections::notebook::{self, DecisionView, Entry, ItemView};
use serde::Serialize;

use super::SESSIONS;
use crate::routing::{Api, Caller, Editor, Empty, Json, Page, Paging, Path, Query, Reply, Viewer};

pub fn routes(api: &mut Api) {
    for session in SESSIONS {
        let at = |rest: &str| format!("{session}/{rest}");
        api.get(&at("items"), "List work items, newest first", list_items);
        api.post(&at("items"), "Add a work item", add_item);
        api.get(&at("items/{id}"), "Read a work item", show::<ItemView>);
        api.patch(&at("items/{id}"), "Change a work item", change_item);
        api.get(&at("decisions"), "List decisions, newest first", list_decisions);
        api.post(&at("decisions"), "Record a decision, which may supersede another", record_decision);
        api.get(&at("decisions/{id}"), "Read a decision", show::<DecisionView>);
        api.post(&at("decisions/{id}/archive"), "Archive a decision", archive_decision);
        plans::routes(api, session);
    }
}

async fn list_items(
    viewer: Viewer,
    path: Path,
    paging: Paging,
    Query(only): Query<ItemFilter>,
) -> Reply<Page<ItemView>> {
    list(&viewer, &path.session()?, only.status, &paging).await
}

async fn add_item(editor: Editor, path: Path, Json(item): Json<WorkItem>) -> Reply<ItemView> {
    let id = editor.new_id();
    change(&editor, &path, id, Action::AddItem { id, item }).await
}

async fn change_item(editor: Editor, path: Path, Json(body): Json<ItemChange>) -> Reply<ItemView> {
    let id = path.get("id")?;
    change(&editor, &path, id, Action::ChangeItem { id, change: body }).await
}

async fn list_decisions(
    viewer: Viewer,
    path: Path,
    paging: Paging,
    Query(only): Query<DecisionFilter>,
) -> Reply<Page<DecisionView>> {
    list(&viewer, &path.session()?, only.status, &paging).await
}

async fn record_decision(editor: Editor, path: Path, Json(body): Json<NewDecision>) -> Reply<DecisionView> {
    let (id, NewDecision { title, text, priority, rationale, supersedes }) = (editor.new_id(), body);
    let ruling = Ruling { title, text, priority, rationale };
    change(&editor, &path, id, Action::RecordDecision { id, ruling, supersedes }).await
}

async fn archive_decision(editor: Editor, path: Path, _: Json<Empty>) -> Reply<DecisionView> {
    let id = path.get("id")?;
    change(&editor, &path, id, Action::ArchiveDecision { id }).await
}

async fn show<E: Entry>(viewer: Viewer, path: Path) -> Reply<E> {
    find(&viewer, &path.session()?, path.get("id")?).await
}

/// Carries out the action, and gives the entry that it was about.
async fn change<E: Entry>(editor: &Editor, path: &Path, id: Id, action: Action) -> Reply<E> {
    let session = path.session()?;
    act(&editor.desk.node, &session, action, editor.origin()).await?;
    find(editor, &session, id).await
}

async fn find<E: Entry>(caller: &Caller, session: &StreamId, id: Id) -> Reply<E> {
    let entry = notebook::get(caller.desk.node.views(), session, id).await?;
    Ok(Json(entry.ok_or_else(|| Refusal::not_found(format!("This session has no {} {id}.", E::KIND)))?))
}

async fn list<E: Entry>(
    viewer: &Viewer,
    session: &StreamId,
    status: Option<impl Serialize>,
    paging: &Paging,
) -> Reply<Page<E>> {
    check_session(&viewer.desk.node, session)?;
    let rows = notebook::list(viewer.desk.node.views(), session, status, paging.cursor()?, paging.limit + 1).await?;
    Ok(Json(paging.page(rows, |(cursor, _)| *cursor).map(|(_, entry)| entry)))
}
