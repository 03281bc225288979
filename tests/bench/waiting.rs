//! What tasks cost while they wait for a person.

use std::time::{Duration, Instant};

use deskhand_tests::json;

use crate::{
    desk::{Desk, for_each},
    model,
    process::{self, kibibytes},
};

const APPROVALS: usize = 100;
const RESTARTS: usize = 9;
/// Long enough for idle actors to leave memory, and for the allocator to give it back.
const REST: Duration = Duration::from_secs(5);

pub async fn waiting() {
    let mut desk = Desk::with_agents(8).await;
    let mut made = 0;
    for count in [10_000, 100_000] {
        desk.waves(8, 20, 2).await;
        let before = kibibytes(desk.server.pid(), "VmRSS");
        let open_card = async |number| {
            let agent = format!("w{number}");
            desk.server.agent(&agent, json!({"tools": {"search_files": "ask"}})).await;
            desk.work(&format!("agents/{agent}"), model::goal(job(number), 2), "waiting").await;
        };
        for_each(made..count, open_card).await;
        tokio::time::sleep(REST).await;
        let after = kibibytes(desk.server.pid(), "VmRSS");
        let each = (after - before) / (count - made) as f64;
        println!("{count} waiting: {:.0} MiB in all, {each:.2} KiB for each new one", after / 1024.0);

        let mut latencies = Vec::new();
        for number in (made..count).step_by((count - made) / APPROVALS) {
            let bar = desk.server.get(&format!("agents/w{number}/bar")).await.ok();
            let sent = Instant::now();
            desk.server.task(&bar["id"]).answer(&bar["cards"][0], "approve").await.ok();
            latencies.push(desk.model.arrival(job(number), 2).await - sent);
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        println!("  approval to next request: {}", process::percentiles(latencies));

        let mut restarts = Vec::new();
        for _ in 0..RESTARTS {
            desk.waves(8, 20, 1).await;
            desk.server.kill();
            let started = Instant::now();
            desk.server.restart().await;
            restarts.push(started.elapsed());
        }
        println!("  ready after SIGKILL: {}", process::percentiles(restarts));
        made = count;
    }
}

/// Far from the numbers of the other jobs.
fn job(number: usize) -> u64 {
    1_000_000_000 + number as u64
}
