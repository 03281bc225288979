//! What `deskhand doctor` learns about the server's log and its models.

mod models;

use async_trait::async_trait;
use deskhand_log::Nats;

use crate::{
    access::Desk,
    check::{Check, CheckStatus, Examined},
    data::{LogConfig, sync},
};

pub struct Core {
    pub desk: Desk,
    pub log: LogConfig,
}

#[async_trait(?Send)]
impl Examined for Core {
    /// Each model gets one call of a few tokens, which no task pays for.
    async fn checks(&self) -> Vec<Check> {
        let (log, models) = tokio::join!(check_log(&self.desk, &self.log), models::check(&self.desk));
        let mut checks = Vec::from_iter(log.into_iter().chain(models));
        for (name, oauth) in self.desk.node.toolbox().oauth() {
            let state = oauth
                .token(None)
                .await
                .map_or_else(|why| (CheckStatus::Failed, why), |_| (CheckStatus::Ok, "it has a token".into()));
            checks.push(found(format!("MCP server {name}"), state));
        }
        checks
    }
}

fn found(name: impl Into<String>, (status, detail): (CheckStatus, String)) -> Check {
    Check { name: name.into(), status, detail }
}

async fn check_log(desk: &Desk, config: &LogConfig) -> Vec<Check> {
    let log = desk.data.log();
    let place =
        desk.data.nats().map_or("embedded".into(), |nats| format!("NATS {}", nats.client.server_info().version));
    let state = match desk.check_ready().await {
        Ok(()) => (CheckStatus::Ok, format!("{place}, with {} records", *log.readable().borrow() - log.epoch_start())),
        Err(refusal) => (CheckStatus::Failed, refusal.detail),
    };
    let mut checks = vec![found("log", state)];
    match desk.data.nats() {
        Some(nats) => {
            checks.push(found("log sync", sync::check(nats, config).await));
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
