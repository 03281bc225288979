//! Messages that are typed while a task is on the bar.

use super::*;
use crate::tasks::{ANALYST, GOAL, give, work};

#[tokio::test]
async fn a_question_leaves_an_automations_finished_task_as_it_is() {
    let model =
        Provider::start(|request| if request.offers("finish") { finish("ACME fell.") } else { say("It missed.") });
    let server = two_agents(&model).await;
    server.put("automations/brief", json!({"agent": "analyst", "goal": GOAL, "schedule": {"every": "24h"}})).await.ok();
    server.post("automations/brief/run", json!({})).await.ok();
    let briefing = server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await;

    assert_eq!(server.say(ANALYST, "Why did it fall?").await["task"], Value::Null);
    server.hears(ANALYST, "It missed.").await;
    assert!(model.request(1).await.mentions("ACME fell."), "the chat is told how the task ended");
    assert_eq!(server.get("agents/analyst/bar").await.ok(), briefing);

    let reply = json!({"text": "Add the volume", "reply_to": briefing["id"]});
    assert_eq!(server.post("agents/analyst/messages", reply).await.ok()["task"], briefing["id"]);
}

#[tokio::test]
async fn a_note_that_names_another_agent_stays_with_its_task() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match () {
        () if !request.offers("finish") => say("Ask me anything."),
        () if request.is_from("analyst") && request.step == 0 => work(0).after(&held),
        () => finish("Done."),
    });
    let server = two_agents(&model).await;
    let finished = server.give("agents/writer", json!({"goal": "Draft it"})).await;
    let before = finished.reaches("done").await;
    let task = give(&server, json!({})).await;
    gate.reached().await;

    let notes = ["Use the figures that @writer found", "Then ask @writer."];
    for note in notes {
        assert_eq!(server.say(ANALYST, note).await["task"], task.id);
    }
    gate.open();
    task.reaches("done").await;
    assert!(notes.iter().all(|note| model.requests().last().unwrap().mentions(note)));

    assert_eq!(session_of(&server.say(ANALYST, "@writer what did you find?").await), "agents/writer");
    server.hears("agents/writer", "Ask me anything.").await;
    assert_eq!(finished.bar().await, before);
}
