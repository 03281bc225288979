//! Routes for spend reports and caps.

use std::ops::RangeInclusive;

use actix_web::{HttpResponse, http::header};
use chrono::{Datelike, NaiveDate};
use chrono_tz::Tz;
use deskhand_actors::desk;
use deskhand_client::api::projects::{MonthlyCap, Selection};
use deskhand_events::{
    Kind, Refusal, StreamId, Time,
    automation::Automation,
    meter::{Cap, Meter},
};
use deskhand_projections::spend::{CapUse, Dimension, SpendQuery, SpendReport};
use serde::{Deserialize, de::IntoDeserializer};

use super::operations::{period_start, projects};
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

fn query(wanted: Selection, caller: &Caller, usually_by: &[Dimension]) -> Result<SpendQuery, Refusal> {
    let (now, zone) = (caller.desk.node.clock().now(), wanted.time_zone.as_deref().map_or(Ok(Tz::UTC), zone)?);
    if wanted.period.is_some() && (wanted.from.is_some() || wanted.to.is_some()) {
        return Err(Refusal::invalid("Give period, or from and to, not both."));
    } else if wanted.top.is_some_and(|top| !(1..=Paging::MAX_LIMIT).contains(&top)) {
        return Err(Refusal::invalid(format!("top must be from 1 to {}.", Paging::MAX_LIMIT)));
    }
    let since = wanted.period.map(|period| period_start("period", &period, now)).transpose()?;
    let day_of = |at: Time| at.with_timezone(&zone).date_naive();
    let to = day("to", wanted.to)?.unwrap_or(day_of(now));
    let from = day("from", wanted.from)?.or(since.map(day_of)).or(to.with_day(1)).unwrap_or(to);
    if from > to {
        return Err(Refusal::invalid(format!("from ({from}) is after to ({to}). Give an earlier day.")));
    }
    let by = wanted.by.as_deref().map_or_else(|| Ok(usually_by.to_vec()), dimensions)?;
    let only = wanted.only.as_deref().map(only).transpose()?;
    Ok(SpendQuery { projects: projects(caller, wanted.project)?, from, to, zone, since, by, only, top: wanted.top })
}

fn zone(name: &str) -> Result<Tz, Refusal> {
    name.parse().map_err(|_| Refusal::invalid("time_zone must be the name of a zone, such as Europe/London."))
}

fn only(text: &str) -> Result<(Dimension, String), Refusal> {
    let bad = || Refusal::invalid("only must be a key, a colon and a value, such as agent:analyst.");
    let (key, value) = text.split_once(':').ok_or_else(bad)?;
    Ok((dimension("only", key)?, value.to_owned()))
}

fn dimension(field: &str, word: &str) -> Result<Dimension, Refusal> {
    let bad = |error: serde::de::value::Error| Refusal::invalid(format!("{field} cannot be used: {error}."));
    Dimension::deserialize(word.trim().into_deserializer()).map_err(bad)
}

fn day(field: &str, text: Option<String>) -> Result<Option<NaiveDate>, Refusal> {
    let bad = || Refusal::invalid(format!("{field} must be a day from 1970 on, written as in 2026-01-31."));
    text.map(|text| text.parse().ok().filter(|day: &NaiveDate| YEARS.contains(&day.year())).ok_or_else(bad)).transpose()
}

fn dimensions(list: &str) -> Result<Vec<Dimension>, Refusal> {
    let mut by = Vec::new();
    for word in list.split(',') {
        let dimension = dimension("by", word)?;
        if !by.contains(&dimension) {
            by.push(dimension);
        }
    }
    Ok(by)
}

async fn report(caller: Caller, Query(selection): Query<Selection>) -> Reply<SpendReport> {
    let mut query = query(selection, &caller, &[Dimension::Day])?;
    query.top = query.top.or(query.by.contains(&Dimension::Task).then_some(Paging::MAX_LIMIT));
    Ok(Json(caller.desk.node.views().spend(query).await?))
}

async fn export(caller: Caller, Query(selection): Query<Selection>) -> Result<HttpResponse, Problem> {
    let report = caller.desk.node.views().spend(query(selection, &caller, &Dimension::EXPORTED)?).await?;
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
    desk::set_cap(node, cap.clone(), limit, admin.origin()).await?;
    Ok(Json(node.views().cap(&cap, node.clock().now()).await?))
}

async fn lift_cap(admin: Admin, path: Path) -> Result<NoContent, Problem> {
    desk::set_cap(&admin.desk.node, automation_cap(&admin, &path)?, None, admin.origin()).await?;
    Ok(NoContent)
}
