//! A seeded simulation of two nodes, with their real actors, views and desk, on one thread and in paused time. The
//! log, the leases, the model and the tools are stand-ins that fail as the seed says. A ledger checks the promises as
//! things happen, and all work must finish once the faults stop.
//!
//! `DESKHAND_SEEDS=17` replays one seed, and `DESKHAND_SEEDS=0..1000` runs a range. `DESKHAND_TRACE=1` prints all that
//! happened.

mod chance;
mod host;
mod leases;
mod ledger;
mod log;
mod model;
mod panics;
mod people;
mod races;
mod tools;
mod world;

use std::{collections::BTreeSet, ops::Range, panic::catch_unwind};

use world::World;

const DEFAULT_SEEDS: Range<u64> = 0..10;
/// A fault can cure the stall that another caused, so a run comes to rest more than once.
const ROUNDS: usize = 3;
const FAULTY_MS: u64 = 4000;
/// A simulation that never came near these would prove nothing.
const MUST_BE_MET: [&str; 8] =
    ["Done", "BudgetUsed", "Stopped", "Person", "DailyRequests", "MonthlyCap", "Lost", "Unknown"];

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("DESKHAND_SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("DESKHAND_SEEDS is a number or a range");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

fn run(seed: u64) -> World {
    let mut world = World::new(seed);
    for _ in 0..ROUNDS {
        world.run_with_faults(FAULTY_MS);
        world.come_to_rest();
    }
    world
}

#[test]
fn the_promises_hold_and_all_work_finishes() {
    let mut met = BTreeSet::new();
    for seed in seeds() {
        let world = catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("replay with DESKHAND_SEEDS={seed}"));
        met.append(&mut world.outside.ledger.lock().met);
    }
    if seeds().count() >= DEFAULT_SEEDS.count() {
        assert!(MUST_BE_MET.iter().all(|case| met.contains(*case)), "only these were met: {met:?}");
    }
}

#[test]
fn a_seed_gives_the_same_run_again() {
    for seed in seeds().step_by(DEFAULT_SEEDS.count()) {
        let [first, second] = [seed; 2].map(|seed| run(seed).outside.trace());
        let difference = first.iter().zip(&second).find(|(first, second)| first != second);
        assert_eq!((difference, first.len()), (None, second.len()), "seed {seed} ran in two ways");
    }
}
