//! Deskhand works while its processes, network, disks and clocks fail. An outside ledger is the judge.
//!
//! It needs root and namespaces of its own, so start it with `tests/faults`. The model is scripted.

mod chaos;
mod client;
mod clock;
mod disk;
mod facts;
mod front;
mod host;
mod jobs;
mod judge;
mod ledger;
mod network;
mod outside;
mod restore;
mod script;
mod shell;
mod site;

use std::{env, fs, path::PathBuf, process::ExitCode, time::Instant};

use fastrand::Rng;
use futures_util::future::join_all;

use self::{
    client::Client,
    front::Front,
    jobs::Dealer,
    ledger::Ledger,
    outside::Outside,
    site::{Shape, Site},
};

const CLIENTS: usize = 8;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    let parsed = match &arguments[..] {
        [shape, count, seed, evidence] => {
            Shape::named(shape).zip(count.parse().ok()).zip(seed.parse().ok()).zip(Some(evidence.into()))
        }
        _ => None,
    };
    // As the first process, it has namespaces in which it may mount disks and change the network.
    let Some((((shape, count), seed), evidence)) = parsed.filter(|_| std::process::id() == 1) else {
        eprintln!("Start this with tests/faults.");
        return ExitCode::from(2);
    };
    if run(shape, count, seed, evidence).await { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

async fn run(shape: Shape, count: usize, seed: u64, evidence: PathBuf) -> bool {
    fs::remove_dir_all(&evidence).ok();
    fs::create_dir_all(&evidence).unwrap();
    println!("{count} faults on {shape:?} from seed {seed}; output and the log go to {}", evidence.display());

    network::open().await;
    let (ledger, mut random) = (Ledger::default(), Rng::with_seed(seed));
    let outside = Outside::start(&ledger, &mut random).await;
    let site = Site::build(shape, outside.setup(), &evidence, &ledger).await;
    site.all_ready().await;
    let (front, dealer) = (Front::new(&site, &ledger), Dealer::new(random.fork()));
    let clients = (0..CLIENTS).map(|number| Client::settle_in(number, &front, &outside, &ledger, random.fork()));
    let mut clients = join_all(clients).await;

    let started = Instant::now();
    front.calm_since.set(None);
    let faults = async {
        chaos::inject(count, &mut random, &site, &ledger).await;
        println!("{}, in {:.0?}", ledger.lock().faults(), started.elapsed());
        front.calm_since.set(Some(Instant::now()));
        site.all_ready().await;
    };
    let work = join_all(clients.iter_mut().map(|client| client.work_until_calm(&dealer)));
    tokio::join!(faults, work, restore::keep_trying_backups(&front, &ledger, &evidence));

    judge::examine(&front, &site, &outside, &ledger, &evidence).await;
    let books = ledger.lock();
    println!("{books}");
    books.breaches.is_empty()
}
