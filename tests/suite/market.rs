//! Market events in by HTTP, NATS and files, and back out to people and agents.

use std::path::{Path, PathBuf};

use deskhand_tests::*;

const EVENTS: &str = "/v1/market/events";

/// A recorded file. A test that reads one is ignored unless `has_recordings`, which `tests/build.rs` sets.
pub fn recorded(name: &str) -> PathBuf {
    let file = Path::new(env!("RECORDINGS")).join(name);
    assert!(file.is_file(), "{} is missing: set DESKHAND_TEST_RECORDINGS to the recordings' folder", file.display());
    file
}

fn price(at: &str, price: &str) -> Value {
    json!({ "type": "price", "ticker": "brk-b", "at": format!("2025-01-{at}:00-05:00"), "price": price })
}

async fn send(server: &Server, body: String) -> Answer {
    Answer::to(server.request(Method::POST, EVENTS).body(body)).await
}

async fn market(server: &Server, command: &str, file: &Path, flags: &[&str]) -> Output {
    server.cli(&[&["market", command, file.to_str().unwrap(), "--json"], flags].concat()).await
}

#[tokio::test]
async fn events_in_every_form_are_kept_across_a_crash() {
    let mut server = Setup::default().start().await;
    server.post(EVENTS, price("24T15:59", "100")).await.ok();
    server.post(EVENTS, json!([price("27T10:00", "101"), price("27T10:01", "102")])).await.ok();
    let cloud = json!({ "specversion": "1.0", "id": "1", "source": "/desk", "type": "example.price",
        "time": "2025-01-27T15:03:00Z", "data": { "ticker": "BRK/B", "price": 105 } });
    assert_eq!(send(&server, format!("{cloud}\r\n\r\n{}\n", price("27T10:02", "103"))).await.ok()["accepted"], 2);
    let binary = server.request(Method::POST, EVENTS).header("ce-specversion", "1.0").header("ce-type", "guidance");
    let binary = binary.header("ce-time", "2025-01-27T12:00:00Z").json(&json!({ "ticker": "BRK.B", "change": "new" }));
    Answer::to(binary).await.ok();
    let split = json!({ "type": "split", "ticker": "BRK.B", "at": "2025-02-03T05:00:00Z", "from": 1, "to": 2 });
    let first = server.post_once(EVENTS, "once", split.clone()).await.ok();

    server.kill();
    server.restart().await;
    assert_eq!(server.post_once(EVENTS, "once", split).await.ok(), first);
    let quote = server.get("/v1/market/tickers/BRK.B").await.ok();
    assert_eq!((&quote["price"], &quote["percent"]), (&json!("105"), &json!("5.00")));
    let newer = server.get("/v1/market/tickers/BRK.B/prices?minutes=1&limit=3").await.ok();
    let older = format!("/v1/market/tickers/BRK.B/prices?minutes=1&cursor={}", newer["next"].as_str().unwrap());
    let closes =
        |page: &Value| Vec::from_iter(page["items"].as_array().unwrap().iter().map(|bar| bar["close"].clone()));
    assert_eq!(
        json!([closes(&server.get(&older).await.ok()), closes(&newer)]),
        json!([["100", "101"], ["102", "103", "105"]])
    );
    let latest = server.get("/v1/market/events?ticker=brk.b&limit=1").await.ok();
    let rest = server.get(&format!("{EVENTS}?cursor={}", latest["next"].as_str().unwrap())).await.ok();
    assert_eq!(
        json!([latest["items"][0]["event"]["type"], rest["items"][0]["event"]["type"]]),
        json!(["split", "guidance"])
    );
}

#[tokio::test]
async fn one_bad_event_stores_none_and_only_trusted_people_post() {
    let server = Setup::default().config("[market]\nposters = [\"collector\"]").start().await;
    let detail = server.post(EVENTS, json!([price("27T10:00", "101"), price("27T10:01", "0")])).await.invalid();
    assert!(detail.contains("Event 2") && detail.contains("above zero"), "{detail}");
    for body in [String::new(), "{".into(), "[".repeat(100_000), "7".into()] {
        send(&server, body).await.invalid();
    }
    server.get("/v1/market/tickers/BRK.B").await.refused(404, "not_found");

    let (admin, collector) = (server.person("admin", "admin").await, server.person("collector", "viewer").await);
    admin.post(EVENTS, price("27T10:00", "1")).await.refused(403, "forbidden");
    collector.post(EVENTS, price("27T10:00", "2")).await.ok();
    assert_eq!(admin.get("/v1/market/tickers/BRK.B").await.ok()["source"], "posted by collector");
}

#[tokio::test]
async fn an_event_published_on_nats_is_stored_once_and_seen_by_every_node() {
    let nats = nats::Nats::start();
    let (one, other) =
        (Setup::default().log(&nats.url()).start().await, Setup::default().log(&nats.url()).start().await);
    let client = async_nats::connect(nats.url()).await.unwrap();
    let ask = async |event: Value| {
        let answer = client.request("deskhand-market.in", event.to_string().into()).await.unwrap();
        serde_json::from_slice::<Value>(&answer.payload).unwrap()
    };
    assert_eq!(ask(price("27T10:00", "-1")).await["code"], "invalid");
    assert_eq!(ask(price("27T10:00", "101")).await, json!({ "accepted": 1 }));
    for node in [&one, &other] {
        assert_eq!(node.get("/v1/market/tickers/BRK.B").await.ok()["price"], "101");
    }
    assert_eq!(one.post(EVENTS, price("27T10:01", "102")).await.ok()["sequence"], 2);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn every_recorded_file_imports_with_no_flag_but_the_ticker() {
    let files = [
        ("daily/ariva-german-SAP-2020-2021.csv", 295),
        ("daily/investing-NVDA-2021-2026.csv", 1325),
        ("daily/investing-TSLA-2015-2024.csv", 2491),
        ("daily/nasdaq-TSLA-2012-2022.csv", 2515),
        ("daily/nasdaq-old-TSLA-2015-2018.csv", 756),
        ("daily/nasdaq-spaced-AAPL-2010-2020.csv", 2518),
        ("daily/quandl-unadjusted-AAPL-2014.csv", 257),
        ("daily/stooq-AAPL-2020-2025.csv", 1508),
        ("daily/stooq-polish-TSLA-2020-2023.csv", 978),
        ("daily/yahoo-AAPL-2012-2017.csv", 1258),
        ("daily/yahoo-GME-2020-2021.csv", 500),
        ("minute/lean-unadjusted-AAPL-20140609.csv", 834),
        ("news/headlines-TSLA-2021-01.csv", 100),
        ("ratings/yahoo-upgrades-GOOGL.json", 921),
    ];
    let naming_their_tickers = [
        ("alpaca/bars-15min-AMZN.json", 5),
        ("edgar/current-8k-2025-12-12.atom", 289),
        ("edgar/submissions-NVDA-2026-03.json", 61),
        ("massive/snapshot-AAPL.json", 1),
        ("massive/splits-v3.json", 10),
        ("news/cnbc-finance-2019-07-29.rss", 30),
        ("news/headlines-TSLA-2025-06.csv", 237),
    ];
    let count = async |(name, events): (&str, usize), flags: &[&str]| {
        let mut command = deskhand();
        command.args(["market", "import", "--dry-run"]).arg(recorded(name)).args(flags);
        assert_eq!(Output::of(command).await.ok().lines().count(), events, "{name}");
    };
    tokio::join!(
        futures_util::future::join_all(files.map(|file| count(file, &["--ticker", "X"]))),
        futures_util::future::join_all(naming_their_tickers.map(|file| count(file, &[]))),
    );
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn importing_a_file_twice_changes_nothing() {
    let server = Setup::default().start().await;
    let import =
        async |name: &str, ticker| market(&server, "import", &recorded(name), &["--ticker", ticker]).await.json();
    for (name, ticker, events) in [
        ("minute/polygon-GME-2021-01-26-to-28.csv", "GME", 2710),
        ("daily/quandl-unadjusted-AAPL-2014.csv", "AAPL", 257),
    ] {
        let (first, second) = (import(name, ticker).await, import(name, ticker).await);
        assert_eq!(json!([first["accepted"], second["accepted"], second["known"]]), json!([events, 0, events]));
    }
    assert_eq!(server.get("/v1/market/tickers/AAPL?at=2014-06-09T21:00:00Z").await.ok()["percent"], "1.60");
    assert_eq!(server.get("/v1/market/tickers/GME?at=2021-01-28T20:59:30Z").await.ok()["price"], "197.44");

    // The two copies give one filing different times.
    import("edgar/submissions-TSLA-2022-11.json", "TSLA").await;
    import("edgar/submissions-TSLA-2026-03.json", "TSLA").await;
    let filings = server.items("/v1/market/events?ticker=TSLA&limit=1000").await;
    let copies = filings.iter().filter(|filing| filing["event"]["id"] == "0001564590-22-034639");
    assert_eq!(Vec::from_iter(copies.map(|filing| &filing["event"]["at"])), ["2022-10-19T21:15:46Z"]);
}

#[tokio::test]
async fn a_replay_fires_before_it_returns_and_its_task_sees_no_later_price() {
    let ticker = json!({ "ticker": "ACME" });
    let model = Provider::script([call("quote", ticker.clone()).and_call("price_history", ticker), finish("Noted.")]);
    let server = Server::start(&model).await;
    server.agent("analyst", json!({})).await;
    let trigger =
        json!({ "source": "price_move", "ticker": "ACME", "condition": { "direction": "down", "percent": 5 } });
    server.put("automations/drop", json!({ "agent": "analyst", "goal": "Explain", "trigger": trigger })).await.ok();
    let file = server.folder().join("acme.csv");
    std::fs::write(&file, "Date,Close\n2020-03-02,100\n2020-03-03,95\n2020-03-04,oops\n2020-03-05,97.77\n").unwrap();

    let imported = market(&server, "import", &file, &["--ticker", "ACME"]).await;
    assert!(imported.stderr.contains("line 4") && imported.stderr.contains("oops"), "{}", imported.stderr);
    assert!(server.items("automations/drop/receipts").await.is_empty());
    market(&server, "replay", &file, &["--ticker", "ACME"]).await.ok();
    let receipts = server.items("automations/drop/receipts").await;
    assert_eq!(Vec::from_iter(receipts.iter().map(|receipt| &receipt["outcome"])), ["fired"]);

    server.task(&receipts[0]["task"]).reaches("done").await;
    let seen = model.requests()[1].results().join("\n");
    assert!(seen.contains("-5.00 %") && seen.contains("2020-03-03,95") && seen.contains("acme.csv"), "{seen}");
    assert!(!seen.contains("97.77"), "{seen}");
}
