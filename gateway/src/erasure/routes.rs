//! Routes that remove and erase, list tombstones, and say what a project keeps.

use std::{sync::Arc, time::Duration};

use deskhand_client::api::erasures::{Erasure, ErasureState, ErasureTerms};
use deskhand_events::{
    Code, Name, Refusal, StreamId,
    erasure::{Command, Erasures, Order, Retention, Subject},
    files::project_path,
    project::{self, Project, Role},
    session::Session,
};

use super::{Eraser, record, survey, tombstones};
use crate::routing::{
    Admin, Api, Caller, Editor, Given, Json, Page, Paging, Path, Problem, Query, Reply, TaskAdmin, Viewer,
};

/// After this the answer says that the erasure goes on.
const PATIENCE: Duration = Duration::from_secs(45);

/// They are to be given the [`Eraser`].
pub fn routes(api: &mut Api) {
    api.delete(
        "/v1/projects/{project}/files/{path*}",
        "Remove a file, whose versions stay; or erase it, as an admin",
        remove_file,
    );
    api.delete("/v1/tasks/{id}", "Erase a task and its team", erase_task);
    for kind in ["agents", "channels", "side-sessions"] {
        api.delete(&format!("/v1/projects/{{project}}/{kind}/{{name}}/messages"), "Erase a session's chat", erase_chat);
    }
    api.get("/v1/projects/{project}/erasures", "List the tombstones of erasures, newest first", list);
    api.get("/v1/projects/{project}/retention", "Get the retention period and the hold", show_retention);
    api.put("/v1/projects/{project}/retention", "Set the retention period and the hold", set_retention).brake();
}

async fn remove_file(
    editor: Editor,
    Given(eraser): Given<Eraser>,
    path: Path,
    Query(terms): Query<ErasureTerms>,
) -> Result<Option<Json<Erasure>>, Problem> {
    let (node, project, path) = (&editor.desk.node, &editor.project, project_path(&path.get::<String>("path")?)?);
    let unknown = || Refusal::not_found(format!("Project {project} has no file {path}."));
    if terms.erase || terms.preview || terms.reason.is_some() {
        editor.require(project, Role::Admin)?;
        node.views().copies(project, &path).await?.first().ok_or_else(unknown)?;
        return erase(&editor, &eraser, project, Subject::File(path), terms).await.map(Some);
    }
    let stream = StreamId::project(project);
    if node.views().file_content(project, &path)?.is_none() && !editor.is_repeat(&stream)? {
        return Err(unknown().into());
    }
    node.send::<Project>(&stream, project::Command::RemoveFile { path }, editor.origin()).await?;
    Ok(None)
}

async fn erase_task(
    TaskAdmin(admin): TaskAdmin,
    Given(eraser): Given<Eraser>,
    Query(terms): Query<ErasureTerms>,
) -> Reply<Erasure> {
    erase(&admin, &eraser, &admin.stream.project, Subject::Task(admin.task()?.spec.id), terms).await
}

async fn erase_chat(
    admin: Admin,
    Given(eraser): Given<Eraser>,
    path: Path,
    Query(terms): Query<ErasureTerms>,
) -> Reply<Erasure> {
    let session = path.session()?;
    if admin.desk.node.views().state::<Session>(&session)?.defined_at == 0 {
        return Err(Refusal::not_found(format!(
            "Project {} has no {} {}.",
            admin.project,
            session.kind.as_str(),
            session.key
        ))
        .into());
    }
    erase(&admin, &eraser, &admin.project, Subject::Chat(session), terms).await
}

async fn erase(
    caller: &Caller,
    eraser: &Eraser,
    project: &Name,
    subject: Subject,
    terms: ErasureTerms,
) -> Reply<Erasure> {
    let (desk, views) = (&caller.desk, caller.desk.node.views());
    if !terms.erase {
        return Err(Refusal::invalid("Add erase=true. It cannot be undone; preview=true lists what would go.").into());
    }
    desk.erasures()?.check_no_hold(project)?;
    desk.data.store.check_erasable().await?;
    let order = Arc::new(Order { id: caller.new_id(), project: project.clone(), subject, reason: terms.reason });
    if terms.preview || (matches!(order.subject, Subject::File(_)) && !terms.despite_notes) {
        let scope = survey::of(desk, project, &order.subject).await?;
        if terms.preview {
            return Ok(Json(tombstones::view(
                &order,
                &scope,
                ErasureState::Preview,
                Some(caller.person()),
                desk.node.clock().now(),
            )));
        } else if !scope.notes.is_empty() {
            let notes = Vec::from_iter(scope.notes.iter().take(20).map(ToString::to_string)).join(", ");
            let detail = format!(
                "Published notes rest on this file: {notes}. They would stay, and lose their source. To go ahead, add \
                 despite_notes=true, or --despite-notes."
            );
            return Err(Refusal::new(Code::Cited, detail).into());
        }
    }
    record(desk, Command::Order(order.clone()), caller.origin()).await?;
    let done = async {
        let is_over = |erasures: &Erasures| erasures.queue.iter().all(|waiting| waiting.id != order.id);
        let finished_at = views.watch(&Erasures::stream(), is_over).await.ok()?.finished_at;
        eraser.cleaned.subscribe().wait_for(|cleaned| *cleaned >= finished_at).await.map(drop).ok()
    };
    let _ = desk.stopping.run_until_cancelled(tokio::time::timeout(PATIENCE, done)).await;
    let cleaned = *eraser.cleaned.borrow();
    let found = tombstones::list(desk, project, cleaned).await?.into_iter().find(|it| it.id == Some(order.id));
    Ok(Json(found.ok_or_else(|| Refusal::unavailable("The erasure is ordered. The list of erasures will show it."))?))
}

async fn list(admin: Admin, Given(eraser): Given<Eraser>, paging: Paging) -> Reply<Page<Erasure>> {
    let cleaned = *eraser.cleaned.borrow();
    Ok(Json(paging.by_place(tombstones::list(&admin.desk, &admin.project, cleaned).await?)?))
}

async fn show_retention(viewer: Viewer) -> Reply<Retention> {
    Ok(Json(viewer.desk.erasures()?.retention.get(&viewer.project).cloned().unwrap_or_default()))
}

async fn set_retention(admin: Admin, Json(retention): Json<Retention>) -> Reply<Retention> {
    if retention.days.is_some() && retention.hold.is_none() {
        admin.desk.data.store.check_erasable().await?;
    }
    let command = Command::SetRetention { project: admin.project.clone(), retention: retention.clone() };
    record(&admin.desk, command, admin.origin()).await?;
    Ok(Json(retention))
}
