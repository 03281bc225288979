//! Routes that check, export, rebuild and back up the data, and list the nodes.

use actix_web::{HttpResponse, http::header};
use bytes::Bytes;
use deskhand_client::api::system::{CheckStatus, ClusterNode, Diagnosis, ExportFilter, Rebuilt};
use deskhand_events::StreamId;
use deskhand_log::{LogError, Verification};
use futures_util::{Stream, TryStreamExt, future::join_all};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    check::Patients,
    data::backup,
    routing::{Api, Empty, Given, Json, Owner, Page, Paging, Problem, Query, Reply},
};

const JSON_LINES: &str = "application/jsonl";

pub fn routes(api: &mut Api) {
    api.post("/v1/log/verify", "Check every record and blob, and halt this node if a record is damaged", verify);
    api.get("/v1/log/export", "Get the log's records as JSON Lines", export).produces(JSON_LINES);
    api.get("/v1/backup", "Get a backup of the log, its files and the market data", back_up).produces(JSON_LINES);
    api.post("/v1/projections/rebuild", "Rebuild this node's read models from the log", rebuild);
    api.post("/v1/doctor", "Check the log, and each model, feed, automation and chat link", examine);
    api.get("/v1/nodes", "List the nodes, and what each runs", nodes);
}

async fn verify(owner: Owner, _: Json<Empty>) -> Reply<Verification> {
    let _permit = owner.desk.data.scan_permit()?;
    Ok(Json(owner.desk.data.store.verify().await?))
}

async fn export(owner: Owner, Query(filter): Query<ExportFilter>) -> Result<HttpResponse, Problem> {
    let (permit, last) = owner.desk.begin_scan().await?;
    Ok(lines(backup::export(owner.desk.data.log(), filter.after.unwrap_or(0), last, filter.project), permit))
}

async fn back_up(owner: Owner) -> Result<HttpResponse, Problem> {
    let (permit, last) = owner.desk.begin_scan().await?;
    let market = owner.desk.node.market();
    market.last_sequence().await?;
    Ok(lines(backup::write(&owner.desk.data, market, last, owner.desk.node.clock().now()).await?, permit))
}

/// A failure part-way cuts the connection, so that no client takes the part for the whole.
fn lines(body: impl Stream<Item = Result<Bytes, LogError>> + 'static, permit: OwnedSemaphorePermit) -> HttpResponse {
    let body = body.inspect_err(move |error| {
        let _held = &permit;
        tracing::error!(%error, "a backup or an export broke off");
    });
    HttpResponse::Ok().content_type(JSON_LINES).insert_header((header::CACHE_CONTROL, "no-store")).streaming(body)
}

async fn rebuild(owner: Owner, _: Json<Empty>) -> Reply<Rebuilt> {
    let views = owner.desk.node.views();
    views.rebuild().await?;
    Ok(Json(Rebuilt { records: views.position().sequence().saturating_sub(views.log().epoch_start()) }))
}

async fn examine(_: Owner, Given(patients): Given<Patients>, _: Json<Empty>) -> Reply<Diagnosis> {
    let checks =
        Vec::from_iter(join_all(patients.0.iter().map(|patient| patient.checks())).await.into_iter().flatten());
    Ok(Json(Diagnosis { ok: checks.iter().all(|check| check.status != CheckStatus::Failed), checks }))
}

async fn nodes(owner: Owner, paging: Paging) -> Reply<Page<ClusterNode>> {
    let (desk, scope) = (&owner.desk, StreamId::workspace_scope());
    let nodes = match &desk.data.cluster {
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
            id: desk.data.node_id,
            name: desk.data.name.clone(),
            this_node: true,
            leaving: desk.stopping.is_cancelled(),
            workspace: desk.node.runs(&scope),
            projects: desk.workspace()?.projects.iter().filter(|project| desk.node.runs(project)).cloned().collect(),
            singletons: Vec::new(),
        }],
    };
    Ok(Json(paging.slice(nodes, |node| node.id)?))
}
