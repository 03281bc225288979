//! What `deskhand doctor` learns about the server's log, its models and its outside links.

mod models;

use deskhand_log::Nats;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{app::App, data, log_sync, market, notices, slack};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// What was checked, such as `model default`.
    pub name: String,
    pub status: CheckStatus,
    /// What was found and, unless all is well, the remedy.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

/// Tries each feed, Slack and the ways of sending notices.
async fn check_links(app: &App) -> Vec<Check> {
    let checks = tokio::join!(market::check(app), slack::check(app), notices::check(app));
    <[_; 3]>::from(checks).into_iter().flatten().collect()
}

/// Each model gets one call of a few tokens, which no task pays for.
pub async fn examine(app: &App) -> Vec<Check> {
    let (log, models, links) = tokio::join!(check_log(app), models::check(app), check_links(app));
    [log, models, links].into_iter().flatten().collect()
}

fn found(name: impl Into<String>, (status, detail): (CheckStatus, String)) -> Check {
    Check { name: name.into(), status, detail }
}

async fn check_log(app: &App) -> Vec<Check> {
    let log = app.data.log();
    let place = app.data.nats().map_or("embedded".into(), |nats| format!("NATS {}", nats.client.server_info().version));
    let state = match data::check_ready(app).await {
        Ok(()) => (CheckStatus::Ok, format!("{place}, with {} records", *log.readable().borrow() - log.epoch_start())),
        Err(refusal) => (CheckStatus::Failed, refusal.detail),
    };
    let mut checks = vec![found("log", state)];
    match app.data.nats() {
        Some(nats) => {
            checks.push(found("log sync", log_sync::check(nats, &app.config.log).await));
            checks.push(found("log group commit", check_batches(nats)));
            checks.extend(nats.client.server_info().cluster.map(|_| found("log replicas", check_replicas(nats))));
        }
        None => checks.push(found("log sync", (CheckStatus::Ok, "every commit is synced".into()))),
    }
    checks
}

fn check_batches(nats: &Nats) -> (CheckStatus, String) {
    if nats.has_atomic_batches() {
        (CheckStatus::Ok, "appends that queue up share a sync".into())
    } else {
        (CheckStatus::Warning, "each append has a sync of its own. Use nats-server 2.12 or later for more speed".into())
    }
}

fn check_replicas(nats: &Nats) -> (CheckStatus, String) {
    match nats.replicas {
        copies @ 3.. => (CheckStatus::Ok, format!("{copies} servers hold the log")),
        _ => (CheckStatus::Warning, "losing one NATS server stops the log. Give its streams 3 replicas".into()),
    }
}
