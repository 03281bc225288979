//! Notices: who is told of what, and that none is lost.

pub mod email;

use deskhand_tests::{
    nats::Nats,
    slack::{CHANNEL, Slack},
    *,
};

use crate::{slack::sdk::check_all, tools::python};

pub const KEY: &str = "a-signing-key-for-tests-0123456789abcdef";

fn setup(model: &Provider, sink: &Sink) -> Setup {
    let setup = Server::with(model).allow(sink).env("DESKHAND_NOTICES_KEY", KEY);
    setup.flags(&["--test-clock", "2099-01-15T12:00:00Z"])
}

fn finishing() -> Provider {
    Provider::start(|_| finish("Written."))
}

pub fn hook(sink: &Sink, path: &str) -> Value {
    json!({"way": "webhook", "url": sink.url(path)})
}

/// Gives the subscription's path.
pub async fn subscribe(api: &Api, terms: Value) -> String {
    path_of(&api.post("subscriptions", terms).await.ok())
}

fn path_of(subscription: &Value) -> String {
    format!("subscriptions/{}", subscription["id"].as_str().unwrap())
}

async fn give(server: &Server, agent: &str, goal: &str) -> Task {
    server.agent(agent, json!({"tools": {"write_file": "ask"}})).await;
    server.give(&format!("agents/{agent}"), json!({"goal": goal})).await
}

pub async fn advance(server: &Server, time: &str) {
    server.post("/v1/clock", json!({"advance": time})).await.ok();
}

async fn deliveries(api: &Api, subscription: &str) -> Vec<Value> {
    api.items(&format!("{subscription}/deliveries")).await
}

pub async fn newest_when(api: &Api, subscription: &str, holds: impl Fn(&Value) -> bool) -> Value {
    api.get_when(&format!("{subscription}/deliveries"), |page| holds(&page["items"][0])).await["items"][0].clone()
}

fn body(request: &Received) -> Value {
    serde_json::from_str(&request.body).unwrap()
}

pub fn heard(sink: &Sink, path: &str) -> Vec<Value> {
    sink.requests().iter().filter(|request| request.path == path).map(body).collect()
}

fn links_to(notice: &Value, page: &str) -> bool {
    notice["data"]["link"].as_str().unwrap().ends_with(&format!("/#/default/{page}"))
}

async fn verifies(secret: &Value, request: &Received) -> bool {
    let mut command = python("verify_webhook.py");
    command.args([secret.as_str().unwrap(), &json!(request.headers).to_string(), &request.body]);
    Output::of(command).await.json() == true
}

#[tokio::test]
async fn a_webhook_is_signed_and_outlasts_a_crash_under_one_id_and_a_rebuild_sends_nothing() {
    let mut statuses = [500].into_iter();
    let (model, sink) = (finishing(), Sink::answering(move |_| raw(statuses.next().unwrap_or(200), "")));
    let mut server = setup(&model, &sink).config("[server]\npublic_url = \"https://desk.example\"").start().await;
    give(&server, "analyst", "From before").await.reaches("done").await;
    assert!(!server.cli(&["log", "export"]).await.ok().contains("outbox"));

    let saved = server.cli(&["notice", "subscribe", "--webhook", &sink.url("/"), "--json"]).await.json();
    let (path, task) = (path_of(&saved), give(&server, "writer", "Write a note").await);
    let waiting = newest_when(&server, &path, |delivery| delivery["attempts"].as_u64() >= Some(1)).await;
    server.restart().await;
    advance(&server, "1h").await;
    newest_when(&server, &path, |delivery| delivery["state"] == "sent").await;

    let sent = sink.requests();
    assert!(sent.iter().all(|request| waiting["id"] == request.headers["webhook-id"] && request.body == sent[0].body));
    let notice = body(&sent[1]);
    assert_eq!([&notice["type"], &notice["data"]["title"]], ["task_ended", "Task done: Write a note"]);
    assert!(links_to(&notice, &format!("tasks/{}", task.id)), "{notice}");
    assert!(notice["data"]["spend"].as_str().unwrap().ends_with("), no budget"), "{notice}");
    let changed = Received { body: sent[1].body.replace("Written", "Changed"), ..sent[1].clone() };
    assert_eq!(tokio::join!(verifies(&saved["secret"], &sent[1]), verifies(&saved["secret"], &changed)), (true, false));

    server.cli(&["projections", "rebuild"]).await.ok();
    give(&server, "checker", "Check the note").await;
    assert_eq!(body(&sink.request(sent.len()).await)["data"]["title"], "Task done: Check the note");
    assert_eq!(deliveries(&server, &path).await.len(), 2);
    let written = server.cli(&["log", "export"]).await.ok() + &server.output() + &server.get(&path).await.text;
    assert!(!written.contains(KEY) && !written.contains("whsec_"));
}

#[tokio::test]
async fn only_a_card_that_stays_open_gets_a_reminder() {
    let write = call("write_file", json!({"path": "a.md", "content": "A"}));
    let (model, sink) = (Provider::script([write.clone(), finish("Done."), write]), Sink::start());
    let server = setup(&model, &sink).start().await;
    let path = subscribe(&server, json!({"to": hook(&sink, "/"), "topics": ["card_opened"]})).await;

    let answered = give(&server, "analyst", "Answered").await;
    sink.request(0).await;
    answered.answer(&answered.card().await, "approve").await.ok();
    answered.reaches("done").await;
    let card = give(&server, "writer", "Left open").await.card().await;
    sink.request(1).await;
    advance(&server, "61m").await;
    server.get_when(&path, |subscription| subscription["waiting"] == 0).await;

    let notices = heard(&sink, "/");
    let types: Vec<_> = notices.iter().map(|notice| notice["type"].as_str().unwrap()).collect();
    assert_eq!(types, ["card_opened", "card_opened", "card_reminder"]);
    assert!(notices[2]["data"]["card"] == card["id"] && links_to(&notices[2], "inbox"), "{}", notices[2]);
}

#[tokio::test]
async fn a_pause_a_skipped_firing_a_near_cap_and_a_silent_feed_are_each_told_once() {
    let (model, sink) = (Provider::start(|_| say("Hm.")), Sink::start());
    let outlet = Sink::answering(|_| raw(503, ""));
    let feed = format!("[feeds.rss.wire]\nurl = {:?}", outlet.url("/"));
    let server = setup(&model, &sink).config(feed).start().await;
    server.put("watchlists/chips", json!({"tickers": ["NVDA"]})).await.ok();
    let path = subscribe(&server, json!({"to": hook(&sink, "/"), "scope": "project"})).await;
    let editor = server.person("editor", "editor").await;
    let terms = json!({"to": hook(&sink, "/editor"), "only_mine": true, "topics": ["task_paused", "cap_near"]});
    let editors = subscribe(&editor, terms).await;

    let task = give(&server, "analyst", "Think").await;
    task.reaches("paused").await;
    let automation = json!({"agent": "analyst", "goal": "Look", "schedule": {"every": "24h"}, "when_busy": "skip"});
    server.put("automations/daily", automation).await.ok();
    for _ in 0..2 {
        server.post("automations/daily/run", json!({})).await;
    }
    server.patch("/v1/workspace", json!({"daily_requests": 2})).await.ok();
    eventually("four notices", async || {
        advance(&server, "1m").await;
        (heard(&sink, "/").len() >= 4).then_some(())
    })
    .await;
    advance(&server, "1m").await;
    server.post(&format!("{path}/test"), json!({})).await.ok();

    let notices = heard(&sink, "/");
    let pages = [
        ("task_paused", &*format!("tasks/{}", task.id)),
        ("firing_skipped", "automations/daily"),
        ("cap_near", "settings/caps"),
        ("feed_silent", "operations"),
    ];
    for (kind, page) in pages {
        let told: Vec<_> = notices.iter().filter(|notice| notice["type"] == kind).collect();
        assert!(told.len() == 1 && links_to(told[0], page), "{kind} in {notices:?}");
    }
    assert!(deliveries(&editor, &editors).await.is_empty());
}

#[tokio::test]
async fn a_dead_endpoint_holds_up_no_other_and_a_former_member_is_told_nothing() {
    let never = Gate::new();
    let sink = Sink::answering(move |request| match request.path.as_str() {
        "/hangs" => raw(200, "").after(&never),
        "/gone" => raw(410, ""),
        "/leaver" => raw(429, "").header("retry-after", "600"),
        _ => raw(200, ""),
    });
    let model = finishing();
    let server = setup(&model, &sink).start().await;
    let viewer = server.person("viewer", "viewer").await;
    let leaver = subscribe(&viewer, json!({"to": hook(&sink, "/leaver")})).await;
    let gone = subscribe(&server, json!({"to": hook(&sink, "/gone")})).await;
    subscribe(&server, json!({"to": hook(&sink, "/hangs")})).await;
    subscribe(&server, json!({"to": hook(&sink, "/live")})).await;

    give(&server, "analyst", "First").await;
    newest_when(&server, &leaver, |delivery| delivery["attempts"] == 1).await;
    server.get_when(&gone, |subscription| subscription["state"] == "gone").await;
    server.delete("members/viewer").await.ok();
    give(&server, "writer", "Second").await.reaches("done").await;
    until("both notices", || heard(&sink, "/live").len() == 2).await;
    advance(&server, "11m").await;
    newest_when(&server, &leaver, |delivery| delivery["state"] == "withheld").await;

    assert_eq!(server.get(&leaver).await.ok()["state"], "access_lost");
    assert_eq!([heard(&sink, "/leaver").len(), heard(&sink, "/gone").len()], [1, 1]);
    assert_eq!(server.put(&gone, json!({"to": hook(&sink, "/live")})).await.ok()["state"], "active");
}

#[tokio::test]
async fn bad_terms_and_other_peoples_subscriptions_are_refused() {
    let (model, sink, unlisted) = (finishing(), Sink::start(), Sink::start());
    let server = setup(&model, &sink).start().await;
    let (to, viewer) = (hook(&sink, "/"), server.person("viewer", "viewer").await);
    let with_login = sink.url("/").replace("//", "//name:word@");
    for (terms, remedy) in [
        (json!({"to": hook(&unlisted, "/")}), "allow_private"),
        (json!({"to": {"way": "webhook", "url": with_login}}), "login"),
        (json!({"to": {"way": "webhook", "url": "hook"}}), "https://"),
        (json!({"to": to, "topics": []}), "at least one"),
        (json!({"to": to, "topics": ["weather"]}), "card_opened"),
        (json!({"to": to, "remind_after_minutes": 0}), "null"),
        (json!({"to": {"way": "slack", "channel": "#desk"}, "scope": "project"}), "not its name"),
    ] {
        let detail = server.post("subscriptions", terms).await.invalid();
        assert!(detail.contains(remedy), "{detail}");
    }
    assert_eq!(server.get("/v1/notices/ways").await.ok(), json!({"email": false, "slack": false, "webhook": true}));
    server.post("subscriptions", json!({"to": {"way": "slack"}})).await.refused(409, "not_set_up");
    viewer.post("subscriptions", json!({"to": to, "scope": "project"})).await.refused(403, "forbidden");
    let token = server.post("/v1/people/viewer/tokens", json!({"read_only": true})).await.ok();
    let reader = server.with_token(token["token"].as_str().unwrap());
    reader.post("subscriptions", json!({"to": to})).await.refused(403, "forbidden");

    let owners = server.post_once("subscriptions", "key", json!({"to": to})).await.ok();
    assert_eq!(server.post_once("subscriptions", "key", json!({"to": to})).await.ok(), owners);
    let viewers = subscribe(&viewer, json!({"to": to})).await;
    assert_eq!([viewer.items("subscriptions").await.len(), server.items("subscriptions").await.len()], [1, 2]);
    viewer.delete(&path_of(&owners)).await.refused(404, "not_found");
    server.put(&viewers, json!({"to": to})).await.refused(403, "forbidden");
    server.delete(&viewers).await.ok();
    viewer.get(&viewers).await.refused(404, "not_found");
}

#[tokio::test]
async fn another_node_takes_over_a_notice_that_was_on_its_way() {
    let (nats, model, gate) = (Nats::start(), finishing(), Gate::new());
    let sink = Sink::behind(&gate);
    let setup = Server::with(&model).allow(&sink).env("DESKHAND_NOTICES_KEY", KEY).log(&nats.url());
    let setup = setup.config("[cluster]\ntake_over = \"2s\"");
    let mut first = setup.clone().start().await;
    let path = subscribe(&first, json!({"to": hook(&sink, "/")})).await;
    give(&first, "analyst", "Write a note").await;
    let id = sink.request(0).await.headers["webhook-id"].clone();

    let second = setup.start().await;
    first.kill();
    gate.open();
    assert_eq!(newest_when(&second, &path, |delivery| delivery["state"] == "sent").await["id"], id);
    let sent = sink.requests();
    assert!(sent.len() > 1 && sent.iter().all(|request| request.headers["webhook-id"] == id), "{sent:?}");
}

#[tokio::test]
async fn a_restored_log_repeats_no_notice_and_goes_on_telling() {
    let (model, sink) = (finishing(), Sink::start());
    let source = setup(&model, &sink).start().await;
    let path = subscribe(&source, json!({"to": hook(&sink, "/")})).await;
    give(&source, "analyst", "Before").await;
    newest_when(&source, &path, |delivery| delivery["state"] == "sent").await;
    source.cli(&["backup", "desk.jsonl"]).await.ok();

    let mut target = setup(&model, &sink).sqlite().prepare();
    let mut restore = deskhand();
    restore.arg("restore").arg(source.folder().join("desk.jsonl")).arg("--data").arg(target.data());
    Output::of(restore).await.ok();
    target.restart().await;
    give(&target, "writer", "After").await;
    assert_eq!(body(&sink.request(1).await)["data"]["title"], "Task done: After");
}

#[tokio::test]
async fn slack_tells_a_person_and_a_channel_and_pings_nobody() {
    let (slack, model) = (Slack::start().await, Provider::start(|_| finish("Written, <!channel>.")));
    let server = slack.setup(&model, "http").start().await;
    server.post("subscriptions", json!({"to": {"way": "slack"}})).await.refused(409, "not_linked");
    server.put("/v1/people/owner/slack", json!({"user": "UOWNER"})).await.ok();
    server.cli(&["notice", "subscribe", "--slack"]).await.ok();
    server.cli(&["notice", "subscribe", "--slack-channel", CHANNEL, "--for-project"]).await.ok();

    let link = format!("/#/default/tasks/{}", give(&server, "analyst", "Write a note").await.id);
    until("both messages", || slack.showing(&link).len() == 2).await;
    let messages = slack.showing("Written");
    assert!([CHANNEL, "UOWNER"].iter().all(|to| messages.iter().any(|message| message["channel"] == *to)));
    check_all(&slack);
}

#[tokio::test]
async fn a_near_cap_is_told_in_credits_and_dollars() {
    let (model, sink) = (Provider::script([finish("Written.").tokens(1000, 4000)]), Sink::start());
    let server = Server::with(&model).allow(&sink).env("DESKHAND_NOTICES_KEY", KEY).start().await;
    give(&server, "analyst", "Write").await.reaches("done").await;
    server.patch("/v1/projects/default", json!({"monthly_cap": 10})).await.ok();
    subscribe(&server, json!({"to": hook(&sink, "/"), "topics": ["cap_near"]})).await;
    let notice = body(&sink.request(0).await).to_string();
    assert!(notice.contains("9 of 10 credits ($0.09 of $0.10) are used"), "{notice}");
}
