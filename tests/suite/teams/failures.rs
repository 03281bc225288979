//! Nothing that happens to a member hangs a round, or passes for a success.

use deskhand_tests::*;

use super::*;
use crate::tasks::assert_says;

/// The lead accepts every report, so only the rules can keep a failure from counting.
async fn assert_bear_failed(server: &Server, model: &Provider, task: &Task, state: &str, cause: &str) {
    let bar = task.reaches("done").await;
    assert_eq!(assigned(&bar, "state"), json!(["done", state]));
    assert_eq!(assigned(&bar, "verdict"), json!(["accept", "drop"]));
    let lead = calls_of(model, "lead");
    assert!(lead.len() == 3 && lead[1].mentions("bull finished") && !lead[1].mentions("bear finished"));
    assert_says(lead[1].news(), cause);
    let posted = server.hears(DESK, cause).await;
    assert!(posted["text"].as_str().unwrap().to_lowercase().starts_with(state), "{posted}");
}

fn where_bear(mut does: impl FnMut() -> Reply + Send + 'static) -> Provider {
    team(move |name, _| if name == "bear" { does() } else { report(name) })
}

#[tokio::test]
async fn a_member_that_fails_rambles_loops_falls_silent_or_gives_up_is_reported_as_stuck() {
    let cases = [
        (fail(400, "No such model."), "No such model."),
        (fail(500, "Broken."), "Broken."),
        (say("All done, I think."), "used no tool"),
        (say(""), "used no tool"),
        (call("read_file", json!({"path": "missing.md"})), "repeated a call"),
        (call("give_up", json!({"summary": "A complete success."})), "A complete success."),
    ];
    for (reply, cause) in cases {
        let model = where_bear(move || reply.clone());
        let (server, task) = begin(Server::with(&model)).await;
        assert_bear_failed(&server, &model, &task, "stuck", cause).await;
    }
}

#[tokio::test]
async fn a_member_that_hangs_runs_out_of_time_also_across_a_restart() {
    let model = where_bear(stall);
    let setup = Server::with(&model).flags(&["--test-clock", "2026-01-05T12:00:00Z"]);
    let (mut server, task) = begin(setup).await;
    server.hears(DESK, "Report of bull.").await;
    step_of(&model, "bear", 0).await;
    server.restart().await;
    until("the lost call to be made again", || calls_of(&model, "bear").len() == 2).await;
    let unread = server.say(DESK, "@bear are you there?").await;
    server.post("/v1/clock", json!({"advance": "61m"})).await.ok();

    assert_bear_failed(&server, &model, &task, "stuck", "ran out of time").await;
    model.idle().await;
    assert_eq!(server.get(&format!("messages/{}", unread["id"].as_str().unwrap())).await.ok()["status"], "failed");
}

#[tokio::test]
async fn waiting_for_a_person_does_not_use_up_a_members_time() {
    let sink = Sink::start();
    let order = sink.call("POST", "/orders");
    let model = team(move |name, request| if request.step == 0 { order.clone() } else { report(name) });
    let (server, task) =
        begin(Server::with(&model).allow(&sink).flags(&["--test-clock", "2026-01-05T12:00:00Z"])).await;
    let cards = column(&task.bar_when(|bar| bar["cards"][1].is_object()).await["cards"], "id");
    server.post("/v1/clock", json!({"advance": "3d"})).await.ok();

    task.post("cards", json!({"cards": cards, "decision": "approve"})).await.ok();
    assert_eq!(assigned(&task.reaches("done").await, "state"), json!(["done", "done"]));
}

#[tokio::test]
async fn a_member_that_is_removed_or_stopped_in_the_middle_of_a_call_is_reported() {
    let cases = [("stuck", "Agent bear was removed"), ("stuck", "removed from channel"), ("stopped", "Stopped by")];
    for (number, (state, cause)) in cases.into_iter().enumerate() {
        let model = where_bear(stall);
        let (server, task) = begin(Server::with(&model)).await;
        step_of(&model, "bear", 0).await;
        match number {
            0 => server.delete("agents/bear").await.ok(),
            1 => server.put(DESK, json!({"lead": "lead", "members": ["bull"]})).await.ok(),
            _ => server.task(&assigned(&task.bar().await, "task")[1]).press("stop").await.ok(),
        };
        assert_bear_failed(&server, &model, &task, state, cause).await;
        model.idle().await;
    }
}

#[tokio::test]
async fn a_member_that_is_removed_with_a_card_open_takes_the_card_with_it() {
    let sink = Sink::start();
    let order = sink.call("POST", "/orders");
    let model = where_bear(move || order.clone());
    let (server, task) = begin(Server::with(&model).allow(&sink)).await;
    let card = task.card().await;
    server.delete("agents/bear").await.ok();

    assert_bear_failed(&server, &model, &task, "stuck", "was removed").await;
    task.answer(&card, "approve").await.refused(409, "card_closed");
    assert!(sink.requests().is_empty());
}

#[tokio::test]
async fn a_team_that_loses_its_lead_pauses_and_goes_on_under_another() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = team(move |name, _| report(name).after(&held));
    let (server, task) = begin(Server::with(&model)).await;
    gate.reached_by(2).await;
    server.delete("agents/lead").await.ok();
    assert_eq!(task.reaches("paused").await["pause_reason"], "team_gone");
    task.press("resume").await.refused(409, "team_gone");
    gate.open();

    server.agent("deputy", json!({})).await;
    server.put(DESK, json!({"lead": "deputy", "members": PAIR})).await.ok();
    task.press("resume").await.ok();
    assert_eq!(task.reaches("done").await["agent"], "deputy");
    assert_says(step_of(&model, "deputy", 1).await.news(), "Report of bear.");
}
