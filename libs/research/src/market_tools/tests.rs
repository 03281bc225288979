//! What the market tools answer, now and in a replay.

use deskhand_events::market::{MarketEvent, Mode};
use deskhand_market::Intake;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::*;

const EVENTS: &str = r#"
{"type": "daily_bar", "ticker": "ACME", "at": "2025-01-24T21:00:00Z", "close": 400}
{"type": "split", "ticker": "ACME", "at": "2025-01-27T05:00:00Z", "from": 1, "to": 4}
{"type": "price", "ticker": "ACME", "at": "2025-01-27T15:00:00Z", "price": 95}
{"type": "sec_8k", "id": "early", "ticker": "ACME", "at": "2025-01-27T15:00:00Z", "items": ["2.02"], "text": "Sales fell."}
{"type": "price", "ticker": "ACME", "at": "2025-01-27T15:00:01Z", "price": 777}
{"type": "news", "tickers": ["ACME"], "at": "2025-01-27T15:00:01Z", "headline": "Bid of 777"}
{"type": "sec_8k", "id": "777", "ticker": "ACME", "at": "2025-01-27T16:00:00Z", "items": ["1.01"]}
{"type": "daily_bar", "ticker": "ACME", "at": "2025-01-27T21:00:00Z", "close": 777}"#;

fn parse<T: DeserializeOwned>(arguments: Value) -> T {
    serde_json::from_value(arguments).unwrap()
}

#[tokio::test]
async fn a_replay_sees_nothing_after_its_clock() {
    let folder = tempfile::tempdir().unwrap();
    let market = Market::open(folder.path(), None).await.unwrap();
    let clock: Time = "2025-01-27T15:00:00Z".parse().unwrap();
    let events = EVENTS.trim().lines().map(|line| MarketEvent::from_json(line).unwrap()).collect();
    market.append(Intake::new(Mode::History, "acme.jsonl", clock), events).await.unwrap();
    let answers = |clock| {
        let far = json!({ "ticker": "acme", "until": "2030-01-01" });
        [
            prices::quote(&market, (parse(far.clone()), Time::default()), clock).unwrap(),
            prices::history(&market, parse(far.clone()), clock).unwrap(),
            prices::history(&market, parse(json!({ "ticker": "acme", "minutes": 5 })), clock).unwrap(),
            stories::list(&market, parse(far), clock).unwrap(),
        ]
    };

    for (now, replayed) in answers(None).iter().zip(answers(Some(clock))) {
        assert!(now.contains("777") && !replayed.contains("777"), "{now}\n{replayed}");
        assert!(replayed.contains("acme.jsonl") && replayed.contains("2025-01-27"), "{replayed}");
    }
    assert!(answers(Some(clock))[0].ends_with("4-for-1 split.\nMove since: -5.00 %."));
}
