//! Pause and Stop, against agents that call a tool at every step and so never end a turn.

use deskhand_tests::*;

use crate::{
    tasks::{ANALYST, GOAL, begin_with, work},
    teams::{DESK, PAIR, calls_of, desk, team},
};

/// Once a later write has been answered, whatever the brake left running has had its chance to call.
async fn assert_at_rest(server: &Server, model: &Provider, session: &str) {
    model.idle().await;
    let calls = model.requests().len();
    server.agent("bystander", json!({})).await;
    assert_eq!((&server.get(session).await.ok()["status"], model.requests().len()), (&json!("idle"), calls));
}

#[tokio::test]
async fn pause_lets_the_step_in_flight_finish_and_offers_resume_at_once() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.number {
        3 => work(3).after(&held),
        8 => finish("Done."),
        number => work(number),
    });
    let (server, task) = begin_with(&model).await;
    let colleague = task.by(&server.person("colleague", "editor").await);
    gate.reached().await;
    let bar = colleague.press("pause").await.ok();
    assert_eq!((&bar["pausing"], &bar["actions"]), (&json!(true), &json!(["edit", "resume", "stop"])));
    gate.open();

    task.reaches("paused").await;
    assert_eq!((model.requests().len(), server.get("files/3.md").await.status), (4, 200));
    let timeline = server.items(&format!("{}/timeline", task.path)).await;
    assert_eq!(timeline.iter().find(|entry| entry["kind"] == "pausing").unwrap()["by"], "colleague");
    task.press("resume").await.ok();
    task.reaches("done").await;
}

#[tokio::test]
async fn stop_on_a_chat_drops_its_unread_notes_and_starts_no_call() {
    let model = Provider::script([work(0), stall(), say("Hello again.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    server.say(ANALYST, "Look into ACME").await;
    model.request(1).await;
    let unread = server.say(ANALYST, "And its rivals").await;

    server.task(&server.get(ANALYST).await.ok()["chats"][0]).press("stop").await.ok();
    assert_at_rest(&server, &model, ANALYST).await;
    assert_eq!(model.requests().len(), 2);
    assert_eq!(server.get(&format!("messages/{}", unread["id"].as_str().unwrap())).await.ok()["status"], "cancelled");
    server.say(ANALYST, "Are you there?").await;
    server.hears(ANALYST, "Hello again.").await;
}

#[tokio::test]
async fn the_word_stop_halts_a_running_chat_and_wakes_none() {
    let model = Provider::start(|request| if request.number < 3 { work(request.number) } else { stall() });
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    server.say(ANALYST, "stop").await;
    assert_at_rest(&server, &model, ANALYST).await;
    assert!(model.requests().is_empty());

    server.say(ANALYST, "Look into ACME").await;
    model.request(3).await;
    server.person("colleague", "editor").await.say(ANALYST, "Stop!").await;
    assert_at_rest(&server, &model, ANALYST).await;
    assert_eq!(model.requests().len(), 4);
    server.hears(ANALYST, "Stopped by colleague.").await;
}

#[tokio::test]
async fn the_word_stop_halts_a_side_sessions_task_from_the_agents_page() {
    let model = Provider::script([]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let side = server.post("side-sessions", json!({"agent": "analyst"})).await.ok();
    let given = server.say(&format!("side-sessions/{}", side["name"].as_str().unwrap()), "/task Look into ACME").await;
    model.request(0).await;

    server.say(ANALYST, "stop").await;
    assert_eq!(server.task(&given["task"]).bar().await["state"], "stopped");
    assert_at_rest(&server, &model, ANALYST).await;
}

#[tokio::test]
async fn stopping_a_team_stops_a_member_that_was_only_mentioned() {
    for by_word in [false, true] {
        let model = team(|name, request| match name {
            "bull" if request.offers("finish") => finish("Up."),
            "bull" if request.step < 2 => work(request.number),
            _ => stall(),
        });
        let server = desk(Server::with(&model), &PAIR).await;
        let task = server.give(DESK, json!({"goal": GOAL})).await;
        task.bar_when(|bar| bar["rounds"][0]["assignments"][0]["state"] == "done").await;
        server.say(DESK, "@bull dig deeper").await;
        model.request_where(|request| request.is_from("bull") && request.step == 2).await;

        if by_word {
            drop(server.say(DESK, "stop").await)
        } else {
            drop(task.press("stop").await.ok())
        }
        assert_eq!(task.bar().await["state"], "stopped");
        assert_at_rest(&server, &model, DESK).await;
        assert_eq!(calls_of(&model, "bull").len(), 4);
    }
}
