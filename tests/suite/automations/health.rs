//! A trigger that cannot fire says so, and says why it did not.

use super::*;
use crate::tools::has;

async fn why(server: &Server, name: &str, query: &str) -> String {
    server.get(&format!("automations/{name}/why-not?{query}")).await.ok()["explanation"].as_str().unwrap().into()
}

async fn set_clock(server: &Server, now: &str) {
    server.post("/v1/clock", json!({"now": now})).await.ok();
}

#[tokio::test]
async fn what_an_automation_lacks_shows_on_it_in_the_doctor_and_when_it_is_removed() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    server.cli(&["watchlist", "set", "chips", "NVDA,", "AMD"]).await.ok();
    publish(&server, price(0, "100")).await;
    let saved = save(&server, "dip", json!({"trigger": {"source": "price_move", "watchlist": "chips"}})).await;
    assert_eq!(saved["health"], "warning");
    has(saved["problems"][0].as_str().unwrap(), "No price has come for AMD.");
    save(&server, "once", json!({"schedule": {"at": "2026-01-06T17:01:00Z"}})).await;
    set_clock(&server, "2026-01-06T17:02:00Z").await;
    has(&server.get("automations/once").await.text, "Its last time has passed");

    for (kind, name) in [("watchlist", "chips"), ("agent", "analyst")] {
        server.get_when("automations/once/receipts", |page| page["items"][0].is_object()).await;
        last_task(&server, "once").await.reaches("done").await;
        has(&server.cli(&[kind, "remove", name]).await.stderr, &format!("The automation dip uses {name}."));
        assert_eq!(server.get("automations/dip").await.ok()["health"], "failing");
        let doctor = server.cli(&["doctor"]).await;
        assert!(
            doctor.code == Some(1) && doctor.stdout.contains(&format!("The {kind} {name} was removed.")),
            "{doctor:?}"
        );
    }
}

#[tokio::test]
async fn why_not_answers_from_the_automation_and_the_watchlist_as_they_were() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let many = Vec::from_iter(('A'..='L').map(|letter| format!("T{letter}")));
    server.put("watchlists/chips", json!({"tickers": many})).await.ok();
    let on =
        |percent| json!({"trigger": {"source": "price_move", "watchlist": "chips", "condition": {"percent": percent}}});
    let fall = |ticker: &str, at: &str| json!({"type": "price", "ticker": ticker, "at": at, "price": 93, "previous_close": 100});
    save(&server, "dip", on(10)).await;
    save(&server, "brief", json!({"schedule": {"cron": "0 18 * * *"}, "enabled": false})).await;
    set_clock(&server, "2026-01-07T14:00:00Z").await;
    publish(
        &server,
        json!({"type": "price", "ticker": "TB", "at": "2026-01-07T14:00:00Z", "price": 80, "previous_close": 100}),
    )
    .await;
    set_clock(&server, "2026-01-07T15:00:00Z").await;
    publish(&server, json!([fall("TA", "2026-01-07T15:00:00Z"), fall("NVDA", "2026-01-07T15:00:00Z")])).await;
    set_clock(&server, "2026-01-07T16:00:00Z").await;
    save(&server, "dip", on(5)).await;
    server.put("watchlists/chips", json!({"tickers": ([&many[..], &["NVDA".into()]].concat())})).await.ok();
    server.patch("automations/brief", json!({"enabled": true})).await.ok();

    let all = why(&server, "dip", "at=2026-01-07").await;
    for reason in [
        "needs 10 %",
        "as the trigger then stood",
        "NVDA was not on watchlist chips",
        "before the open",
        "TL: no prices",
    ] {
        has(&all, reason);
    }
    has(&why(&server, "brief", "at=2026-01-06T18:00:00Z").await, "The automation was off from");
    has(&why(&server, "brief", "at=2026-01-05").await, "did not exist until");
}

#[tokio::test]
async fn editing_changes_only_what_is_given_and_neither_re_arms_nor_moves_a_start() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    save(&server, "dip", json!({"trigger": on_fall(), "budget": 40})).await;
    let before = save(&server, "hourly", json!({"schedule": {"every": "1h"}})).await;
    publish(&server, price(0, "90")).await;
    last_task(&server, "dip").await.reaches("done").await;
    set_clock(&server, "2026-01-06T17:10:00Z").await;
    let set = async |name| server.cli(&["automation", "set", name, "--goal", "Another goal.", "--json"]).await.json();
    assert_eq!(set("dip").await["budget"], 40);
    assert_eq!(set("hourly").await["next_times"], before["next_times"]);
    publish(&server, price(1, "89")).await;
    assert_eq!(outcomes(&server, "dip").await, ["fired"]);
}

#[tokio::test]
async fn a_clock_that_jumps_ahead_and_is_put_right_does_no_lasting_harm() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    server.patch("/v1/workspace", json!({"daily_requests": 50})).await.ok();
    let token = server.post("/v1/people/owner/tokens", json!({"expires_in": "30d"})).await.ok();
    publish(&server, price(0, "100")).await;
    save(&server, "brief", json!({"schedule": {"cron": "0 18 * * *"}})).await;
    let fired = async |count: usize| {
        let path = "automations/brief/receipts?outcome=fired";
        let page = server.get_when(path, |page| page["items"][count - 1].is_object()).await;
        server.task(&page["items"][count - 1]["task"]).reaches("done").await;
    };
    for (count, year) in (1..).zip(2027..2031) {
        set_clock(&server, &format!("{year}-01-06T18:00:01Z")).await;
        fired(count).await;
    }

    let mut events = server.events("types=next_time_set").await;
    set_clock(&server, NOON).await;
    assert_eq!(events.next().await.unwrap().data["data"]["due"], "2026-01-06T18:00:00Z");
    set_clock(&server, "2026-01-06T18:00:01Z").await;
    fired(5).await;
    let holder = server.with_token(token["token"].as_str().unwrap());
    assert_eq!(holder.get("/v1/market/tickers/NVDA").await.ok()["price"], "100");
}
