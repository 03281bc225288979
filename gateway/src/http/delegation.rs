//! Routes for child tasks, and for the tokens with which outside agents work in a task's subtree.

use deskhand_actors::desk;
use deskhand_client::api::{
    people::IssuedToken,
    tasks::{NewChild, NewTaskToken},
};
use deskhand_events::{
    Code, Refusal,
    task::{self, ChildRequest, Control, Power},
    workspace::{Token, TokenKind},
};
use deskhand_projections::tasks::Bar;

use super::tokens;
use crate::routing::{Api, Empty, Json, Page, Paging, Reply, TaskDelegate, TaskEditor, TaskReader};

const DEFAULT_TOKEN_LIFE: &str = "24h";

pub fn routes(api: &mut Api) {
    api.get("/v1/tasks/{id}/children", "List a task's children, oldest first", children);
    api.post("/v1/tasks/{id}/children", "Create a child task, which draws on this one's budget", spawn);
    api.post("/v1/tasks/{id}/cancel-tree", "Stop a task and its descendants, from the top down", cancel_tree);
    api.post("/v1/tasks/{id}/tokens", "Issue a token with which an outside agent acts for the task", issue_token);
}

async fn children(TaskReader(reader): TaskReader, paging: Paging) -> Reply<Page<Bar>> {
    let (views, now) = (reader.desk.node.views(), reader.desk.node.clock().now());
    Ok(Json(views.children(&*reader.task()?, paging.cursor()?, paging.limit, reader.role, now)?.into()))
}

async fn spawn(TaskDelegate(access): TaskDelegate, Json(new): Json<NewChild>) -> Reply<Bar> {
    access.permit(Power::Spawn)?;
    let mut request = ChildRequest::new(access.new_id(), new.agent, new.brief, task::Role::Delegate);
    (request.budget, request.capability) = (new.budget, new.capability);
    if let Some((holder, held)) = access.bound_task().zip(access.capability()) {
        let parent = access.task()?;
        let above = parent.spec.lineage().into_iter().flat_map(|lineage| &lineage.ancestors);
        request.asked_under = Some(held.levels_down(above.skip_while(|task| **task != holder).count()));
    }
    let child = desk::spawn(&access.desk.node, &access.stream, request, access.origin()).await?;
    Ok(Json(access.bar(&child)?))
}

async fn cancel_tree(TaskDelegate(access): TaskDelegate, _: Json<Empty>) -> Reply<Bar> {
    access.permit(Power::Cancel)?;
    match desk::control(&access.desk.node, &access.stream, Control::Stop, access.origin()).await {
        // It ended first, and an ending stops every descendant too.
        Err(refusal) if refusal.code == Code::WrongState => Ok(Json(access.bar(&*access.task()?)?)),
        stopped => Ok(Json(access.bar(&*stopped?)?)),
    }
}

async fn issue_token(TaskEditor(editor): TaskEditor, Json(new): Json<NewTaskToken>) -> Reply<IssuedToken> {
    let task = editor.task()?;
    if !task.is_live() {
        return Err(Refusal::new(Code::WrongState, "The task has ended, so nothing can act for it.").into());
    }
    let capability = task.spec.capability.narrowed_by(&new.capability.unwrap_or_default());
    let life = super::span("expires_in", new.expires_in.as_deref().unwrap_or(DEFAULT_TOKEN_LIFE))?;
    let expires_at = capability.expires_at.into_iter().chain([editor.desk.node.clock().now() + life]).min();
    let kind = TokenKind::Task { project: editor.stream.project.clone(), task: task.spec.id, capability };
    let token = Token { label: new.label, ..tokens::traded(&editor, kind, expires_at) };
    Ok(Json(tokens::issue(&editor, token).await?))
}
