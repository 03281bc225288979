//! Messages that name nothing, and side sessions.

use deskhand_tests::*;

use super::*;
use crate::tasks::{ANALYST, GOAL, assert_says, choices};

fn route(session: &str) -> Reply {
    call("route", json!({"session": session}))
}

#[tokio::test]
async fn one_call_that_sees_goals_and_open_questions_places_a_message() {
    let model = Provider::script([choices(), route(ANALYST), finish("Bought.")]);
    let server = two_agents(&model).await;
    server.put("/v1/projects/other", json!({})).await.ok();
    server.put("/v1/projects/other/agents/stranger", json!({"instructions": "Keep apart."})).await.ok();
    let task = server.give(ANALYST, json!({"goal": GOAL})).await;
    task.reaches("needs_call").await;

    let posted = server.post("inbox", json!({"text": "Pay for the feed."})).await.ok();
    assert_eq!((session_of(&posted), &posted["task"]), (ANALYST.into(), &json!(task.id)));
    task.reaches("done").await;
    let (router, resumed) = (model.request(1).await, model.request(2).await);
    assert!(router.mentions(GOAL) && router.mentions("Buy the data") && router.mentions("agents/writer"));
    assert!(router.tools == ["route"] && !router.is_from("analyst") && !router.mentions("stranger"));
    assert_eq!((resumed.count("Pay for the feed."), model.requests().len()), (1, 3));
    let stored = &server.items("inbox/messages").await[0];
    assert_eq!(
        [&stored["rule"], &stored["sent_to"], &stored["status"]],
        ["inbox", "default.agent.analyst", "delivered"]
    );
}

#[tokio::test]
async fn doubt_nonsense_or_a_failure_opens_a_side_session_and_leaves_the_task_alone() {
    let answers = [route("none"), route("agents/stranger"), say("The analyst."), fail(400, "No."), fail(503, "Busy.")];
    let count = answers.len();
    let model = Provider::start(move |request| {
        let number = (0..count).find(|number| request.mentions(&format!("Question {number}")));
        match number {
            Some(number) if request.offers("route") => answers[number].clone(),
            Some(number) => say(format!("Answer {number}")),
            None => stall(),
        }
    });
    let server = two_agents(&model).await;
    let task = server.give(ANALYST, json!({"goal": GOAL})).await;
    for number in 0..count {
        let posted = server.post("inbox", json!({"text": format!("Question {number}")})).await.ok();
        assert!(session_of(&posted).starts_with("side-sessions/") && posted["task"].is_null(), "{posted}");
        server.hears(&session_of(&posted), &format!("Answer {number}")).await;
    }
    assert_eq!(
        (server.items("side-sessions").await.len(), server.items("agents/analyst/messages").await.len()),
        (count, 1)
    );
    assert_eq!(task.bar().await["state"], "working");
}

#[tokio::test]
async fn a_message_is_stored_before_it_is_routed_and_so_survives_a_crash() {
    let model = Provider::start(|request| if request.offers("route") { stall() } else { say("Here I am.") });
    let mut server = two_agents(&model).await;
    let unanswered = tokio::spawn(server.request(Method::POST, "inbox").json(&json!({"text": "Anyone?"})).send());
    model.request(0).await;
    server.restart().await;
    assert!(unanswered.await.unwrap().is_err());

    let message = settled(&server, &server.items("inbox/messages").await[0]).await;
    server.hears(&session_of(&message), "Here I am.").await;
}

#[tokio::test]
async fn a_message_that_nobody_can_take_fails_with_the_reason() {
    let model = Provider::script([]);
    let server = Server::start(&model).await;
    let failed = settled(&server, &server.post("inbox", json!({"text": "Anyone?"})).await.ok()).await;
    assert_eq!(failed["status"], "failed");
    assert_says(&failed["failure"], "no agent");
    server.person("viewer", "viewer").await.post("inbox", json!({"text": "Hm"})).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_side_session_shares_its_agents_one_slot() {
    let model = Provider::start(|request| match request.step {
        _ if request.offers("finish") => stall(),
        0 | 2 => call("task_start", json!({"goal": "A second goal", "mode": "goal"})),
        _ => say(request.news()),
    });
    let server = two_agents(&model).await;
    let first = server.give(ANALYST, json!({"goal": GOAL})).await;
    let side = session_of(&server.post("side-sessions", json!({"agent": "analyst"})).await.ok());
    server.say(&side, "Start on something else.").await;
    server.hears(&side, "busy").await;

    first.press("stop").await.ok();
    server.say(&side, "Try again.").await;
    server.hears(&side, "has started").await;
    let bar = server.get("agents/analyst/bar").await.ok();
    assert_eq!((&bar["goal"], session_of(&bar)), (&json!("A second goal"), side));
    assert_eq!(server.say(ANALYST, "/task stop").await["task"], bar["id"]);
}
