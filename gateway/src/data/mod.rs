//! Opens the log, decides which projects this node runs, and backs the log up and restores it.

pub mod backup;
mod config;
mod hold;
mod key;
pub mod restore;
pub mod sync;
mod waiting;

use std::{collections::BTreeSet, sync::Arc};

use deskhand_actors::{
    Node, Placement,
    cluster::{Cluster, Settings, Solo},
};
use deskhand_events::{Id, Refusal, StreamId, workspace::Workspace};
use deskhand_log::{Log, Nats, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;

pub use self::config::{ClusterConfig, LogConfig, Sources};
use self::waiting::unopened;
use deskhand_client::{Failure, local};

use crate::folder::Folder;

const NODE_ID_FILE: &str = "node-id";
/// How many verifications, exports and backups may run at once.
const MAX_SCANS: usize = 4;

pub struct Data {
    pub store: Store,
    pub node_id: Id,
    /// What people see this node as.
    pub name: String,
    /// With the log on NATS, even for one node.
    pub cluster: Option<Arc<Cluster>>,
    /// The revision of the erasures up to which this node's copy of the log has been erased.
    pub erased_through: watch::Sender<u64>,
    /// The variables that hold this server's secrets, which a backup names and leaves out.
    variables: BTreeSet<String>,
    key: key::ServerKey,
    placement: Arc<dyn Placement>,
    scans: Arc<Semaphore>,
}

impl Data {
    pub async fn open(
        folder: &Folder,
        sources: &Sources,
        log: &LogConfig,
        cluster: &ClusterConfig,
        url: &str,
        variables: BTreeSet<String>,
    ) -> Result<Self, Failure> {
        let nats = log.nats(sources)?;
        // At a first start, silence more likely means a wrong address than an outage.
        if let Some(options) = nats.as_ref().filter(|_| local::saved(folder.path(), NODE_ID_FILE).is_none()) {
            Nats::connect(options).await.map_err(unopened)?;
        }
        let open = async || {
            sync::require(log, sources).await?;
            deskhand_log::open(folder.path(), nats.as_ref()).await.map_err(unopened)
        };
        let store = waiting::for_nats(nats.is_some(), open).await?;
        let node_id = node_id(folder)?;
        let (name, take_over) = (cluster.name.as_deref().unwrap_or(url).to_owned(), cluster.take_over);
        let mut cluster = None;
        if let Some(nats) = store.nats() {
            let connect = async || Cluster::connect(&store, nats, Settings { id: node_id, take_over }).await;
            cluster = Some(waiting::for_nats(true, connect).await?);
        }
        let placement: Arc<dyn Placement> = match &cluster {
            Some(cluster) => cluster.clone(),
            None => Arc::new(Solo::new(&store)),
        };
        let (key, scans) = (key::ServerKey::open(&store, folder).await, Arc::new(Semaphore::new(MAX_SCANS)));
        Ok(Self {
            store,
            node_id,
            name,
            cluster,
            erased_through: watch::Sender::new(0),
            variables,
            key,
            placement,
            scans,
        })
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

    /// For a step of the start that needs the log.
    pub async fn once_available<T, E: Into<Failure>>(
        &self,
        step: impl AsyncFn() -> Result<T, E>,
    ) -> Result<T, Failure> {
        waiting::for_nats(self.nats().is_some(), step).await
    }

    /// Runs before the first command is sent.
    pub async fn start(&self, node: &Node, stopping: CancellationToken) -> Result<(), Failure> {
        if let Some(cluster) = &self.cluster {
            return self.once_available(async || cluster.join(node, self.name.clone(), stopping.clone()).await).await;
        }
        let workspace = node.views().state::<Workspace>(&StreamId::workspace())?;
        for project in [&StreamId::workspace_scope()].into_iter().chain(&workspace.projects) {
            node.adopt(project).await?;
        }
        Ok(())
    }

    /// Runs after the steps in flight have settled.
    pub async fn stop(&self, node: &Node) {
        if let Some(cluster) = &self.cluster {
            cluster.leave(node).await;
        }
        self.store.close().await;
    }

    /// What webhooks' secrets and the key for audit records are derived from.
    pub async fn key(&self) -> Result<&str, Refusal> {
        self.key.get(&self.store).await
    }

    /// Waits until nothing reads the whole log, and keeps it so.
    pub async fn no_scans(&self) -> Option<OwnedSemaphorePermit> {
        self.scans.clone().acquire_many_owned(MAX_SCANS as u32).await.ok()
    }

    /// To be held by whatever reads the whole log.
    pub fn scan_permit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        self.scans.clone().try_acquire_owned().map_err(|_| {
            Refusal::too_many(format!(
                "An erasure, or {MAX_SCANS} backups, exports or checks, are running. Try again soon."
            ))
        })
    }
}

fn node_id(folder: &Folder) -> Result<Id, Failure> {
    if let Some(id) = local::saved(folder.path(), NODE_ID_FILE).and_then(|text| text.parse().ok()) {
        return Ok(id);
    }
    let id = Id::fresh();
    folder.save(NODE_ID_FILE, &id.to_string()).map(|()| id)
}
