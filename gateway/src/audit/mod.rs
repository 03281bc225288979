//! Signed audit records of notes and tasks, and the list of changes to access and settings.

mod record;
pub mod seal;

use actix_web::{HttpResponse, http::header};
use deskhand_events::{Id, Name, StreamId};
use deskhand_projections::changes::SettingChange;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use self::record::Auditor;
use crate::routing::{Admin, Api, Caller, Json, Owner, Page, Paging, Path, Problem, Reply, TaskReader, Viewer};

const JSON: &str = "application/json";

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditKey {
    /// The Ed25519 public key, in hexadecimal.
    pub key: String,
}

pub fn routes(api: &mut Api) {
    api.get("/v1/projects/{project}/notes/{id}/audit", "Download a note's signed audit record", of_note).produces(JSON);
    api.get("/v1/tasks/{id}/audit", "Download a task's signed audit record", of_task).produces(JSON);
    api.get("/v1/audit-key", "Get the key that audit records are checked with", key);
    api.get(
        "/v1/projects/{project}/changes",
        "List the changes to a project's access and settings, newest first",
        of_project,
    );
    api.get("/v1/changes", "List the changes to people, tokens and the workspace, newest first", of_workspace);
}

async fn of_note(viewer: Viewer, path: Path) -> Result<HttpResponse, Problem> {
    let (id, auditor) = (path.get("id")?, Auditor::new(&viewer.desk, &viewer.project, viewer.role).await?);
    signed(&viewer, &viewer.project, ("note", id), auditor.note(id).await?).await
}

async fn of_task(_: Caller, TaskReader(reader): TaskReader) -> Result<HttpResponse, Problem> {
    let (project, id) = (&reader.stream.project, reader.task()?.spec.id);
    signed(&reader, project, ("task", id), Auditor::new(&reader.desk, project, reader.role).await?.task(id).await?)
        .await
}

async fn signed(
    caller: &Caller,
    project: &Name,
    (kind, id): (&str, Id),
    content: Value,
) -> Result<HttpResponse, Problem> {
    let desk = &caller.desk;
    let record = json!({
        "server": desk.url, "project": project, "made_at": desk.node.clock().now(), "made_for": caller.person(), kind: content,
    });
    let file = format!("attachment; filename=\"audit-{kind}-{id}.json\"");
    let sealed = seal::seal(desk.data.key().await?, record);
    Ok(HttpResponse::Ok()
        .content_type(JSON)
        .insert_header((header::CONTENT_DISPOSITION, file))
        .body(format!("{sealed:#}\n")))
}

async fn key(caller: Caller) -> Reply<AuditKey> {
    Ok(Json(AuditKey { key: seal::public_key(caller.desk.data.key().await?) }))
}

async fn changes(caller: &Caller, scope: &Name, paging: Paging) -> Reply<Page<SettingChange>> {
    Ok(Json(caller.desk.node.views().changes(scope, paging.cursor()?, paging.limit).await?.into()))
}

async fn of_project(admin: Admin, paging: Paging) -> Reply<Page<SettingChange>> {
    changes(&admin, &admin.project, paging).await
}

async fn of_workspace(owner: Owner, paging: Paging) -> Reply<Page<SettingChange>> {
    changes(&owner, &StreamId::workspace_scope(), paging).await
}
