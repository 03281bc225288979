//! The faults. Each node and the NATS cluster has a lane of its own, so faults overlap.

use std::{cell::RefCell, collections::BTreeMap, fmt, time::Duration};

use deskhand_tests::nats::Nats;
use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::node::Node;

pub const TAKE_OVER: Duration = Duration::from_secs(2);
/// An election stops all writes for seconds, so more restarts than this would leave no work to disturb.
const FAULTS_PER_NATS_RESTART: usize = 25;
/// A node that takes longer meets its next fault while it is still starting. With much less, no node on a busy
/// machine ever gets to work.
const TIME_TO_RECOVER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    KillPastLease,
    PausePastLease,
    Terminate,
    RestartNats,
}

/// In proportion, and so ordered that a short run has each kind.
const NODE_FAULTS: [Fault; 8] = {
    use Fault::{Kill, KillPastLease, PausePastLease, Terminate};
    [Kill, PausePastLease, Terminate, KillPastLease, PausePastLease, Terminate, Kill, Kill]
};

#[derive(Default)]
pub struct Injected {
    counts: BTreeMap<Fault, usize>,
    on_ready_nodes: usize,
}

impl Injected {
    fn total(&self) -> usize {
        self.counts.values().sum()
    }

    fn add(&mut self, fault: Fault) {
        *self.counts.entry(fault).or_default() += 1;
        if self.total().is_multiple_of(50) {
            println!("{self}");
        }
    }
}

impl fmt::Display for Injected {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} faults {:?}, {} of them on a ready node", self.total(), self.counts, self.on_ready_nodes)
    }
}

pub async fn inject(count: usize, random: &mut Rng, nodes: &mut [Node; 3], nats: &mut Nats) -> Injected {
    let (injected, restarts) = (RefCell::default(), count.div_ceil(FAULTS_PER_NATS_RESTART));
    let mut faults = Vec::from_iter(NODE_FAULTS.into_iter().cycle().take(count - restarts));
    random.shuffle(&mut faults);
    let lanes = nodes.iter_mut().enumerate().map(|(lane, node)| {
        disturb_node(node, faults.iter().copied().skip(lane).step_by(3).collect(), random.fork(), &injected)
    });
    let lanes = join_all(lanes);
    tokio::join!(lanes, disturb_nats(nats, restarts, count, random.fork(), &injected));
    injected.into_inner()
}

async fn disturb_node(node: &mut Node, faults: Vec<Fault>, mut random: Rng, injected: &RefCell<Injected>) {
    for fault in faults {
        sleep(Duration::from_millis(random.u64(..2000))).await;
        let is_ready = node.is_ready().await;
        injected.borrow_mut().on_ready_nodes += usize::from(is_ready);
        injected.borrow_mut().add(fault);
        node.note(format_args!("{fault:?}"));
        let past_lease = TAKE_OVER + Duration::from_millis(random.u64(..500));
        match fault {
            Fault::Kill => node.kill(),
            Fault::KillPastLease => {
                node.kill();
                sleep(past_lease).await;
            }
            Fault::PausePastLease => {
                node.signal("STOP");
                sleep(past_lease).await;
                node.signal("CONT");
            }
            Fault::Terminate => node.terminate().await,
            Fault::RestartNats => unreachable!("NATS has its own lane"),
        }
        timeout(TIME_TO_RECOVER, node.ready()).await.ok();
    }
}

/// Kills one server at a time, at even steps through the `count` faults of the run.
async fn disturb_nats(nats: &mut Nats, restarts: usize, count: usize, mut random: Rng, injected: &RefCell<Injected>) {
    for restart in 0..restarts {
        while injected.borrow().total() < (2 * restart + 1) * count / (2 * restarts) {
            sleep(Duration::from_millis(100)).await;
        }
        let mut server = nats.servers.swap_remove(random.usize(..nats.servers.len()));
        injected.borrow_mut().add(Fault::RestartNats);
        server.kill();
        sleep(Duration::from_millis(random.u64(..1000))).await;
        let restarting = tokio::task::spawn_blocking(move || {
            server.restart();
            server
        });
        nats.servers.push(restarting.await.unwrap());
    }
}
