//! Children that a task creates itself.

use deskhand_tests::*;

use super::*;
use crate::{
    tasks::{assert_says, assert_spent, spent, work},
    teams::{self, DESK, PAIR, calls_of, column, report, step_of},
};

fn delegate(agent: &str) -> Reply {
    call("delegate", child(agent))
}

fn and_wait(reply: Reply) -> Reply {
    reply.and_call("wait_for_children", json!({}))
}

#[tokio::test]
async fn a_child_shares_its_parents_files_and_budget_and_the_parent_waits_for_free() {
    let model = Provider::start(|request| match (request.is_from("top"), request.step) {
        (true, 0) => and_wait(work(1).and_call("delegate", child("middle"))),
        (true, 1) => call("list_children", json!({})),
        (true, _) => finish("Done."),
        (false, 0) => call("read_file", json!({"path": "1.md"})),
        (false, _) => report("middle"),
    });
    let (server, task) = begin(Server::with(&model), json!({"budget": 500})).await;

    assert_spent(&task.reaches("done").await, model.bill());
    assert_says(step_of(&model, "middle", 1).await.news(), "Finding 1");
    assert_says(step_of(&model, "top", 1).await.news(), "Report of middle.");
    assert_says(step_of(&model, "top", 2).await.news(), "middle finished");
    assert_eq!((column(&children(&server, &task).await, "parent"), model.requests().len()), (json!([task.id]), 5));
    assert_eq!(server.items("tasks").await.len(), 1);
}

#[tokio::test]
async fn a_childs_own_budget_binds_its_whole_subtree_and_never_widens_its_parents() {
    for (root_budget, child_budget) in [(1000, 120), (120, 1000)] {
        let model = Provider::start(move |request| match request.step {
            _ if !request.may_call => say("Closing."),
            0 if request.is_from("top") => {
                and_wait(call("delegate", json!({"agent": "middle", "brief": "Dig.", "budget": child_budget})))
            }
            _ if request.is_from("top") => finish("Done."),
            0 if request.is_from("middle") => delegate("bottom"),
            _ => work(request.number).dearest(),
        });
        let (server, task) = begin(Server::with(&model), json!({"budget": root_budget})).await;

        let bar = task.bar_when(|bar| bar["state"] != "working").await;
        let middle = &children(&server, &task).await[0];
        assert!(middle["state"] == "budget_used" && (60.0..=120.0).contains(&spent(middle)), "{middle}");
        assert!(model.bill() <= spent(&bar) + 1e-6 && spent(&bar) <= f64::from(root_budget), "{bar}");
    }
}

#[tokio::test]
async fn a_child_that_ends_first_stops_its_own_children_and_their_spend_stays_on_the_bar() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.step {
        _ if request.is_from("bottom") => stall().dearest(),
        0 if request.is_from("top") => and_wait(delegate("middle")),
        _ if request.is_from("top") => finish("Done."),
        0 => delegate("bottom"),
        _ => call("give_up", json!({"summary": "No data."})).after(&held),
    });
    let (_server, task) = begin(Server::with(&model), json!({})).await;
    step_of(&model, "bottom", 0).await;
    gate.open();

    let bar = task.reaches("done").await;
    model.idle().await;
    assert!(spent(&bar) >= model.bill(), "{} credits were billed for {bar}", model.bill());
}

#[tokio::test]
async fn work_cannot_be_handed_back_up_and_a_task_that_delegates_to_itself_runs_out_of_depth() {
    let model = Provider::start(|request| match (request.is_from("top"), request.step) {
        (true, 0) => and_wait(delegate("middle")),
        (false, 0) => delegate("top"),
        (false, 1) => and_wait(delegate("middle")),
        _ => finish("Done."),
    });
    let (_server, task) = begin(Server::with(&model), json!({})).await;

    task.reaches("done").await;
    let middle = calls_of(&model, "middle");
    assert_eq!((middle.iter().filter(|request| request.step == 0).count(), calls_of(&model, "top").len()), (4, 2));
    assert_says(middle[1].news(), "cannot be handed back");
    assert_eq!(middle.iter().filter(|request| request.mentions("no children at this depth")).count(), 1);
}

#[tokio::test]
async fn a_task_keeps_to_its_capability_and_can_cancel_a_child() {
    let model = Provider::start(|request| {
        let cancel = |result: usize| {
            let id = request.results()[result].split_whitespace().nth(2).unwrap().trim_end_matches('.').to_owned();
            and_wait(call("cancel_child", json!({"id": id})))
        };
        match request.step {
            _ if !request.is_from("top") => stall(),
            0 => delegate("middle"),
            1 => delegate("bottom"),
            2 => finish("Too early."),
            3 => cancel(0),
            4 => call("delegate", json!({"agent": "bottom", "brief": "x".repeat(41)})),
            5 => delegate("stranger"),
            6 => delegate("bottom"),
            7 => cancel(7),
            8 => delegate("middle"),
            _ => finish("Done."),
        }
    });
    let capability = json!({"max_parallel": 1, "max_children": 2, "max_prompt": 40});
    let (server, task) = begin(Server::with(&model), json!({"capability": capability})).await;

    task.reaches("done").await;
    let news = [(2, "at once"), (3, "still working"), (4, "was stopped"), (5, "40"), (6, "no agent"), (9, "in all")];
    for (step, text) in news {
        assert_says(step_of(&model, "top", step).await.news(), text);
    }
    assert_eq!(column(&children(&server, &task).await, "state"), json!(["stopped", "stopped"]));
}

#[tokio::test]
async fn delegating_is_off_until_a_policy_allows_it_and_can_need_approval() {
    let model = Provider::start(|request| match request.step {
        0 if request.is_from("bull") => and_wait(delegate("bear")),
        _ => finish("Done."),
    });
    let server = teams::desk(Server::with(&model), &PAIR).await;
    server.agent("bull", json!({"tools": {"delegate": "ask"}})).await;
    let task = server.give("agents/bull", json!({"goal": GOAL})).await;
    let card = task.card().await;
    assert_eq!((&card["arguments"], children(&server, &task).await), (&child("bear"), json!([])));

    task.answer(&card, "approve").await.ok();
    task.reaches("done").await;
    assert!(!step_of(&model, "bear", 0).await.offers("delegate"));
}

#[tokio::test]
async fn with_delegation_off_neither_a_lead_nor_a_mention_sets_another_agent_to_work() {
    let model = Provider::start(|request| match request.step {
        _ if !request.offers("finish") => say("@bear over to you."),
        0 => call("assign", json!({"assignments": [{"member": "bull", "brief": "Dig."}]})),
        _ => finish("Did it alone."),
    });
    let server = teams::desk(Server::with(&model), &PAIR).await;
    switch_delegation(&server, false).await;
    server.say(DESK, "Hello").await;
    server.hears(DESK, "over to you").await;

    server.give(DESK, json!({"goal": GOAL})).await.reaches("done").await;
    assert_says(step_of(&model, "lead", 1).await.news(), "switched delegation off");
    assert!(model.requests().iter().all(|request| request.is_from("lead")));
}
