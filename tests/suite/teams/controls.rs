//! Cards, notes and buttons that reach the whole team.

use deskhand_tests::*;

use super::*;
use crate::tasks::{assert_says, spent, work};

#[tokio::test]
async fn approve_all_covers_the_cards_that_were_seen_and_no_later_one() {
    let (sink, late) = (Sink::start(), Gate::new());
    let (url, held) = (sink.url(""), late.clone());
    let post = move |path: &str| json!({"method": "POST", "url": format!("{url}/{path}")});
    let model = team(move |name, request| match (name, request.step) {
        ("bull", 0) => call("http_request", post("one")).and_call("http_request", post("two")),
        ("bear", 0) => call("http_request", post("late")).after(&held),
        _ => report(name),
    });
    let (server, task) = begin(Server::with(&model).allow(&sink)).await;
    let seen = task.bar_when(|bar| bar["cards"][1].is_object()).await;
    assert_eq!(
        (&seen["state"], &seen["actions"]),
        (&json!("waiting"), &json!(["edit", "pause", "stop", "approve_all"]))
    );
    late.open();
    let all = task.bar_when(|bar| bar["cards"][2].is_object()).await;
    assert_eq!(column(&all["cards"], "agent"), json!(["bull", "bull", "bear"]));

    let approve = |cards: Value| json!({"cards": cards, "decision": "approve"});
    let viewer = server.person("viewer", "viewer").await;
    task.by(&viewer).post("cards", approve(column(&seen["cards"], "id"))).await.refused(403, "forbidden");
    task.post("cards", approve(json!([all["cards"][2]["id"], task.id]))).await.refused(409, "card_closed");
    for _ in 0..2 {
        let bar = task.post("cards", approve(column(&seen["cards"], "id"))).await.ok();
        assert_eq!((column(&bar["cards"], "agent"), &bar["actions"][3]), (json!(["bear"]), &Value::Null));
    }
    task.answer(&all["cards"][2], "deny").await.ok();
    task.reaches("done").await;
    let mut paths = Vec::from_iter(sink.requests().into_iter().map(|request| request.path));
    paths.sort();
    assert_eq!(paths, ["/one", "/two"]);
}

#[tokio::test]
async fn pause_holds_every_member_across_a_restart_and_resume_frees_them() {
    let gate = Gate::new();
    let held = gate.clone();
    let model =
        team(move |name, request| if request.step == 0 { work(request.number).after(&held) } else { report(name) });
    let (mut server, task) = begin(Server::with(&model)).await;
    gate.reached_by(2).await;
    task.press("pause").await.ok();
    gate.open();
    task.bar_when(|bar| assigned(bar, "state") == json!(["paused", "paused"])).await;
    server.restart().await;

    assert_eq!((&task.bar().await["pause_reason"], model.requests().len()), (&json!("person"), 3));
    task.press("resume").await.ok();
    assert_eq!(assigned(&task.reaches("done").await, "verdict"), json!(["accept", "accept"]));
    assert_eq!(model.requests().len(), 7);
}

#[tokio::test]
async fn a_new_goal_reaches_everyone_and_voids_what_was_decided_for_the_old_one() {
    const NEW_GOAL: &str = "Find the last close of GLOBEX";
    let (sink, gate) = (Sink::start(), Gate::new());
    let (order, held) = (sink.call("POST", "/orders"), gate.clone());
    let model = team(move |name, request| match (name, request.step) {
        ("bull", 0) => order.clone(),
        ("bear", 0) => finish("About the old goal.").after(&held),
        _ => report(name),
    });
    let (_server, task) = begin(Server::with(&model).allow(&sink)).await;
    task.card().await;
    gate.reached().await;
    assert_eq!(task.edit(json!({"goal": NEW_GOAL})).await.ok()["cards"], json!([]));
    gate.open();

    assert_eq!(assigned(&task.reaches("done").await, "report"), json!(["Report of bull.", "Report of bear."]));
    for agent in ["lead", "bull", "bear"] {
        assert_eq!(step_of(&model, agent, 1).await.count(NEW_GOAL), 1, "{agent}");
    }
    assert!(sink.requests().is_empty());
}

#[tokio::test]
async fn stop_ends_the_whole_team_for_good_with_one_receipt() {
    let members = ["thinks", "asks", "sends", "reports"];
    let sink = Sink::behind(&Gate::new());
    let order = sink.call("POST", "/orders");
    let model = Provider::start(move |request| match members.into_iter().find(|name| request.is_from(name)) {
        None => one_round(request, &members),
        Some("thinks") => stall(),
        Some("reports") if request.step == 0 => work(0),
        Some("reports") => report("reports"),
        Some(_) => order.clone(),
    });
    let mut server = desk(Server::with(&model).allow(&sink), &members).await;
    server.agent("sends", json!({"tools": {"http_request": "allow"}})).await;
    let task = server.give(DESK, json!({"goal": GOAL})).await;
    let card = task.card().await;
    tokio::join!(sink.request(0), step_of(&model, "thinks", 0), server.hears(DESK, "Report of reports."));
    assert_eq!(task.bar().await["stop_question"], "Stop the whole team?");

    let stopped = task.press("stop").await.ok();
    let receipt = &stopped["receipt"];
    assert_eq!(assigned(&stopped, "state"), json!(["stopped", "stopped", "stopped", "done"]));
    assert_eq!(column(&receipt["cancelled"], "kind"), json!(["model_call", "card"]));
    assert_eq!(column(&receipt["unknown"], "name"), json!(["http_request"]));
    assert_says(&receipt["completed"], "write_file");
    assert!(receipt["spent"] == spent(&stopped) && spent(&stopped) >= model.bill());
    model.idle().await;

    server.restart().await;
    task.answer(&card, "approve").await.refused(409, "card_closed");
    assert_eq!(task.press("stop").await.ok()["receipt"], *receipt);
    assert_eq!(server.get(&format!("{DESK}/bar")).await.ok(), Value::Null);
    assert_eq!((model.requests().len(), sink.requests().len()), (6, 1));
}

#[tokio::test]
async fn a_note_wakes_the_lead_and_a_mention_sends_it_to_that_member_alone() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = team(move |name, _| report(name).after(&held));
    let (server, task) = begin(Server::with(&model)).await;
    gate.reached_by(2).await;

    assert_eq!(server.say(DESK, "Keep it short.").await["task"], task.id);
    assert_says(step_of(&model, "lead", 1).await.news(), "Keep it short.");
    assert_eq!(server.say(DESK, "@bear use euros.").await["task"], assigned(&task.bar().await, "task")[1]);
    gate.open();

    task.reaches("done").await;
    for request in model.requests() {
        assert_eq!(request.mentions("use euros"), request.is_from("bear") && request.step == 1);
        assert_eq!(request.mentions("Keep it short."), request.is_from("lead") && request.step > 0);
    }
}
