//! Opens the log, and decides which projects this node runs.

use std::sync::Arc;

use deskhand_actors::{Alone, Placement};
use deskhand_events::{
    Refusal, StreamId,
    log::{Log, SqliteLog},
};
use serde::Deserialize;

use crate::{app::App, config::Config, failure::Failure, folder::Folder, serve::Sources};

/// `[log]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {}

/// `[cluster]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterConfig {}

pub struct Data {
    log: Arc<dyn Log>,
}

impl Data {
    pub async fn open(folder: &Folder, sources: &Sources, _config: &Config) -> Result<Self, Failure> {
        if sources.log.is_some() {
            return Err(Failure::new("This build has only the embedded log. Leave out --log."));
        }
        Ok(Self { log: Arc::new(SqliteLog::open(folder.path().join("log.sqlite"))?) })
    }

    pub fn log(&self) -> Arc<dyn Log> {
        self.log.clone()
    }

    pub fn placement(&self) -> Arc<dyn Placement> {
        Arc::new(Alone)
    }
}

/// Runs before the first command is sent.
pub async fn start(app: &App) -> Result<(), Failure> {
    app.node.adopt(&StreamId::workspace_scope()).await?;
    for project in &app.workspace()?.projects {
        app.node.adopt(project).await?;
    }
    Ok(())
}

/// Why this node takes no writes, if it does not.
pub async fn check_ready(app: &App) -> Result<(), Refusal> {
    Ok(app.node.views().caught_up().await?)
}

/// Runs after the steps in flight have settled.
pub async fn stop(_app: &App) {}
