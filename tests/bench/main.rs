//! Measures the release binary through its public API, against a scripted model that answers at once.

mod desk;
mod growth;
mod market;
mod model;
mod notes;
mod process;
mod projects;
mod research;
mod steps;
mod waiting;
mod year;

use std::process::ExitCode;

const MEASURES: [(&str, &str); 12] = [
    ("steps", "steps a second, gaps, CPU and memory with 1 and 512 tasks"),
    ("slow-disk", "512 tasks with 2 ms added to every sync; needs strace"),
    ("waiting", "memory, start-up and approvals with 10,000 and 100,000 waiting tasks"),
    ("stored", "a step's cost with 100,000 and 1,000,000 events stored"),
    ("length", "a step's cost in tasks of 20 and 200 steps"),
    ("team", "a round's cost for each of 5 and 50 members"),
    ("workflow", "a step's cost in workflows of 100 and 1,000 steps"),
    ("prices", "a running task's gap while 100,000 prices a second come in"),
    ("notes", "rechecks, lists and searches with 100,000 notes"),
    ("firing", "from a price to the first model request, with 100,000 triggers"),
    ("projects", "three nodes on JetStream with 100 and 1,000 projects: at rest, at work, and losing a node"),
    ("year", "disk, restart, backup and search after 25 and 250 days of a 50-agent desk; needs 6 GB of disk"),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let mut wanted: Vec<String> = std::env::args().skip(1).collect();
    if wanted.iter().any(|name| MEASURES.iter().all(|(known, _)| known != name)) {
        MEASURES.iter().for_each(|(name, about)| eprintln!("{name:10} {about}"));
        return ExitCode::from(2);
    } else if wanted.is_empty() {
        wanted = MEASURES.map(|(name, _)| name.to_owned()).into();
    }
    for name in wanted {
        println!("## {name}");
        match name.as_str() {
            "steps" => steps::throughput().await,
            "slow-disk" => steps::slow_disk().await,
            "waiting" => waiting::waiting().await,
            "stored" => growth::stored().await,
            "length" => growth::length().await,
            "team" => growth::team().await,
            "workflow" => growth::workflow().await,
            "prices" => market::prices().await,
            "notes" => notes::many().await,
            "projects" => projects::many().await,
            "year" => year::year().await,
            _ => market::firing().await,
        }
    }
    ExitCode::SUCCESS
}
