//! The scripted model and the sink. Both write to the ledger at once and answer late, so that faults find calls open.

use std::time::Duration;

use deskhand_tests::*;
use fastrand::Rng;

use super::ledger::{Kind, Ledger, mark, marked};

pub const MEMBERS: [&str; 2] = ["first", "second"];
const EFFECTS_PER_AGENT: usize = 2;

pub fn sink(ledger: &Ledger, mut random: Rng) -> Sink {
    let ledger = ledger.clone();
    Sink::answering(move |request| {
        ledger.lock().effect(request.path.split('/').nth(1).unwrap().parse().unwrap(), &request.path);
        delayed(raw(200, "received"), &mut random)
    })
}

/// Every call costs the most that it honestly can.
pub fn model(ledger: &Ledger, sink: &Sink, mut random: Rng) -> Provider {
    let (ledger, sink_url) = (ledger.clone(), sink.url(""));
    Provider::start(move |request| {
        let job = request.entries.iter().map(|entry| &entry.text).chain([&request.system]);
        let job = job.filter_map(|text| marked(text)).max();
        let mut books = ledger.lock();
        books.call(job, (request.bytes as u64 + 2 * request.max_output_tokens) as f64 / 1000.0);
        let reply = match job {
            _ if !request.may_call => say("That is as far as it got."),
            None => finish("On time."),
            Some(job) if request.is_from("lead") => lead(request, job),
            Some(job) => work(request, job, books.jobs[job].kind, &sink_url),
        };
        delayed(reply.dearest(), &mut random)
    })
}

fn lead(request: &Request, job: usize) -> Reply {
    if !request.has_called("assign") {
        call("assign", json!({"assignments": MEMBERS.map(|member| json!({"member": member, "brief": mark(job)}))}))
    } else if !request.mentions("The reports are in") {
        say("I am waiting for the reports.")
    } else if !request.has_called("review") {
        call("review", json!({"verdicts": MEMBERS.map(|member| json!({"member": member, "verdict": "accept"}))}))
    } else if !request.has_called("finish") {
        finish("The team is done.")
    } else {
        call("give_up", json!({"summary": "The members ran out of credits.", "needs": "impossible"}))
    }
}

/// Each step has a path of its own, so the sink sees a path twice only if an effect is repeated.
fn work(request: &Request, job: usize, kind: Kind, sink_url: &str) -> Reply {
    let step = request.results().len();
    if kind.finishes() && step >= EFFECTS_PER_AGENT {
        return finish("Sent.");
    }
    let agent = MEMBERS.into_iter().find(|member| request.is_from(member)).unwrap_or("alone");
    call("http_request", json!({"method": "POST", "url": format!("{sink_url}/{job}/{agent}/{step}/")}))
}

fn delayed(reply: Reply, random: &mut Rng) -> Reply {
    let (gate, delay) = (Gate::new(), Duration::from_millis(random.u64(..400)));
    let reply = reply.after(&gate);
    tokio::spawn(async move {
        tokio::time::sleep(delay).await;
        gate.open();
    });
    reply
}
