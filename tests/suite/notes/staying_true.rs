//! The server finds out by itself what has changed, and tells each reader once.

use deskhand_tests::nats::Nats;

use super::*;
use crate::feeds::stand_ins::Turn;

async fn reader(server: &Server, sink: &Sink, path: &str) -> String {
    subscribe(server, json!({ "to": hook(sink, path), "topics": ["note_published"] })).await
}

#[tokio::test]
async fn a_restatement_is_told_once_through_a_crash_a_rebuild_and_a_restore() {
    let (edgar, sink) = (acme(), Sink::start());
    let mut server = press(&edgar, Setup::default()).allow(&sink).start().await;
    let early = reader(&server, &sink, "/early").await;
    let path = publish(&server, "Anvils", DRAFT).await;
    let untouched = publish(&server, "Before", r#"It was {{ fact("ACME","revenue","FY2023") }}."#).await;
    assert_eq!(told(&server, &early, &sink, "/early").await, ["note_published"; 2]);
    let late = reader(&server, &sink, "/late").await;

    server.kill();
    restate(&edgar);
    server.restart().await;
    let note = becomes(&server, &path, "restated").await;
    assert_eq!(
        [&note["text"], &note["figures"][1]["value"], &note["figures"][1]["now"]],
        [PRINTED, "1250000000", "1100000000"]
    );
    until("the reader to be told", || heard(&sink, "/early").iter().any(|it| it["type"] == "note_changed")).await;
    let changes = heard(&sink, "/early").pop().unwrap()["data"]["changes"].clone();
    has(text(&changes), &format!("was $1,250 million, now $1,100 million (restated in {AMENDMENT}"));
    let once = ["note_published", "note_published", "note_changed"];
    assert_eq!(told(&server, &early, &sink, "/early").await, once);

    server.restart().await;
    server.cli(&["projections", "rebuild"]).await.ok();
    server.post(&format!("{path}/check"), json!({})).await.ok();
    assert_eq!(told(&server, &early, &sink, "/early").await, once);
    assert_eq!(told(&server, &late, &sink, "/late").await, [""; 0]);
    assert_eq!(server.get(&untouched).await.ok()["state"], "current");

    server.cli(&["backup", "desk.jsonl"]).await.ok();
    let mut target = press(&edgar, Setup::default()).allow(&sink).sqlite().prepare();
    let mut restore = deskhand();
    restore.arg("restore").arg(server.folder().join("desk.jsonl")).arg("--data").arg(target.data());
    Output::of(restore).await.ok();
    server.kill();
    target.restart().await;
    assert_eq!(target.get(&path).await.ok(), note);
    target.post(&format!("{path}/check"), json!({})).await.ok();
    assert_eq!(told(&target, &early, &sink, "/early").await, once);
}

#[tokio::test]
async fn a_note_from_a_clock_that_ran_ahead_is_checked_once_the_clock_is_right() {
    let server = Setup::default().flags(&["--test-clock", "2025-03-04T15:00:00Z"]).start().await;
    upload(&server, "holdings.csv", "Anvils,1500\n").await;
    let path = publish(&server, "Holdings", r#"It holds {{ cell("holdings.csv", "", "B1") }}."#).await;
    server.post("/v1/clock", json!({ "now": NOW })).await.ok();
    upload(&server, "holdings.csv", "Anvils,1400\n").await;
    server.get_when(&path, |note| note["state"] == "restated").await;
}

#[tokio::test]
async fn a_change_just_after_the_first_note_is_not_lost_in_a_crash() {
    // The clock stands still, so the note's first check never comes.
    let mut server = Setup::default().flags(&["--test-clock", NOW]).start().await;
    upload(&server, "holdings.csv", "Anvils,1500\n").await;
    let path = publish(&server, "Holdings", r#"It holds {{ cell("holdings.csv", "", "B1") }}."#).await;
    upload(&server, "holdings.csv", "Anvils,1400\n").await;
    server.restart().await;
    server.get_when(&path, |note| note["state"] == "restated").await;
}

#[tokio::test]
async fn of_two_nodes_the_one_that_is_left_tells_the_reader_once() {
    let (edgar, sink, nats) = (acme(), Sink::start(), Nats::start());
    let config = format!(
        "[cluster]\ntake_over = \"2s\"\n[feeds.edgar]\nuser_agent = \"Desk a@example.com\"\nbase_url = \"{}\"\nevery = \"500ms\"",
        edgar.stub.url("")
    );
    let setup = Setup::default().allow(&sink).env("DESKHAND_NOTICES_KEY", KEY).log(&nats.url()).config(config);
    let (mut first, second) = (setup.clone().start().await, setup.start().await);
    let subscription = reader(&second, &sink, "/").await;
    let path = publish(&second, "Anvils", DRAFT).await;
    sink.request(0).await;
    assert_eq!(told(&second, &subscription, &sink, "/").await, ["note_published"]);

    restate(&edgar);
    first.kill();
    until("the reader to be told", || heard(&sink, "/").iter().any(|it| it["type"] == "note_changed")).await;
    first.restart().await;
    assert_eq!(first.post(&format!("{path}/check"), json!({})).await.ok()["state"], "restated");
    assert_eq!(told(&first, &subscription, &sink, "/").await, ["note_published", "note_changed"]);
}

#[tokio::test]
async fn a_source_out_of_reach_changes_no_state_and_a_backdated_note_meets_what_came_later() {
    let edgar = acme();
    let server = press(&edgar, Setup::default()).start().await;
    let path = publish(&server, "Anvils", DRAFT).await;
    edgar.on("/", [Turn::Status(500, String::new())]);
    let note = server.post(&format!("{path}/check"), json!({})).await.ok();
    assert!(note["state"] == "current" && note["unchecked"].is_string(), "{note}");

    let edgar = acme();
    restate(&edgar);
    let server = press(&edgar, Setup::default()).start().await;
    let note = server.post("notes", json!({ "title": "Then", "body": DRAFT, "as_of": "2025-02-10" })).await.ok();
    assert!(note["text"] == PRINTED && note["backdated"] == true, "{note}");
    becomes(&server, &path_of(&note), "restated").await;
}

#[tokio::test]
async fn a_watch_on_a_price_trips_at_its_exchanges_bell_and_a_corrected_close_restates() {
    let server = press(&acme(), Setup::default()).start().await;
    let close = async |price: u32| {
        let bar = json!({ "type": "daily_bar", "ticker": "SAP.DE", "at": "2025-02-28T16:30:00Z", "close": price });
        server.post("/v1/market/events?mode=history", bar).await.ok();
    };
    close(100).await;
    let watching =
        publish(&server, "Watch", r#"Hold. {{ watch(close("SAP.DE","latest") < 90, "It breaks down") }}"#).await;
    let quoting = publish(&server, "Close", r#"It closed at {{ close("SAP.DE","2025-02-28") }}."#).await;
    server.post("/v1/clock", json!({ "now": "2025-03-03T16:25:00Z" })).await.ok();
    let tick = json!({ "type": "price", "ticker": "SAP.DE", "at": "2025-03-03T16:24:00Z", "price": 89 });
    server.post("/v1/market/events", tick).await.ok();
    assert_eq!(server.post(&format!("{watching}/check"), json!({})).await.ok()["state"], "current");
    server.post("/v1/clock", json!({ "now": "2025-03-03T16:31:00Z" })).await.ok();
    server.get_when(&watching, |note| note["state"] == "tripped").await;

    close(101).await;
    let note = server.get_when(&quoting, |note| note["state"] == "restated").await;
    assert_eq!(note["figures"][0]["change"]["cause"], "the price was corrected");
}

#[tokio::test]
async fn a_later_close_reaches_an_old_note_on_the_latest_and_hides_no_correction_that_comes_with_it() {
    let server = press(&acme(), Setup::default()).start().await;
    let closes = async |closes: &[(&str, u32)]| {
        let bar = |(day, close): &(&str, u32)| json!({ "type": "daily_bar", "ticker": "ACME", "at": format!("{day}T21:00:00Z"), "close": close });
        server.post("/v1/market/events?mode=history", closes.iter().map(bar).collect()).await.ok();
    };
    closes(&[("2025-02-28", 100)]).await;
    let latest = publish(&server, "Latest", r#"It closed at {{ close("ACME","latest") }}."#).await;
    let dated = publish(&server, "Dated", r#"It closed at {{ close("ACME","2025-02-28") }}."#).await;
    // The first checks pass, and no bell rings afterwards, so only the closes can cause another.
    let mut checks = server.events("types=note_checked").await;
    server.post("/v1/clock", json!({ "now": "2025-03-08T15:00:00Z" })).await.ok();
    for _ in [&latest, &dated] {
        checks.next().await.unwrap();
    }

    closes(&[("2025-03-05", 105)]).await;
    server.get_when(&latest, |note| note["state"] == "outdated").await;
    closes(&[("2025-03-06", 106), ("2025-02-28", 101), ("2025-03-07", 107)]).await;
    server.get_when(&dated, |note| note["state"] == "restated").await;
}

#[tokio::test]
async fn a_filing_and_a_changed_note_each_fire_their_trigger_and_the_update_reaches_the_reader() {
    let (edgar, sink, id) = (acme(), Sink::start(), std::sync::Arc::new(std::sync::OnceLock::<String>::new()));
    let known = id.clone();
    let model = Provider::start(move |request| match request.step {
        0 if request.is_from("writer") => call("read_notes", json!({ "id": known.get() }))
            .and_call("write_file", json!({ "path": "new.md", "content": format!("# Corrected\n{DRAFT}") }))
            .and_call("publish", json!({ "path": "new.md", "replaces": known.get() })),
        _ => finish("Done."),
    });
    let server = press(&edgar, Server::with(&model)).allow(&sink).start().await;
    let filings = json!({ "source": "sec_filing", "ticker": "ACME", "condition": { "forms": ["10-K/A"] } });
    for (agent, trigger) in [("reader", filings), ("writer", json!({ "source": "note_changed" }))] {
        server.agent(agent, json!({})).await;
        server
            .put(&format!("automations/{agent}"), json!({ "agent": agent, "goal": "Look.", "trigger": trigger }))
            .await
            .ok();
    }
    let subscription = reader(&server, &sink, "/").await;
    let path = publish(&server, "Anvils", DRAFT).await;
    id.set(path["notes/".len()..].into()).unwrap();
    advance(&server, "1m").await;
    server.get_when("/v1/market/events?type=sec_filing", |page| page["items"][0].is_object()).await;

    restate(&edgar);
    advance(&server, "1m").await;
    let note = server.get_when(&path, |note| note["version"] == 2).await;
    assert_eq!(
        [&note["text"], &note["state"], &note["automation"]],
        ["Revenue grew 10.0% to $1,100 million.", "current", "writer"]
    );
    let request = model.request_where(|request| request.has_called("read_notes")).await;
    assert!(request.mentions(id.get().unwrap()) && request.mentions("now $1,100 million"));
    server.get_when("automations/reader/receipts", |page| page["items"][0]["outcome"] == "fired").await;
    assert_eq!(server.items("automations/reader/receipts").await.len(), 1);

    server.post(&format!("{path}/withdraw"), json!({ "reason": "Wrong company." })).await.ok();
    until("the withdrawal", || heard(&sink, "/").iter().any(|it| it["data"]["state"] == "withdrawn")).await;
    assert_eq!(told(&server, &subscription, &sink, "/").await[1..], ["note_changed"; 3]);
}
