//! Once the faults have stopped, holds what the nodes say against the ledger.

use std::{collections::BTreeSet, fs, path::Path};

use chrono::DateTime;
use deskhand_tests::*;

use super::{
    clients::{SCHEDULED, SECONDS_BETWEEN_FIRINGS},
    front::Front,
    ledger::{Job, Kind, Ledger, mark},
    node::Node,
};

/// An event of the exported log.
struct Logged {
    stream: String,
    kind: String,
    data: Value,
}

pub async fn examine(front: &Front, nodes: &[Node], ledger: &Ledger, evidence: &Path) {
    let tick = format!("{SCHEDULED}/automations/tick");
    front.command(Method::PATCH, &tick, json!({"enabled": false})).await.unwrap();
    let apis = Vec::from_iter(nodes.iter().map(|node| Api::new(&node.address.lock().clone().unwrap(), OWNER_TOKEN)));
    let log = log_at_rest(&apis[0], evidence).await;
    let mut breaches = Vec::from_iter(live_tasks(&log).map(|task| format!("{task} was left hanging")));

    for (api, node) in apis.iter().zip(nodes) {
        let verified = api.post("/v1/log/verify", json!({})).await.ok();
        breaches.extend(verified["damage"].is_object().then(|| format!("the log is damaged: {verified}")));
        breaches.extend(node.output().lines().filter(|line| line.contains("panicked at")).map(String::from));
    }

    let jobs = Vec::from_iter(ledger.lock().jobs.iter().map(|job| (job.project.clone(), job.task.clone())));
    let (mut bars, mut fired) = (Vec::new(), Vec::new());
    for project in BTreeSet::from_iter(jobs.iter().map(|(project, _)| project)) {
        bars.extend(front.list(&format!("{project}/tasks?")).await.unwrap());
        fired.extend(front.list(&format!("{project}/automations/watch/receipts?outcome=fired&")).await.unwrap());
    }
    let ticks = front.list(&format!("{tick}/receipts?")).await.unwrap();
    breaches.extend(check_schedule(&ticks, &bars));
    for (number, (_, task)) in jobs.iter().enumerate() {
        let Some(task) = task else { continue };
        let bar = apis[number % apis.len()].get(&format!("/v1/tasks/{task}")).await.json;
        let job = &ledger.lock().jobs[number];
        let found = [check_outside(job, &bar), check_commands(job, &mark(number), &log, &fired)].concat();
        breaches.extend(found.iter().map(|what| format!("job {number} ({:?}, task {task}): {what}", job.kind)));
    }
    let asked_for = jobs.len() + ticks.iter().filter(|tick| tick["outcome"] == "fired").count();
    breaches.extend((bars.len() != asked_for).then(|| format!("{} tasks exist, not {asked_for}", bars.len())));

    let mut books = ledger.lock();
    let count = |kind, field, value| events(&log, kind).filter(|data| data[field] == value).count();
    books.count("events in the log", log.len());
    books.count("due times of the schedule", ticks.len());
    books.count("model calls cut off by a fault", count("call_settled", "outcome", "lost"));
    books.count("effects cut off by a fault or Stop", count("tool_finished", "status", "unknown"));
    breaches.into_iter().for_each(|breach| books.breach(breach));
}

/// Gives the last tasks of the schedule time to end.
async fn log_at_rest(api: &Api, evidence: &Path) -> Vec<Logged> {
    let mut log = Vec::new();
    for _ in 0..30 {
        let export = api.get("/v1/log/export").await.text;
        fs::write(evidence.join("log.jsonl"), &export).unwrap();
        log.clear();
        for line in export.lines() {
            let record = &serde_json::from_str::<Value>(line).unwrap()["record"];
            log.extend(record["events"].as_array().unwrap().iter().map(|event| Logged {
                stream: record["header"]["stream"].as_str().unwrap().into(),
                kind: event["type"].as_str().unwrap().into(),
                data: event["data"].clone(),
            }));
        }
        if live_tasks(&log).next().is_none() {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    }
    log
}

fn events<'a>(log: &'a [Logged], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    log.iter().filter(move |event| event.kind == kind).map(|event| &event.data)
}

/// Members' tasks included.
fn live_tasks(log: &[Logged]) -> impl Iterator<Item = &String> {
    let mut live = BTreeSet::new();
    for event in log {
        match event.kind.as_str() {
            "task_started" | "task_resumed" => live.insert(&event.stream),
            "task_ended" => live.remove(&event.stream),
            _ => false,
        };
    }
    live.into_iter()
}

/// The bill and the effects.
fn check_outside(job: &Job, bar: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let mut require = |holds: bool, what: String| found.extend((!holds).then_some(what));
    let (billed, spent) = (job.credits_billed, bar["credits"]["spent"].as_f64().unwrap_or_default());
    require(job.kind.endings().iter().any(|state| bar["state"] == *state), format!("it ended wrongly: {bar}"));
    require(billed <= job.kind.budget() as f64 + 1e-6, format!("a bill of {billed} passed the budget"));
    require(billed <= spent + 1e-6, format!("{billed} was billed, and the bar shows only {spent}"));
    for (path, times) in &job.effects {
        require(*times == 1, format!("the effect {path} happened {times} times"));
        let is_allowed = job.kind != Kind::Carded || job.approved.iter().any(|url| url.ends_with(path));
        require(is_allowed, format!("the effect {path} was not approved"));
    }
    if let Some(receipt) = &job.receipt {
        let cancelled = receipt["cancelled"].as_array().unwrap();
        let listed = cancelled.iter().filter(|item| item["kind"] == "model_call").count();
        require(job.calls_after_stop <= listed, format!("a model call after Stop is not on the receipt {receipt}"));
        for path in &job.effects_after_stop {
            let is_listed = receipt["unknown"].to_string().contains(path);
            require(is_listed, format!("the effect {path} after Stop is not on the receipt {receipt}"));
        }
    }
    found
}

/// Each acknowledged command was carried out, and only once.
fn check_commands(job: &Job, mark: &str, log: &[Logged], fired: &[Value]) -> Vec<String> {
    let mut counts = Vec::new();
    if job.kind == Kind::Triggered {
        counts.push(("a firing", fired.iter().filter(|receipt| receipt.to_string().contains(mark)).count()));
    }
    if job.has_note {
        let is_ours = |note: &&Value| note["text"].as_str().is_some_and(|text| text.ends_with(mark));
        counts.push(("a note", events(log, "note_queued").filter(is_ours).count()));
    }
    for card in &job.cards {
        counts.push(("an answer", events(log, "card_answered").filter(|data| data["card"] == *card).count()));
    }
    let wrong = counts.into_iter().filter(|(_, count)| *count != 1);
    wrong.map(|(what, count)| format!("{what} is on record {count} times")).collect()
}

/// Each due time has one receipt, and each firing its task.
fn check_schedule(receipts: &[Value], bars: &[Value]) -> Vec<String> {
    let due = |receipt: &Value| DateTime::parse_from_rfc3339(receipt["at"].as_str().unwrap()).unwrap();
    let mut times = Vec::from_iter(receipts.iter().map(due));
    times.sort();
    let uneven = times.windows(2).filter(|pair| (pair[1] - pair[0]).num_seconds() != SECONDS_BETWEEN_FIRINGS);
    let fired = receipts.iter().filter(|receipt| receipt["outcome"] == "fired");
    let lost = fired.filter(|receipt| !bars.iter().any(|bar| bar["id"] == receipt["task"]));
    let uneven = uneven.map(|pair| format!("the schedule doubled or lost a time: {pair:?}"));
    uneven.chain(lost.map(|receipt| format!("a firing has no task: {receipt}"))).collect()
}
