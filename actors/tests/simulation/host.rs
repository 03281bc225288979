//! One node, on a runtime of its own. It runs only when it is told to, and a crash is the drop of that runtime.

use std::{
    path::Path,
    sync::{Arc, LazyLock},
    time::Duration,
};

use actix::{Arbiter, System, SystemRunner};
use deskhand_actors::{Node, Parts, ViewedFiles};
use deskhand_events::Time;
use deskhand_io::Clock;
use deskhand_market::Market;
use deskhand_projections::{Threads, Views};
use deskhand_tools::{Files, Toolbox, ToolsConfig};
use tokio::{runtime::Builder, task::JoinHandle};

use crate::{
    leases::{Life, Seat},
    log::FaultyLog,
    model, tools,
    world::Outside,
};

/// A node must have one, but no task here reads it.
static MARKET: LazyLock<Market> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    Builder::new_current_thread().build().unwrap().block_on(Market::open(folder.path(), None)).unwrap()
});

pub struct Host {
    pub node: Node,
    pub seat: Arc<Seat>,
    pub log: Arc<FaultyLog>,
    system: SystemRunner,
}

impl Host {
    /// `folder` has the views, as far as the last life saved them. Gives `None` if the log failed the start.
    pub fn start(outside: &Arc<Outside>, life: Life, folder: &Path, now: Time) -> Option<Self> {
        let paused = || Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        let (system, market) = (System::with_tokio_rt(paused), MARKET.clone());
        let seat = Arc::new(Seat::new(outside.clone(), life));
        let (node, log) = system.block_on(async {
            let log = FaultyLog::connect(outside.clone(), life);
            let views = Views::open_on(folder.join("views"), log.clone(), Threads::Callers).await.ok()?;
            views.caught_up().await.ok()?;
            let files = Files::open(folder, log.clone(), ViewedFiles(views.clone())).unwrap();
            let toolbox = Toolbox::start(&ToolsConfig::default(), files, Vec::new()).await.unwrap();
            toolbox.add(tools::kit(outside, life));
            let (clock, models) = (Clock::of_runtime(), model::scripted(outside, life));
            clock.set(now);
            let parts = Parts { log: log.clone(), views, market, clock, models, toolbox, placement: seat.clone() };
            let node = Node::start_on(parts, vec![Arbiter::current()]);
            tokio::spawn(node.clone().take_up_late_records());
            tokio::spawn(seat.clone().keep(node.clone()));
            tokio::spawn(seat.clone().take_letters(node.clone()));
            Some((node, log))
        })?;
        Some(Self { node, seat, log, system })
    }

    pub fn run_for(&self, ms: u64) {
        self.system.block_on(async { tokio::time::sleep(Duration::from_millis(ms)).await });
    }

    pub fn set_clock(&self, now: Time) {
        self.system.block_on(async { self.node.clock().set(now) });
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) -> JoinHandle<()> {
        self.system.runtime().spawn(work)
    }
}
