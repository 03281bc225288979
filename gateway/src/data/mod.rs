//! Opens the log, decides which projects this node runs, and backs the log up and restores it.

pub mod backup;
mod config;
mod hold;
pub mod restore;

use std::sync::Arc;

use deskhand_actors::{
    Placement,
    cluster::{Cluster, Settings, Solo},
};
use deskhand_events::{Id, Refusal, StreamId};
use deskhand_log::{Log, Nats, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use self::config::{ClusterConfig, LogConfig};
use crate::{
    app::App,
    config::Config,
    failure::{Failure, OrFail},
    folder::{self, Folder},
    serve::Sources,
};

const NODE_ID_FILE: &str = "node-id";
/// How many verifications, exports and backups may run at once.
const MAX_SCANS: usize = 4;

pub struct Data {
    pub store: Store,
    pub node_id: Id,
    /// With the log on NATS, even for one node.
    pub cluster: Option<Arc<Cluster>>,
    placement: Arc<dyn Placement>,
    scans: Arc<Semaphore>,
}

impl Data {
    pub async fn open(folder: &Folder, sources: &Sources, config: &Config) -> Result<Self, Failure> {
        let nats = config.log.nats(sources)?;
        let store = deskhand_log::open(folder.path(), nats.as_ref()).await.or_fail("The log cannot be opened")?;
        let node_id = node_id(folder)?;
        let mut cluster = None;
        if let Some(nats) = store.nats() {
            let settings = Settings { id: node_id, take_over: config.cluster.take_over };
            cluster = Some(Cluster::connect(&store, nats, settings).await?);
        }
        let placement: Arc<dyn Placement> = match &cluster {
            Some(cluster) => cluster.clone(),
            None => Arc::new(Solo::new(&store)),
        };
        Ok(Self { store, node_id, cluster, placement, scans: Arc::new(Semaphore::new(MAX_SCANS)) })
    }

    pub fn log(&self) -> Arc<dyn Log> {
        self.store.log()
    }

    pub fn nats(&self) -> Option<&Nats> {
        self.store.nats()
    }

    pub fn placement(&self) -> Arc<dyn Placement> {
        self.placement.clone()
    }

    /// To be held by whatever reads the whole log.
    pub fn scan_permit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.scans.clone().try_acquire_owned().map_err(|_| {
            Refusal::too_many(format!("{MAX_SCANS} backups, exports or checks are running. Wait for one to end."))
        })
    }
}

fn node_id(folder: &Folder) -> Result<Id, Failure> {
    if let Some(id) = folder::saved(folder.path(), NODE_ID_FILE).and_then(|text| text.parse().ok()) {
        return Ok(id);
    }
    let id = Id::fresh();
    folder.save(NODE_ID_FILE, &id.to_string()).map(|()| id)
}

pub fn node_name(app: &App) -> String {
    app.config.cluster.name.clone().unwrap_or_else(|| app.url.clone())
}

/// Runs before the first command is sent.
pub async fn start(app: &App) -> Result<(), Failure> {
    if let Some(cluster) = &app.data.cluster {
        cluster.join(&app.node, node_name(app), app.stopping.clone()).await?;
    } else {
        for project in [&StreamId::workspace_scope()].into_iter().chain(&app.workspace()?.projects) {
            app.node.adopt(project).await?;
        }
    }
    Ok(())
}

/// Why this node takes no writes, if it does not.
pub async fn check_ready(app: &App) -> Result<(), Refusal> {
    app.data.store.check_writable()?;
    app.data.cluster.as_deref().map_or(Ok(()), Cluster::check_standing)?;
    Ok(app.node.views().caught_up().await?)
}

/// Runs after the steps in flight have settled.
pub async fn stop(app: &App) {
    if let Some(cluster) = &app.data.cluster {
        cluster.leave(&app.node).await;
    }
    app.data.store.close().await;
}
