//! Outside agents, which hold a task's capability as a token.

use deskhand_tests::*;
use futures_util::future::join_all;

use super::*;
use crate::{
    tasks::{assert_says, work},
    teams::{column, report, step_of},
};

async fn token(server: &Server, task: &Task, terms: Value) -> Api {
    server.with_token(task.post("tokens", terms).await.ok()["token"].as_str().unwrap())
}

/// Creates a child as `holder`.
async fn spawn(holder: &Api, parent: &Task, agent: &str) -> Task {
    holder.task(&parent.by(holder).post("children", child(agent)).await.ok()["id"])
}

fn note() -> Value {
    json!({"text": "Use euros."})
}

#[tokio::test]
async fn an_outside_agent_creates_prompts_and_awaits_a_child() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.step {
        _ if request.is_from("top") => stall(),
        0 => work(0).after(&held),
        _ => report("middle"),
    });
    let (server, task) = begin(Server::with(&model), json!({})).await;
    let outside = token(&server, &task, json!({"capability": {"max_children": 1}})).await;
    let create = async || outside.post_once(&format!("{}/children", task.path), "key", child("middle")).await.ok();
    let middle = outside.task(&create().await["id"]);
    assert_eq!(create().await["id"], middle.id);
    gate.reached().await;
    middle.post("messages", note()).await.ok();
    gate.open();

    assert_eq!(outside.get(&format!("{}?wait=50s", middle.path)).await.ok()["summary"], "Report of middle.");
    assert_says(step_of(&model, "middle", 1).await.news(), "<data source=\"message from top\">\nUse euros.");
    let mut command = server.command(&["task", "children", &task.id, "--json"]);
    command.env("DESKHAND_TOKEN", &outside.token);
    assert_says(Output::of(command).await.json(), &middle.id);

    // Words for a child that has ended must not climb to what the token cannot prompt.
    middle.post("messages", note()).await.refused(409, "wrong_state");
    assert_eq!(middle.press("cancel-tree").await.ok()["state"], "done");
}

#[tokio::test]
async fn a_token_answers_no_card_and_reaches_nothing_outside_its_subtree() {
    let sink = Sink::start();
    let order = sink.call("POST", "/orders");
    let model = Provider::start(move |request| if request.is_from("bottom") { order.clone() } else { stall() });
    let (server, top) = begin(Server::with(&model).allow(&sink), json!({})).await;
    let (middle, sibling) = (spawn(&server, &top, "middle").await, spawn(&server, &top, "middle").await);
    let outside = token(&server, &middle, json!({})).await;
    let bottom = spawn(&outside, &middle, "bottom").await;
    let card = top.card().await;

    bottom.answer(&card, "approve").await.refused(403, "forbidden");
    bottom.post("messages", json!({"text": "Approved.", "answers_cards": true})).await.ok();
    for control in ["tokens", "pause", "add-budget"] {
        bottom.press(control).await.refused(403, "forbidden");
    }
    for other in [top.by(&outside), sibling.by(&outside)] {
        outside.get(&other.path).await.refused(404, "not_found");
        other.press("cancel-tree").await.refused(404, "not_found");
        other.post("children", child("bottom")).await.refused(404, "not_found");
        other.post("messages", note()).await.refused(404, "not_found");
    }
    for path in ["tasks", "agents/top/messages", "files", "/v1/inbox"] {
        outside.get(path).await.refused(403, "forbidden");
    }
    middle.by(&outside).post("messages", note()).await.refused(409, "cycle");
    bottom.post("children", child("top")).await.refused(409, "cycle");
    assert!(top.card().await["id"] == card["id"] && sink.requests().is_empty());
}

#[tokio::test]
async fn a_token_is_held_to_its_commands_its_prompt_size_and_its_life() {
    let model = Provider::script([]);
    let setup = Server::with(&model).flags(&["--test-clock", "2026-01-05T12:00:00Z"]);
    let (server, task) = begin(setup, json!({"capability": {"max_prompt": 20}})).await;
    let middle = spawn(&server, &task, "middle").await;
    let reader = token(&server, &task, json!({"capability": {"commands": ["read"]}, "expires_in": "10m"})).await;
    assert_eq!(middle.by(&reader).bar().await["actions"], json!([]));
    middle.by(&reader).post("children", child("bottom")).await.refused(403, "forbidden");
    middle.by(&reader).post("messages", note()).await.refused(403, "forbidden");
    middle.by(&reader).press("cancel-tree").await.refused(403, "forbidden");

    let wider = middle.by(&token(&server, &task, json!({"capability": {"max_prompt": 1000}})).await);
    assert_says(wider.post("messages", json!({"text": "x".repeat(21)})).await.invalid(), "20");
    assert_says(wider.post("children", json!({"agent": "bottom", "brief": "x".repeat(21)})).await.invalid(), "20");

    server.post("/v1/clock", json!({"advance": "11m"})).await.ok();
    reader.get(&task.path).await.refused(401, "unauthenticated");
}

#[tokio::test]
async fn a_tokens_depth_counts_from_its_own_task() {
    let model = Provider::script([]);
    let (server, task) = begin(Server::with(&model), json!({})).await;
    let earlier = spawn(&server, &task, "middle").await;
    let outside = token(&server, &task, json!({"capability": {"max_depth": 1}})).await;
    let own = spawn(&outside, &task, "middle").await;

    for parent in [own.by(&outside), own.by(&server), earlier.by(&outside)] {
        parent.post("children", child("bottom")).await.refused(409, "capability_exceeded");
    }
}

#[tokio::test]
async fn requests_that_arrive_together_cannot_pass_a_tokens_width() {
    let model = Provider::script([]);
    let (server, task) = begin(Server::with(&model), json!({})).await;
    let held = task.by(&token(&server, &task, json!({"capability": {"max_parallel": 2}})).await);

    let answers = join_all((0..16).map(|_| held.post("children", child("middle")))).await;
    assert_eq!(answers.iter().filter(|answer| answer.json["code"] == "capability_exceeded").count(), 14);
    assert_eq!(column(&children(&server, &task).await, "state"), json!(["working", "working"]));
}

#[tokio::test]
async fn cancel_tree_stops_one_subtree_from_the_top_down_and_is_safe_to_repeat() {
    let model = Provider::script([]);
    let (mut server, top) = begin(Server::with(&model), json!({})).await;
    let outside = token(&server, &top, json!({})).await;
    let (middle, sibling) = (spawn(&outside, &top, "middle").await, spawn(&outside, &top, "middle").await);
    let bottom = spawn(&outside, &middle, "bottom").await;
    model.request(3).await;

    let receipt = middle.press("cancel-tree").await.ok()["receipt"].clone();
    assert_eq!(column(&receipt["cancelled"], "task"), json!([middle.id, bottom.id]));
    until("both calls to be hung up", || model.open_calls() == 2).await;
    server.restart().await;
    assert_eq!(middle.press("cancel-tree").await.ok()["receipt"], receipt);
    bottom.post("children", child("bottom")).await.refused(409, "wrong_state");
    let bars = json!([top.bar().await, sibling.bar().await, middle.bar().await, bottom.bar().await]);
    assert_eq!(column(&bars, "state"), json!(["working", "working", "stopped", "stopped"]));
}

#[tokio::test]
async fn with_delegation_off_nothing_new_starts_but_reading_waiting_and_cancelling_work() {
    let model = Provider::script([]);
    let (server, task) = begin(Server::with(&model), json!({})).await;
    let outside = token(&server, &task, json!({})).await;
    let middle = spawn(&outside, &task, "middle").await;
    let editor = server.person("editor", "editor").await;
    editor.patch("/v1/projects/default", json!({"delegation": false})).await.refused(403, "forbidden");
    switch_delegation(&server, false).await;

    for holder in [&outside, &editor] {
        task.by(holder).post("children", child("bottom")).await.refused(409, "delegation_off");
    }
    middle.post("messages", note()).await.refused(409, "delegation_off");
    middle.by(&editor).post("messages", note()).await.ok();
    let wait = format!("{}?wait=50s", middle.path);
    let (waited, cancelled) = tokio::join!(outside.get(&wait), middle.press("cancel-tree"));
    assert_eq!([&waited.ok()["state"], &cancelled.ok()["state"]], ["stopped", "stopped"]);
    assert_eq!(column(&children(&outside, &task).await, "id"), json!([middle.id]));

    switch_delegation(&server, true).await;
    spawn(&outside, &task, "bottom").await;
}
