//! Measures the real binary under a flood of generated prices, beside a task whose scripted model answers at once.
//!
//! `cargo build --release && cargo run --release -p deskhand-tests --example market_load [EVENTS_A_SECOND] [SECONDS]`

use std::{
    fmt::Write,
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use deskhand_tests::*;
use parking_lot::Mutex;

const START: &str = "2026-01-06T17:00:00Z";
const TICKERS: u32 = 1000;
const REQUESTS_A_SECOND: u32 = 10;
/// Few enough that the growing conversation stays a small part of a step.
const STEPS_IN_A_TASK: usize = 40;

type Gaps = Arc<Mutex<Vec<Duration>>>;

#[tokio::main]
async fn main() {
    let argument = |index, usual| std::env::args().nth(index).map_or(usual, |text| text.parse().unwrap());
    let (rate, seconds): (u32, u32) = (argument(1, 100_000), argument(2, 30));
    let gaps = Gaps::default();
    let model = stepping_model(gaps.clone());
    let server = Server::with(&model).flags(&["--test-clock", START]).start().await;
    server.agent("worker", json!({})).await;
    for number in 0..TICKERS {
        let trigger = json!({"source": "price_move", "ticker": format!("T{number}"), "condition": {"percent": 5}});
        let automation = json!({"agent": "worker", "goal": "Look.", "trigger": trigger});
        server.put(&format!("automations/t{number}"), automation).await.ok();
    }

    let keep_working = async {
        loop {
            server.give("agents/worker", json!({"goal": "Take steps."})).await.reaches("done").await;
        }
    };
    let measure = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let quiet = median(&gaps);
        let started = Instant::now();
        flood(&server, rate, seconds).await;
        let (reached, busy) = (f64::from(rate * seconds) / started.elapsed().as_secs_f64(), median(&gaps));
        println!("Stored and matched: {reached:.0} events a second, of {rate} offered, on {TICKERS} triggers");
        println!(
            "Median gap between steps: {quiet:.2?} quiet, {busy:.2?} flooded, {:.2} times",
            busy.div_duration_f64(quiet)
        );
    };
    tokio::select! {
        () = measure => {}
        () = keep_working => {}
    }
}

fn stepping_model(gaps: Gaps) -> Provider {
    let mut last = Instant::now();
    Provider::start(move |request| {
        let gap = std::mem::replace(&mut last, Instant::now()).elapsed();
        gaps.lock().extend((request.step > 0).then_some(gap));
        match request.step {
            STEPS_IN_A_TASK => finish("Done."),
            step => call("quote", json!({"ticker": format!("NONE{step}")})),
        }
    })
}

/// Of the gaps since the last call.
fn median(gaps: &Gaps) -> Duration {
    let mut gaps = std::mem::take(&mut *gaps.lock());
    gaps.sort();
    gaps[gaps.len() / 2]
}

/// Each request is answered once its events are matched. The prices stay within 3 % of the close.
async fn flood(server: &Server, rate: u32, seconds: u32) {
    let start: DateTime<Utc> = START.parse().unwrap();
    let mut pace = tokio::time::interval(Duration::from_secs(1) / REQUESTS_A_SECOND);
    for request in 1..=seconds * REQUESTS_A_SECOND {
        pace.tick().await;
        let at = (start + TimeDelta::milliseconds(request.into())).to_rfc3339_opts(SecondsFormat::Millis, true);
        let mut body = String::new();
        for number in 0..rate / REQUESTS_A_SECOND {
            let (ticker, cents) = (number % TICKERS, fastrand::u32(9700..10300));
            let price = format_args!("{}.{:02}", cents / 100, cents % 100);
            writeln!(
                body,
                r#"{{"type":"price","ticker":"T{ticker}","at":"{at}","price":{price},"previous_close":100}}"#
            )
            .unwrap();
        }
        let post = server.request(Method::POST, "/v1/market/events").header("content-type", "application/x-ndjson");
        Answer::to(post.body(body)).await.ok();
        if request % (seconds * REQUESTS_A_SECOND / 5) == 0 {
            let status = fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap_or_default();
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap_or("unknown").trim();
            println!("Memory after {} events: {resident}", request * (rate / REQUESTS_A_SECOND));
        }
    }
}
