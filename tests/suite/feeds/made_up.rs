//! Each feed at work on made-up replies, in the shapes that its service documents. No company or figure here is real.

use chrono::DateTime;
use deskhand_tests::*;

use super::{stand_ins::*, *};

/// A Friday, half an hour after the opening bell.
const MORNING: &str = "2025-02-07T15:00:00Z";
const ACME_CIK: u64 = 9_900_001;
const OTHER_CIK: u64 = 9_900_002;

/// A server with a trigger on ACME.
async fn start(model: &Provider, now: &str, config: String, source: &str) -> Server {
    let server = with_feed(Server::with(model), now, config).start().await;
    server.agent("analyst", json!({})).await;
    let condition = if source == "price_move" { json!({ "direction": "either", "percent": 5 }) } else { json!({}) };
    let trigger = json!({ "source": source, "ticker": "ACME", "condition": condition });
    server.put("automations/watch", json!({ "agent": "analyst", "goal": "Explain", "trigger": trigger })).await.ok();
    server
}

fn noting() -> Provider {
    Provider::start(|_| finish("Noted."))
}

async fn feed_when(server: &Server, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let find =
        |list: &Value| list["items"].as_array()?.iter().find(|feed| feed["name"] == name && holds(feed)).cloned();
    find(&server.get_when("/v1/market/feeds", |list| find(list).is_some()).await).unwrap()
}

async fn works(server: &Server, name: &str) {
    feed_when(server, name, |feed| feed["state"] == "working").await;
}

async fn receipts(server: &Server, count: usize) -> Vec<Value> {
    listed(server, "automations/watch/receipts", count).await
}

async fn fires(server: &Server) {
    assert_eq!(receipts(server, 1).await[0]["outcome"], "fired");
}

async fn advance(server: &Server, by: &str) {
    server.post("/v1/clock", json!({ "advance": by })).await.ok();
}

fn rss_feed(items: &[&str]) -> Turn {
    body(format!(r#"<rss version="2.0"><channel><title>Made-up Wire</title>{}</channel></rss>"#, items.concat()))
}

#[tokio::test]
async fn an_rss_feed_records_its_backlog_and_fires_once_on_a_story_that_came_while_it_was_down() {
    let backlog = "<item><guid>a</guid><title><![CDATA[Acme Anvils opens a forge &amp; a shop]]></title>\
                   <link>https://wire.example/a</link><pubDate>Fri, 07 Feb 2025 14:55 GMT</pubDate></item>\
                   <item><guid>b</guid><title>A quiet day</title><pubDate>Thu, 06 Feb 2025 21:00:00 GMT</pubDate></item>";
    let (outlet, model) = (Outlet::start(), noting());
    outlet.on("/finance", after_faults(rss_feed(&[backlog])));
    let mut server = start(&model, MORNING, rss(&outlet, "ACME", "Acme Anvils"), "news").await;
    assert_has(
        &events(&server, "news", 2).await[0],
        json!({ "tickers": ["ACME"], "at": "2025-02-07T14:55:00Z", "headline": "Acme Anvils opens a forge & a shop",
            "url": "https://wire.example/a", "outlet": "Made-up Wire" }),
    );
    outlet.on("/finance", [Turn::Status(304, String::new())]);
    outlet.is_asked("if-none-match: \"v1\"").await;
    receipts(&server, 0).await;

    server.kill();
    let story = "<item><title>Acme Anvils buys a mine</title><pubDate>Fri, 07 Feb 2025 09:59 EST</pubDate></item>";
    outlet.on("/finance", [rss_feed(&[]), rss_feed(&[story, backlog])]);
    server.restart().await;
    fires(&server).await;

    outlet.on("/finance", [Turn::Status(503, String::new())]);
    feed_when(&server, "rss.finance", |feed| feed["state"] == "failing" && feed["silent"] == false).await;
    advance(&server, "21m").await;
    feed_when(&server, "rss.finance", |feed| feed["silent"] == true).await;
    let doctor = server.cli(&["doctor"]).await;
    assert!(
        doctor.code == Some(1) && doctor.stdout.contains("feed rss.finance") && doctor.stdout.contains("503"),
        "{}",
        doctor.stdout
    );
    receipts(&server, 1).await;
}

/// EDGAR's list of the latest 8-Ks, each from a CIK, a serial number and a time in New York.
fn latest_filings(filings: &[(u64, u32, &str)]) -> Turn {
    let entry = |&(cik, serial, time): &(u64, u32, &str)| {
        let accession = format!("{cik:010}-25-{serial:06}");
        let folder = accession.replace('-', "");
        format!(
            r#"<entry><title>8-K - Made-up Co ({cik:010}) (Filer)</title>
            <link href="https://edgar.example/Archives/edgar/data/{cik}/{folder}/{accession}-index.htm"/>
            <summary type="html">Item 2.02: Results&lt;br&gt;Item 9.01: Exhibits</summary>
            <updated>{time}:00-05:00</updated><category term="8-K"/><id>urn:made-up:accession-number={accession}</id></entry>"#
        )
    };
    body(format!(
        r#"<feed xmlns="http://www.w3.org/2005/Atom">{}</feed>"#,
        String::from_iter(filings.iter().map(entry))
    ))
}

/// ACME's own list, with an amended 8-K and a form of another kind.
fn acme_filings(accession: &str, accepted: &str) -> Turn {
    let recent = json!({ "accessionNumber": [accession, "0009900001-25-000001"], "form": ["8-K/A", "10-Q"],
        "items": ["5.02", ""], "acceptanceDateTime": [accepted, "2025-01-15T09:00:00.000Z"] });
    body(json!({ "cik": format!("{ACME_CIK:010}"), "tickers": ["ACME"], "filings": { "recent": recent } }))
}

#[tokio::test]
async fn edgar_fires_on_a_new_filing_fills_a_gap_and_gives_agents_the_text() {
    let model = Provider::script([call("read_filing", json!({ "ticker": "ACME" })), finish("Read.")]);
    let outlet = Outlet::start();
    let companies = json!({ "0": { "cik_str": ACME_CIK, "ticker": "ACME", "title": "Acme Anvils" } });
    outlet.on("company_tickers", [Turn::Dropped, body(companies)]);
    outlet.on("/submissions/CIK0009900001.json", [acme_filings("0009900001-25-000002", "2025-02-06T09:00:00.000Z")]);
    outlet.on("getcurrent", [latest_filings(&[(OTHER_CIK, 2, "2025-02-07T09:00")])]);
    let text = "<DOCUMENT>\n<TYPE>8-K\n<TEXT><p>See the exhibit.</p></TEXT></DOCUMENT><DOCUMENT>\n<TYPE>EX-99.1\n\
                <TEXT><p>Sales &amp; profit rose.</p></TEXT></DOCUMENT><DOCUMENT>\n<TYPE>GRAPHIC\n<TEXT>picture</TEXT>";
    outlet.on("/Archives/edgar/data/9900001/000990000125000003/0009900001-25-000003.txt", [body(text)]);
    let server = start(&model, MORNING, edgar(&outlet), "sec_8k").await;
    works(&server, "edgar").await;
    let past = json!({ "ticker": "ACME", "at": "2025-02-06T14:00:00Z", "items": ["5.02"], "amendment": true });
    assert_has(&events(&server, "sec_8k", 1).await[0], past);
    receipts(&server, 0).await;

    outlet.on("start=100", [latest_filings(&[(ACME_CIK, 3, "2025-02-07T09:56"), (OTHER_CIK, 1, "2025-02-07T08:00")])]);
    outlet.on("start=0", [latest_filings(&[(OTHER_CIK, 3, "2025-02-07T09:58")])]);
    server.task(&receipts(&server, 1).await[0]["task"]).reaches("done").await;
    let new = json!({ "id": "0009900001-25-000003", "at": "2025-02-07T14:56:00Z", "items": ["2.02", "9.01"] });
    assert_has(&events(&server, "sec_8k", 2).await[0], new);
    let read = model.requests()[1].results().join("");
    assert!(
        read.contains("2.02") && read.contains("# EX-99.1\nSales & profit rose.") && !read.contains("picture"),
        "{read}"
    );

    outlet.on("getcurrent", [Turn::Status(403, "<html>Too many requests</html>".into())]);
    feed_when(&server, "edgar", |feed| feed["detail"].to_string().contains("403")).await;
    outlet.on("getcurrent", [body("<html></html>")]);
    outlet.on("start=0", [latest_filings(&[(OTHER_CIK, 4, "2025-02-10T10:30")])]);
    outlet.on("/submissions/", [acme_filings("0009900001-25-000004", "2025-02-10T08:00:00.000Z")]);
    server.post("/v1/clock", json!({ "now": "2025-02-10T16:00:00Z" })).await.ok();
    receipts(&server, 2).await;
    assert_eq!(outlet.count("user-agent: Desk owner@example.com"), outlet.count("/"));
}

fn millis(time: &str) -> i64 {
    DateTime::parse_from_rfc3339(time).unwrap().timestamp_millis()
}

fn massive_list(record: Value) -> Turn {
    body(json!({ "status": "OK", "request_id": "made-up", "results": [record] }))
}

fn massive_bar(start: &str, close: f64) -> Turn {
    let bar = json!({ "t": millis(start), "o": 99, "h": 101, "l": 93, "c": close, "v": 1200.0, "vw": 98.5, "n": 12 });
    body(json!({ "status": "DELAYED", "ticker": "ACME", "results": [bar] }))
}

#[tokio::test]
async fn massive_pages_through_each_topic_and_waits_out_a_rate_limit() {
    let (outlet, model) = (Outlet::start(), noting());
    let story = |id: &str, at: &str| {
        json!({ "id": id, "title": format!("Acme's {id}"), "description": "Made up.", "published_utc": at,
            "article_url": "https://wire.example/a", "tickers": ["ACME"], "publisher": { "name": "Made-up Wire" } })
    };
    // The next page is asked of `base_url`, whatever address the reply gives.
    let elsewhere = Outlet::start();
    let next_url = elsewhere.stub.url("/v2/reference/news?cursor=2");
    let first =
        json!({ "status": "OK", "results": [story("first story", "2025-02-05T12:00:00Z")], "next_url": next_url });
    outlet.on("/v2/reference/news", [body(first)]);
    outlet.on("/v2/reference/news?cursor=2", [massive_list(story("second story", "2025-02-06T12:00:00Z"))]);
    outlet.on("/range/1/day/", after_faults(massive_bar("2025-02-06T05:00:00Z", 100.25)));
    let split = json!({ "ticker": "ACME", "execution_date": "2025-01-21", "split_from": 1, "split_to": 4 });
    outlet.on("/stocks/v1/splits", [massive_list(split)]);
    let guidance = json!({ "benzinga_id": "made-up-guidance", "ticker": "ACME", "date": "2025-02-04", "time": "16:05:00",
        "last_updated": "2025-02-04T21:06:00Z", "fiscal_year": 2025, "fiscal_period": "FY", "estimated_eps_guidance": 3,
        "min_eps_guidance": 1.1, "max_eps_guidance": 1.3, "previous_min_eps_guidance": 1.2, "previous_max_eps_guidance": 1.4 });
    outlet.on("/benzinga/v1/guidance", [massive_list(guidance)]);
    let refusal = json!({ "status": "NOT_AUTHORIZED", "message": format!("{KEY} is not entitled") });
    outlet.on("/benzinga/v2/news", [Turn::Status(403, refusal.to_string())]);
    let config = polled("massive", &outlet, &["closes", "splits", "news", "benzinga_news", "ratings", "guidance"]);
    let server = start(&model, MORNING, config, "analyst_rating").await;

    for (kind, count, newest) in [
        ("daily_bar", 1, json!({ "ticker": "ACME", "at": "2025-02-06T21:00:00Z", "close": "100.25" })),
        ("news", 2, json!({ "tickers": ["ACME"], "headline": "Acme's second story", "outlet": "Made-up Wire" })),
        ("split", 1, json!({ "ticker": "ACME", "from": "1", "to": "4" })),
        ("guidance", 1, json!({ "ticker": "ACME", "change": "lowered", "period": "FY 2025" })),
    ] {
        assert_has(&events(&server, kind, count).await[0], newest);
    }
    let refused = feed_when(&server, "massive.benzinga_news", |feed| feed["state"] == "failing").await;
    assert!(refused["detail"].to_string().contains("[secret] is not entitled") && !server.output().contains(KEY));
    works(&server, "massive.ratings").await;

    let rating = json!({ "benzinga_id": "made-up-rating", "ticker": "ACME", "firm": "Made-up Partners",
        "date": "2025-02-07", "time": "09:59:00", "last_updated": "2025-02-07T14:59:00Z", "rating_action": "downgrades",
        "rating": "hold", "previous_rating": "buy", "price_target": 90, "price_target_action": "lowers" });
    outlet.on("/ratings", [Turn::Status(429, "{}".into()), massive_list(rating)]);
    feed_when(&server, "massive.ratings", |feed| feed["detail"].to_string().contains("429")).await;
    feed_when(&server, "massive.news", |feed| feed["detail"].to_string().contains("left alone")).await;
    receipts(&server, 0).await;
    let story = json!({ "benzinga_id": 99000001, "title": "Acme is cut to hold", "body": "<p>Made up.</p>",
        "published": "2025-02-07T15:05:00Z", "last_updated": "2025-02-07T15:05:00Z", "tickers": ["ACME"] });
    outlet.on("/benzinga/v2/news", [massive_list(story)]);
    advance(&server, "12m").await;
    fires(&server).await;
    assert_has(
        &events(&server, "analyst_rating", 1).await[0],
        json!({ "at": "2025-02-07T14:59:00Z", "firm": "Made-up Partners", "action": "downgrade", "target": "90" }),
    );
    assert_has(&events(&server, "news", 3).await[0], json!({ "headline": "Acme is cut to hold", "body": "Made up." }));
    assert_eq!((outlet.count(&format!("authorization: Bearer {KEY}")), elsewhere.count("/")), (outlet.count("/"), 0));
}

#[tokio::test]
async fn massives_socket_is_opened_again_when_it_drops_and_the_gap_is_filled() {
    let (outlet, model) = (Outlet::start(), noting());
    let (config, listener) = streamed("massive", &outlet, "prices").await;
    let server = start(&model, MORNING, config, "price_move").await;
    let expected = [json!({ "action": "auth", "params": KEY }), json!({ "action": "subscribe", "params": "AM.ACME" })];
    let (mut socket, said) = Socket::accept(&listener, &massive_greeting()).await;
    assert_eq!(said, expected);
    let (from, to) = (millis("2025-02-07T14:55:00Z"), millis("2025-02-07T14:56:00Z"));
    let bar = json!({ "ev": "AM", "sym": "ACME", "o": 99, "h": 100, "l": 98, "c": 99.5, "v": 300, "op": 97, "s": from, "e": to });
    socket.say(&bar).await;
    server.get_when("/v1/market/tickers/ACME", |quote| quote["price"] == "99.5").await;

    // The gap is asked for from twenty minutes before the last bar.
    let gap = format!("/range/1/minute/{}/", millis("2025-02-07T14:35:00Z"));
    outlet.on(&gap, [massive_bar("2025-02-07T14:56:00Z", 99.75)]);
    drop(socket);
    let (mut socket, said) = Socket::accept(&listener, &massive_greeting()).await;
    assert_eq!(said, expected);
    server.get_when("/v1/market/tickers/ACME", |quote| quote["price"] == "99.75").await;

    server.put("watchlists/more", json!({ "tickers": ["acme-b"] })).await.ok();
    assert_eq!(socket.hear().await["params"], "AM.ACME.B");
    server.post("/v1/clock", json!({ "now": "2025-02-10T15:00:00Z" })).await.ok();
    feed_when(&server, "massive.prices", |feed| feed["silent"] == true && feed["state"] == "working").await;
}

fn alpaca_bar(start: &str, close: f64) -> Turn {
    let bar = json!({ "t": start, "o": 99, "h": 101, "l": 93, "c": close, "v": 1200, "vw": 98.5, "n": 12 });
    body(json!({ "bars": { "ACME": [bar] }, "next_page_token": null }))
}

fn alpaca_story(id: u64, at: &str) -> Value {
    json!({ "id": id, "headline": format!("Acme&#39;s story {id}"), "summary": "", "content": "<p>Made up.</p>",
        "created_at": at, "updated_at": at, "url": "https://wire.example/a", "symbols": ["ACME"], "source": "made-up" })
}

#[tokio::test]
async fn polled_minute_bars_fire_against_the_close() {
    let massive_reply: fn(&str, f64) -> Turn = massive_bar;
    for (vendor, days, minutes, reply) in [
        ("massive", "/range/1/day/", "/range/1/minute/", massive_reply),
        ("alpaca", "timeframe=1Day", "timeframe=1Min", alpaca_bar),
    ] {
        let (outlet, model) = (Outlet::start(), noting());
        outlet.on(days, [reply("2025-02-06T05:00:00Z", 100.0)]);
        let server = start(&model, MORNING, polled(vendor, &outlet, &["prices"]), "price_move").await;
        events(&server, "daily_bar", 1).await;
        works(&server, &format!("{vendor}.prices")).await;
        outlet.on(minutes, after_faults(reply("2025-02-07T14:58:00Z", 94.5)));
        fires(&server).await;
        assert_has(&server.get("/v1/market/tickers/ACME").await.ok(), json!({ "price": "94.5", "percent": "-5.50" }));
    }
}

#[tokio::test]
async fn alpaca_gives_the_close_over_http_and_the_move_over_its_socket() {
    let (outlet, model) = (Outlet::start(), noting());
    outlet.on("timeframe=1Day", after_faults(body(json!({ "bars": {}, "next_page_token": "second" }))));
    outlet.on("page_token=second", [alpaca_bar("2025-02-06T05:00:00Z", 100.0)]);
    let (config, listener) = streamed("alpaca", &outlet, "prices").await;
    let server = start(&model, MORNING, config, "price_move").await;
    let (mut socket, said) = Socket::accept(&listener, &alpaca_greeting()).await;
    let sign_in = json!({ "action": "auth", "key": "key-id", "secret": KEY });
    assert_eq!(said, [sign_in, json!({ "action": "subscribe", "bars": ["ACME"] })]);
    advance(&server, "10s").await;
    events(&server, "daily_bar", 1).await;
    socket.say(&json!({ "T": "error", "code": 407, "msg": "slow client" })).await;

    let (mut socket, _) = Socket::accept(&listener, &alpaca_greeting()).await;
    socket.say(&json!({ "T": "subscription", "bars": ["ACME"] })).await;
    socket
        .say(&json!({ "T": "b", "S": "ACME", "o": 96, "h": 96, "l": 94, "c": 95, "t": "2025-02-07T14:59:00Z" }))
        .await;
    fires(&server).await;
    socket.say(&json!({ "T": "error", "code": 409, "msg": "insufficient subscription" })).await;
    feed_when(&server, "alpaca.prices", |feed| feed["detail"].to_string().contains("409 insufficient")).await;
}

#[tokio::test]
async fn alpacas_news_socket_fires_once_on_a_story_that_is_edited() {
    let (outlet, model) = (Outlet::start(), noting());
    let (config, listener) = streamed("alpaca", &outlet, "news").await;
    let server = start(&model, MORNING, config, "news").await;
    let (mut socket, [_, subscription]) = Socket::accept(&listener, &alpaca_greeting()).await;
    assert_eq!(subscription, json!({ "action": "subscribe", "news": ["ACME"] }));
    let mut story = alpaca_story(99000001, "2025-02-07T14:58:00Z");
    story["T"] = json!("n");
    socket.say(&story).await;
    fires(&server).await;

    (story["headline"], story["updated_at"]) = (json!("Edited"), json!("2025-02-07T14:59:00Z"));
    socket.say(&story).await;
    // Frames are read in order, so this story shows that the edit has been read.
    (story["id"], story["headline"], story["symbols"]) = (json!(99000002), json!("Other news"), json!(["OTHER"]));
    socket.say(&story).await;
    listed(&server, "/v1/market/events?ticker=OTHER", 1).await;
    let stories = listed(&server, "/v1/market/events?ticker=ACME", 1).await;
    assert_has(&stories[0]["event"], json!({ "headline": "Acme's story 99000001", "body": "Made up." }));
    receipts(&server, 1).await;
}

#[tokio::test]
async fn one_node_of_a_cluster_polls_alpacas_news_and_both_see_it() {
    let (outlet, nats) = (Outlet::start(), nats::Nats::start());
    let page = |id, at, next: Option<&str>| body(json!({ "news": [alpaca_story(id, at)], "next_page_token": next }));
    outlet.on("/v1beta1/news", [page(99000001, "2025-02-05T12:00:00Z", Some("second"))]);
    outlet.on("page_token=second", [page(99000002, "2025-02-06T12:00:00Z", None)]);
    let config = polled("alpaca", &outlet, &["news"]) + "\nevery = \"100ms\"";
    let node = |key_id| {
        Setup::default().log(&nats.url()).config(&config).env("APCA_API_KEY_ID", key_id).env("APCA_API_SECRET_KEY", KEY)
    };
    let (one, other) = (node("node-one").start().await, node("node-two").start().await);
    feed_when(&other, "alpaca.news", |feed| feed["state"] == "idle").await;
    assert_eq!(outlet.count("/"), 0);

    one.put("watchlists/anvils", json!({ "tickers": ["ACME"] })).await.ok();
    until("a second round", || outlet.count("page_token=") >= 2).await;
    for node in [&one, &other] {
        listed(node, "/v1/market/events?ticker=ACME", 2).await;
    }
    assert_eq!(outlet.count("node-one").min(outlet.count("node-two")), 0);
}

#[tokio::test]
async fn a_plan_of_five_requests_a_minute_reaches_every_ticker() {
    let (outlet, limited) = (Outlet::start(), Turn::Status(429, "{}".into()));
    let minute = [vec![body(json!({ "status": "OK" })); 5], vec![limited]].concat();
    outlet.on("/range/1/day/", [minute.clone(), minute].concat());
    let server = with_feed(Setup::default(), MORNING, polled("massive", &outlet, &["closes"])).start().await;
    server.put("watchlists/many", json!({ "tickers": ["A", "B", "C", "D", "E", "F", "G", "H"] })).await.ok();
    feed_when(&server, "massive.closes", |feed| feed["detail"].to_string().contains("429")).await;
    advance(&server, "12m").await;
    outlet.is_asked("/ticker/H/").await;
}
