//! Routes for spend reports and caps.

use std::ops::RangeInclusive;

use actix_web::{HttpResponse, http::header};
use chrono::{Datelike, NaiveDate};
use deskhand_actors::desk;
use deskhand_client::api::projects::{MonthlyCap, Selection};
use deskhand_events::{
    Kind, Refusal, StreamId,
    automation::Automation,
    meter::{Cap, Meter},
};
use deskhand_projections::spend::{CapUse, Dimension, SpendQuery, SpendReport};
use serde::{Deserialize, de::IntoDeserializer};

use super::operations::projects;
use crate::routing::{Access, Admin, Api, Caller, Json, NoContent, Page, Paging, Path, Problem, Query, Reply, Viewer};

const CSV: &str = "text/csv; charset=utf-8";
const YEARS: RangeInclusive<i32> = 1970..=9999;

pub fn routes(api: &mut Api) {
    api.get("/v1/spend", "Report what was spent", report);
    api.get("/v1/spend.csv", "Export what was spent", export).produces("text/csv");
    api.get("/v1/caps", "List the workspace's and the projects' caps, with their use", list_caps);
    let cap = "/v1/projects/{project}/automations/{name}/monthly-cap";
    api.get(cap, "Get an automation's monthly cap, with its use", show_cap);
    api.put(cap, "Set an automation's monthly cap", set_cap);
    api.delete(cap, "Lift an automation's monthly cap", lift_cap);
}

async fn spent(wanted: Selection, caller: &Caller, usually_by: &[Dimension]) -> Result<SpendReport, Problem> {
    let node = &caller.desk.node;
    let to = day("to", wanted.to)?.unwrap_or_else(|| node.clock().now().date_naive());
    let from = day("from", wanted.from)?.or(to.with_day(1)).unwrap_or(to);
    if from > to {
        return Err(Refusal::invalid(format!("from ({from}) is after to ({to}). Give an earlier day.")).into());
    }
    let by = wanted.by.as_deref().map_or_else(|| Ok(usually_by.to_vec()), dimensions)?;
    Ok(node.views().spend(SpendQuery { projects: projects(caller, wanted.project)?, from, to, by }).await?)
}

fn day(field: &str, text: Option<String>) -> Result<Option<NaiveDate>, Refusal> {
    let bad = || Refusal::invalid(format!("{field} must be a day from 1970 on, written as in 2026-01-31."));
    text.map(|text| text.parse().ok().filter(|day: &NaiveDate| YEARS.contains(&day.year())).ok_or_else(bad)).transpose()
}

fn dimensions(list: &str) -> Result<Vec<Dimension>, Refusal> {
    let mut by = Vec::new();
    for word in list.split(',').map(str::trim) {
        let bad = |error: serde::de::value::Error| Refusal::invalid(format!("by cannot be used: {error}."));
        let dimension = Dimension::deserialize(word.into_deserializer()).map_err(bad)?;
        if !by.contains(&dimension) {
            by.push(dimension);
        }
    }
    Ok(by)
}

async fn report(caller: Caller, Query(selection): Query<Selection>) -> Reply<SpendReport> {
    spent(selection, &caller, &[Dimension::Day]).await.map(Json)
}

async fn export(caller: Caller, Query(selection): Query<Selection>) -> Result<HttpResponse, Problem> {
    let report = spent(selection, &caller, &Dimension::EXPORTED).await?;
    let csv = report.csv().map_err(|error| Refusal::unavailable(format!("The CSV cannot be written: {error}.")))?;
    let file = format!("attachment; filename=\"spend-{}-to-{}.csv\"", report.from, report.to);
    Ok(HttpResponse::Ok().content_type(CSV).insert_header((header::CONTENT_DISPOSITION, file)).body(csv))
}

/// The workspace's caps cover every project, so only the owner sees how much of them is used.
pub(super) async fn workspace_caps(caller: &Caller) -> Result<Vec<CapUse>, Refusal> {
    let (node, mut caps) = (&caller.desk.node, Vec::new());
    for cap in [Cap::DailyRequests, Cap::WorkspaceMonth].iter().filter(|_| caller.is_owner()) {
        caps.push(node.views().cap(cap, node.clock().now()).await?);
    }
    Ok(caps)
}

async fn list_caps(caller: Caller, paging: Paging) -> Reply<Page<CapUse>> {
    let (node, mut items) = (&caller.desk.node, workspace_caps(&caller).await?);
    for cap in projects(&caller, None)?.into_iter().map(|project| Cap::ProjectMonth { project }) {
        if node.views().state::<Meter>(&cap.stream())?.limit.is_some() {
            items.push(node.views().cap(&cap, node.clock().now()).await?);
        }
    }
    Ok(Json(paging.by_place(items)?))
}

fn automation_cap<const ROLE: usize>(access: &Access<ROLE>, path: &Path) -> Result<Cap, Refusal> {
    let (project, automation) = (access.project.clone(), path.name()?);
    let stream = StreamId::new(&project, Kind::Automation, automation.clone());
    if access.desk.node.views().state::<Automation>(&stream)?.definition.is_none() {
        return Err(Refusal::not_found(format!("Project {project} has no automation {automation}.")));
    }
    Ok(Cap::AutomationMonth { project, automation })
}

async fn show_cap(viewer: Viewer, path: Path) -> Reply<CapUse> {
    let node = &viewer.desk.node;
    Ok(Json(node.views().cap(&automation_cap(&viewer, &path)?, node.clock().now()).await?))
}

async fn set_cap(admin: Admin, path: Path, Json(MonthlyCap { limit }): Json<MonthlyCap>) -> Reply<CapUse> {
    let (node, cap) = (&admin.desk.node, automation_cap(&admin, &path)?);
    desk::set_cap(node, cap.clone(), Some(limit), admin.origin()).await?;
    Ok(Json(node.views().cap(&cap, node.clock().now()).await?))
}

async fn lift_cap(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    desk::set_cap(&admin.desk.node, automation_cap(&admin, &path)?, None, admin.origin()).await?;
    Ok(NoContent)
}
