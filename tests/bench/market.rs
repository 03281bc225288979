//! Market events beside tasks, on generated prices.

use std::time::{Duration, Instant};

use chrono::Utc;
use deskhand_tests::{Answer, Method, json};

use crate::{
    desk::{Desk, for_each},
    model,
    process::{kibibytes, percentiles},
};

const RATE: usize = 100_000;
const BATCH: usize = 1000;
const SECONDS: u64 = 5;
const FIRINGS: usize = 200;

async fn add_triggers(desk: &Desk, count: usize) {
    let add = async |number: usize| {
        let condition = json!({"direction": "down", "percent": 5, "extended_hours": true});
        let trigger = json!({"source": "price_move", "ticker": format!("T{number}"), "condition": condition});
        let automation = json!({"agent": "m1", "goal": model::goal(job(number), 1), "trigger": trigger});
        desk.server.put(&format!("automations/a{number}"), automation).await.ok();
    };
    for_each(0..count, add).await;
}

fn job(number: usize) -> u64 {
    1_000_000_000 + number as u64
}

fn price(number: usize, at: &str, price: &str) -> String {
    format!(r#"{{"type":"price","ticker":"T{number}","at":"{at}","price":"{price}","previous_close":"100"}}"#) + "\n"
}

async fn send(desk: &Desk, lines: String) {
    Answer::to(desk.server.request(Method::POST, "/v1/market/events").body(lines)).await.ok();
}

/// Each request is answered once its prices are synced and matched.
pub async fn prices() {
    let desk = Desk::with_agents(2).await;
    add_triggers(&desk, BATCH).await;
    desk.waves(1, 20, 2).await;
    println!("no prices: gap {}", percentiles(desk.model.take_gaps()));
    let batches = RATE * SECONDS as usize / BATCH;
    let feed = async {
        let mut due = tokio::time::interval(Duration::from_secs(SECONDS) / batches as u32);
        for batch in 0..batches {
            due.tick().await;
            let (at, quote) = (Utc::now().to_rfc3339(), format!("100.{:02}", batch % 100));
            send(&desk, (0..BATCH).map(|number| price(number, &at, &quote)).collect()).await;
        }
        batches * BATCH
    };
    let (cost, _) = tokio::join!(desk.measure(feed), desk.waves(1, 20, SECONDS));
    let (gaps, peak) = (percentiles(desk.model.take_gaps()), kibibytes(desk.server.pid(), "VmHWM") / 1024.0);
    println!("{:.0} prices a second: gap {gaps}, peak {peak:.0} MiB", cost.per_second());
}

pub async fn firing() {
    const TRIGGERS: usize = 100_000;

    let desk = Desk::with_agents(2).await;
    add_triggers(&desk, TRIGGERS).await;
    let mut latencies = Vec::new();
    for number in (0..TRIGGERS).step_by(TRIGGERS / FIRINGS) {
        let sent = Instant::now();
        send(&desk, price(number, &Utc::now().to_rfc3339(), "90")).await;
        latencies.push(desk.model.arrival(job(number), 1).await - sent);
        desk.server.get_when("agents/m1/bar", |bar| bar["state"] == "done").await;
    }
    println!("{TRIGGERS} triggers: {}", percentiles(latencies));
}
