//! Messages to a task.

use super::*;

#[tokio::test]
async fn notes_interrupt_nothing_and_arrive_once_and_in_order() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), work(1), finish("Done.")]);
    let (server, task) = begin_with(&model).await;
    gate.reached().await;
    let notes = ["First: use dollars.", "Second: don't stop at one source.", "Third: be brief."];
    for note in notes {
        assert_eq!(server.say(ANALYST, note).await["task"], task.id);
    }
    gate.open();
    task.reaches("done").await;

    let news = model.request(1).await.news();
    assert!(notes.map(|note| news.find(note).unwrap()).is_sorted(), "{news}");
    let last = model.request(2).await;
    assert_eq!((notes.map(|note| last.count(note)), last.results().len()), ([1; 3], 2));
}

#[tokio::test]
async fn a_note_that_arrives_with_finish_earns_another_step() {
    let gate = Gate::new();
    let model = Provider::script([finish("Too early.").after(&gate), finish("In euros.")]);
    let (server, task) = begin_with(&model).await;
    gate.reached().await;
    server.say(ANALYST, "Use euros.").await;
    gate.open();

    assert_eq!(task.reaches("done").await["summary"], "In euros.");
    assert_says(model.request(1).await.news(), "Use euros.");
}

#[tokio::test]
async fn a_note_to_a_waiting_task_does_not_answer_its_card() {
    let model = Provider::script([work(0), finish("Done.")]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    let card = task.card().await;
    server.say(ANALYST, "yes, go ahead").await;
    assert_eq!(task.bar().await["cards"], json!([card]));

    task.answer(&card, "deny").await.ok();
    assert_says(model.request(1).await.news(), "yes, go ahead");
}

#[tokio::test]
async fn a_message_resumes_a_task_that_is_paused_stuck_or_done() {
    let model = Provider::script([say("Hm."), say("Hmm."), give_up(), finish("Done."), stall()]);
    let (server, task) = begin_with(&model).await;
    for (number, state) in [(2, "paused"), (3, "stuck"), (4, "done")] {
        task.reaches(state).await;
        let text = format!("Try source {number}.");
        assert_eq!(server.say(ANALYST, &text).await["task"], task.id);
        assert_says(model.request(number).await.news(), &text);
    }
    assert_eq!(task.bar().await["state"], "working");
}

#[tokio::test]
async fn a_bare_stop_stops_a_task_in_any_live_state() {
    let model = Provider::script([work(0), say("Hm."), say("Hmm.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({"tools": {"write_file": "ask"}})).await;
    for (state, word) in [("waiting", "stop"), ("paused", " Stop. "), ("working", "STOP")] {
        let task = give(&server, json!({})).await;
        task.reaches(state).await;
        server.say(ANALYST, word).await;
        assert_eq!(task.bar().await["state"], "stopped");
    }
}

#[tokio::test]
async fn a_stop_that_comes_too_late_does_not_revive_the_task() {
    let model = Provider::script([finish("Done.")]);
    let (server, task) = begin_with(&model).await;
    task.reaches("done").await;
    server.post("agents/analyst/messages", json!({"text": "stop"})).await;
    assert_eq!(task.bar().await["state"], "done");
}

#[tokio::test]
async fn every_long_note_that_is_acknowledged_is_read() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), finish("Done.")]);
    let (server, task) = begin(Server::with(&model).config("context_tokens = 1000000"), json!({}), json!({})).await;
    gate.reached().await;
    let (note, mut taken) = ("𝄞".repeat(10_000), 0);
    for _ in 0..16 {
        let answer = server.post("agents/analyst/messages", json!({"text": format!("Note: {note}")})).await;
        assert!(answer.status < 500, "{}", answer.text);
        taken += usize::from(answer.status < 300);
    }
    gate.open();
    task.reaches("done").await;
    assert!(taken > 1 && model.request(1).await.count("Note: 𝄞") == taken);
}
