//! Schedules and triggers.

mod health;
mod markets;
mod recorded;
mod recovery;

use deskhand_tests::*;

/// A Tuesday, at noon in New York.
const NOON: &str = "2026-01-06T17:00:00Z";

async fn desk(setup: Setup) -> Server {
    let server = setup.flags(&["--test-clock", NOON]).start().await;
    server.agent("analyst", json!({})).await;
    server
}

fn finishing() -> Provider {
    Provider::start(|request| finish(&format!("Summary {}.", request.number)))
}

async fn save(api: &Api, name: &str, mut definition: Value) -> Value {
    definition["agent"] = "analyst".into();
    definition["goal"] = "Explain what happened.".into();
    api.put(&format!("automations/{name}"), definition).await.ok()
}

fn on_fall() -> Value {
    json!({"source": "price_move", "ticker": "NVDA", "condition": {"direction": "down", "percent": 5}})
}

/// A price, this many minutes after 11:30, with a previous close of 100.
fn price(minute: u32, price: &str) -> Value {
    let at = format!("2026-01-06T16:{}:00Z", 30 + minute);
    json!({"type": "price", "ticker": "nvda", "at": at, "price": price, "previous_close": 100})
}

fn news(ticker: &str, headline: &str) -> Value {
    json!({"type": "news", "tickers": [ticker], "at": NOON, "headline": headline})
}

async fn publish(api: &Api, events: Value) {
    api.post("/v1/market/events", events).await.ok();
}

async fn receipts(api: &Api, name: &str) -> Vec<Value> {
    api.items(&format!("automations/{name}/receipts")).await
}

async fn outcomes(api: &Api, name: &str) -> Vec<String> {
    receipts(api, name).await.iter().map(|receipt| receipt["outcome"].as_str().unwrap().to_owned()).collect()
}

async fn last_task(api: &Api, name: &str) -> Task {
    api.task(&api.get(&format!("automations/{name}")).await.ok()["last_task"])
}

#[tokio::test]
async fn a_fall_starts_a_task_with_its_evidence_and_the_last_summary_up_to_the_daily_cap() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    publish(&server, price(0, "90")).await;
    let mut trigger = on_fall();
    trigger["at_most"] = 2.into();
    assert_eq!(save(&server, "dip", json!({"trigger": trigger, "budget": 40})).await["label"], "Task · dip");

    publish(&server, json!([price(1, "95.01"), price(2, "95"), price(3, "94")])).await;
    let [receipt] = receipts(&server, "dip").await.try_into().unwrap();
    assert_eq!((&receipt["outcome"], &receipt["at"]), (&json!("fired"), &json!("2026-01-06T16:32:00Z")));
    assert_eq!(receipt["move"], json!({"percent": "-5", "price": "95", "previous_close": "100"}));
    assert_eq!(server.task(&receipt["task"]).reaches("done").await["credits"]["budget"], 40);
    assert!(model.request(0).await.mentions("NVDA -5.00 % at 95"));

    publish(&server, json!([price(4, "96.01"), price(5, "93")])).await;
    let second = model.request(1).await;
    assert!(second.mentions("Summary 0.") && second.step == 0);
    last_task(&server, "dip").await.reaches("done").await;
    publish(&server, json!([price(6, "99"), price(7, "92")])).await;
    assert_eq!(outcomes(&server, "dip").await, ["fired", "fired", "daily_cap"]);
    assert_eq!(server.items("tasks?automation=dip").await.len(), 2);
    assert_eq!(server.items("automations").await[0]["fired_today"], 2);
}

#[tokio::test]
async fn commands_print_times_in_the_automations_own_zone() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let run = async |line: &str| server.cli(&line.split(", ").collect::<Vec<_>>()).await.ok();
    let schedule = "--cron, 0 9 * * *, --time-zone, Asia/Tokyo";
    let (set, draft) =
        (format!("set, brief, --agent, analyst, --goal, Brief, {schedule}"), format!("rehearse, {schedule}"));
    for command in [&*set, &*draft, "list", "show, brief", "rehearse, brief"] {
        let printed = run(&format!("automation, {command}")).await;
        assert!(printed.contains("2026-01-07T09:00:00+09:00"), "{command}: {printed}");
    }
    assert!(run("automation, show, brief, --json").await.contains("2026-01-07T00:00:00Z"));
    assert!(run("automation, why-not, brief").await.contains("2026-01-07 09:00:00 JST"));

    save(&server, "dip", json!({"trigger": on_fall()})).await;
    publish(&server, price(0, "90")).await;
    assert!(run("automation, receipts, dip").await.contains("2026-01-06T11:30:00-05:00"));
}

#[tokio::test]
async fn each_source_fires_on_its_own_condition_alone() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let event = |kind: &str, mut fields: Value| {
        (fields["type"], fields["ticker"], fields["at"]) = (kind.into(), "brk-b".into(), NOON.into());
        fields
    };
    let rating = |firm: &str, action: &str| event("analyst_rating", json!({"firm": firm, "action": action}));
    let filing = |item: &str| event("sec_8k", json!({"items": [item, "9.01"], "amendment": true}));
    let guidance = |change: &str| event("guidance", json!({"change": change}));
    for (source, condition, miss, hit, cause) in [
        ("news", json!({"keywords": ["AI"]}), news("BRK.B", "It said no"), news("BRK.B", "An ai bet"), "An ai bet"),
        (
            "analyst_rating",
            json!({"actions": ["downgrade"], "firms": ["acme"]}),
            rating("Acmeplex", "downgrade"),
            rating("Acme Securities", "downgrade"),
            "downgrade by Acme",
        ),
        ("sec_8k", json!({"items": ["2.02"]}), filing("5.02"), filing("2.02"), "an amendment"),
        ("guidance", json!({"changes": ["lowered"]}), guidance("raised"), guidance("lowered"), "guidance lowered"),
    ] {
        save(&server, source, json!({"trigger": {"source": source, "ticker": "BRK/B", "condition": condition}})).await;
        publish(&server, json!([miss, hit, hit])).await;
        assert_eq!(outcomes(&server, source).await, ["duplicate", "fired"], "{source}");
        assert!(receipts(&server, source).await[1]["cause"].as_str().unwrap().contains(cause), "{source}");
        last_task(&server, source).await.reaches("done").await;
    }
}

#[tokio::test]
async fn a_busy_target_is_skipped_or_queued_for() {
    let gate = Gate::new();
    let model = Provider::start({
        let gate = gate.clone();
        move |_| finish("Noted.").after(&gate)
    });
    let server = desk(Server::with(&model)).await;
    server.put("watchlists/chips", json!({"tickers": ["NVDA", "AMD", "INTC"]})).await.ok();
    let trigger = json!({"source": "news", "watchlist": "chips"});
    save(&server, "skips", json!({"trigger": trigger, "when_busy": "skip"})).await;
    save(&server, "waits", json!({"trigger": trigger})).await;
    server.give("agents/analyst", json!({"goal": "Something else."})).await;

    let stories = [news("NVDA", "First"), news("AMD", "Second"), news("NVDA", "Third"), news("TSLA", "Fourth")];
    publish(&server, json!(stories)).await;
    assert_eq!(outcomes(&server, "skips").await, ["busy"; 3]);
    assert_eq!(outcomes(&server, "waits").await, ["queued"; 3]);
    server.post("automations/skips/run", json!({})).await.refused(409, "busy");

    gate.open();
    let (merged, other) = (model.request(1).await, model.request(2).await);
    assert!(merged.mentions("news: First") && merged.mentions("news: Third") && other.mentions("news: Second"));
    server.get_when("automations/waits/receipts?outcome=fired", |page| page["items"][1].is_object()).await;
    assert_eq!(server.items("tasks?automation=waits").await.len(), 2);
}

#[tokio::test]
async fn whatever_keeps_a_match_from_firing_is_on_its_receipt() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let (editor, viewer) = (server.person("editor", "editor").await, server.person("viewer", "viewer").await);
    let definition = json!({"trigger": {"source": "news", "ticker": "A"}, "enabled": false, "lateness": "2h"});
    save(&editor, "watch", definition).await;
    publish(&server, news("A", "While off")).await;
    viewer.patch("automations/watch", json!({"enabled": true})).await.refused(403, "forbidden");
    editor.patch("automations/watch", json!({"enabled": true})).await.ok();
    publish(&server, json!({"type": "news", "tickers": ["A"], "at": "2026-01-06T14:00:00Z", "headline": "Old"})).await;
    server.put("members/editor", json!({"role": "viewer"})).await.ok();
    publish(&server, news("A", "Demoted")).await;
    assert_eq!(server.patch("automations/watch", json!({"enabled": true})).await.ok()["runner"], "owner");
    server.delete("agents/analyst").await.ok();
    publish(&server, news("A", "Removed")).await;
    assert_eq!(outcomes(&viewer, "watch").await, ["off", "late", "access_lost", "target_gone"]);
    assert!(model.requests().is_empty());

    server.delete("automations/watch").await.ok();
    server.get("automations/watch/receipts").await.refused(404, "not_found");
}

#[tokio::test]
async fn a_schedule_shows_its_next_times_and_makes_up_one_missed_firing() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let schedule = json!({"cron": "30 9 * * *", "time_zone": "America/New_York", "trading_days": true});
    let times = ["07", "08", "09", "12", "13"].map(|day| format!("2026-01-{day}T14:30:00Z"));
    assert_eq!(server.post("next-times", schedule.clone()).await.ok()["next_times"], json!(times));
    assert_eq!(save(&server, "brief", json!({"schedule": schedule, "budget": 30})).await["next_times"], json!(times));
    let january =
        server.post("automations/brief/rehearse", json!({"from": "2026-01-01", "to": "2026-01-30"})).await.ok();
    assert_eq!((january["firings"].as_array().unwrap().len(), &january["max_credits"]), (20, &json!(600)));

    server.post("/v1/clock", json!({"now": "2026-01-09T15:00:00Z"})).await.ok();
    server.get_when("automations/brief", |automation| automation["last_task"].is_string()).await;
    assert_eq!(outcomes(&server, "brief").await, ["late", "late", "fired"]);
    last_task(&server, "brief").await.reaches("done").await;

    let run = async || server.post_once("automations/brief/run", "click", json!({})).await.ok()["task"].clone();
    assert_eq!(run().await, run().await);
    assert_eq!(server.items("tasks?automation=brief").await.len(), 2);
}

#[tokio::test]
async fn the_matcher_says_why_nothing_fired() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let set =
        "automation set dip --agent analyst --goal Look --when price_move --ticker nvda --direction down --percent 5";
    server.cli(&set.split(' ').collect::<Vec<_>>()).await.ok();
    let why =
        async |query: &str| server.get(&format!("automations/dip/why-not?{query}")).await.ok()["explanation"].clone();
    assert_eq!(why("").await, "NVDA: no prices on this day");
    publish(&server, json!({"type": "price", "ticker": "NVDA", "at": "2026-01-02T20:59:00Z", "price": 80})).await;
    assert_eq!(why("at=2026-01-02").await, "NVDA: no previous close");

    publish(&server, json!([price(1, "95.8"), price(2, "97")])).await;
    let said = server.cli(&["automation", "why-not", "dip"]).await.ok();
    assert_eq!(said, "NVDA: highest move 4.2 %, needs 5 % down\nNVDA: no prices since 11:32 EST\n");
    assert!(why("at=2026-01-06T16:32:00Z").await.as_str().unwrap().ends_with("the move is -3 %, needs 5 % down"));
    assert_eq!(why("ticker=AMD").await, "The trigger does not follow AMD.");
    assert!(receipts(&server, "dip").await.is_empty());

    let trigger = json!({"source": "news", "ticker": "NVDA", "condition": {"keywords": ["recall"]}});
    save(&server, "recall", json!({"trigger": trigger})).await;
    let mut story = news("NVDA", "Recalls rise");
    story["id"] = "story".into();
    publish(&server, json!([story, news("NVDA", "Other")])).await;
    let answer = server.get("automations/recall/why-not?event=story").await.ok();
    assert_eq!(answer["explanation"], "NVDA news: Recalls rise: it has none of the keywords as a whole word");
}

#[tokio::test]
async fn a_bad_definition_is_refused_with_its_cause() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let put = async |agent: &str, field: &str, start: Value| {
        server.put("automations/bad", json!({"agent": agent, "goal": "Look.", field: start})).await
    };
    for (field, start, cause) in [
        ("schedule", json!({"cron": "* * *"}), "minute, hour, day"),
        ("schedule", json!({"cron": "0 9 * * *", "time_zone": "Eastern"}), "not a time zone"),
        ("schedule", json!({"every": "often"}), "not a duration"),
        ("trigger", json!({"source": "news", "ticker": "A", "condition": {"words": []}}), "words"),
        ("trigger", json!({"source": "news"}), "ticker and watchlist"),
    ] {
        let detail = put("analyst", field, start).await.invalid();
        assert!(detail.contains(cause), "{detail}");
    }
    put("nobody", "trigger", on_fall()).await.refused(404, "not_found");
    put("analyst", "trigger", json!({"source": "news", "watchlist": "none"})).await.refused(404, "not_found");
    server.post("rehearsals", json!({"trigger": on_fall(), "from": "2021-01-02", "to": "2021-01-01"})).await.invalid();
    assert!(server.items("automations").await.is_empty());
}

#[tokio::test]
async fn why_not_finds_a_tickers_receipt_behind_hundreds_of_others() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    server.put("watchlists/chips", json!({"tickers": ["NVDA", "AMD"]})).await.ok();
    save(&server, "news", json!({"trigger": {"source": "news", "watchlist": "chips", "at_most": 1}})).await;
    publish(&server, (0..210).map(|number| news("NVDA", &format!("Story {number}"))).collect()).await;
    publish(&server, news("AMD", "The last story")).await;
    let path = "automations/news/why-not?ticker=AMD";
    let found = server.get_when(path, |answer| answer["receipts"][0].is_object()).await;
    assert_eq!(crate::teams::column(&found["receipts"], "ticker"), json!(["AMD"]));
    assert_eq!(server.get(&format!("{path}&at=2026-01-05")).await.ok()["receipts"], json!([]));
    assert_eq!(server.get("automations/news/why-not").await.ok()["receipts"].as_array().unwrap().len(), 200);
}
