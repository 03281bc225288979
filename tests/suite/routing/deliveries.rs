//! Delivery kinds and status, cancelling and moving.

use deskhand_tests::*;

use super::*;
use crate::tasks::{ANALYST, GOAL, assert_says, begin_with, spent, work};

#[tokio::test]
async fn a_message_waits_for_the_next_step_and_can_be_cancelled_until_then() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), finish("Done.")]);
    let (server, task) = begin_with(&model).await;
    gate.reached().await;
    let (kept, dropped) = (server.say(ANALYST, "Use euros.").await, server.say(ANALYST, "Use yen.").await);
    let cancel = async |message| server.post(&format!("{}/cancel", path_of(message)), json!({})).await;
    assert_eq!(server.items("agents/analyst/messages?status=queued").await.len(), 2);
    for _ in 0..2 {
        assert_eq!(cancel(&dropped).await.ok()["status"], "cancelled");
    }

    let (awaited, ()) = tokio::join!(settled(&server, &kept), async { gate.open() });
    assert_eq!(awaited["status"], "delivered");
    cancel(&kept).await.refused(409, "not_queued");
    task.reaches("done").await;
    let next = model.request(1).await;
    assert_eq!((next.count("Use euros."), next.count("Use yen."), next.results().len()), (1, 0, 1));
}

#[tokio::test]
async fn an_immediate_message_aborts_the_call_or_tool_in_flight_and_is_no_failure() {
    let sink = Sink::behind(&Gate::new());
    let model = Provider::script([stall(), stall(), stall(), sink.call("POST", "/orders"), finish("Done.")]);
    let server = Server::with(&model).allow(&sink).start().await;
    server.agent("analyst", json!({"tools": {"http_request": "allow"}})).await;
    let task = server.give(ANALYST, json!({"goal": GOAL})).await;
    for number in 0..4 {
        model.request(number).await;
        if number == 3 {
            sink.request(0).await;
        }
        let urgent = json!({"text": format!("Urgent {number}."), "delivery": "immediate"});
        let posted = server.post("agents/analyst/messages", urgent).await.ok();
        assert_eq!(settled(&server, &posted).await["status"], "delivered");
        assert_eq!(model.request(number + 1).await.count(&format!("Urgent {number}.")), 1);
    }

    assert!(spent(&task.reaches("done").await) >= model.bill());
    assert_says(model.request(4).await.news(), "outcome is unknown");
    model.idle().await;
}

#[tokio::test]
async fn stop_cancels_what_is_queued_and_later_words_get_an_ordinary_reply() {
    let model = Provider::script([stall(), say("That task is over.")]);
    let (server, task) = begin_with(&model).await;
    model.request(0).await;
    let unread = server.say(ANALYST, "Use euros.").await;
    task.press("stop").await.ok();
    assert_eq!(settled(&server, &unread).await["status"], "cancelled");

    let late = server.post("inbox", json!({"text": "Any news?", "reply_to": task.id})).await.ok();
    server.hears(ANALYST, "That task is over.").await;
    assert!(late["task"].is_null() && !model.request(1).await.mentions("Use euros."));
}

#[tokio::test]
async fn a_misrouted_message_moves_once_and_the_wrong_task_never_reads_it() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), say("Drafted."), finish("Done.")]);
    let server = two_agents(&model).await;
    let task = server.give(ANALYST, json!({"goal": GOAL})).await;
    gate.reached().await;
    let posted = server.say(ANALYST, "Draft the letter.").await;
    let move_to = async |session| server.post(&format!("{}/move", path_of(&posted)), json!({"session": session})).await;
    move_to("default.agent.analyst").await.invalid();
    move_to("other.agent.writer").await.invalid();
    move_to("default.agent.stranger").await.refused(404, "not_found");

    let moved = move_to("default.agent.writer").await.ok();
    assert_eq!(move_to("default.agent.writer").await.ok(), moved);
    server.hears("agents/writer", "Drafted.").await;
    gate.open();
    task.reaches("done").await;
    let (old, new) = (settled(&server, &posted).await, settled(&server, &moved).await);
    assert_eq!([&old["status"], &old["sent_to"], &new["rule"]], ["cancelled", "default.agent.writer", "moved"]);
    assert_eq!(Vec::from_iter(model.requests().iter().map(|request| request.count("Draft the letter."))), [0, 1, 0]);
}
