//! `/task`, and agents that mention each other.

use deskhand_tests::*;

use super::*;
use crate::tasks::assert_says;

#[tokio::test]
async fn slash_task_gives_a_task_with_its_options_and_controls_it() {
    let sink = Sink::start();
    let order = sink.call("POST", "/orders");
    let model = team(move |_, _| order.clone());
    let server = desk(Server::with(&model).allow(&sink), &PAIR).await;
    let messages = format!("{DESK}/messages");
    let send = async |text: &str| server.post(&messages, json!({"text": text})).await;

    let give = json!({"text": "/task --budget 500 stop losses report --ask"});
    let given = server.post_once(&messages, "key", give.clone()).await.ok();
    assert_eq!(server.post_once(&messages, "key", give).await.ok(), given);
    let task = server.task(&given["task"]);
    let bar = task.bar_when(|bar| bar["cards"][1].is_object()).await;
    let terms = json!([bar["goal"], bar["credits"]["budget"], bar["on_failure"]]);
    assert_eq!(terms, json!(["stop losses report", 500, "ask"]));
    send("/task Another").await.refused(409, "busy");

    send("/task status").await.ok();
    assert_says(server.hears(DESK, "of 500 credits").await, "Waiting for you");
    for (word, state) in [("pause", "paused"), ("resume", "waiting"), ("STOP", "stopped")] {
        assert_eq!(send(&format!("/task {word}")).await.ok()["task"], task.id);
        assert_eq!(task.bar().await["state"], state);
    }
    send("/task pause").await.refused(409, "no_task");
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn a_task_that_is_badly_put_or_has_no_lead_is_refused_with_the_reason() {
    let model = Provider::script([]);
    let server = desk(Server::with(&model), &PAIR).await;
    let send = async |text: &str| server.post(&format!("{DESK}/messages"), json!({"text": text})).await;
    let cases = [
        ("/task", "goal is missing"),
        ("/task --ask", "goal is missing"),
        ("/task --budget 1.5 Go", "whole number"),
        ("/task --budget 0 Go", "budget"),
        ("/task --fast Go", "not an option"),
    ];
    for (text, reason) in cases {
        assert_says(send(text).await.invalid(), reason);
    }
    assert_says(server.put(DESK, json!({"members": ["stranger"]})).await.invalid(), "stranger");
    assert_says(server.put(DESK, json!({"members": ["bull", "bull"]})).await.invalid(), "twice");

    server.put(DESK, json!({"members": PAIR})).await.ok();
    send("/task Go").await.refused(409, "no_lead");
    server.post(&format!("{DESK}/tasks"), json!({"goal": GOAL})).await.refused(409, "no_lead");
    send("Anyone here?").await.ok();
    assert!(server.items("tasks").await.is_empty() && model.requests().is_empty());
}

#[tokio::test]
async fn agents_that_mention_each_other_stop_after_four_hops_until_a_person_speaks() {
    let model = Provider::start(|request| {
        let other = if request.is_from("bull") { "bear" } else { "bull" };
        say(format!("@{other} reply {}.", request.number + 1))
    });
    let server = desk(Server::with(&model), &PAIR).await;
    for calls in [5, 10] {
        server.say(DESK, "@bull begin.").await;
        server.hears(DESK, &format!("reply {calls}.")).await;
        server.get_when(DESK, |channel| channel["status"] == "idle").await;
        assert_eq!(model.requests().len(), calls);
    }
    assert_says(model.request(1).await.news(), "<data source=\"message from bull\">");
    assert_eq!((calls_of(&model, "bull").len(), calls_of(&model, "bear").len()), (6, 4));
}

#[tokio::test]
async fn an_agent_reaches_each_agent_that_it_names_once_and_only_in_its_channel() {
    let model = Provider::start(|request| match request.is_from("lead") {
        true => say("@outsider @bull @bull @bull @lead @bear, your views?"),
        false => say(if request.is_from("bull") { "Buy." } else { "Sell." }),
    });
    let server = desk(Server::with(&model), &PAIR).await;
    server.agent("outsider", json!({})).await;
    server.say(DESK, "What about ACME?").await;

    tokio::join!(server.hears(DESK, "Buy."), server.hears(DESK, "Sell."));
    assert_eq!((model.requests().len(), model.request(0).await.count("What about ACME?")), (3, 1));
}
