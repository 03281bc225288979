//! What `deskhand doctor` learns about the server's log, its models and its outside links.

mod models;

use std::time::Duration;

use deskhand_events::log::Nats;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;
use utoipa::ToSchema;

use crate::{app::App, data, market::feeds, notices, slack};

const MONITOR_TIMEOUT: Duration = Duration::from_secs(5);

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
    let checks = tokio::join!(feeds::check(app), slack::check(app), notices::check(app));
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
            checks.push(found("log sync", check_sync(app.config.log.monitor_url.as_ref()).await));
            checks.push(found("log group commit", check_batches(nats)));
            checks.extend(nats.client.server_info().cluster.map(|_| found("log replicas", check_replicas(nats))));
        }
        None => checks.push(found("log sync", (CheckStatus::Ok, "every commit is synced".into()))),
    }
    checks
}

async fn check_sync(monitor: Option<&Url>) -> (CheckStatus, String) {
    let unseen =
        |why: String| (CheckStatus::Warning, format!("whether NATS has `sync_interval: always` cannot be seen: {why}"));
    let Some(monitor) = monitor else { return unseen("set log.monitor_url to its HTTP monitoring address".into()) };
    let settings = async {
        let client = reqwest::Client::builder().timeout(MONITOR_TIMEOUT).no_proxy().build()?;
        let url = format!("{}/varz", monitor.as_str().trim_end_matches('/'));
        client.get(url).send().await?.error_for_status()?.json::<Value>().await
    };
    match settings.await.map(|mut settings| settings.pointer_mut("/jetstream/config").map(Value::take)) {
        Ok(Some(config)) if config["sync_always"] == true => (CheckStatus::Ok, "NATS syncs every write".into()),
        Ok(Some(_)) => (
            CheckStatus::Failed,
            "NATS acknowledges before it syncs, so a power cut can lose records. \
             Set `sync_interval: always` in its jetstream block"
                .into(),
        ),
        Ok(None) => unseen("log.monitor_url is not a server with JetStream".into()),
        Err(error) => unseen(format!("log.monitor_url does not answer ({})", error.without_url())),
    }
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
