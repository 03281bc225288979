//! Answers that are known for recorded market data. Each was also worked out by a separate program.

use deskhand_tests::*;

use super::{desk, finishing, receipts, save};
use crate::market::recorded;

const GME_MINUTES: &str = "minute/polygon-GME-2021-01-26-to-28.csv";

struct Recorded {
    server: Server,
    _model: Provider,
}

impl Recorded {
    async fn open() -> Self {
        let model = finishing();
        Self { server: desk(Server::with(&model)).await, _model: model }
    }

    async fn load(&self, verb: &str, file: &str, ticker: &str) {
        self.server.cli(&["market", verb, recorded(file).to_str().unwrap(), "--ticker", ticker]).await.ok();
    }

    async fn rehearse(&self, source: &str, ticker: &str, condition: Value, period: [&str; 2]) -> Value {
        let trigger = json!({"source": source, "ticker": ticker, "condition": condition});
        self.server.post("rehearsals", json!({"trigger": trigger, "from": period[0], "to": period[1]})).await.ok()
    }

    /// The times of the firings, cut to `length` characters.
    async fn moves(&self, ticker: &str, condition: Value, period: [&str; 2], length: usize) -> Vec<String> {
        let rehearsal = self.rehearse("price_move", ticker, condition, period).await;
        let firings = rehearsal["firings"].as_array().unwrap().iter();
        firings.map(|firing| firing["at"].as_str().unwrap()[..length].to_owned()).collect()
    }

    async fn days(&self, ticker: &str, direction: &str, percent: u32, period: [&str; 2]) -> Vec<String> {
        self.moves(ticker, json!({"direction": direction, "percent": percent}), period, "2020-01-01".len()).await
    }

    async fn count(&self, source: &str, ticker: &str, condition: Value) -> u64 {
        self.rehearse(source, ticker, condition, EVER).await["firing_count"].as_u64().unwrap()
    }
}

const EVER: [&str; 2] = ["1990-01-01", "2030-01-01"];

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn three_vendors_agree_on_the_days_that_tesla_moved_five_percent() {
    let recorded = Recorded::open().await;
    let mut answers = Vec::new();
    for (ticker, file) in
        [("A", "nasdaq-TSLA-2012-2022"), ("B", "investing-TSLA-2015-2024"), ("C", "stooq-polish-TSLA-2020-2023")]
    {
        recorded.load("import", &format!("daily/{file}.csv"), ticker).await;
        answers.push(recorded.days(ticker, "either", 5, ["2020-01-01", "2021-12-31"]).await);
    }
    let days = &answers[0];
    assert!(answers.iter().all(|other| other == days));
    assert_eq!((days.len(), &*days[0], &*days[70]), (71 + 27, "2020-01-13", "2020-12-21"));
    assert_eq!(recorded.days("A", "up", 5, ["2020-01-01", "2020-12-31"]).await.len(), 49);
    assert_eq!(recorded.days("A", "down", 21, ["2020-01-01", "2020-12-31"]).await, ["2020-09-08"]);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn a_split_in_unadjusted_prices_is_no_move_and_other_daily_answers_hold() {
    let recorded = Recorded::open().await;
    for (ticker, file) in
        [("A", "yahoo-AAPL-2012-2017"), ("B", "nasdaq-spaced-AAPL-2010-2020"), ("C", "quandl-unadjusted-AAPL-2014")]
    {
        recorded.load("import", &format!("daily/{file}.csv"), ticker).await;
        assert_eq!(
            recorded.days(ticker, "either", 5, ["2014-01-01", "2014-12-31"]).await,
            ["2014-01-28", "2014-04-24"]
        );
    }
    recorded.load("import", "daily/ariva-german-SAP-2020-2021.csv", "SAP").await;
    assert_eq!(recorded.days("SAP", "either", 5, EVER).await, ["2020-03-24", "2020-03-26", "2020-04-21", "2020-10-26"]);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn gamestop_crosses_where_the_minutes_say_in_rehearsal_and_in_replay() {
    let recorded = Recorded::open().await;
    let server = &recorded.server;
    let fall = json!({"direction": "down", "percent": 20});
    let trigger = json!({"source": "price_move", "ticker": "GME", "condition": fall, "at_most": 1});
    save(server, "fall", json!({"trigger": trigger, "budget": 10})).await;

    recorded.load("import", "daily/yahoo-GME-2020-2021.csv", "GME").await;
    let days = recorded.days("GME", "either", 50, EVER).await;
    assert_eq!((days.len(), &*days[0], &*days[7]), (8, "2021-01-13", "2021-03-25"));
    assert_eq!(recorded.days("GME", "up", 50, EVER).await.len(), 7);
    assert!(receipts(server, "fall").await.is_empty(), "history fires nothing");

    // The price goes through -20 % six times, but comes back above -16 % in between only twice.
    recorded.load("replay", GME_MINUTES, "GME").await;
    let decided = receipts(server, "fall").await;
    let decided: Vec<_> =
        decided.iter().map(|it| (&it["at"].as_str().unwrap()[11..16], it["outcome"].as_str().unwrap())).collect();
    assert_eq!(decided, [("15:53", "fired"), ("17:11", "daily_cap"), ("17:18", "daily_cap")]);
    let day = ["2021-01-28"; 2];
    let rehearsal = server.post("automations/fall/rehearse", json!({"from": day[0], "to": day[1]})).await.ok();
    assert_eq!(
        (&rehearsal["firings"][0]["at"], &rehearsal["skipped_count"]),
        (&json!("2021-01-28T15:53:00Z"), &json!(2))
    );
    assert_eq!(rehearsal["max_credits"], 10);

    for (direction, extended_hours, times) in [
        ("down", true, &["14:22", "15:53", "17:11", "17:18"][..]),
        ("up", false, &["14:55"]),
        ("up", true, &["10:50", "14:55", "21:19"]),
    ] {
        let condition = json!({"direction": direction, "percent": 20, "extended_hours": extended_hours});
        let found = recorded.moves("GME", condition, day, "2021-01-28T00:00".len()).await;
        assert_eq!(found.iter().map(|at| &at[11..]).collect::<Vec<_>>(), times);
    }

    recorded.load("replay", GME_MINUTES, "GME").await;
    assert_eq!(server.items("automations/fall/receipts?outcome=duplicate").await.len(), 3);
    assert_eq!(server.items("tasks").await.len(), 1);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn filings_are_counted_by_item_and_once_each() {
    let recorded = Recorded::open().await;
    recorded.load("import", "edgar/submissions-TSLA-2026-03.json", "TSLA").await;
    for (ticker, all, results, officers) in [("AAPL", 107, 45, 16), ("NVDA", 61, 26, 14), ("TSLA", 127, 66, 19)] {
        recorded.load("import", &format!("edgar/submissions-{ticker}-2026-03.json"), ticker).await;
        let count = async |condition| recorded.count("sec_8k", ticker, condition).await;
        assert_eq!((count(json!({})).await, count(json!({"skip_amendments": true})).await), (all, all - 1));
        assert_eq!(
            (count(json!({"items": ["2.02"]})).await, count(json!({"items": ["5.02"]})).await),
            (results, officers)
        );
    }
    recorded.load("import", "edgar/submissions-TSLA-2022-11.json", "TSLA").await;
    let stamped_twice = recorded.rehearse("sec_8k", "TSLA", json!({}), ["2022-10-19"; 2]).await;
    assert_eq!(stamped_twice["firing_count"], 1);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn ratings_and_headlines_are_counted_by_their_conditions() {
    let recorded = Recorded::open().await;
    recorded.load("import", "ratings/yahoo-upgrades-GOOGL.json", "GOOGL").await;
    for (action, count) in
        [("upgrade", 18), ("downgrade", 17), ("initiate", 35), ("target_raised", 518), ("target_lowered", 203)]
    {
        assert_eq!(recorded.count("analyst_rating", "GOOGL", json!({"actions": [action]})).await, count, "{action}");
    }
    // One headline of the 237 is repeated within a day. As a whole word, "robotaxi" is in 19 and in 12 more teasers.
    recorded.load("import", "news/headlines-TSLA-2025-06.csv", "TSLA").await;
    assert_eq!(recorded.count("news", "TSLA", json!({})).await, 236);
    assert_eq!(recorded.count("news", "TSLA", json!({"keywords": ["ROBOTAXI"]})).await, 31);
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn a_joint_filing_is_one_event_for_a_watchlist() {
    let Recorded { server, _model } = Recorded::open().await;
    let feed = recorded("edgar/current-8k-2025-12-12.atom");
    server.cli(&["market", "import", feed.to_str().unwrap()]).await.ok();
    let filings = server.items("/v1/market/events?limit=1000").await;
    let tickers: Vec<_> = filings.iter().map(|filing| filing["event"]["ticker"].clone()).collect();
    server.put("watchlists/filers", json!({"tickers": tickers})).await.ok();
    // The feed has 289 entries.
    for (items, count) in [(json!([]), 281), (json!(["2.02"]), 13), (json!(["5.02"]), 75), (json!(["1.01"]), 56)] {
        let trigger = json!({"source": "sec_8k", "watchlist": "filers", "condition": {"items": items}});
        assert_eq!(server.post("rehearsals", json!({"trigger": trigger})).await.ok()["firing_count"], count);
    }
}
