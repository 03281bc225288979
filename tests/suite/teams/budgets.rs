//! One hard budget, and one daily cap, over tasks that spend in parallel.

use std::time::Duration;

use deskhand_tests::*;

use super::*;
use crate::tasks::{assert_says, assert_spent, spent, work};

const FIVE: [&str; 5] = ["m0", "m1", "m2", "m3", "m4"];

/// Each member reports after its own number of steps, and every call is billed at the most that it can be.
fn spenders(steps: [usize; 5]) -> Provider {
    Provider::start(move |request| {
        let reply = match FIVE.iter().position(|name| request.is_from(name)) {
            _ if !request.may_call => say("Closing."),
            None => one_round(request, &FIVE),
            Some(member) if request.step < steps[member] => work(member * 1000 + request.step),
            Some(member) => report(FIVE[member]),
        };
        reply.dearest()
    })
}

/// Kills the server a few model calls apart, until the task has ended.
async fn kill_at_random(server: &mut Server, model: &Provider, task: &Task, seed: u64) -> Value {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..4 {
        let calls = model.requests().len() + random.usize(1..6);
        task.bar_when(|bar| bar["state"] != "working" || model.requests().len() >= calls).await;
        tokio::time::sleep(Duration::from_micros(random.u64(..5000))).await;
        server.restart().await;
    }
    task.bar_when(|bar| bar["state"] != "working").await
}

/// Each member's ending is in the channel once, and the lead has it.
async fn assert_no_report_lost(server: &Server, task: &Task) {
    let bar = task.bar_when(|bar| assigned(bar, "report").as_array().unwrap().iter().all(Value::is_string)).await;
    let members = Value::from(server.items(&format!("{}/children", task.path)).await);
    assert_eq!(assigned(&bar, "report"), column(&members, "summary"));
    let messages = server.items(&format!("{DESK}/messages")).await.into_iter();
    let mut authors = Vec::from_iter(messages.filter(|it| it["kind"] == "report").map(|it| it["author"].clone()));
    authors.sort_by_key(Value::to_string);
    assert_eq!(authors, FIVE);
}

#[tokio::test]
async fn five_members_killed_at_random_moments_never_pass_the_budget_or_lose_a_report() {
    for (seed, budget) in [(1, 150), (2, 320), (3, 600)] {
        let model = spenders([1, 3, usize::MAX, usize::MAX, usize::MAX]);
        let mut server = desk(Server::with(&model), &FIVE).await;
        let task = server.give(DESK, json!({"goal": GOAL, "budget": budget})).await;

        let ended = kill_at_random(&mut server, &model, &task, seed).await;
        assert_no_report_lost(&server, &task).await;
        let (bar, bill) = (task.bar().await, model.bill());
        assert!(ended["state"] == "budget_used" || ended["state"] == "done", "seed {seed}: {ended}");
        assert!(bill <= spent(&bar) + 1e-6 && spent(&bar) <= f64::from(budget), "seed {seed}: {bill} for {bar}");
        assert!(spent(&bar) > f64::from(budget) * 0.8, "seed {seed} left much unspent: {bar}");
        assert_eq!(assigned(&bar, "state")[4], "budget_used", "seed {seed}");
    }
}

#[tokio::test]
async fn a_team_killed_at_random_moments_goes_on_where_it_was() {
    for seed in [4, 5] {
        let model = spenders([2, 3, 4, 5, 6]);
        let mut server = desk(Server::with(&model), &FIVE).await;
        let task = server.give(DESK, json!({"goal": GOAL, "budget": 5000})).await;

        let bar = kill_at_random(&mut server, &model, &task, seed).await;
        assert_eq!((&bar["state"], assigned(&bar, "verdict")), (&json!("done"), Value::from(vec!["accept"; 5])));
        assert_no_report_lost(&server, &task).await;
        let last = calls_of(&model, "lead").pop().unwrap();
        assert_eq!((last.step, FIVE.map(|member| last.count(&format!("Report of {member}.")))), (2, [1; 5]));
        assert!(model.bill() <= spent(&bar) + 1e-6, "seed {seed}");
    }
}

#[tokio::test]
async fn a_team_out_of_budget_sums_up_and_goes_on_when_more_is_added() {
    let model = Provider::start(|request| match request.is_from("lead") {
        _ if !request.may_call => say("Closing."),
        true => one_round(request, &PAIR),
        false => work(request.number),
    });
    let server = desk(Server::with(&model), &PAIR).await;
    let task = server.give(DESK, json!({"goal": GOAL, "budget": 40})).await;

    let bar = task.bar_when(|bar| bar["state"] != "working").await;
    assert_eq!(assigned(&bar, "state"), json!(["budget_used", "budget_used"]));
    assert_says(calls_of(&model, "lead")[1].news(), "FAILED, because the budget is used");
    assert_eq!((&bar["state"], &bar["summary"]), (&json!("budget_used"), &json!("Closing.")));
    assert!(model.bill() <= 40.0);
    assert_spent(&bar, model.bill());

    task.press("add-budget").await.ok();
    assert_eq!(assigned(&task.reaches("done").await, "verdict"), json!(["drop", "drop"]));
}

#[tokio::test]
async fn parallel_tasks_and_members_share_the_daily_requests_to_the_last_one() {
    let model = Provider::start(|request| if request.is_from("lead") { assign(&PAIR) } else { work(request.number) });
    let server = desk(Server::with(&model).flags(&["--test-clock", "2026-01-05T12:00:00Z"]), &PAIR).await;
    server.patch("/v1/workspace", json!({"daily_requests": 21})).await.ok();
    let give = async |session| server.give(session, json!({"goal": GOAL})).await;
    let tasks: [Task; 3] = tokio::join!(give(DESK), give("agents/bull"), give("agents/bear")).into();
    for task in &tasks {
        assert_eq!(task.reaches("paused").await["pause_reason"], "daily_requests");
    }
    assert_eq!(model.requests().len(), 21);
    tasks[1].cannot_resume("daily_requests").await;

    server.post("/v1/clock", json!({"advance": "1d"})).await.ok();
    tasks[1].press("resume").await.ok();
    tasks[1].reaches("paused").await;
    assert_eq!(model.requests().len(), 42);
}
