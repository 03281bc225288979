//! Caps and budgets that are set or lowered while tasks are spending.

use deskhand_tests::*;

use crate::{
    tasks::{GOAL, assert_says, begin, give, spent, work},
    teams::{DESK, PAIR, desk, one_round, team},
};

/// Works at every step, and waits at the gate in the call of this number.
fn held_at(number: usize, gate: &Gate) -> Provider {
    let gate = gate.clone();
    Provider::start(move |request| match request.may_call {
        true if request.number == number => work(number).after(&gate),
        true => work(request.number),
        false => say("Out of money."),
    })
}

#[tokio::test]
async fn a_lowered_cap_takes_back_what_was_drawn_ahead() {
    for (path, field, reason) in [
        ("/v1/projects/default", "monthly_cap", "monthly_cap"),
        ("/v1/workspace", "monthly_cap", "monthly_cap"),
        ("/v1/workspace", "daily_requests", "daily_requests"),
    ] {
        let gate = Gate::new();
        let model = held_at(1, &gate);
        let server = Server::start(&model).await;
        server.agent("analyst", json!({})).await;
        server.patch(path, json!({field: 5000})).await.ok();
        let task = give(&server, json!({})).await;
        gate.reached().await;
        server.patch(path, json!({field: 1})).await.ok();
        gate.open();
        assert_eq!((&task.reaches("paused").await["pause_reason"], model.requests().len()), (&json!(reason), 2));
    }
}

#[tokio::test]
async fn a_new_cap_counts_the_calls_in_flight() {
    for (field, limit) in [("daily_requests", 25), ("monthly_cap", 300)] {
        let gate = Gate::new();
        let held = gate.clone();
        let model = Provider::start(move |request| work(request.number).after(&held));
        let (server, mut tasks) = (Server::start(&model).await, Vec::new());
        for agent in (0..20).map(|number| format!("agent-{number}")) {
            server.agent(&agent, json!({})).await;
            tasks.push(server.give(&format!("agents/{agent}"), json!({"goal": GOAL})).await);
        }
        gate.reached_by(20).await;
        server.patch("/v1/workspace", json!({field: limit})).await.ok();
        gate.open();
        for task in &tasks {
            task.reaches("paused").await;
        }
        match field {
            "daily_requests" => assert_eq!(model.requests().len(), 25),
            _ => assert!((285.0..=300.0).contains(&model.bill()), "{}", model.bill()),
        }
    }
}

#[tokio::test]
async fn a_member_that_meets_a_cap_pauses_its_team_and_goes_on_after_resume() {
    let model = team(|_, request| if request.step < 4 { work(request.number) } else { finish("Found.") });
    let server = desk(Server::with(&model), &PAIR).await;
    server.patch("/v1/workspace", json!({"daily_requests": 4})).await.ok();
    let task = server.give(DESK, json!({"goal": GOAL})).await;
    assert_eq!((&task.reaches("paused").await["pause_reason"], model.requests().len()), (&json!("daily_requests"), 4));
    task.cannot_resume("daily_requests").await;

    server.patch("/v1/workspace", json!({"daily_requests": 100})).await.ok();
    task.press("resume").await.ok();
    let bar = task.reaches("done").await;
    for assignment in bar["rounds"][0]["assignments"].as_array().unwrap() {
        assert_eq!((&assignment["verdict"], &assignment["attempt"]), (&json!("accept"), &json!(1)));
    }
}

#[tokio::test]
async fn a_budget_lowered_under_a_reservation_lets_the_call_settle() {
    let gate = Gate::new();
    let model = Provider::script([work(0).tokens(2400, 0), finish("Done.").tokens(500, 0).after(&gate)]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 100})).await;
    gate.reached().await;
    // The model can be asked before the read models show the reservation.
    eventually("the preview to tell of the call", async || {
        let preview = server.patch(&format!("{}?preview=true", task.path), json!({"budget": 4})).await;
        preview.text.contains("will settle").then_some(())
    })
    .await;
    assert_eq!(task.edit(json!({"budget": 4})).await.ok()["state"], "working");
    gate.open();
    let bar = task.bar_when(|bar| bar["state"] != "working").await;
    assert!(bar["credits"]["budget"] == 4 && (2.9..=4.0).contains(&spent(&bar)), "{bar}");
    assert!((spent(&bar) - model.bill()).abs() < 1e-6);
}

#[tokio::test]
async fn a_teams_lowered_budget_takes_back_what_its_members_hold() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.is_from("lead") {
        true => one_round(request, &PAIR),
        false => work(request.number).after(&held),
    });
    let server = desk(Server::with(&model), &PAIR).await;
    let task = server.give(DESK, json!({"goal": GOAL, "budget": 500})).await;
    gate.reached_by(2).await;
    task.edit(json!({"budget": 1})).await.ok();
    gate.open();
    let bar = task.reaches("budget_used").await;
    assert_eq!((&bar["credits"]["budget"], model.requests().len()), (&json!(1), 3));

    let raised = task.press("add-budget").await.ok();
    assert!(raised["credits"]["budget"].as_f64().unwrap() >= spent(&bar) + 1.0, "{raised}");
}

#[tokio::test]
async fn a_small_budget_gets_less_of_a_long_output_and_says_what_a_step_needs() {
    let model = Provider::script([call("read_file", json!({"path": "10-k.txt"})), finish("Read.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let filing = "Net sales rose in every segment.\n".repeat(10_000);
    Answer::to(server.request(reqwest::Method::PUT, "files/10-k.txt").body(filing)).await.ok();
    let bar = give(&server, json!({"budget": 20})).await.reaches("done").await;
    let handed = model.request(1).await.news();
    assert!(handed.len() > 2000 && handed.contains("read_output") && spent(&bar) <= 20.0, "{handed}");

    let task = give(&server, json!({"budget": 1})).await;
    let bar = task.reaches("budget_used").await;
    let needed = bar["credits"]["needed"].as_u64().unwrap();
    assert_says(&bar["summary"], &format!("needs {needed} more credits"));
    give(&server, json!({"budget": 1 + needed})).await;
    assert!(model.request(2).await.may_call);
}
