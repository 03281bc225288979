//! Traces, as OpenTelemetry's own decoder reads them.

use std::collections::BTreeSet;

use deskhand_tests::*;

use crate::{
    mcp::{free_port, listening},
    tools::{has, lacks, python},
};

const WORDS: &str = "private words";

fn team() -> Provider {
    Provider::start(|request| match (request.is_from("lead"), request.step) {
        _ if !request.offers("finish") && !request.offers("assign") => say(WORDS),
        (true, 0) => call("assign", json!({"assignments": [{"member": "reader", "brief": WORDS}]})),
        (true, 1) => call("review", json!({"verdicts": [{"member": "reader", "verdict": "accept"}]})),
        (false, 0) => call("read_file", json!({"path": "missing.md"})),
        _ => finish(WORDS),
    })
}

async fn start(model: &Provider, port: &str, content: &str) -> Server {
    let setup = Server::with(model).env("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://127.0.0.1:{port}/"));
    let setup = setup.env("OTEL_EXPORTER_OTLP_HEADERS", "x-key=a%20key").env("OTEL_SERVICE_NAME", "desk");
    let server = setup.env("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", content).start().await;
    server.agent("lead", json!({})).await;
    server.agent("reader", json!({})).await;
    server.put("channels/desk", json!({"lead": "lead", "members": ["reader"]})).await.ok();
    server
}

async fn collect_until(port: &str, name: &str) -> Vec<Value> {
    let mut collector = python("otlp_collector.py");
    collector.arg(port);
    let _collector = listening(collector, port).await;
    let has_it = |page: &Value| page["items"].as_array().unwrap().iter().any(|span| span["name"] == name);
    let page = Api::new(&format!("http://127.0.0.1:{port}"), "").get_when("/spans", has_it).await;
    page["items"].as_array().unwrap().clone()
}

#[tokio::test]
async fn one_trace_leads_from_the_price_to_each_call_though_the_collector_was_down_and_the_server_crashed() {
    let (model, port) = (team(), free_port());
    let mut server = start(&model, &port, "").await;
    let trigger =
        json!({"source": "price_move", "ticker": "BTC-USD", "condition": {"direction": "down", "percent": 5}});
    server.put("automations/dip", json!({"channel": "desk", "goal": WORDS, "trigger": trigger})).await.ok();
    let now = chrono::Utc::now();
    let close = now.date_naive().and_time(Default::default()).and_utc() - chrono::TimeDelta::seconds(1);
    let events = json!([
        {"type": "daily_bar", "ticker": "BTC-USD", "at": close, "close": "100"},
        {"type": "price", "ticker": "BTC-USD", "at": now, "price": "90"},
    ]);
    server.post("/v1/market/events", events).await.ok();
    let bar = server.get_when("channels/desk/bar", |bar| bar["state"] == "done").await;
    server.restart().await;

    let spans = collect_until(&port, "invoke_agent lead").await;
    let named =
        |name: &str| spans.iter().find(|span| span["name"] == name).unwrap_or_else(|| panic!("no {name} in {spans:?}"));
    let line = ["firing", "invoke_agent lead", "invoke_agent reader", "execute_tool read_file"].map(named);
    assert!(line.windows(2).all(|pair| pair[1]["parent"] == pair[0]["id"]) && line[0]["parent"] == "", "{line:?}");
    assert_eq!((&line[0]["deskhand.ticker"], &line[3]["status"]), (&json!("BTC.USD"), &json!(2)));
    let ids = BTreeSet::from_iter(spans.iter().map(|span| span["id"].as_str()));
    assert!(ids.len() == spans.len() && spans[1..].iter().all(|span| ids.contains(&span["parent"].as_str())));
    let trace = bar["id"].as_str().unwrap().replace('-', "");
    assert!(
        spans.iter().all(|span| span["trace"] == trace && span["service.name"] == "desk" && span["key"] == "a key")
    );

    let calls = Vec::from_iter(spans.iter().filter(|span| span["gen_ai.operation.name"] == "chat"));
    let cost: f64 = calls.iter().map(|call| call["deskhand.cost.credits"].as_f64().unwrap()).sum();
    assert!((cost - bar["credits"]["spent"].as_f64().unwrap()).abs() < 1e-6 && calls.len() == model.requests().len());
    assert!(
        calls.iter().all(
            |call| call["gen_ai.usage.input_tokens"].as_u64() > Some(0) && call["gen_ai.provider.name"] == "openai"
        )
    );
    lacks(&json!(spans).to_string(), WORDS);
}

#[tokio::test]
async fn a_reply_is_a_trace_and_has_its_words_if_they_are_asked_for() {
    let (model, port) = (team(), free_port());
    let server = start(&model, &port, "true").await;
    server.say("agents/reader", "A question.").await;
    let [call, reply] = collect_until(&port, "invoke_agent reader").await.try_into().unwrap();
    assert_eq!((&call["parent"], &call["trace"]), (&reply["id"], &reply["trace"]));
    has(call["gen_ai.input.messages"].as_str().unwrap(), "A question.");
    has(call["gen_ai.output.messages"].as_str().unwrap(), WORDS);
}
