//! Live feeds, against loopback servers that play recorded replies and faults.

use std::{collections::VecDeque, sync::Arc};

use actix_web::{HttpRequest, HttpResponse, http::StatusCode};
use deskhand_tests::*;
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};

use crate::market::recorded;

const KEY: &str = "key-for-tests-0123456789";

#[derive(Clone)]
enum Turn {
    Body(String),
    Status(u16, String),
    /// The connection breaks in the middle of the body.
    Dropped,
}

/// A part of a URL, and the turns for requests that have it. The last turn repeats.
type Route = (&'static str, VecDeque<Turn>);

/// Stands in for a feed's server. Whatever has no route gets an empty list.
struct Outlet {
    stub: Stub,
    routes: Arc<Mutex<Vec<Route>>>,
    /// Each request's URL and headers.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Outlet {
    fn start() -> Self {
        let (routes, requests) = (Arc::<Mutex<Vec<Route>>>::default(), Arc::<Mutex<Vec<String>>>::default());
        let shared = (routes.clone(), requests.clone());
        let stub = Stub::start(move |request: HttpRequest, _| {
            let url = request.uri().to_string();
            let headers =
                request.headers().iter().map(|(name, value)| format!("\n{name}: {}", value.to_str().unwrap()));
            shared.1.lock().push(url.clone() + &headers.collect::<String>());
            let mut routes = shared.0.lock();
            let turns = routes.iter_mut().rev().find(|(part, _)| url.contains(part)).map(|(_, turns)| turns);
            let turn = turns.and_then(|turns| if turns.len() > 1 { turns.pop_front() } else { turns.front().cloned() });
            std::future::ready(match turn.unwrap_or(body(json!({ "status": "OK" }))) {
                Turn::Body(text) => HttpResponse::Ok().insert_header(("etag", "\"v1\"")).body(text),
                Turn::Status(status, text) => {
                    let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap());
                    response.insert_header(("retry-after", if status == 429 { "600" } else { "0" })).body(text)
                }
                Turn::Dropped => {
                    let pieces = [Ok(bytes::Bytes::from("{")), Err(std::io::Error::other("dropped"))];
                    HttpResponse::Ok().streaming(futures_util::stream::iter(pieces))
                }
            })
        });
        Self { stub, routes, requests }
    }

    /// Later routes come before earlier ones.
    fn on(&self, part: &'static str, turns: impl Into<VecDeque<Turn>>) {
        self.routes.lock().push((part, turns.into()));
    }

    fn count(&self, part: &str) -> usize {
        self.requests.lock().iter().filter(|request| request.contains(part)).count()
    }

    async fn is_asked(&self, part: &str) {
        until(format!("a request with {part}"), || self.count(part) > 0).await;
    }
}

fn body(text: impl ToString) -> Turn {
    Turn::Body(text.to_string())
}

fn played(name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(recorded(name).unwrap()).unwrap()).into()
}

/// Every fault that passes by itself, then the reply.
fn after_faults(reply: Turn) -> [Turn; 4] {
    [Turn::Status(500, String::new()), Turn::Dropped, body("<html><body>Blocked</body></html>"), reply]
}

/// A server whose clock starts at `now`, with a trigger on `ticker`, that waits a moment between rounds.
async fn start(model: &Provider, now: &str, config: String, source: &str, ticker: &str) -> Server {
    let setup = Server::with(model).flags(&["--test-clock", now]).config(config + "\nevery = \"60ms\"");
    let server = setup
        .env("MASSIVE_API_KEY", KEY)
        .env("APCA_API_KEY_ID", "key-id")
        .env("APCA_API_SECRET_KEY", KEY)
        .start()
        .await;
    server.agent("analyst", json!({})).await;
    let condition = if source == "price_move" { json!({ "direction": "either", "percent": 5 }) } else { json!({}) };
    let trigger = json!({ "source": source, "ticker": ticker, "condition": condition });
    server.put("automations/watch", json!({ "agent": "analyst", "goal": "Explain", "trigger": trigger })).await.ok();
    server
}

async fn feed_when(server: &Server, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let find =
        |list: &Value| list["items"].as_array()?.iter().find(|feed| feed["name"] == name && holds(feed)).cloned();
    find(&server.get_when("/v1/market/feeds", |list| find(list).is_some()).await).unwrap()
}

async fn works(server: &Server, name: &str) {
    feed_when(server, name, |feed| feed["state"] == "working").await;
}

async fn listed(server: &Server, path: &str, count: usize) -> Vec<Value> {
    let list = server.get_when(path, |list| list["items"].as_array().is_some_and(|items| items.len() >= count)).await;
    assert_eq!(list["items"].as_array().unwrap().len(), count, "{list}");
    list["items"].as_array().unwrap().clone()
}

async fn receipts(server: &Server, count: usize) -> Vec<Value> {
    listed(server, "automations/watch/receipts", count).await
}

async fn advance(server: &Server, by: &str) {
    server.post("/v1/clock", json!({ "advance": by })).await.ok();
}

struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    /// Takes the next connection through its greeting, and gives what it signed in and subscribed with.
    async fn accept(listener: &TcpListener, [connected, signed_in]: &[Value; 2]) -> (Self, [Value; 2]) {
        let (stream, _) = patiently("a socket", listener.accept()).await.unwrap();
        let mut socket = Self(tokio_tungstenite::accept_async(stream).await.unwrap());
        socket.say(connected).await;
        let sign_in = socket.hear().await;
        socket.say(signed_in).await;
        let subscription = socket.hear().await;
        (socket, [sign_in, subscription])
    }

    async fn say(&mut self, item: &Value) {
        self.0.send(Message::text(json!([item]).to_string())).await.unwrap();
    }

    async fn hear(&mut self) -> Value {
        serde_json::from_str(patiently("a frame", self.0.next()).await.unwrap().unwrap().to_text().unwrap()).unwrap()
    }
}

#[tokio::test]
async fn an_rss_feed_records_its_backlog_and_fires_once_on_a_story_that_came_while_it_was_down() {
    let Some(_) = recorded("") else { return };
    let (outlet, model, feed) =
        (Outlet::start(), Provider::start(|_| finish("Noted.")), played("news/cnbc-finance-2019-07-29.rss"));
    outlet.on("/finance", after_faults(body(&feed)));
    let config = format!(
        "[feeds.names]\nMS = [\"Morgan Stanley\"]\n[feeds.rss.cnbc]\nurl = \"{}\"",
        outlet.stub.url("/finance")
    );
    let mut server = start(&model, "2019-07-29T15:00:00Z", config, "news", "MS").await;
    listed(&server, "/v1/market/events?type=news", 30).await;
    outlet.on("/finance", [Turn::Status(304, String::new())]);
    outlet.is_asked("if-none-match: \"v1\"").await;
    assert!(!server.items("/v1/market/events?ticker=MS").await.is_empty());
    receipts(&server, 0).await;

    server.kill();
    let story =
        "<item><title>Morgan Stanley buys a bank</title><pubDate>Mon, 29 Jul 2019 10:59 EDT</pubDate></item><item>";
    let empty = "<rss version=\"2.0\"><channel><title>Finance</title></channel></rss>";
    outlet.on("/finance", [body(empty), body(feed.replacen("<item>", story, 1))]);
    server.restart().await;
    assert_eq!(receipts(&server, 1).await[0]["outcome"], "fired");

    outlet.on("/finance", [Turn::Status(503, String::new())]);
    feed_when(&server, "rss.cnbc", |feed| feed["state"] == "failing" && feed["silent"] == false).await;
    advance(&server, "21m").await;
    feed_when(&server, "rss.cnbc", |feed| feed["silent"] == true).await;
    let doctor = server.cli(&["doctor"]).await;
    assert!(
        doctor.code == Some(1) && doctor.stdout.contains("feed rss.cnbc") && doctor.stdout.contains("503"),
        "{}",
        doctor.stdout
    );
    receipts(&server, 1).await;
}

#[tokio::test]
async fn edgar_fires_on_a_new_filing_fills_a_gap_and_gives_agents_the_text() {
    let Some(_) = recorded("") else { return };
    let model = Provider::script([call("read_filing", json!({ "ticker": "FLUX" })), finish("Read.")]);
    let (outlet, atom) = (Outlet::start(), played("edgar/current-8k-2025-12-12.atom"));
    let entries: Vec<_> = atom.split("<entry>").collect();
    let page =
        |from: usize, to: usize| body(format!("{}<entry>{}</feed>", entries[0], entries[from..to].join("<entry>")));
    let filings = |accession: &str, accepted: &str| {
        let recent = json!({ "accessionNumber": [accession], "form": ["8-K/A"], "items": ["5.02"], "acceptanceDateTime": [accepted] });
        body(json!({ "cik": "0001083743", "tickers": ["FLUX"], "filings": { "recent": recent } }))
    };
    outlet.on(
        "company_tickers",
        [Turn::Dropped, body(json!({ "0": { "cik_str": 1083743, "ticker": "FLUX", "title": "Flux" } }))],
    );
    outlet.on("/submissions/CIK0001083743.json", [filings("0000000001-25-000001", "2025-12-12T09:00:00.000Z")]);
    outlet.on("getcurrent", [page(100, 105)]);
    let text = "<DOCUMENT>\n<TYPE>8-K\n<TEXT><p>See the exhibit.</p></TEXT></DOCUMENT><DOCUMENT>\n<TYPE>EX-99.1\n\
                <TEXT><p>Sales &amp; profit rose.</p></TEXT></DOCUMENT><DOCUMENT>\n<TYPE>GRAPHIC\n<TEXT>picture</TEXT>";
    outlet.on("/Archives/edgar/data/1083743/000149315225027595/0001493152-25-027595.txt", [body(text)]);
    let config =
        format!("[feeds.edgar]\nuser_agent = \"Desk owner@example.com\"\nbase_url = \"{}\"", outlet.stub.url(""));
    let server = start(&model, "2025-12-12T23:00:00Z", config, "sec_8k", "FLUX").await;
    works(&server, "edgar").await;
    receipts(&server, 0).await;

    outlet.on("start=100", [page(3, 140)]);
    outlet.on("start=0", [page(1, 3)]);
    server.task(&receipts(&server, 1).await[0]["task"]).reaches("done").await;
    let read = model.requests()[1].results().join("");
    assert!(
        read.contains("8.01") && read.contains("# EX-99.1\nSales & profit rose.") && !read.contains("picture"),
        "{read}"
    );

    outlet.on("getcurrent", [Turn::Status(403, "<html>Request Rate Threshold Exceeded</html>".into())]);
    feed_when(&server, "edgar", |feed| feed["detail"].to_string().contains("403")).await;
    let Turn::Body(later) = page(2, 3) else { unreachable!() };
    outlet.on("getcurrent", [body(later.replace("2025-12-12T17", "2025-12-15T10")), body("<html></html>"), page(1, 3)]);
    outlet.on("/submissions/", [filings("0000000001-25-000002", "2025-12-15T08:00:00.000Z")]);
    server.post("/v1/clock", json!({ "now": "2025-12-15T16:00:00Z" })).await.ok();
    receipts(&server, 2).await;
    assert_eq!(outlet.count("user-agent: Desk owner@example.com"), outlet.count("/"));
}

#[tokio::test]
async fn massive_pages_through_each_topic_and_waits_out_a_rate_limit() {
    let Some(_) = recorded("") else { return };
    let (outlet, model) = (Outlet::start(), Provider::script([]));
    outlet.on("/range/1/day/", after_faults(body(played("massive/aggs-day-AAPL.json"))));
    outlet.on("/v2/reference/news", [body(played("massive/example-news-insights.json"))]);
    outlet.on("/v2/reference/news?cursor=", [body(played("massive/example-benzinga-news.json"))]);
    outlet.on("/stocks/v1/splits", [body(played("massive/example-splits-v1.json"))]);
    outlet.on("/benzinga/v1/guidance", [body(played("massive/example-benzinga-guidance.json"))]);
    let refusal = json!({ "status": "NOT_AUTHORIZED", "message": format!("{KEY} is not entitled") });
    outlet.on("/benzinga/v2/news", [Turn::Status(403, refusal.to_string())]);
    let data = r#"["closes", "splits", "news", "benzinga_news", "ratings", "guidance"]"#;
    let config =
        format!("[feeds.massive]\nbase_url = \"{}\"\ndata = {data}\nrequests_per_minute = 60000", outlet.stub.url(""));
    let server = start(&model, "2025-05-22T14:00:00Z", config, "analyst_rating", "RIVN").await;

    for (kind, count) in [("daily_bar", 2), ("news", 2), ("split", 1), ("guidance", 1)] {
        listed(&server, &format!("/v1/market/events?type={kind}"), count).await;
    }
    let refused = feed_when(&server, "massive.benzinga_news", |feed| feed["state"] == "failing").await;
    assert!(refused["detail"].to_string().contains("[secret] is not entitled") && !server.output().contains(KEY));
    works(&server, "massive.ratings").await;

    outlet.on("/ratings", [Turn::Status(429, "{}".into()), body(played("massive/example-benzinga-ratings.json"))]);
    feed_when(&server, "massive.ratings", |feed| feed["detail"].to_string().contains("429")).await;
    feed_when(&server, "massive.news", |feed| feed["detail"].to_string().contains("left alone")).await;
    receipts(&server, 0).await;
    advance(&server, "11m").await;
    assert_eq!(receipts(&server, 1).await[0]["outcome"], "fired");
    assert_eq!(outlet.count(&format!("authorization: Bearer {KEY}")), outlet.count("/"));
}

#[tokio::test]
async fn massives_socket_is_opened_again_when_it_drops_and_the_gap_is_filled() {
    let Some(_) = recorded("") else { return };
    let (outlet, model, listener) =
        (Outlet::start(), Provider::script([]), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (base, address) = (outlet.stub.url(""), listener.local_addr().unwrap());
    let config =
        format!("[feeds.massive]\nbase_url = \"{base}\"\nsocket_url = \"ws://{address}/stocks\"\ndata = [\"prices\"]");
    let server = start(&model, "2021-01-08T22:30:00Z", config, "price_move", "GTE").await;
    let greeting = ["connected", "auth_success"].map(|status| json!({ "ev": "status", "status": status }));
    let expected = [json!({ "action": "auth", "params": KEY }), json!({ "action": "subscribe", "params": "AM.GTE" })];
    let (mut socket, said) = Socket::accept(&listener, &greeting).await;
    assert_eq!(said, expected);
    socket.say(&serde_json::from_str(&played("massive/example-ws-minute-bar.json")).unwrap()).await;
    server.get_when("/v1/market/tickers/GTE", |quote| quote["price"] == "0.4486").await;

    // The gap is asked for from twenty minutes before the last bar.
    let missed = json!({ "ticker": "GTE", "results": [{ "t": 1_610_144_700_000_u64, "c": 0.46 }] });
    outlet.on("/range/1/minute/1610143440000/", [body(missed)]);
    drop(socket);
    let (mut socket, said) = Socket::accept(&listener, &greeting).await;
    assert_eq!(said, expected);
    server.get_when("/v1/market/tickers/GTE", |quote| quote["price"] == "0.46").await;

    server.put("watchlists/more", json!({ "tickers": ["brk-b"] })).await.ok();
    assert_eq!(socket.hear().await["params"], "AM.BRK.B");
    server.post("/v1/clock", json!({ "now": "2021-01-11T15:00:00Z" })).await.ok();
    feed_when(&server, "massive.prices", |feed| feed["silent"] == true && feed["state"] == "working").await;
}

#[tokio::test]
async fn alpaca_gives_the_close_over_http_and_the_move_over_its_socket() {
    let Some(_) = recorded("") else { return };
    let (outlet, model, listener) =
        (Outlet::start(), Provider::script([]), TcpListener::bind("127.0.0.1:0").await.unwrap());
    outlet.on("timeframe=1Day", after_faults(body(played("alpaca/bars-day-META.json"))));
    outlet.on("page_token=TUVU", [body(json!({ "bars": {}, "next_page_token": null }))]);
    let (base, address) = (outlet.stub.url(""), listener.local_addr().unwrap());
    let config = format!(
        "[feeds.alpaca]\nbase_url = \"{base}\"\nsocket_url = \"ws://{address}\"\ndata = [\"prices\"]\nrequests_per_minute = 60000"
    );
    let server = start(&model, "2022-06-10T14:01:00Z", config, "price_move", "META").await;
    let greeting = ["connected", "authenticated"].map(|message| json!({ "T": "success", "msg": message }));
    let (mut socket, said) = Socket::accept(&listener, &greeting).await;
    let sign_in = json!({ "action": "auth", "key": "key-id", "secret": KEY });
    assert_eq!(said, [sign_in, json!({ "action": "subscribe", "bars": ["META"] })]);
    advance(&server, "10s").await;
    outlet.is_asked("page_token=TUVU").await;
    socket.say(&json!({ "T": "error", "code": 407, "msg": "slow client" })).await;

    let (mut socket, _) = Socket::accept(&listener, &greeting).await;
    socket.say(&json!({ "T": "subscription", "bars": ["META"] })).await;
    socket
        .say(&json!({ "T": "b", "S": "META", "o": 176, "h": 176, "l": 174, "c": 174.8, "t": "2022-06-10T14:00:00Z" }))
        .await;
    assert_eq!(receipts(&server, 1).await[0]["outcome"], "fired");
    socket.say(&json!({ "T": "error", "code": 409, "msg": "insufficient subscription" })).await;
    feed_when(&server, "alpaca.prices", |feed| feed["detail"].to_string().contains("409 insufficient")).await;
}

#[tokio::test]
async fn one_node_of_a_cluster_polls_alpacas_news_and_both_see_it() {
    let Some(_) = recorded("") else { return };
    let (outlet, nats) = (Outlet::start(), nats::Nats::start());
    outlet.on("/v1beta1/news", [body(played("alpaca/news-page1.json"))]);
    outlet.on("page_token=", [body(played("alpaca/news-page2.json"))]);
    let config =
        format!("[feeds.alpaca]\nbase_url = \"{}\"\ndata = [\"news\"]\nevery = \"100ms\"", outlet.stub.url(""));
    let node = |key_id| {
        Setup::default().log(&nats.url()).config(&config).env("APCA_API_KEY_ID", key_id).env("APCA_API_SECRET_KEY", KEY)
    };
    let (one, other) = (node("node-one").start().await, node("node-two").start().await);
    feed_when(&other, "alpaca.news", |feed| feed["state"] == "idle").await;
    assert_eq!(outlet.count("/"), 0);

    one.put("watchlists/cars", json!({ "tickers": ["TSLA"] })).await.ok();
    until("a second round", || outlet.count("page_token=") >= 2).await;
    for node in [&one, &other] {
        listed(node, "/v1/market/events?ticker=TSLA", 3).await;
    }
    assert_eq!(outlet.count("node-one").min(outlet.count("node-two")), 0);
}

#[tokio::test]
async fn a_feed_that_cannot_work_stops_the_start_with_the_remedy() {
    let outlet = Outlet::start();
    let base = format!("base_url = \"{}\"", outlet.stub.url(""));
    for (config, remedy) in [
        (format!("[feeds.edgar]\n{base}\nuser_agent = \"Desk\""), "e-mail address"),
        (format!("[feeds.massive]\n{base}\napi_key_env = \"DESKHAND_TEST_UNSET\""), "needs its key"),
    ] {
        let failure = Setup::default().sqlite().config(config).fails().await;
        assert!(failure.stderr.contains(remedy), "{}", failure.stderr);
    }
}
