//! Which node runs which project.
//!
//! Leases keep nodes from working at cross purposes, but safety does not rest on them: an effect follows only a
//! node's own successful append, and the log's guard lets only one node win that.

mod forward;
mod heartbeat;
mod keeper;
mod leases;
mod plan;
mod solo;

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_nats::jetstream::kv;
use async_trait::async_trait;
use bytes::Bytes;
use deskhand_events::{Id, Name, Position, Refusal};
use deskhand_log::{LogError, Nats, Store, patiently};
use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use tokio::{
    sync::{Notify, watch},
    task::JoinSet,
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

pub use self::solo::Solo;
use self::{
    heartbeat::Standing,
    leases::{Life, Scope, Table},
};
use crate::{Letter, Node, Placement};

const RETRY_PAUSE: Duration = Duration::from_millis(50);
const JOIN_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Settings {
    /// Kept in the data folder, so that a node that restarts need not wait out its own lease.
    pub id: Id,
    /// The longest that a dead node's projects stand still.
    pub take_over: Duration,
}

impl Settings {
    fn beat(&self) -> Duration {
        self.take_over / 10
    }

    /// How long a node goes on after sending a renewal.
    fn trust(&self) -> Duration {
        self.beat() * 6
    }

    /// How long the others wait after seeing one. The rest of `take_over` is for claiming and loading.
    fn lapse(&self) -> Duration {
        self.beat() * 7
    }
}

/// A node as the leases show it.
pub struct Peer {
    pub id: Id,
    pub name: String,
    pub is_this_node: bool,
    pub is_leaving: bool,
    pub projects: Vec<Name>,
    pub singletons: Vec<String>,
}

/// This node's part in a cluster of any size, which may be one.
pub struct Cluster {
    store: Store,
    nats: Nats,
    bucket: kv::Store,
    settings: Settings,
    /// For people.
    name: OnceLock<String>,
    standing: RwLock<Standing>,
    table: watch::Sender<Table>,
    /// Each with the term in which it was taken up.
    running: RwLock<HashMap<Name, u64>>,
    /// Projects that nobody has claimed, though a command is waiting.
    demanded: Mutex<BTreeSet<Name>>,
    singletons: Mutex<HashMap<Scope, watch::Sender<bool>>>,
    nudge: Notify,
    adopted: Notify,
    leaving: CancellationToken,
    left: CancellationToken,
    tasks: tokio::sync::Mutex<JoinSet<()>>,
}

impl Cluster {
    pub async fn connect(store: &Store, nats: &Nats, settings: Settings) -> Result<Arc<Self>, Refusal> {
        let now = Instant::now();
        let standing =
            Standing { life: Life::fresh(settings.id), revision: 0, term: 0, valid_until: now, in_touch_since: now };
        Ok(Arc::new(Self {
            store: store.clone(),
            nats: nats.clone(),
            bucket: patiently(|| nats.bucket(leases::BUCKET)).await?,
            settings,
            name: OnceLock::new(),
            standing: RwLock::new(standing),
            table: watch::Sender::default(),
            running: RwLock::default(),
            demanded: Mutex::default(),
            singletons: Mutex::default(),
            nudge: Notify::new(),
            adopted: Notify::new(),
            leaving: CancellationToken::new(),
            left: CancellationToken::new(),
            tasks: tokio::sync::Mutex::default(),
        }))
    }

    /// Joins, and takes this node's share of the free projects. Once `stopping` is cancelled it takes no more.
    ///
    /// A node whose log is halted stays out, or leaves. After a failure it can be called again.
    pub async fn join(self: &Arc<Self>, node: &Node, name: String, stopping: CancellationToken) -> Result<(), Refusal> {
        self.name.get_or_init(|| name);
        let mut fault = self.store.fault();
        if fault.borrow().is_some() {
            return Ok(());
        }
        let mut tasks = self.tasks.lock().await;
        // A NATS cluster that has just started refuses things until it has its leaders.
        let unusable = |error| LogError::Unavailable(format!("the leases in NATS cannot be used: {error}"));
        patiently(|| async { self.begin_life(self.settings.id).await.map_err(unusable) }).await?;
        tasks.spawn_on(self.clone().keep_alive(), &self.nats.runtime);
        tasks.spawn_on(self.clone().follow_leases(), &self.nats.runtime);
        tasks.spawn_on(self.clone().end_silent_lives(), &self.nats.runtime);
        tasks.spawn(self.clone().take_letters(node.clone()));
        tasks.spawn(node.clone().take_up_late_records());
        tasks.spawn(self.clone().share_live_text(node.clone()));
        let mut table = self.table.subscribe();
        let loaded = timeout(JOIN_TIMEOUT, table.wait_for(|table| table.knows(self.life()))).await.is_ok();
        if !loaded {
            tasks.shutdown().await;
            return Err(Refusal::unavailable("NATS does not send the leases. Check its log."));
        }
        self.reconcile(node).await;
        tasks.spawn(self.clone().keep(node.clone()));

        let (cluster, node) = (self.clone(), node.clone());
        tokio::spawn(async move {
            let is_halted = tokio::select! {
                () = stopping.cancelled() => false,
                _ = fault.wait_for(Option::is_some) => true,
            };
            cluster.leaving.cancel();
            if is_halted {
                cluster.leave(&node).await;
            }
        });
        Ok(())
    }

    /// Stops running everything, and frees it for the other nodes at once.
    pub async fn leave(&self, node: &Node) {
        self.left.cancel();
        let mut tasks = self.tasks.lock().await;
        if tasks.is_empty() {
            return;
        }
        tasks.shutdown().await;
        self.stop_singletons();
        let running: Vec<_> = self.running.read().keys().cloned().collect();
        for project in running {
            self.put_down(node, &project).await;
        }
        if !self.nats.is_connected() || self.bucket.put(self.life().key(), Bytes::new()).await.is_err() {
            tracing::warn!("NATS cannot be told that this node has left, so the others will wait out its lease");
        }
    }

    /// Why this node can run nothing now, if that is so.
    pub fn check_standing(&self) -> Result<(), Refusal> {
        self.check_joined()?;
        let is_valid = self.standing.read().is_valid();
        is_valid.then_some(()).ok_or_else(|| Refusal::unavailable("This node cannot renew its lease. Check NATS."))
    }

    pub fn peers(&self) -> Vec<Peer> {
        let (me, table) = (self.life(), self.table.borrow());
        let peers = table.members().map(|member| {
            let (mut projects, mut singletons) = (Vec::new(), Vec::new());
            for scope in table.claims.keys().filter(|scope| table.owner(scope) == Some(member.life)) {
                match scope {
                    Scope::Project(project) => projects.push(project.clone()),
                    Scope::Singleton(name) => singletons.push(name.clone()),
                }
            }
            let (id, name, is_leaving) = (member.life.node, member.name.clone(), member.is_leaving);
            Peer { id, name, is_this_node: member.life == me, is_leaving, projects, singletons }
        });
        peers.collect()
    }

    fn life(&self) -> Life {
        self.standing.read().life
    }

    fn is_disk_full(&self) -> bool {
        self.store.log().disk().is_full()
    }

    fn check_joined(&self) -> Result<(), Refusal> {
        self.store.check_sound()?;
        let has_left = self.left.is_cancelled();
        if has_left { Err(Refusal::unavailable("This node is shutting down. Try another.")) } else { Ok(()) }
    }
}

#[async_trait]
impl Placement for Cluster {
    fn holds(&self, project: &Name) -> bool {
        let standing = *self.standing.read();
        standing.is_valid() && self.running.read().get(project) == Some(&standing.term)
    }

    async fn forward(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal> {
        self.deliver(node, letter).await
    }

    fn has_lapsed(&self) -> bool {
        !self.standing.read().is_valid()
    }

    fn lease(&self, name: &str) -> watch::Receiver<bool> {
        let holder = self.singletons.lock().entry(Scope::singleton(name)).or_default().subscribe();
        self.nudge.notify_one();
        holder
    }
}

fn encode(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("ids, names and JSON always serialise").into()
}
