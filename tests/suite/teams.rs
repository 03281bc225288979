//! Channels and their leads.

mod budgets;
mod commands;
mod controls;
mod failures;
mod reports;
mod rounds;

use std::sync::Arc;

use deskhand_tests::*;

use crate::tasks::GOAL;

pub(crate) const DESK: &str = "channels/desk";
pub(crate) const PAIR: [&str; 2] = ["bull", "bear"];

/// Starts a server with the channel `desk`, where `lead` leads the members.
pub(crate) async fn desk(setup: Setup, members: &[impl AsRef<str>]) -> Server {
    let server = setup.start().await;
    let members = Vec::from_iter(members.iter().map(AsRef::as_ref));
    for agent in members.iter().chain(&["lead"]) {
        server.agent(agent, json!({})).await;
    }
    server.put(DESK, json!({"lead": "lead", "members": members})).await.ok();
    server
}

/// Gives the pair's channel a task with every default.
pub(crate) async fn begin(setup: Setup) -> (Server, Task) {
    let server = desk(setup, &PAIR).await;
    let task = server.give(DESK, json!({"goal": GOAL})).await;
    (server, task)
}

pub(crate) fn assign(members: &[impl AsRef<str>]) -> Reply {
    let brief = |member: &str| json!({"member": member, "brief": format!("Brief for {member}.")});
    call("assign", json!({"assignments": Vec::from_iter(members.iter().map(AsRef::as_ref).map(brief))}))
}

pub(crate) fn review(members: &[impl AsRef<str>], verdict: &str) -> Reply {
    let judge = |member: &str| json!({"member": member, "verdict": verdict, "feedback": "Add a source."});
    call("review", json!({"verdicts": Vec::from_iter(members.iter().map(AsRef::as_ref).map(judge))}))
}

/// A lead that assigns once, waits for the reports, accepts them all and finishes.
pub(crate) fn one_round(request: &Request, members: &[impl AsRef<str>]) -> Reply {
    match () {
        () if !request.has_called("assign") => assign(members),
        () if !request.mentions("The reports are in") => say("Waiting."),
        () if !request.has_called("review") => review(members, "accept"),
        () => finish("The team is done."),
    }
}

/// The pair's lead runs one round, and `member` plays the others.
pub(crate) fn team(mut member: impl FnMut(&str, &Request) -> Reply + Send + 'static) -> Provider {
    Provider::start(move |request| match PAIR.into_iter().find(|name| request.is_from(name)) {
        Some(name) => member(name, request),
        None => one_round(request, &PAIR),
    })
}

pub(crate) fn report(member: &str) -> Reply {
    finish(&format!("Report of {member}."))
}

pub(crate) fn calls_of(model: &Provider, agent: &str) -> Vec<Arc<Request>> {
    model.requests().into_iter().filter(|request| request.is_from(agent)).collect()
}

/// Waits for the agent's request that has `step` replies before it.
pub(crate) async fn step_of(model: &Provider, agent: &str, step: usize) -> Arc<Request> {
    model.request_where(|request| request.is_from(agent) && request.step == step).await
}

/// One field of each item.
pub(crate) fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

/// One field of each assignment in the last round.
fn assigned(bar: &Value, field: &str) -> Value {
    let last = bar["rounds"].as_array().and_then(|rounds| rounds.last());
    last.map_or(Value::Null, |round| column(&round["assignments"], field))
}
