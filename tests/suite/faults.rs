//! Three nodes and three NATS servers work while they are killed and paused. An outside ledger is the judge.
//!
//! `tests/faults` runs the long form, by setting `DESKHAND_FAULTS` and `DESKHAND_FAULT_SEED`.

mod chaos;
mod clients;
mod front;
mod judge;
mod ledger;
mod node;
mod script;

use std::{env, fs, path::Path, time::Instant};

use deskhand_tests::{nats::Nats, *};
use fastrand::Rng;
use futures_util::future::join_all;

use self::{
    chaos::TAKE_OVER,
    clients::Client,
    front::Front,
    ledger::{Kind, Ledger},
    node::Node,
};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[tokio::test]
async fn the_promises_hold_while_nodes_and_nats_servers_fail() {
    let (count, seed) = (setting("DESKHAND_FAULTS", 7) as usize, setting("DESKHAND_FAULT_SEED", 1));
    let evidence = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("faults-{count}-{seed}"));
    fs::remove_dir_all(&evidence).ok();
    fs::create_dir_all(&evidence).unwrap();
    println!("{count} faults from seed {seed}; the nodes' output and the log go to {}", evidence.display());

    let (ledger, mut random) = (Ledger::default(), Rng::with_seed(seed));
    let sink = script::sink(&ledger, random.fork());
    let model = script::model(&ledger, &sink, random.fork());
    let mut nats = Nats::cluster();
    let cluster = format!("[cluster]\ntake_over = \"{}s\"\n[server]\ngrace = \"1s\"", TAKE_OVER.as_secs());
    let setup = Server::with(&model).allow(&sink).log(&nats.url()).config(cluster);
    let mut nodes = [0, 1, 2].map(|number| Node::new(setup.clone(), evidence.join(format!("node-{number}"))));
    let front = Front::new(&nodes, &ledger);
    all_ready(&mut nodes).await;

    let clients = (0..Kind::ALL.len()).map(|number| Client::settle_in(number, &front, &ledger, random.fork()));
    let mut clients = join_all(clients).await;
    let started = Instant::now();
    front.calm_since.set(None);
    let faults = async {
        let injected = chaos::inject(count, &mut random, &mut nodes, &mut nats).await;
        println!("{injected}, in {:.0?}", started.elapsed());
        front.calm_since.set(Some(Instant::now()));
        all_ready(&mut nodes).await;
    };
    tokio::join!(faults, join_all(clients.iter_mut().map(Client::work_until_calm)));

    judge::examine(&front, &nodes, &ledger, &evidence).await;
    let books = ledger.lock();
    println!("{books}");
    assert!((books.bill() - model.bill()).abs() < 1e-3, "the ledger missed part of the provider's bill");
    assert!(books.breaches.is_empty(), "{} breaches:\n{}", books.breaches.len(), books.breaches.join("\n"));
    assert!(!sink.requests().is_empty(), "a run with no effects proves nothing");
}

async fn all_ready(nodes: &mut [Node]) {
    patiently("every node to be ready", join_all(nodes.iter_mut().map(Node::ready))).await;
}
