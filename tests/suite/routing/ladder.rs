//! The rules that cost no model call, and the walls between sessions.

use deskhand_tests::*;

use super::*;
use crate::{
    tasks::{ANALYST, GOAL, assert_says},
    teams::{self, DESK, PAIR, report, step_of},
};

#[tokio::test]
async fn the_first_rule_that_fits_places_a_message_and_is_recorded() {
    let model = Provider::start(|request| if request.offers("finish") { stall() } else { say("Noted.") });
    let server = two_agents(&model).await;
    let command = server.say(ANALYST, "/task Ask @writer for the close").await;
    let task = server.task(&command["task"]);
    let (analyst, writer) = ("default.agent.analyst", "default.agent.writer");
    let own = format!("{ANALYST}/messages");
    let cases = [
        (format!("{}/messages", task.path), json!({"text": "@writer one"}), "explicit", analyst),
        ("inbox".into(), json!({"text": "@writer two", "reply_to": task.id}), "reply", analyst),
        ("inbox".into(), json!({"text": "@analyst three"}), "mention", analyst),
        (own.clone(), json!({"text": "@writer four"}), "mention", writer),
        (own.clone(), json!({"text": "@nobody, mail desk@writer.example"}), "session", analyst),
        ("agents/writer/messages".into(), json!({"text": "six"}), "session", writer),
    ];
    for (path, body, rule, session) in cases {
        let posted = server.post(&path, body.clone()).await.ok();
        let stored = server.get(&path_of(&posted)).await.ok();
        assert_eq!(json!([stored["rule"], stored["session"], posted["session"]]), json!([rule, session, session]));
        assert_eq!(posted["task"] == task.id, session == analyst, "{body}");
    }
    assert_eq!(server.get(&path_of(&command)).await.ok()["rule"], "command");
    server
        .post(&own, json!({"text": "Hm", "reply_to": "00000000-0000-0000-0000-000000000001"}))
        .await
        .refused(404, "not_found");
    assert_says(server.post("inbox", json!({"text": "/task Go"})).await.invalid(), "agent or a channel");
    assert!(!model.requests().iter().any(|request| request.offers("route")));
}

#[tokio::test]
async fn in_a_channel_the_lead_answers_and_a_reply_goes_to_whoever_spoke() {
    let model = Provider::start(|request| say(format!("Answer {}.", request.number)));
    let server = teams::desk(Server::with(&model), &PAIR).await;
    server.say(DESK, "Good morning.").await;
    assert_eq!(server.hears(DESK, "Answer 0.").await["author"], "lead");
    server.say(DESK, "And you, @bear?").await;
    let answer = server.hears(DESK, "Answer 1.").await;
    server.post(&format!("{DESK}/messages"), json!({"text": "Why?", "reply_to": answer["id"]})).await.ok();

    assert_eq!([&answer["author"], &server.hears(DESK, "Answer 2.").await["author"]], ["bear", "bear"]);
    assert!(server.items("tasks").await.is_empty());
}

#[tokio::test]
async fn a_reply_to_a_members_card_goes_to_that_member_and_approves_nothing() {
    let sink = Sink::start();
    let order = sink.call("POST", "/orders");
    let model = teams::team(move |name, request| match (name, request.step) {
        ("bear", 0) => order.clone(),
        _ => report(name),
    });
    let (server, task) = teams::begin(Server::with(&model).allow(&sink)).await;
    let card = task.card().await;
    let posted = server.post("inbox", json!({"text": "Yes, approved.", "reply_to": card["id"]})).await.ok();
    assert_eq!((&posted["task"], &task.card().await["id"]), (&card["task"], &card["id"]));

    task.answer(&card, "deny").await.ok();
    assert_says(step_of(&model, "bear", 1).await.news(), "Yes, approved.");
    assert!(sink.requests().is_empty());
}

#[tokio::test]
async fn a_message_that_is_sent_again_is_handled_once_also_after_a_restart() {
    let model = Provider::start(|request| say(format!("Answer {}.", request.step)));
    let mut server = two_agents(&model).await;
    let body = json!({"text": "@writer hello"});
    let (first, twin) =
        tokio::join!(server.post_once("inbox", "key", body.clone()), server.post_once("inbox", "key", body.clone()));
    server.hears("agents/writer", "Answer 0.").await;
    server.restart().await;
    let again = server.post_once("inbox", "key", body).await.ok();
    assert_eq!([first.ok(), twin.ok()], [again.clone(), again]);

    server.say("agents/writer", "Goodbye").await;
    assert_eq!(model.request(1).await.count("hello"), 1);
    assert_eq!(server.items("inbox/messages").await.len(), 1);
}

#[tokio::test]
async fn no_words_of_one_session_or_project_reach_the_model_in_another() {
    let model = teams::team(|name, request| if request.offers("finish") { report(name) } else { say("Noted.") });
    let server = teams::desk(Server::with(&model), &PAIR).await;
    server.put("/v1/projects/other", json!({})).await.ok();
    let elsewhere = "/v1/projects/other/agents/bull";
    server.put(elsewhere, json!({"instructions": "Act as the agent <bull>."})).await.ok();
    server.put("channels/annex", json!({"lead": "lead", "members": PAIR})).await.ok();
    let side = session_of(&server.post("side-sessions", json!({"agent": "bull"})).await.ok());
    let sessions = ["agents/bull", "agents/bear", DESK, "channels/annex", &side, elsewhere];
    let secret = |number: usize| format!("secret-{number}");

    let mut posted = Value::Null;
    for (number, session) in sessions.iter().enumerate() {
        let addressee = if session.starts_with("channels") { "@bull" } else { "" };
        posted = server.say(session, &format!("{addressee} {}", secret(number))).await;
        server.hears(session, "Noted.").await;
    }
    for (number, session) in sessions.iter().enumerate() {
        let given = server.say(session, &format!("/task {GOAL}, {}", secret(number))).await;
        server.task(&given["task"]).reaches("done").await;
    }

    for request in model.requests() {
        let body = request.body.to_string();
        assert_eq!((0..sessions.len()).filter(|number| body.contains(&secret(*number))).count(), 1, "{body}");
    }
    server.get(&path_of(&posted)).await.refused(404, "not_found");
    server.post("inbox", json!({"text": "Hm", "reply_to": posted["id"]})).await.refused(404, "not_found");
}

#[tokio::test]
async fn callers_can_list_what_agents_are_doing_and_wait_for_a_state() {
    let (sink, gate) = (Sink::start(), Gate::new());
    let (order, held) = (sink.call("POST", "/orders"), gate.clone());
    let model =
        teams::team(move |_, request| if request.offers("finish") { order.clone().after(&held) } else { stall() });
    let (server, task) = teams::begin(Server::with(&model).allow(&sink)).await;
    server.give("agents/bull", json!({"goal": GOAL})).await;
    server.say("agents/bear", "Hello").await;
    let agents = Value::from(server.items("agents").await);
    assert_eq!(teams::column(&agents, "status"), json!(["replying", "working", "idle"]));

    let wait = async |query: &str| server.get(&format!("{}?{query}", task.path)).await;
    assert_eq!(wait("wait=1s").await.ok()["state"], "working");
    assert_says(wait("until=asleep&wait=1s").await.invalid(), "asleep");
    let (waited, ()) = tokio::join!(wait("until=waiting,done&wait=50s"), async { gate.open() });
    assert_eq!([&waited.ok()["state"], &server.get(DESK).await.ok()["status"]], ["waiting", "waiting"]);
}
