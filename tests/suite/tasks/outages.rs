//! Calls that give nothing, or only a part: what they cost, and what the bar says.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::*;

/// With the default back-off, and a clock that the test moves.
fn on_the_clock(model: &Provider) -> Setup {
    let config = model.config("default", Dialect::Chat).replace("retry_delay_ms = 1\n", "");
    Setup::default().config(config).flags(&["--test-clock", "2026-01-05T15:00:00Z"])
}

/// Moves the clock to each next try, until that has failed `tries` times or the task has stopped trying.
async fn sit_out(server: &Server, task: &Task, tries: usize) -> Value {
    let mut last = Value::Null;
    for _ in 0..tries {
        let is_next = |bar: &Value| bar["waits_for"]["until"].is_string() && bar["waits_for"]["until"] != last;
        let bar = task.bar_when(|bar| is_next(bar) || bar["state"] != "working").await;
        if bar["state"] != "working" {
            break;
        }
        last = bar["waits_for"]["until"].clone();
        assert_says(&bar["waits_for"]["text"], "Overloaded");
        // A short wait may be over by now, and the clock does not go back.
        server.post("/v1/clock", json!({"now": last})).await;
    }
    task.bar().await
}

#[tokio::test]
async fn a_passing_error_is_waited_out_at_no_cost() {
    for status in [429, 503, 529] {
        let is_down = Arc::new(AtomicBool::new(true));
        let down = is_down.clone();
        let model =
            Provider::start(
                move |_| if down.load(Ordering::SeqCst) { fail(status, "Overloaded") } else { finish("Done.") },
            );
        let (server, task) = begin(on_the_clock(&model), json!({}), json!({"budget": 100})).await;
        let bar = sit_out(&server, &task, 13).await;
        assert_eq!((&bar["state"], spent(&bar)), (&json!("working"), 0.0));
        is_down.store(false, Ordering::SeqCst);
        assert_spent(&sit_out(&server, &task, 2).await, model.bill());
        task.reaches("done").await;
    }
}

#[tokio::test]
async fn a_back_off_that_began_under_a_clock_that_ran_ahead_ends_when_it_is_put_right() {
    let model = Provider::script([fail(503, "Overloaded").header("retry-after", "120"), finish("Done.")]);
    let mut server = on_the_clock(&model).start().await;
    server.agent("analyst", json!({})).await;
    server.post("/v1/clock", json!({"advance": "1d"})).await.ok();
    let task = server.give("agents/analyst", json!({"goal": "Look"})).await;
    task.bar_when(|bar| bar["waits_for"]["until"].is_string()).await;
    server.restart().await;
    task.reaches("done").await;
}

#[tokio::test]
async fn an_outage_of_an_hour_pauses_the_task_with_the_providers_words() {
    let model = Provider::start(|_| fail(529, "Overloaded"));
    let (server, task) = begin(on_the_clock(&model), json!({}), json!({})).await;
    let bar = sit_out(&server, &task, 40).await;
    assert_eq!(bar["pause_reason"], "failed_turns");
    assert_says(&bar["pause_detail"], "for an hour. The provider answered 529: Overloaded");
    assert!(bar["changed_at"].as_str().unwrap().starts_with("2026-01-05T16:0") && model.requests().len() < 30, "{bar}");
}

#[tokio::test]
async fn a_hung_model_pauses_the_task_after_two_stalls_and_never_as_budget_used() {
    for (budget, calls) in [(100, 2), (26, 1)] {
        let model = Provider::script([]);
        let setup = Server::with(&model).config("stall_timeout_ms = 300");
        let (_server, task) = begin(setup, json!({}), json!({"budget": budget})).await;
        assert_says(&task.reaches("paused").await["pause_detail"], "stalled");
        assert_eq!(model.requests().len(), calls);
    }
}

#[tokio::test]
async fn the_bar_says_what_it_waits_for() {
    let gate = Gate::new();
    let sink = Sink::behind(&gate);
    let model = Provider::script([sink.call("GET", "/close")]);
    let (_server, task) = begin(Server::with(&model).allow(&sink), json!({}), json!({})).await;
    let waits_for = async |text: &str| task.bar_when(|bar| bar["waits_for"]["text"].to_string().contains(text)).await;
    let bar = waits_for("a person to answer").await;
    task.answer(&bar["cards"][0], "approve").await.ok();
    waits_for("http_request to finish").await;
    gate.open();
    waits_for("the model default to answer").await;
    assert_eq!(task.press("stop").await.ok()["waits_for"], Value::Null);
}

#[tokio::test]
async fn an_empty_account_goes_to_the_fallback_or_pauses_after_one_call() {
    let (model, spare) = (Provider::start(|_| fail(429, "insufficient_quota")), Provider::script([finish("Done.")]));
    let (_server, task) = begin_with(&model).await;
    assert_says(&task.reaches("paused").await["pause_detail"], "no credit or quota left");
    assert_eq!(model.requests().len(), 1);

    let setup = Server::with(&model).config("fallback = \"spare\"").config(spare.config("spare", Dialect::Chat));
    let (server, task) = begin(setup, json!({}), json!({})).await;
    task.reaches("done").await;
    let spend = server.get("/v1/spend?by=provider_model").await.ok();
    assert_eq!(spend["rows"].as_array().unwrap().iter().filter(|row| row["credits"] != 0.0).count(), 1, "{spend}");
    assert_eq!(spend["rows"][0]["key"]["provider_model"], "default");
}

#[tokio::test]
async fn a_reply_that_is_cut_off_is_no_answer() {
    let model = Provider::script([say("Revenue was 39").truncated(), say("Revenue was 391 billion.")]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"max_turns": 1})).await;
    assert_eq!(task.reaches("done").await["summary"], "Revenue was 391 billion.");
    assert_says(model.request(1).await.news(), "was cut off");
    server.hears(ANALYST, "Revenue was 39… [cut off]").await;

    let model = Provider::start(|request| if request.number == 1 { work(1).truncated() } else { say("").truncated() });
    let (server, task) = begin_with(&model).await;
    assert_says(&task.reaches("paused").await["pause_detail"], "max_output_tokens");
    assert_eq!(model.requests().len(), 3);
    task.press("stop").await.ok();
    server.say(ANALYST, "Are you there?").await;
    model.request(5).await;
    let is_notice = |message: &&Value| message["text"].to_string().contains("max_output_tokens");
    server
        .get_when("agents/analyst/messages", |page| {
            page["items"].as_array().unwrap().iter().filter(is_notice).count() == 2
        })
        .await;
}

#[tokio::test]
async fn a_refusal_is_shown_with_its_explanation_and_the_model_that_gave_it() {
    let chunk = json!({"model": "sample-2026-01-05", "choices": [{"index": 0, "delta": {"refusal": "I cannot help with that."}, "finish_reason": "stop"}]});
    let model = Provider::script([
        raw(200, format!("data: {chunk}\n\ndata: [DONE]\n\n")).header("content-type", "text/event-stream")
    ]);
    let (server, task) = begin(Server::with(&model), json!({}), json!({"max_turns": 1})).await;
    assert_says(&task.reaches("paused").await["pause_detail"], "refused to answer: I cannot help with that.");
    let key = json!({"model": "default", "provider_model": "sample-2026-01-05"});
    assert_eq!(server.get("/v1/spend?by=model,provider_model").await.ok()["rows"][0]["key"], key);
}

#[tokio::test]
async fn a_summary_that_is_cut_off_or_empty_replaces_no_history() {
    let before = [work(0), work(1).tokens(127_000, 10)];
    let summaries = [say("So far I").truncated(), say(""), say("I wrote two files.")];
    let model = Provider::script(before.into_iter().chain(summaries).chain([finish("Done.")]));
    let (_server, task) = begin_with(&model).await;
    task.reaches("done").await;
    let (retry, next) = (model.request(4).await, model.request(5).await);
    assert!(retry.has_called("write_file") && retry.mentions("at most 200 words"));
    assert!(next.mentions("I wrote two files.") && !next.mentions("So far I"));
}
