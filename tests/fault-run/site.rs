//! The hosts of one installation.

use std::{fs, net::Ipv4Addr, path::Path, process::Command, time::Duration};

use deskhand_tests::{nats::MONITOR_PORT, *};
use futures_util::future::join_all;

use crate::{clock::Clock, disk::Disk, host::Host, ledger::Ledger, network::Link};

pub const TAKE_OVER: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One node on the embedded log.
    Embedded,
    /// Three nodes and three NATS servers.
    Cluster,
}

impl Shape {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Embedded, Self::Cluster].into_iter().find(|shape| format!("{shape:?}").eq_ignore_ascii_case(name))
    }
}

pub struct Node {
    pub host: Host,
    pub url: String,
    pub clock: Clock,
    /// Holds the folder and the configuration. It never runs a process itself.
    _home: Server,
}

pub struct Site {
    pub nodes: Vec<Node>,
    pub nats: Vec<Host>,
    ledger: Ledger,
}

impl Site {
    pub async fn build(shape: Shape, setup: Setup, evidence: &Path, ledger: &Ledger) -> Self {
        let (node_count, nats_count) = if shape == Shape::Cluster { (3, 3) } else { (1, 0) };
        let servers = Vec::from_iter((1..=nats_count).map(|number| Ipv4Addr::new(127, 0, 2, number)));
        let setup = setup.config("[server]\ngrace = \"1s\"");
        let setup = match shape {
            Shape::Embedded => setup.sqlite(),
            Shape::Cluster => {
                setup.log(&urls(&servers, 4222)).config(format!("[cluster]\ntake_over = \"{}s\"", TAKE_OVER.as_secs()))
            }
        };
        Self {
            nodes: join_all((1..=node_count).map(|number| node(number, setup.clone(), evidence))).await,
            nats: join_all(servers.iter().map(|address| nats_server(*address, &servers, evidence))).await,
            ledger: ledger.clone(),
        }
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.nodes.iter().map(|node| &node.host).chain(&self.nats)
    }

    /// As a supervisor would. A process has cause to end by itself only if its disk fills up while it is starting.
    pub fn start(&self, host: &Host) {
        let Some(exit) = host.start() else { return };
        let output = host.output();
        let last_words = output.lines().rfind(|line| !line.starts_with("---")).unwrap_or_default();
        host.note(format_args!("ended by itself: {exit}"));
        if last_words.starts_with("error: ") && ["disk is full", "No space"].iter().any(|it| last_words.contains(it)) {
            self.ledger.lock().count("starts refused on a full disk", 1);
        } else {
            self.ledger.lock().breach(format!("{} ended by itself: {exit}: {last_words}", host.name));
        }
    }

    pub async fn ready(&self, host: &Host) {
        loop {
            self.start(host);
            if host.is_ready().await {
                return;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub async fn all_ready(&self) {
        // A node that has never met NATS does not wait for it.
        patiently("every NATS server to be ready", join_all(self.nats.iter().map(|host| self.ready(host)))).await;
        patiently("every node to be ready", join_all(self.nodes.iter().map(|node| self.ready(&node.host)))).await;
    }
}

fn urls(servers: &[Ipv4Addr], port: u16) -> String {
    Vec::from_iter(servers.iter().map(|address| format!("nats://{address}:{port}"))).join(",")
}

async fn node(number: u8, setup: Setup, evidence: &Path) -> Node {
    let name = format!("node-{number}");
    let (link, clock) = (Link::plug(&name, Ipv4Addr::new(127, 0, 1, number)).await, Clock::new(&name));
    let listen = format!("{}:7420", link.address);
    let home =
        clock.govern(setup).under(&link.enter.each_ref().map(String::as_str)).flags(&["--listen", &listen]).prepare();
    let (disk, url) = (Disk::mount(&name, &home.data()).await, format!("http://{listen}"));
    let output = evidence.join(format!("{name}.out"));
    Node { host: Host::new(name, link, disk, home.serve(), format!("{url}/readyz"), output), url, clock, _home: home }
}

async fn nats_server(address: Ipv4Addr, cluster: &[Ipv4Addr], evidence: &Path) -> Host {
    let name = format!("nats-{}", address.octets()[3]);
    let (link, disk) = (Link::plug(&name, address).await, Disk::mount(&name, &Path::new("/run").join(&name)).await);
    let config = format!(
        "server_name: {name}\nlisten: \"{address}:4222\"\nhttp: \"{address}:{MONITOR_PORT}\"\n\
         jetstream {{ store_dir: {:?}, sync_interval: always }}\n\
         cluster {{ name: faults, listen: \"{address}:6222\", routes: [{}] }}\n",
        disk.folder,
        urls(cluster, 6222),
    );
    let file = format!("/run/{name}.conf");
    fs::write(&file, config).unwrap();
    let mut command = Command::new(&link.enter[0]);
    command.arg(&link.enter[1]).arg(nats::installed(nats::NEWEST)).args(["--config", &file]);
    let output = evidence.join(format!("{name}.out"));
    Host::new(name, link, disk, command, format!("http://{address}:{MONITOR_PORT}/healthz"), output)
}
