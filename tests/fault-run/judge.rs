//! Once the faults have stopped, holds what the nodes say against the ledger.

use std::{collections::BTreeSet, fs, path::Path};

use chrono::{DateTime, TimeDelta, Utc};
use deskhand_tests::*;

use crate::{
    client::{SCHEDULED, SECONDS_BETWEEN_FIRINGS},
    facts::{self, Exported},
    front::{Front, Outcome},
    ledger::{Job, Ledger, ROUNDING, marked},
    outside::Outside,
    restore,
    site::Site,
};

pub async fn examine(front: &Front, site: &Site, outside: &Outside, ledger: &Ledger, evidence: &Path) {
    let first_far_jump = ledger.lock().first_far_jump;
    let mut found = check_schedule(front, first_far_jump).await.unwrap_or_else(|what| vec![what]);
    let (log, hanging) = log_at_rest(front, evidence).await;
    found.extend(hanging);
    restore::try_backup(front, ledger, evidence).await;

    let (facts, erased) = {
        let books = ledger.lock();
        (books.facts.clone(), books.erased.clone())
    };
    for (api, node) in front.nodes.iter().zip(&site.nodes) {
        let wrong = facts::check(&facts, api, &log).await.into_iter().chain(damage(api).await);
        let panics =
            Vec::from_iter(node.host.output().lines().filter(|line| line.contains("panicked at")).map(String::from));
        found.extend(wrong.chain(panics).map(|what| format!("{}: {what}", node.host.name)));
        // A node that was down for an erasure cleans itself afterwards.
        let is_clean = async || Ok(traces(&erased, &node.host.disk.folder).await.map_or(Ok(()), Err));
        found.extend(front.until_erased(is_clean).await.err());
    }
    for server in &site.nats {
        found.extend(traces(&erased, &server.disk.folder.join("jetstream/$G/streams")).await);
    }
    found.extend(check_slack(outside));

    let jobs = ledger.lock().jobs.len();
    for number in 0..jobs {
        let (tasks, mut spent) = (ledger.lock().jobs[number].tasks.clone(), None);
        for task in tasks {
            let bar = front.nodes[number % front.nodes.len()].get(&format!("/v1/tasks/{task}")).await.json;
            *spent.get_or_insert(0.0) += bar["credits"]["spent"].as_f64().unwrap_or_default();
        }
        let mut books = ledger.lock();
        check_job(&books.jobs[number], spent).into_iter().for_each(|what| books.fail(number, what));
    }

    let report = front.get("/v1/spend?from=2026-03-01&to=2026-03-31").await.unwrap();
    let (reported, billed) = (report["total"]["credits"].as_f64().unwrap(), outside.model.bill());
    found.extend((billed > reported + 1e-3).then(|| format!("{billed} was billed, and the report shows {reported}")));

    let mut books = ledger.lock();
    found
        .extend(((books.bill() - billed).abs() > 1e-3).then(|| "the ledger missed part of the provider's bill".into()));
    found.extend(
        books.jobs.iter().all(|job| job.effects.is_empty()).then(|| "a run with no effects proves nothing".into()),
    );
    books.count("facts checked on each node", facts.len());
    books.count("events in the log", log.course.len());
    books.count("model calls cut off by a fault", log.count("call_settled", r#""outcome":"lost""#));
    books.count("effects cut off by a fault or Stop", log.count("tool_finished", r#""status":"unknown""#));
    found.into_iter().for_each(|breach| books.breach(breach));
}

pub async fn damage(server: &Api) -> Option<String> {
    // It is refused while the node cleans itself of an erasure.
    let verify = async || Some(server.post("/v1/log/verify", json!({})).await).filter(|it| it.status != 429);
    let verified = eventually("a verification", verify).await;
    let is_sound =
        verified.status == 200 && verified.json["damage"].is_null() && verified.json["damaged_blobs"] == json!([]);
    (!is_sound).then(|| format!("the log does not verify: {}", verified.text))
}

/// Names the files that still hold erased text.
pub async fn traces(erased: &[String], folder: &Path) -> Option<String> {
    if erased.is_empty() {
        return None;
    }
    // NATS leaves such a file if its power is cut while it rewrites a block. No client can remove it.
    let mut grep = tokio::process::Command::new("grep");
    let search = grep.args(["-rlF", "--exclude=*.blk.tmp"]).arg(erased.join("\n")).arg(folder).output().await.unwrap();
    let said = [search.stdout, search.stderr].concat();
    (search.status.code() != Some(1)).then(|| format!("erased text is in {}", String::from_utf8_lossy(&said)))
}

/// Gives the last tasks time to end, members' included, and names those that do not.
async fn log_at_rest(front: &Front, evidence: &Path) -> (Exported, Option<String>) {
    let mut log = Exported::default();
    let has_ended = async || {
        log = Exported::from(&front.nodes[0]).await;
        fs::write(evidence.join("log.jsonl"), &log.text).unwrap();
        let mut live = BTreeSet::new();
        for (stream, event) in &log.course {
            match event.as_str() {
                "task_started" | "task_resumed" | "task_woken" => live.insert(stream),
                // A chat does not end.
                "task_ended" | "task_parked" => live.remove(stream),
                _ => false,
            };
        }
        Ok(if live.is_empty() { Ok(()) } else { Err(format!("{live:?} never end")) })
    };
    let hanging = front.until(has_ended).await.err();
    (log, hanging)
}

/// The bill, the notices, and what arrived after Stop.
fn check_job(job: &Job, spent: Option<f64>) -> Vec<String> {
    let mut found = Vec::new();
    let mut require = |holds: bool, what: String| found.extend((!holds).then_some(what));
    let billed = job.credits_billed;
    require(billed <= job.kind.budget() as f64 + ROUNDING, format!("a bill of {billed} passed the budget"));
    require(
        spent.is_none_or(|spent| billed <= spent + ROUNDING),
        format!("{billed} was billed, and the bar shows {spent:?}"),
    );
    for (topic, ids) in &job.notices {
        require(ids.len() == 1, format!("{topic} was told as {ids:?}"));
    }
    if let Some(receipt) = &job.receipt {
        let listed = receipt["cancelled"].as_array().into_iter().flatten().filter(|item| item["kind"] == "model_call");
        require(
            job.calls_after_stop <= listed.count(),
            format!("a model call after Stop is not on the receipt {receipt}"),
        );
        for path in &job.effects_after_stop {
            let is_listed = receipt["unknown"].to_string().contains(path);
            require(is_listed, format!("the effect {path} after Stop is not on the receipt {receipt}"));
        }
    }
    found
}

/// Nothing was posted twice: no post's key, and no job's bar.
fn check_slack(outside: &Outside) -> Vec<String> {
    let (mut keys, mut bars, seen) = (BTreeSet::new(), BTreeSet::new(), outside.slack.seen.lock());
    let is_doubled = |post: &&Value| {
        let bar = marked(&post["blocks"].to_string()).filter(|_| post["thread_ts"].is_null());
        !keys.insert(post["metadata"].to_string()) || bar.is_some_and(|job| !bars.insert(job))
    };
    seen.messages.iter().filter(is_doubled).map(|post| format!("Slack got a post twice: {post}")).collect()
}

/// It fires again once the clocks are right. No time fires twice, each firing has its task, and until a clock jumps by
/// hours each due time has one receipt.
async fn check_schedule(front: &Front, first_far_jump: Option<DateTime<Utc>>) -> Outcome<Vec<String>> {
    let (tick, due) = (format!("{SCHEDULED}/automations/tick"), |receipt: &Value| {
        receipt["at"].as_str().unwrap().parse::<DateTime<Utc>>().unwrap()
    });
    let is_current =
        |page: &Value| ((due(&page["items"][0]) - crate::clock::now()).num_seconds().abs() < 15).then_some(());
    front.find(&format!("{tick}/receipts?newest_first=true&limit=1"), is_current).await?;
    front.command(Method::PATCH, &tick, json!({"enabled": false})).await?;

    let receipts = front.list(&format!("{tick}/receipts?")).await?;
    let (mut found, mut times) = (Vec::new(), BTreeSet::new());
    for receipt in receipts.iter().filter(|receipt| receipt["outcome"] == "fired") {
        found.extend((!times.insert(due(receipt))).then(|| format!("the schedule fired twice for {receipt}")));
        front.get(&format!("/v1/tasks/{}", receipt["task"].as_str().unwrap())).await?;
    }
    let is_before_it = |time: &DateTime<Utc>| first_far_jump.is_none_or(|jump| *time < jump - TimeDelta::minutes(1));
    let mut even = Vec::from_iter(receipts.iter().map(due).take_while(is_before_it));
    // A firing that was under way gets its receipt after those of the times that were missed behind it.
    let span = even.first().copied()..even.last().copied();
    let overtaken = BTreeSet::from_iter(receipts.iter().map(due))
        .into_iter()
        .filter(|time| span.contains(&Some(*time)) && !even.contains(time));
    even.extend(Vec::from_iter(overtaken));
    even.sort();
    let uneven = even.windows(2).filter(|pair| (pair[1] - pair[0]).num_seconds() != SECONDS_BETWEEN_FIRINGS);
    found.extend(uneven.map(|pair| format!("the schedule doubled or lost a time: {pair:?}")));
    Ok(found)
}
