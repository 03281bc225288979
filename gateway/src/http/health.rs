//! Routes about the server itself: health, readiness, the OpenAPI document and the test clock.

use std::time::Duration;

use actix_web::{HttpResponse, http::header::ContentType};
use chrono::{DateTime, Datelike, TimeDelta, Utc};
use deskhand_events::{Code, Refusal};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Settings;
use crate::{
    access::Desk,
    routing::{Api, Given, Json, OpenApi, Owner, Reply},
};

const READY_WITHIN: Duration = Duration::from_secs(3);

pub fn routes(api: &mut Api) {
    api.get("/healthz", "Tell whether the server is up", health);
    api.get("/readyz", "Tell whether the server is caught up and takes writes", readiness);
    api.get("/openapi.json", "Get this document", document).produces("application/json");
    api.post("/v1/clock", "Move the clock of a server that was started with --test-clock", move_clock);
}

#[derive(Serialize, ToSchema)]
struct ServerHealth {
    status: &'static str,
    version: &'static str,
}

async fn health() -> Json<ServerHealth> {
    Json(ServerHealth { status: "ok", version: env!("CARGO_PKG_VERSION") })
}

async fn readiness(desk: Desk) -> Reply<ServerHealth> {
    if desk.stopping.is_cancelled() {
        return Err(Refusal::unavailable("The server is shutting down.").into());
    }
    let behind = |_| Refusal::unavailable("The server has not caught up with the log.");
    tokio::time::timeout(READY_WITHIN, desk.check_ready()).await.map_err(behind)??;
    Ok(health().await)
}

async fn document(Given(document): Given<OpenApi>) -> HttpResponse {
    HttpResponse::Ok().content_type(ContentType::json()).body(document.text())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClockMove {
    /// The time to jump to.
    now: Option<DateTime<Utc>>,
    /// How far to jump ahead, such as `"15m"`.
    advance: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct ClockReading {
    now: DateTime<Utc>,
}

async fn move_clock(
    owner: Owner,
    Given(settings): Given<Settings>,
    Json(jump): Json<ClockMove>,
) -> Reply<ClockReading> {
    if !settings.has_test_clock {
        return Err(Refusal::new(Code::RealClock, "Only a server started with --test-clock can do this.").into());
    }
    let clock = owner.desk.node.clock();
    let ahead = jump.advance.map(|text| super::span("advance", &text)).transpose()?.unwrap_or(TimeDelta::zero());
    let now = jump.now.unwrap_or_else(|| clock.now()).checked_add_signed(ahead);
    let now = now.filter(|now| (1970..9000).contains(&now.year()));
    clock.set(now.ok_or_else(|| Refusal::invalid("The clock runs from the year 1970 to 8999."))?);
    Ok(Json(ClockReading { now: clock.now() }))
}
