//! Routes that check, export, rebuild and back up the data, and list the nodes.

use actix_web::{HttpResponse, http::header};
use bytes::Bytes;
use deskhand_events::{Id, Name, StreamId};
use deskhand_log::{LogError, Verification};
use futures_util::{Stream, TryStreamExt};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::{IntoParams, ToSchema};

use super::kit::{Api, Empty, Json, Owner, Page, Paging, Problem, Query, Reply};
use crate::{
    app::App,
    data::{self, backup},
    doctor::{self, Check, CheckStatus},
};

const JSON_LINES: &str = "application/jsonl";

pub fn routes(api: &mut Api) {
    api.post("/v1/log/verify", "Check every stored record, and halt this node if one is damaged", verify);
    api.get("/v1/log/export", "Get the log's records as JSON Lines", export).produces(JSON_LINES);
    api.get("/v1/backup", "Get a backup of the log and its files", back_up).produces(JSON_LINES);
    api.post("/v1/projections/rebuild", "Rebuild this node's read models from the log", rebuild);
    api.post("/v1/doctor", "Check the log, and each model, feed and chat link", examine);
    api.get("/v1/nodes", "List the nodes, and what each runs", nodes);
}

async fn verify(owner: Owner, _: Json<Empty>) -> Reply<Verification> {
    let _permit = owner.app.data.scan_permit()?;
    Ok(Json(owner.app.data.store.verify().await?))
}

#[derive(Deserialize, IntoParams)]
struct ExportFilter {
    /// Only records with a higher sequence.
    after: Option<u64>,
    /// Only this project's records.
    project: Option<Name>,
}

async fn export(owner: Owner, Query(filter): Query<ExportFilter>) -> Result<HttpResponse, Problem> {
    let (permit, last) = (owner.app.data.scan_permit()?, readable_end(&owner.app).await?);
    Ok(lines(backup::export(owner.app.data.log(), filter.after.unwrap_or(0), last, filter.project), permit))
}

async fn back_up(owner: Owner) -> Result<HttpResponse, Problem> {
    let (permit, last) = (owner.app.data.scan_permit()?, readable_end(&owner.app).await?);
    Ok(lines(backup::write(&owner.app.data.store, last, owner.app.node.clock().now()).await?, permit))
}

/// Covers all that any node has acknowledged.
async fn readable_end(app: &App) -> Result<u64, Problem> {
    app.node.views().caught_up().await?;
    Ok(*app.data.log().readable().borrow())
}

/// A failure part-way cuts the connection, so that no client takes the part for the whole.
fn lines(body: impl Stream<Item = Result<Bytes, LogError>> + 'static, permit: OwnedSemaphorePermit) -> HttpResponse {
    let body = body.inspect_err(move |error| {
        let _held = &permit;
        tracing::error!(%error, "a backup or an export broke off");
    });
    HttpResponse::Ok().content_type(JSON_LINES).insert_header((header::CACHE_CONTROL, "no-store")).streaming(body)
}

#[derive(Serialize, ToSchema)]
struct Rebuilt {
    records: u64,
}

async fn rebuild(owner: Owner, _: Json<Empty>) -> Reply<Rebuilt> {
    let views = owner.app.node.views();
    views.rebuild().await?;
    Ok(Json(Rebuilt { records: views.position().sequence().saturating_sub(views.log().epoch_start()) }))
}

#[derive(Serialize, ToSchema)]
struct Diagnosis {
    /// No check failed. There may be warnings.
    ok: bool,
    checks: Vec<Check>,
}

async fn examine(owner: Owner, _: Json<Empty>) -> Reply<Diagnosis> {
    let checks = doctor::examine(&owner.app).await;
    Ok(Json(Diagnosis { ok: checks.iter().all(|check| check.status != CheckStatus::Failed), checks }))
}

#[derive(Serialize, ToSchema)]
struct ClusterNode {
    id: Id,
    name: String,
    /// It is the one that answered.
    this_node: bool,
    /// It is shutting down.
    leaving: bool,
    /// It runs what belongs to no project: people, tokens and the workspace's caps.
    workspace: bool,
    projects: Vec<Name>,
    /// What runs once in the cluster, such as feeds.
    singletons: Vec<String>,
}

async fn nodes(owner: Owner, paging: Paging) -> Reply<Page<ClusterNode>> {
    let (app, scope) = (&owner.app, StreamId::workspace_scope());
    let nodes = match &app.data.cluster {
        Some(cluster) => Vec::from_iter(cluster.peers().into_iter().map(|peer| ClusterNode {
            id: peer.id,
            name: peer.name,
            this_node: peer.is_this_node,
            leaving: peer.is_leaving,
            workspace: peer.projects.contains(&scope),
            projects: peer.projects.into_iter().filter(|project| *project != scope).collect(),
            singletons: peer.singletons,
        })),
        None => vec![ClusterNode {
            id: app.data.node_id,
            name: data::node_name(app),
            this_node: true,
            leaving: app.stopping.is_cancelled(),
            workspace: app.node.runs(&scope),
            projects: app.workspace()?.projects.iter().filter(|project| app.node.runs(project)).cloned().collect(),
            singletons: Vec::new(),
        }],
    };
    Ok(Json(paging.slice(nodes, |node| node.id)?))
}
