//! Model calls: dialects, retries, fallback and summarising.

mod keys;
mod prices;
mod providers;

use deskhand_tests::*;

use crate::tasks::{
    ANALYST, GOAL, assert_says, assert_spent, begin, begin_with, give, give_up, requirements, spent, work,
};

const KEY: &str = "sk-test-0123456789";
const DIGEST: &str = "Digest: the early steps found nothing.";

#[tokio::test]
async fn each_dialect_carries_a_task_with_a_history_that_only_grows() {
    for dialect in Dialect::ALL {
        let two_calls = say("Écrivons ✓")
            .signed("signature-1")
            .and_call("write_file", json!({"path": "a.md", "content": "Ä \"quoted\"\n"}))
            .and_call("write_file", json!("{"));
        let read = call("read_file", json!({"path": "a.md"}));
        let model = Provider::script([two_calls, say(""), read, finish("Done.")]);
        let setup = Setup::default().config(model.config("default", dialect)).config("api_key_env = 'KEY'");
        let instructions = "Answer in {French}.\n  Use <b>\"no\"</b> markup.";
        let (server, task) = begin(setup.env("KEY", KEY), json!({"instructions": instructions}), json!({})).await;

        assert_spent(&task.reaches("done").await, model.bill());
        assert_eq!(server.get("files/a.md").await.text, "Ä \"quoted\"\n");
        let requests = model.requests();
        assert_says(&requests[0].system, instructions);
        assert_says(&requests[3].body, "signature-1");
        assert!(requests[0].headers.values().any(|value| value.ends_with(KEY)));
        for [earlier, later] in requests.array_windows() {
            assert_eq!((&later.system, &later.body["tools"]), (&earlier.system, &earlier.body["tools"]));
            assert!(later.dialect == dialect && later.entries.starts_with(&earlier.entries));
        }
    }
}

#[tokio::test]
async fn lists_and_numbers_that_come_as_strings_are_read_as_the_schema_asks() {
    let model = Provider::start(|request| match (request.is_from("lead"), request.step) {
        (true, 0) => call("assign", json!({"assignments": r#"[{"member": "bo", "brief": "Cover margins."}]"#})),
        (false, 0) => call("price_history", json!({"ticker": "ACME", "minutes": "5"})),
        _ => stall(),
    });
    let server = crate::teams::desk(Server::with(&model), &["bo"]).await;
    server.give(crate::teams::DESK, json!({"goal": "Cover ACME"})).await;
    let answer = crate::teams::step_of(&model, "bo", 1).await.news();
    assert!(answer.contains("<data source=\"price_history\">") && !answer.contains("integer"), "{answer}");
}

#[tokio::test]
async fn text_reaches_watchers_while_it_streams_and_only_the_whole_is_logged() {
    let (start, end) = (Gate::new(), Gate::new());
    let model = Provider::script([say("Looking.Slowly..").after(&start).ending_after(&end)]);
    let (server, task) = begin_with(&model).await;
    let mut events = server.events(&format!("task={}", task.id)).await;
    start.open();

    events.through(|event| event.data.to_string().contains("Slowly..")).await;
    assert!(!server.get("agents/analyst/messages").await.text.contains("Looking."));
    end.open();
    assert_eq!(server.hears(ANALYST, "Looking.").await["text"], "Looking.Slowly..");
}

#[tokio::test]
async fn transient_failures_are_retried_with_the_same_request_and_refusals_are_free() {
    let limited = fail(429, "Slow down").header("retry-after-ms", "5");
    let model = Provider::script([fail(500, "Oops"), limited, work(0), fail(529, "Overloaded"), finish("Done.")]);
    let (_server, task) = begin_with(&model).await;

    assert_spent(&task.reaches("done").await, model.bill());
    assert_eq!(model.request(2).await.body, model.request(0).await.body);
}

#[tokio::test]
async fn a_long_retry_after_is_kept_across_a_restart_and_does_not_delay_stop() {
    let limited = || fail(429, "Come back later").header("retry-after", "50");
    let model = Provider::start(move |request| if request.is_from("other") { finish("Done.") } else { limited() });
    let (mut server, task) = begin_with(&model).await;
    server.get_when(&format!("{}/why", task.path), |why| why.to_string().contains("Come back later")).await;
    server.restart().await;

    server.agent("other", json!({})).await;
    server.give("agents/other", json!({"goal": GOAL})).await.reaches("done").await;
    assert_eq!(task.press("stop").await.ok()["state"], "stopped");
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn a_stalled_or_cut_stream_is_retried_and_charged_and_leaves_no_half_reply() {
    let model = Provider::start(|request| match request.number {
        0 => stall(),
        1 => say("Half a reply").and_call("finish", json!({"summary": "Cut."})).cut(),
        _ => finish("Done."),
    });
    let (server, task) = begin(Server::with(&model).config("stall_timeout_ms = 500"), json!({}), json!({})).await;

    let bar = task.reaches("done").await;
    assert!(bar["summary"] == "Done." && spent(&bar) >= model.bill(), "{bar}");
    assert!(!model.request(2).await.mentions("Half a reply"));
    assert!(!server.get("agents/analyst/messages").await.text.contains("Half a reply"));
}

#[tokio::test]
async fn the_fallback_takes_over_with_the_history_and_without_the_others_signatures() {
    let model = Provider::start(|request| match (request.model.as_str(), request.number) {
        ("default", 0) => work(0).signed("signature-1"),
        ("default", _) => fail(503, "Down"),
        _ => finish("Done by the spare."),
    });
    let first = Setup::default().config(model.config("default", Dialect::Anthropic)).config("fallback = 'spare'");
    let (_server, task) = begin(first.config(model.config("spare", Dialect::Anthropic)), json!({}), json!({})).await;

    assert_spent(&task.reaches("done").await, model.bill());
    let spare = model.request_where(|request| request.model == "spare").await;
    assert!(spare.number > 2, "the first model is retried before it is given up");
    assert!(spare.mentions(GOAL) && spare.has_called("write_file") && !spare.body.to_string().contains("signature-1"));
}

#[tokio::test]
async fn a_bad_request_is_neither_retried_nor_passed_on_and_the_key_is_never_stored() {
    let model = Provider::start(|_| fail(401, &format!("Incorrect key {KEY}")));
    let setup = Server::with(&model).config("fallback = 'spare'\napi_key_env = 'KEY'").env("KEY", KEY);
    let (server, task) = begin(setup.config(model.config("spare", Dialect::Chat)), json!({}), json!({})).await;

    assert_says(task.reaches("paused").await, "Incorrect key");
    assert_eq!(Vec::from_iter(model.requests().iter().map(|request| &request.model)), ["default"; 3]);
    let log = server.cli(&["log", "export"]).await.ok();
    assert!(log.contains("Incorrect key") && !log.contains(KEY) && !server.output().contains(KEY));
}

#[tokio::test]
async fn calls_past_the_models_cap_wait_and_reserve_nothing() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |_| finish("Done.").after(&held));
    let server = Server::with(&model).config("max_concurrent_calls = 2").start().await;
    let mut tasks = Vec::new();
    for (started, agent) in (1..).zip(["a", "b", "c", "d"]) {
        server.agent(agent, json!({})).await;
        tasks.push(server.give(&format!("agents/{agent}"), json!({"goal": GOAL})).await);
        gate.reached_by(started.min(2)).await;
    }
    assert_spent(&tasks.remove(2).press("stop").await.ok(), 0.0);
    assert_eq!(model.requests().len(), 2);

    gate.open();
    for task in tasks {
        task.reaches("done").await;
    }
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn near_the_window_old_steps_are_summarised_and_the_goal_and_todos_survive() {
    const WINDOW: usize = 8192;
    for dialect in Dialect::ALL {
        let todos = json!({"todos": [{"phase": "Execute", "content": "Compare the sources", "status": "pending"}]});
        let model = Provider::start(move |request| match request.number {
            _ if !request.may_call => say(DIGEST).and_call("write_file", json!({"path": "no.md", "content": ""})),
            0 => requirements(),
            1 => call("update_todos", todos.clone()),
            number @ ..20 => {
                let file = json!({"path": format!("{number}.md"), "content": "word ".repeat(500)});
                call("write_file", file).signed(&format!("signature-{number}."))
            }
            _ => give_up(),
        });
        let setup = Setup::default().config(model.config("default", dialect));
        let setup = setup.config(format!("context_tokens = {WINDOW}"));
        let (server, task) = begin(setup, json!({}), json!({"mode": "complex"})).await;

        assert_spent(&task.reaches("stuck").await, model.bill());
        let requests = model.requests();
        assert!(requests.iter().all(|request| request.bytes / 4 + request.max_output_tokens as usize <= WINDOW));
        assert!((1..=9).contains(&requests.iter().filter(|request| !request.may_call).count()));
        for request in requests.array_windows().filter(|[before, _]| !before.may_call).map(|[_, after]| after) {
            let pinned = [GOAL, DIGEST, "Use two sources", "Compare the sources"];
            assert_eq!(pinned.map(|text| request.count(text)), [1; 4]);
            // The other dialects' signatures are bound to the old conversation.
            assert_eq!(request.body.to_string().contains("signature-"), dialect == Dialect::Chat);
        }
        assert_eq!(server.get("files/no.md").await.status, 404);
    }
}

#[tokio::test]
async fn a_prompt_that_the_provider_finds_too_long_is_summarised() {
    let model = Provider::start(|request| match request.step {
        _ if request.bytes > 22_000 => fail(400, "This model's maximum context length is 5500 tokens"),
        _ if !request.may_call => say(DIGEST),
        _ if request.mentions(DIGEST) || request.number > 12 => finish("Done."),
        step => call("write_file", json!({"path": format!("{step}.md"), "content": "word ".repeat(800)})),
    });
    let (_server, task) = begin_with(&model).await;
    task.reaches("done").await;
    assert!(model.requests().last().unwrap().mentions(DIGEST));
}

#[tokio::test]
async fn one_result_larger_than_the_window_does_not_wedge_a_task() {
    let model = Provider::start(|request| match request.number {
        _ if request.bytes / 4 > 8192 => fail(400, "This model's maximum context length is 8192 tokens"),
        _ if !request.may_call => say(DIGEST),
        0 => call("read_file", json!({"path": "long.txt"})),
        _ => finish("Done."),
    });
    let server = Server::with(&model).config("context_tokens = 8192").start().await;
    server.agent("analyst", json!({})).await;
    Answer::to(server.request(Method::PUT, "files/long.txt").body("A line of text.\n".repeat(3500))).await.ok();
    give(&server, json!({})).await.reaches("done").await;
}

#[tokio::test]
async fn a_change_of_model_opens_a_new_conversation_in_its_dialect() {
    let gate = Gate::new();
    let model = Provider::script([work(0).signed("signature-1").after(&gate), finish("Done.")]);
    let setup = Server::with(&model).config(model.config("other", Dialect::Responses));
    let (server, task) = begin(setup, json!({}), json!({})).await;
    gate.reached().await;
    server.agent("analyst", json!({"model": "other"})).await;
    gate.open();

    task.reaches("done").await;
    let request = model.request(1).await;
    assert!(request.dialect == Dialect::Responses && request.mentions(GOAL) && request.has_called("write_file"));
    assert!(!request.body.to_string().contains("signature-1"));
}

#[tokio::test]
async fn with_no_file_the_model_comes_from_the_environment() {
    let model = Provider::script([finish("Done.").tokens(1000, 100)]);
    let setup = Setup::default().env("OPENAI_BASE_URL", &model.base_url()).env("DESKHAND_MODEL", "small");
    let (_server, task) = begin(setup, json!({}), json!({})).await;

    assert_spent(&task.reaches("done").await, 0.45);
    assert_eq!(model.request(0).await.model, "small");
}
