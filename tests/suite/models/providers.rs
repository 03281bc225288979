//! What single providers insist on, or get wrong.

use deskhand_tests::*;

use super::DIGEST;
use crate::tasks::{ANALYST, assert_says, assert_spent, begin, begin_with, give, work};

fn stream(events: impl IntoIterator<Item = Value>) -> Reply {
    raw(200, String::from_iter(events.into_iter().map(|event| format!("data: {event}\n\n"))))
}

fn deltas(deltas: impl IntoIterator<Item = Value>) -> Reply {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": "stop"}]})]))
}

/// Responses answers 200 and opens its stream before it refuses.
fn refusal_in_stream(code: &str, message: &str) -> Reply {
    let opening = |kind| json!({"type": kind, "response": {"status": "in_progress", "output": []}});
    let error = json!({"type": "error", "error": {"code": code, "message": message}});
    stream([opening("response.created"), opening("response.in_progress"), error])
}

#[tokio::test]
async fn gemini_and_deepseek_get_their_own_reasoning_back_after_a_summary() {
    for name in ["gemini-3.8-flash", "deepseek-v4-pro"] {
        let model = Provider::start(|request| match request.step {
            _ if !request.may_call => say(DIGEST),
            _ if request.mentions(DIGEST) => finish("Done."),
            2.. => fail(400, "This model's maximum context length is 5500 tokens"),
            step => work(step).signed(&format!("signature-{step}")),
        });
        let setup = Setup::default().config(model.config_as("default", Dialect::Chat, name));
        let (_server, task) = begin(setup, json!({}), json!({})).await;

        task.reaches("done").await;
        assert_says(&model.requests().last().unwrap().body, "signature-1");
    }
}

#[tokio::test]
async fn gemini_and_deepseek_take_over_another_models_steps() {
    for (name, stand_in) in [("gemini-3.8-flash", "skip_thought_signature"), ("deepseek-v4-pro", "reasoning_content")] {
        let gate = Gate::new();
        let model = Provider::script([work(0).signed("signature-1").after(&gate), finish("Done.")]);
        let setup = Server::with(&model).config(model.config_as("other", Dialect::Chat, name));
        let (server, task) = begin(setup, json!({}), json!({})).await;
        gate.reached().await;
        server.agent("analyst", json!({"model": "other"})).await;
        gate.open();

        task.reaches("done").await;
        let sent = model.request(1).await.body.to_string();
        assert!(sent.contains(stand_in) && !sent.contains("signature-1"), "{sent}");
    }
}

#[tokio::test]
async fn a_rate_limit_inside_a_stream_is_free_and_its_wait_is_kept() {
    let limited = |wait| refusal_in_stream("rate_limit_exceeded", &format!("Please try again in {wait}."));
    let model = Provider::script([limited("5ms"), limited("3000.5s")]);
    let setup = Setup::default().config(model.config("default", Dialect::Responses));
    let (server, task) = begin(setup, json!({}), json!({"budget": 100})).await;

    server.get_when(&format!("{}/why", task.path), |why| why.to_string().contains("3000.5s")).await;
    assert_spent(&task.press("stop").await.ok(), 0.0);
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn an_empty_account_reported_inside_a_stream_is_free() {
    let model = Provider::start(|_| refusal_in_stream("insufficient_quota", "You exceeded your current quota."));
    let setup = Setup::default().config(model.config("default", Dialect::Responses));
    let (_server, task) = begin(setup, json!({}), json!({"budget": 100})).await;

    let bar = task.reaches("paused").await;
    assert_spent(&bar, 0.0);
    assert_says(bar, "exceeded your current quota");
}

#[tokio::test]
async fn a_refusal_is_logged_with_its_explanation_and_its_calls_do_not_run() {
    for dialect in Dialect::ALL {
        let model = Provider::script([work(0).refused("Not about this.")]);
        let (server, _task) =
            begin(Setup::default().config(model.config("default", dialect)), json!({}), json!({})).await;

        let is_logged = async || server.cli(&["log", "export"]).await.ok().contains("Not about this.").then_some(());
        eventually("the refusal", is_logged).await;
        assert_eq!(server.get("files/0.md").await.status, 404);
    }
}

#[tokio::test]
async fn thoughts_in_a_reply_are_neither_streamed_nor_posted() {
    let gate = Gate::new();
    let thinking =
        deltas([json!({"content": "<think>I could just guess."}), json!({"content": "</think>\n\nMargins rose."})]);
    let model = Provider::script([thinking.after(&gate), finish("Done.")]);
    let (server, task) = begin_with(&model).await;
    let mut events = server.events(&format!("task={}", task.id)).await;
    gate.open();

    let watched = events.through(|event| event.data.to_string().contains("Done.")).await;
    let watched = String::from_iter(watched.iter().map(|event| event.data.to_string()));
    assert!(watched.contains("Margins rose.") && !watched.contains("I could just"), "{watched}");
    assert_eq!(server.hears(ANALYST, "Margins").await["text"], "Margins rose.");
}

#[tokio::test]
async fn two_calls_with_one_index_and_no_ids_both_run() {
    let write = |path| {
        let function = json!({"name": "write_file", "arguments": json!({"path": path, "content": "x"}).to_string()});
        json!({"tool_calls": [{"index": 0, "id": "", "type": "function", "function": function}]})
    };
    let model = Provider::script([deltas([write("a.md"), write("b.md")]), finish("Done.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;

    give(&server, json!({})).await.reaches("done").await;
    assert_eq!([server.get("files/a.md").await.text, server.get("files/b.md").await.text], ["x", "x"]);
}
