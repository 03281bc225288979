//! Each feed reads replies that were recorded from its service, or that its vendor gives as examples.

use deskhand_tests::*;

use super::{stand_ins::*, *};
use crate::market::recorded;

fn played(name: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(recorded(name)).unwrap()).into()
}

/// How a reply is read does not depend on the log.
async fn following(ticker: &str, now: &str, config: String) -> Server {
    let server = with_feed(Setup::default().sqlite(), now, config).start().await;
    server.put("watchlists/followed", json!({ "tickers": [ticker] })).await.ok();
    server
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn an_rss_feed_gives_its_stories_the_tickers_of_the_companies_that_they_name() {
    let outlet = Outlet::start();
    outlet.on("/finance", [body(played("news/cnbc-finance-2019-07-29.rss"))]);
    let server = following("MS", "2019-07-29T15:00:00Z", rss(&outlet, "MS", "Morgan Stanley")).await;
    events(&server, "news", 30).await;
    assert!(!server.items("/v1/market/events?ticker=MS").await.is_empty());
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn edgars_latest_filings_give_those_of_the_followed_company() {
    let outlet = Outlet::start();
    outlet.on("company_tickers", [body(json!({ "0": { "cik_str": 1083743, "ticker": "FLUX", "title": "Flux" } }))]);
    outlet.on("getcurrent", [body(played("edgar/current-8k-2025-12-12.atom"))]);
    let server = following("FLUX", "2025-12-12T23:00:00Z", edgar(&outlet)).await;
    let filing = &events(&server, "sec_8k", 1).await[0];
    assert_has(filing, json!({ "ticker": "FLUX", "id": "0001493152-25-027595" }));
    assert!(filing["items"].as_array().unwrap().contains(&json!("8.01")), "{filing}");
    assert!(filing["url"].as_str().unwrap().contains("/Archives/edgar/data/1083743/000149315225027595/"), "{filing}");
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn massive_gives_each_topic() {
    let outlet = Outlet::start();
    for (route, file) in [
        ("/range/1/day/", "aggs-day-AAPL"),
        ("/v2/reference/news", "example-news-insights"),
        ("/v2/reference/news?cursor=", "news-NFLX"),
        ("/benzinga/v2/news", "example-benzinga-news"),
        ("/stocks/v1/splits", "example-splits-v1"),
        ("/benzinga/v1/guidance", "example-benzinga-guidance"),
        ("/benzinga/v1/ratings", "example-benzinga-ratings"),
    ] {
        outlet.on(route, [body(played(&format!("massive/{file}.json")))]);
    }
    let config = polled("massive", &outlet, &["closes", "splits", "news", "benzinga_news", "ratings", "guidance"]);
    let server = following("RIVN", "2025-05-22T14:00:00Z", config).await;
    for (kind, count) in [("daily_bar", 2), ("news", 3), ("split", 1), ("guidance", 1), ("analyst_rating", 1)] {
        events(&server, kind, count).await;
    }
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn massives_socket_gives_a_minute_bar() {
    let (outlet, bar) = (Outlet::start(), played("massive/example-ws-minute-bar.json"));
    let (config, listener) = streamed("massive", &outlet, "prices").await;
    let server = following("GTE", "2021-01-08T22:30:00Z", config).await;
    let (mut socket, _) = Socket::accept(&listener, &massive_greeting()).await;
    socket.say(&serde_json::from_str(&bar).unwrap()).await;
    server.get_when("/v1/market/tickers/GTE", |quote| quote["price"] == "0.4486").await;
}

#[tokio::test]
#[cfg_attr(not(has_recordings), ignore = "needs the recorded market data")]
async fn alpaca_gives_closes_and_pages_of_news() {
    let outlet = Outlet::start();
    outlet.on("timeframe=1Day", [body(played("alpaca/bars-day-META.json"))]);
    outlet.on("/v1beta1/news", [body(played("alpaca/news-page1.json"))]);
    outlet.on("page_token=", [body(played("alpaca/news-page2.json"))]);
    outlet.on("page_token=TUVU", [body(json!({ "bars": {}, "next_page_token": null }))]);
    let server = following("META", "2022-06-10T14:01:00Z", polled("alpaca", &outlet, &["closes", "news"])).await;
    assert_has(&events(&server, "daily_bar", 2).await[0], json!({ "ticker": "META", "close": "184" }));
    listed(&server, "/v1/market/events?ticker=TSLA", 3).await;
}
