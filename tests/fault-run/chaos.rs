//! The faults. Each node has a lane of its own, and so has the NATS cluster, so faults overlap.

use std::{cell::Cell, net::Ipv4Addr, time::Duration};

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::{
    host::Host,
    ledger::Ledger,
    network::Way,
    site::{Node, Site, TAKE_OVER},
};

/// A cluster loses all its power after each round of this many faults.
const ROUND: usize = 125;
/// An election stops all writes for seconds, so more than this would leave no work to disturb.
const FAULTS_PER_NATS_FAULT: usize = 25;
/// A host that takes longer meets its next fault while it is still starting. With much less, no node on a busy
/// machine ever gets to work.
const TIME_TO_RECOVER: Duration = Duration::from_secs(5);
/// In seconds. Any two are further apart than the five minutes after which a schedule notices a step back.
const FAR_JUMPS: [i64; 4] = [-26 * 3600, -3600, 3600, 26 * 3600];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Kill,
    KillPastLease,
    Terminate,
    Freeze,
    PowerCut,
    FullDisk,
    ClockJump,
    /// From every NATS server. Clients, the model and the sink are still in reach.
    Partition,
    PacketLoss,
}

use Fault::*;

/// In proportion, and so ordered that a short run has each kind.
const ON_A_LONE_NODE: [Fault; 10] =
    [PowerCut, Kill, FullDisk, ClockJump, Terminate, Freeze, PowerCut, Kill, PowerCut, Kill];
const ON_A_CLUSTERS_NODE: [Fault; 12] = [
    Partition,
    PowerCut,
    Freeze,
    ClockJump,
    PacketLoss,
    FullDisk,
    Terminate,
    KillPastLease,
    Kill,
    Partition,
    PowerCut,
    Kill,
];
const ON_NATS: [Fault; 6] = [PowerCut, Partition, Kill, PacketLoss, Freeze, FullDisk];

struct Chaos<'a> {
    site: &'a Site,
    ledger: &'a Ledger,
    count: usize,
    done: Cell<usize>,
}

pub async fn inject(count: usize, random: &mut Rng, site: &Site, ledger: &Ledger) {
    let (chaos, is_cluster) = (Chaos { site, ledger, count, done: Cell::new(0) }, !site.nats.is_empty());
    let mut on_nodes = if is_cluster { &ON_A_CLUSTERS_NODE[..] } else { &ON_A_LONE_NODE }.iter().copied().cycle();
    let mut on_nats = ON_NATS.into_iter().cycle().skip(random.usize(..ON_NATS.len()));
    while chaos.done.get() < count {
        let round = ROUND.min(count - chaos.done.get());
        let (blackouts, for_nats) =
            if is_cluster { (1, (round - 1).div_ceil(FAULTS_PER_NATS_FAULT + 1)) } else { (0, 0) };
        let mut faults = Vec::from_iter(on_nodes.by_ref().take(round - blackouts - for_nats));
        random.shuffle(&mut faults);
        let lanes = site.nodes.iter().enumerate().map(|(lane, node)| {
            chaos.disturb_node(
                node,
                faults.iter().copied().skip(lane).step_by(site.nodes.len()).collect(),
                random.fork(),
            )
        });
        let lanes = join_all(lanes);
        tokio::join!(lanes, chaos.disturb_nats(on_nats.by_ref().take(for_nats).collect(), round, random.fork()));
        if is_cluster {
            chaos.black_out().await;
        }
        println!("{}", ledger.lock().progress());
    }
    site.nodes.iter().for_each(|node| node.clock.set_wrong_by(0));
}

impl Chaos<'_> {
    async fn disturb_node(&self, node: &Node, faults: Vec<Fault>, mut random: Rng) {
        let longest_calm = 700 * self.site.nodes.len() as u64;
        for fault in faults {
            sleep(Duration::from_millis(random.u64(..longest_calm))).await;
            self.record(&node.host, "node", fault).await;
            if fault == ClockJump {
                self.jump(node, &mut random);
            } else {
                self.strike(&node.host, fault, self.outage(&mut random), &mut random).await;
            }
        }
    }

    /// One server at a time, at even steps through the round.
    async fn disturb_nats(&self, faults: Vec<Fault>, round: usize, mut random: Rng) {
        let start = self.done.get();
        for (number, fault) in faults.iter().enumerate() {
            while self.done.get() < start + (2 * number + 1) * (round - 1) / (2 * faults.len()) {
                sleep(Duration::from_millis(100)).await;
            }
            let server = &self.site.nats[random.usize(..self.site.nats.len())];
            self.record(server, "NATS", *fault).await;
            self.strike(server, *fault, Duration::from_millis(random.u64(1000..8000)), &mut random).await;
            if *fault == FullDisk {
                // NATS turns JetStream off until it is restarted.
                server.kill().await;
                self.recover(server).await;
            }
        }
    }

    /// The nodes come back with NATS, and have to wait for it.
    async fn black_out(&self) {
        self.done.update(|done| done + 1);
        self.ledger.lock().fault("Blackout".into(), true);
        self.site.hosts().for_each(|host| host.note("Blackout"));
        join_all(self.site.hosts().map(Host::cut_power)).await;
        join_all(self.site.hosts().map(|host| self.recover(host))).await;
    }

    async fn record(&self, host: &Host, target: &str, fault: Fault) {
        let is_ready = host.is_ready().await;
        self.done.update(|done| done + 1);
        self.ledger.lock().fault(format!("{fault:?} of {target}"), is_ready);
        host.note(format_args!("{fault:?}"));
    }

    /// In a cluster, mostly past the lease.
    fn outage(&self, random: &mut Rng) -> Duration {
        let least = if self.site.nats.is_empty() { Duration::from_millis(100) } else { TAKE_OVER * 6 / 10 };
        least + Duration::from_millis(random.u64(..1300))
    }

    async fn strike(&self, host: &Host, fault: Fault, outage: Duration, random: &mut Rng) {
        self.site.start(host);
        match fault {
            Kill => host.kill().await,
            KillPastLease => {
                host.kill().await;
                sleep(outage.max(TAKE_OVER)).await;
            }
            Terminate => host.terminate().await,
            Freeze => {
                host.signal("STOP").await;
                sleep(outage).await;
                host.signal("CONT").await;
            }
            PowerCut => host.cut_power().await,
            FullDisk => {
                host.disk.fill().await;
                sleep(outage).await;
                host.disk.make_room();
            }
            Partition | PacketLoss => {
                let percent = if fault == Partition { 100 } else { random.u8(5..50) };
                let way = random.choice([Way::In, Way::Out, Way::Both]).unwrap();
                host.link.drop_packets(&self.peers(host, random), way, percent).await;
                sleep(outage).await;
                host.link.heal().await;
            }
            ClockJump => unreachable!("only a node's clock can be set"),
        }
        self.recover(host).await;
    }

    /// A NATS server is cut off from its cluster, and half the time from the nodes too.
    fn peers(&self, host: &Host, random: &mut Rng) -> Vec<Ipv4Addr> {
        let nodes = self.site.nodes.iter().map(|node| &node.host).take(if random.bool() { usize::MAX } else { 0 });
        let others = self.site.nats.iter().chain(nodes).filter(|other| other.name != host.name);
        others.map(|other| other.link.address).collect()
    }

    /// The clock stays wrong until its next jump. In the second half of a run, some jumps are of hours.
    fn jump(&self, node: &Node, random: &mut Rng) {
        let is_far = 2 * self.done.get() > self.count && random.u8(..3) == 0;
        let wrong_by = random.i64(-10..=10) + if is_far { random.choice(FAR_JUMPS).unwrap() } else { 0 };
        if is_far {
            self.ledger.lock().first_far_jump.get_or_insert_with(crate::clock::now);
        }
        node.host.note(format_args!("the clock is wrong by {wrong_by} s"));
        node.clock.set_wrong_by(wrong_by);
    }

    async fn recover(&self, host: &Host) {
        timeout(TIME_TO_RECOVER, self.site.ready(host)).await.ok();
    }
}
