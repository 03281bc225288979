//! Notes: publishing, delivery, staying true, and reruns. ACME and its filings are made up.

mod delivery;
mod publishing;
mod recorded;
mod reruns;
mod staying_true;

use deskhand_tests::*;

use crate::{
    feeds::stand_ins::{Outlet, body},
    notices::{KEY, advance, heard, hook, subscribe},
    sources::{NEW, OLD, columns, edgar, figures::company_facts, reading, upload},
    tools::{has, lacks},
};

const NOW: &str = "2025-03-03T15:00:00Z";
const AMENDMENT: &str = "0000000077-25-000007";
const REVENUE: &str = r#"fact("ACME","revenue","FY2024")"#;
const DRAFT: &str = r#"Revenue grew {{ fact("ACME","revenue","FY2024") / fact("ACME","revenue","FY2023") - 1 }} to {{ fact("ACME","revenue","FY2024") | millions }}."#;
const PRINTED: &str = "Revenue grew 25.0% to $1,250 million.";
const AS_FILED: [(i32, u64, &str, &str); 3] = [
    (2023, 1_000_000_000, OLD, "2024-02-01"),
    (2023, 1_000_000_000, NEW, "2025-02-03"),
    (2024, 1_250_000_000, NEW, "2025-02-03"),
];

fn acme() -> Outlet {
    let edgar = edgar();
    list(&edgar, &[], &[]);
    edgar
}

/// Lists these filings and facts after the two annual reports.
fn list(edgar: &Outlet, filings: &[(&str, &str, &str)], facts: &[(i32, u64, &str, &str)]) {
    edgar.on("/companyfacts/", [body(company_facts(&[&AS_FILED, facts].concat()))]);
    let filings = [filings, &[(NEW, "10-K", "2025-02-03T09:00"), (OLD, "10-K", "2024-02-01T09:00")]].concat();
    let filings = json!({ "name": "Anvil Works", "filings": { "recent": columns(&filings), "files": [] } });
    edgar.on("/submissions/", [body(filings)]);
}

fn restate(edgar: &Outlet) {
    list(edgar, &[(AMENDMENT, "10-K/A", "2025-03-03T09:59")], &[(2024, 1_100_000_000, AMENDMENT, "2025-03-03")]);
}

fn press(edgar: &Outlet, setup: Setup) -> Setup {
    reading(edgar, setup).env("DESKHAND_NOTICES_KEY", KEY).flags(&["--test-clock", NOW])
}

/// Gives the note's path.
async fn publish(api: &Api, title: &str, body: &str) -> String {
    path_of(&api.post("notes", json!({ "title": title, "body": body })).await.ok())
}

fn path_of(note: &Value) -> String {
    format!("notes/{}", note["id"].as_str().unwrap())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// Lets minutes pass until the server has found it out by itself.
async fn becomes(server: &Server, note: &str, state: &str) -> Value {
    eventually(format!("{note} to be {state}"), async || {
        advance(server, "1m").await;
        Some(server.get(note).await.ok()).filter(|note| note["state"] == state)
    })
    .await
}

fn draft_and_publish(content: &str) -> Reply {
    call("write_file", json!({ "path": "acme.md", "content": format!("# Anvils\n\n{content}") }))
        .and_call("publish", json!({ "path": "acme.md" }))
}

/// The types of the notices that reached this path, once nothing waits to be sent there.
async fn told(server: &Server, subscription: &str, sink: &Sink, path: &str) -> Vec<String> {
    server.post(&format!("{subscription}/test"), json!({})).await.ok();
    server.get_when(subscription, |subscription| subscription["waiting"] == 0).await;
    heard(sink, path).iter().map(|notice| text(&notice["type"]).to_owned()).filter(|kind| kind != "test").collect()
}
