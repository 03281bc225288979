//! Edit, Pause, Resume, Stop, Clear, Continue and choices.

use super::*;

#[tokio::test]
async fn an_edit_tells_the_previewed_sentence_and_outdates_a_finish() {
    let gate = Gate::new();
    let model = Provider::script([finish("The old answer.").after(&gate), finish("The new answer.")]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 400})).await;
    gate.reached().await;

    let changes = json!({"goal": "Find the open instead", "budget": 500, "on_failure": "ask"});
    let preview = server.patch(&format!("{}?preview=true", task.path), changes.clone()).await.ok();
    assert_eq!(task.bar().await["goal"], GOAL);
    for _ in 0..2 {
        let bar = task.edit(changes.clone()).await.ok();
        assert_eq!((&bar["goal"], &bar["credits"]["budget"]), (&changes["goal"], &changes["budget"]));
    }
    gate.open();

    assert_eq!(task.reaches("done").await["summary"], "The new answer.");
    assert_eq!(model.request(1).await.count(preview["sentence"].as_str().unwrap()), 1);
    assert_says(&server.items("history").await[0], GOAL);
}

#[tokio::test]
async fn pause_waits_for_the_step_and_resume_keeps_the_history() {
    let gate = Gate::new();
    let model = Provider::script([work(0).after(&gate), work(1), say("The turn is over."), finish("Done.")]);
    let (server, task) = begin_with(&model).await;
    gate.reached().await;
    for _ in 0..2 {
        assert_eq!(task.press("pause").await.ok()["state"], "working");
    }
    gate.open();

    let paused = task.reaches("paused").await;
    assert_eq!((&paused["pause_reason"], model.requests().len()), (&json!("person"), 1));
    server.post("agents/analyst/tasks", json!({"goal": GOAL})).await.refused(409, "busy");
    assert_eq!(task.press("pause").await.ok()["elapsed_ms"], paused["elapsed_ms"]);

    assert_eq!(task.press("resume").await.ok()["pause_reason"], Value::Null);
    task.reaches("done").await;
    assert!(model.request(1).await.has_called("write_file"));
}

#[tokio::test]
async fn a_task_paused_at_a_card_runs_nothing_until_it_is_resumed_and_approved() {
    let model = Provider::script([work(0), say("Written."), finish("Done.")]);
    let (server, task) = begin(Server::with(&model), json!({"tools": {"write_file": "ask"}}), json!({})).await;
    task.card().await;
    task.press("resume").await.refused(409, "wrong_state");
    task.press("pause").await.ok();
    task.press("resume").await.ok();
    task.press("resume").await.ok();
    assert_eq!(server.get("files/0.md").await.status, 404);

    task.answer(&task.card().await, "approve").await.ok();
    task.reaches("done").await;
    assert_eq!(server.get("files/0.md").await.text, "Finding 0");
}

#[tokio::test]
async fn aborted_turns_are_no_failures() {
    let model = Provider::script([stall(), stall(), stall(), finish("Done.")]);
    let (_server, task) = begin_with(&model).await;
    for number in 0..3 {
        model.request(number).await;
        task.press("abort-turn").await.ok();
    }
    assert!(spent(&task.reaches("done").await) >= model.bill());
    model.idle().await;
}

#[tokio::test]
async fn stop_hangs_up_on_the_model_and_is_final() {
    let model = Provider::script([work(0), stall()]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"budget": 100})).await;
    model.request(1).await;

    let stopped = task.press("stop").await.ok();
    assert_eq!((&stopped["state"], &stopped["actions"]), (&json!("stopped"), &json!([])));
    assert_says(&stopped["receipt"]["cancelled"], "model_call");
    assert_says(&stopped["receipt"]["completed"], "write_file");
    assert!((model.bill()..=100.0).contains(&spent(&stopped)), "{stopped}");
    model.idle().await;

    let again = task.press("stop").await.ok();
    assert_eq!((&again["receipt"], &again["credits"]), (&stopped["receipt"], &stopped["credits"]));
    task.press("resume").await.refused(409, "wrong_state");
    task.post("continue", json!({"text": "More."})).await.refused(409, "wrong_state");
    task.edit(json!({"budget": 900})).await.refused(409, "wrong_state");
    assert_eq!(server.get("agents/analyst/bar").await.ok(), Value::Null);
    assert_eq!(server.items("history").await[0]["outcome"], "stopped");
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn the_receipt_says_that_a_request_on_its_way_has_an_unknown_outcome() {
    let sink = Sink::behind(&Gate::new());
    let model = Provider::script([sink.call("POST", "/orders")]);
    let agent = json!({"tools": {"http_request": "allow"}});
    let (_server, task) = begin(Server::with(&model).allow(&sink), agent, json!({})).await;
    sink.request(0).await;

    let stopped = task.press("stop").await.ok();
    assert_says(&stopped["receipt"]["unknown"], "/orders");
    assert_spent(&stopped, model.bill());
}

#[tokio::test]
async fn continue_keeps_the_history_and_clear_only_dismisses_the_bar() {
    let gate = Gate::new();
    let model = Provider::script([work(0), finish("The close."), finish("The open too.").after(&gate)]);
    let (server, task) = begin_with(&model).await;
    task.reaches("done").await;

    task.post("continue", json!({"text": " "})).await.invalid();
    for _ in 0..2 {
        let path = format!("{}/continue", task.path);
        let bar = server.post_once(&path, "click", json!({"text": "Add the open."})).await.ok();
        assert_eq!((&bar["state"], &bar["summary"]), (&json!("working"), &Value::Null));
    }
    gate.open();
    assert_eq!(task.reaches("done").await["summary"], "The open too.");
    let request = model.request(2).await;
    assert!(request.has_called("write_file") && request.count("Add the open.") == 1);

    for _ in 0..2 {
        task.press("clear").await.ok();
    }
    assert_eq!(server.get("agents/analyst/bar").await.ok(), Value::Null);
    assert_eq!(server.items("history").await.len(), 2);
    assert_eq!(server.get("files/0.md").await.status, 200);
}

#[tokio::test]
async fn a_choice_is_picked_by_letter_or_in_words_and_may_end_the_task() {
    let model = Provider::start(|_| choices());
    let (server, task) = begin_with(&model).await;
    let expected = json!([
        {"letter": "A", "text": "Buy the data", "recommended": false, "ends_task": false},
        {"letter": "B", "text": "Use last week's", "recommended": true, "ends_task": false},
        {"letter": "C", "text": "Drop it", "recommended": false, "ends_task": true},
    ]);
    assert_eq!(task.reaches("needs_call").await["choices"], expected);
    task.post("choose", json!({"letter": "D"})).await.invalid();

    task.post("choose", json!({"letter": "B"})).await.ok();
    assert_says(model.request(1).await.news(), "Use last week's");
    task.reaches("needs_call").await;
    server.say(ANALYST, "Ask the vendor for a trial.").await;
    assert_says(model.request(2).await.news(), "Ask the vendor for a trial.");
    task.reaches("needs_call").await;

    task.post("choose", json!({"letter": "C"})).await.ok();
    assert_eq!(server.get("agents/analyst/bar").await.ok(), Value::Null);
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn only_ask_me_accepts_a_dead_end_that_names_no_need() {
    let offer = |options: Value| call("offer_choices", json!({"summary": "A dead end.", "choices": options}));
    let two = json!([{"text": "Left"}, {"text": "Right"}]);
    let unexplained = call("give_up", json!({"summary": "Too hard."}));
    let model = Provider::script([
        unexplained,
        offer(two.clone()),
        give_up(),
        offer(json!([{"text": "The only way"}])),
        offer(json!(vec![json!({"text": "One of five"}); 5])),
        offer(two),
    ]);
    let (server, exploring) = begin_with(&model).await;
    assert_eq!(exploring.reaches("stuck").await["summary"], "ACME is not listed.");
    model.request(2).await.results().into_iter().for_each(|result| assert_says(result, "needs"));

    let bar = give(&server, json!({"on_failure": "ask"})).await.reaches("needs_call").await;
    let offered = bar["choices"].as_array().unwrap();
    assert_eq!((offered.len(), offered.iter().filter(|choice| choice["recommended"] == true).count()), (2, 1));
}
