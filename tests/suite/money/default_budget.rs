//! The project's default budget bounds all spending that nobody gave a budget.

use deskhand_tests::*;

use crate::{
    tasks::{ANALYST, give, work},
    teams::{DESK, PAIR, desk},
};

const PROJECT: &str = "/v1/projects/default";

async fn with_analyst(model: &Provider) -> Server {
    let server = Server::start(model).await;
    server.agent("analyst", json!({})).await;
    server
}

fn start(terms: Value) -> Reply {
    call("task_start", json!({"goal": "Look into ACME", "mode": "goal", "budget": terms}))
}

#[tokio::test]
async fn a_chat_reply_stops_at_the_default_budget_and_its_spend_is_shown() {
    let model = Provider::start(|request| work(request.number).tokens(9000, 500));
    let server = with_analyst(&model).await;
    server.say(ANALYST, "Look into everything").await;
    server.hears(ANALYST, "default budget allows 200").await;
    let (first, chat) = (model.bill(), server.get(ANALYST).await.ok()["chat"].clone());
    assert!((180.0..=200.0).contains(&first), "{first}");
    assert_eq!(chat, json!({"spent": first, "last_reply": first, "budget": 200, "replying": false, "waits_for": null}));

    server
        .person("editor", "editor")
        .await
        .patch(PROJECT, json!({"default_budget": 900}))
        .await
        .refused(403, "forbidden");
    server.patch(PROJECT, json!({"default_budget": 0})).await.invalid();
    assert_eq!(server.cli(&["project", "set", "--default-budget", "50", "--json"]).await.json()["default_budget"], 50);
    server.say(ANALYST, "Go on").await;
    server.hears(ANALYST, "default budget allows 50").await;
    assert!((30.0..=50.0).contains(&(model.bill() - first)), "{}", model.bill());
}

#[tokio::test]
async fn agents_that_mention_each_other_share_one_messages_budget() {
    let model = Provider::start(|request| match request.step % 6 {
        5 => say("Over to @bull, @bear and @lead.").tokens(4000, 500),
        _ => work(request.number).tokens(4000, 500),
    });
    let server = desk(Server::with(&model), &PAIR).await;
    server.say(DESK, "What do you all think?").await;
    server.hears(DESK, "default budget").await;
    server.get_when(DESK, |desk| desk["chat"]["replying"] == false).await;
    assert!((90.0..=200.0).contains(&model.bill()), "{}", model.bill());
}

#[tokio::test]
async fn a_task_that_a_model_starts_gets_the_default_and_more_needs_a_card() {
    let model = Provider::start(|request| match request.news() {
        _ if request.offers("finish") => finish("Done."),
        news if news.ends_with("Start one") => start(Value::Null),
        news if news.ends_with("Start a big one") => start(json!("5000")),
        _ => say("Started."),
    });
    let server = with_analyst(&model).await;
    server.say(ANALYST, "Start one").await;
    let first = server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await;
    assert_eq!(first["credits"]["budget"], 200);
    server.task(&first["id"]).press("clear").await.ok();

    server.say(ANALYST, "Start a big one").await;
    let card = server.get_when(ANALYST, |agent| agent["chat_cards"][0].is_object()).await["chat_cards"][0].clone();
    assert_eq!(
        (&card["arguments"]["budget"], server.get("agents/analyst/bar").await.ok()),
        (&json!(5000), Value::Null)
    );
    server.task(&card["task"]).answer(&card, "approve").await.ok();
    server.get_when("agents/analyst/bar", |bar| bar["credits"]["budget"] == 5000).await;
}

#[tokio::test]
async fn one_reply_starts_one_task() {
    let gate = Gate::new();
    let held = gate.clone();
    let model = Provider::start(move |request| match request.step {
        _ if request.offers("finish") => finish("Done."),
        0 => start(json!(200)),
        1 => start(json!(200)).after(&held),
        _ => say("That is all."),
    });
    let server = with_analyst(&model).await;
    server.say(ANALYST, "Keep starting tasks").await;
    server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await;
    gate.open();
    server.hears(ANALYST, "That is all.").await;
    assert_eq!(server.items("tasks").await.len(), 1);
}

#[tokio::test]
async fn a_plan_runs_on_the_default_and_a_person_may_still_give_no_budget() {
    let model = Provider::start(|_| finish("Done."));
    let server = with_analyst(&model).await;
    let plan = json!({"title": "Audit", "markdown": "Check.", "steps": ["Add up"]});
    let plan =
        format!("{ANALYST}/plans/{}", server.post("agents/analyst/plans", plan).await.ok()["id"].as_str().unwrap());
    server.post(&format!("{plan}/approve"), json!({"revision": 1})).await.ok();
    server.post(&format!("{plan}/execute"), json!({"revision": 2, "as": "goal"})).await.ok();
    assert_eq!(server.get_when("agents/analyst/bar", |bar| bar["state"] == "done").await["credits"]["budget"], 200);

    assert_eq!(give(&server, json!({})).await.reaches("done").await["credits"]["budget"], Value::Null);
    let shown = server.cli(&["task", "show", "analyst"]).await.ok();
    assert!(shown.contains("credits ($0.0") && shown.contains("no budget"), "{shown}");
}
