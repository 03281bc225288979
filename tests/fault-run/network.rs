//! Each host has a network namespace, joined to the others by a bridge. Nothing leads out of it.
//!
//! All addresses are in the loopback range, and the bridge has 127.0.0.1, so every host reaches the stand-ins there.

use std::net::Ipv4Addr;

use crate::shell;

const ROUTE_LOOPBACK: &str =
    "echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet; ip link set lo up; ip addr flush dev lo";

/// Which packets of a host are dropped. Losing one way only lets a request arrive whose answer never does.
#[derive(Clone, Copy, Debug)]
pub enum Way {
    In,
    Out,
    Both,
}

pub async fn open() {
    shell::run(format!(
        "mount -t tmpfs none /run; {ROUTE_LOOPBACK}
         ip link add hub type bridge; ip addr add 127.0.0.1/8 scope global dev hub; ip link set hub up"
    ))
    .await;
}

pub struct Link {
    pub address: Ipv4Addr,
    /// The arguments that start a command in the host's namespace.
    pub enter: [String; 2],
}

impl Link {
    pub async fn plug(name: &str, address: Ipv4Addr) -> Self {
        let link = Self { address, enter: ["nsenter".into(), format!("--net=/run/netns/{name}")] };
        let cable = format!("ip link add name {name} master hub up type veth peer name eth0 netns {name}");
        shell::run(format!("ip netns add {name}; {cable}")).await;
        link.inside(format!("{ROUTE_LOOPBACK}; ip addr add {address}/8 scope global dev eth0; ip link set eth0 up"))
            .await;
        link
    }

    pub async fn drop_packets(&self, peers: &[Ipv4Addr], way: Way, percent: u8) {
        let peers = Vec::from_iter(peers.iter().map(Ipv4Addr::to_string)).join(", ");
        let chain = |hook, field| {
            let rule = format!("ip {field} {{ {peers} }} numgen random mod 1000 < {} drop", u32::from(percent) * 10);
            let rule = if percent == 100 { format!("ip {field} {{ {peers} }} drop") } else { rule };
            format!("chain on_{hook} {{ type filter hook {hook} priority 0; {rule}; }}\n")
        };
        let chains = match way {
            Way::In => chain("input", "saddr"),
            Way::Out => chain("output", "daddr"),
            Way::Both => chain("input", "saddr") + &chain("output", "daddr"),
        };
        self.inside(format!("nft \"table ip fault {{\n{chains}}}\"")).await;
    }

    pub async fn heal(&self) {
        self.inside("nft flush ruleset".into()).await;
    }

    async fn inside(&self, script: String) {
        shell::run(format!("{} sh -ec '{script}'", self.enter.join(" "))).await;
    }
}
