//! Tasks: states, controls, cards, pauses and budgets.

mod access;
mod bar;
mod budgets;
mod cards;
mod controls;
mod notes;
mod outages;
mod pauses;
mod reads;
mod versions;

use deskhand_tests::*;

pub(crate) const ANALYST: &str = "agents/analyst";
pub(crate) const GOAL: &str = "Find the last close of ACME";

/// Starts a server with the agent `analyst`, and gives it a task. The goal is [`GOAL`] unless `terms` has one.
pub(crate) async fn begin(setup: Setup, agent: Value, terms: Value) -> (Server, Task) {
    let server = setup.start().await;
    server.agent("analyst", agent).await;
    let task = give(&server, terms).await;
    (server, task)
}

/// With every default.
pub(crate) async fn begin_with(model: &Provider) -> (Server, Task) {
    begin(Server::with(model), json!({}), json!({})).await
}

pub(crate) async fn give(person: &Api, mut terms: Value) -> Task {
    terms.as_object_mut().unwrap().entry("goal").or_insert(GOAL.into());
    person.give(ANALYST, terms).await
}

/// A step that counts as progress, as long as `number` is new.
pub(crate) fn work(number: usize) -> Reply {
    call("write_file", json!({"path": format!("{number}.md"), "content": format!("Finding {number}")}))
}

/// The first step of a complex task.
pub(crate) fn requirements() -> Reply {
    let requirement =
        json!({"dimension": "scope", "requirement": "Use two sources", "done_when": "They agree", "status": "pending"});
    call("set_requirements", json!({"requirements": [requirement]}))
}

pub(crate) fn choices() -> Reply {
    let choices = json!([
        {"text": "Buy the data"},
        {"text": "Use last week's", "recommended": true},
        {"text": "Drop it", "ends_task": true},
    ]);
    call("offer_choices", json!({"summary": "The feed is closed.", "choices": choices, "needs": "data"}))
}

pub(crate) fn give_up() -> Reply {
    call("give_up", json!({"summary": "ACME is not listed.", "needs": "impossible"}))
}

pub(crate) fn spent(bar: &Value) -> f64 {
    bar["credits"]["spent"].as_f64().unwrap()
}

#[track_caller]
pub(crate) fn assert_spent(bar: &Value, credits: f64) {
    assert!((spent(bar) - credits).abs() < 1e-6, "{credits} credits were expected in {bar}");
}

#[track_caller]
pub(crate) fn assert_says(value: impl ToString, text: &str) {
    let value = value.to_string();
    assert!(value.contains(text), "{text:?} is not in {value}");
}
