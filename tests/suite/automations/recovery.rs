//! A firing starts exactly one task, whatever is killed or deleted.

use std::fs;

use deskhand_tests::{nats::Nats, *};

use super::{NOON, desk, finishing, last_task, news, on_fall, outcomes, price, publish, receipts, save};

#[tokio::test]
async fn a_kill_between_the_event_and_its_task_neither_loses_nor_repeats_the_firing() {
    let model = finishing();
    let mut server = desk(Server::with(&model)).await;
    server.put("watchlists/all", json!({"tickers": ["A", "B", "C"]})).await.ok();
    save(&server, "watch", json!({"trigger": {"source": "news", "watchlist": "all"}, "when_busy": "queue"})).await;
    for (count, (ticker, last_seen)) in
        [("A", "firing_raised"), ("B", "claim"), ("C", "firing_decided")].into_iter().enumerate()
    {
        let mut events = server.events("project=default").await;
        let request = server.request(Method::POST, "/v1/market/events").json(&news(ticker, "Results"));
        let unanswered = tokio::spawn(request.send());
        events.through(|event| event.data["type"].as_str().is_some_and(|kind| kind.contains(last_seen))).await;
        server.restart().await;
        unanswered.abort();
        let fired = "automations/watch/receipts?outcome=fired";
        server.get_when(fired, |page| page["items"][count].is_object()).await;
        last_task(&server, "watch").await.reaches("done").await;
    }
    publish(&server, news("A", "Results")).await;
    assert_eq!(outcomes(&server, "watch").await, ["fired", "fired", "fired", "duplicate"]);
    assert_eq!(server.items("tasks").await.len(), 3);
}

#[tokio::test]
async fn with_all_derived_data_deleted_nothing_fires_twice_and_a_crossing_is_remembered() {
    for checkpoint_every in ["0s", "1h"] {
        let model = finishing();
        let setup = Server::with(&model).config(format!("[automations]\ncheckpoint_every = \"{checkpoint_every}\"\n"));
        let mut server = desk(setup).await;
        save(&server, "dip", json!({"trigger": on_fall()})).await;
        publish(&server, price(1, "94")).await;
        last_task(&server, "dip").await.reaches("done").await;
        let before = receipts(&server, "dip").await;

        server.kill();
        if server.log_url().is_some() {
            fs::remove_dir_all(server.data()).unwrap();
        } else {
            let files = fs::read_dir(server.data()).unwrap().map(Result::unwrap);
            let is_derived = |name: &str| name.starts_with("views.") || name.starts_with("market-index.");
            let derived = files.filter(|file| is_derived(file.file_name().to_str().unwrap()));
            assert!(derived.map(|file| fs::remove_file(file.path()).unwrap()).count() >= 2);
        }
        server.restart().await;
        publish(&server, price(2, "93")).await;
        assert_eq!(receipts(&server, "dip").await, before);
        publish(&server, json!([price(3, "99"), price(4, "93")])).await;
        assert_eq!(outcomes(&server, "dip").await, ["fired", "fired"]);
    }
}

#[tokio::test]
async fn two_nodes_start_one_task_and_either_shows_its_receipt_at_once() {
    let (model, nats) = (finishing(), Nats::start());
    let mut first = desk(Server::with(&model).log(&nats.url())).await;
    let second = Server::with(&model).log(&nats.url()).flags(&["--test-clock", NOON]).start().await;
    save(&second, "dip", json!({"trigger": on_fall()})).await;
    publish(&second, price(1, "94")).await;
    assert_eq!(outcomes(&second, "dip").await, ["fired"]);
    last_task(&second, "dip").await.reaches("done").await;

    first.terminate().await;
    publish(&second, json!([price(2, "93"), price(3, "99"), price(4, "93")])).await;
    assert_eq!(outcomes(&second, "dip").await, ["fired", "fired"]);
    assert_eq!(second.items("tasks").await.len(), 2);
}
