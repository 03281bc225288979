//! A seeded simulation of a team and its hand-offs, under crashes, lost acknowledgements, repeated and reordered
//! commands and clock jumps. An outside ledger checks the promises after every step, and all work must finish once
//! the faults stop.
//!
//! `DESKHAND_SEEDS=17` replays one seed, and `DESKHAND_SEEDS=0..100000` runs a range.

mod ledger;
mod model;
mod network;
mod people;
mod world;

use world::World;

const FAULTY_STEPS: usize = 700;
const CALM_STEPS: usize = 30_000;

fn seeds() -> std::ops::Range<u64> {
    let Ok(text) = std::env::var("DESKHAND_SEEDS") else { return 0..300 };
    let number = |text: &str| text.parse::<u64>().expect("DESKHAND_SEEDS is a number or a range");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

fn run(seed: u64) -> World {
    let mut world = World::new(seed);
    for _ in 0..FAULTY_STEPS {
        world.step();
    }
    world.has_faults = false;
    assert!((0..CALM_STEPS).any(|_| !world.step()), "work is still owed: {}", world.describe());
    world.check_at_rest();
    world
}

#[test]
fn the_promises_hold_and_all_work_finishes() {
    let mut seen = std::collections::BTreeSet::new();
    for seed in seeds() {
        let world =
            std::panic::catch_unwind(|| run(seed)).unwrap_or_else(|_| panic!("replay with DESKHAND_SEEDS={seed}"));
        seen.extend(world.root().outcome().map(|outcome| format!("{outcome:?}")));
    }
    // A simulation that never came near a limit would prove nothing.
    if seeds().count() >= 300 {
        assert!(["BudgetUsed", "Done", "Stopped"].iter().all(|outcome| seen.contains(*outcome)), "{seen:?}");
    }
}
