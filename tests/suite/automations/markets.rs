//! Tickers of other exchanges, files of them, and history that lasts.

use std::fs;

use super::*;
use crate::tools::has;

#[tokio::test]
async fn a_watchlist_from_a_file_fires_in_each_tickers_own_hours() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    has(&server.cli(&["watchlist", "set", "world", "tickers.txt"]).await.stderr, "There is no file named tickers.txt");
    fs::write(server.folder().join("tickers.txt"), "\u{feff}TYO:7203\r\n09988.HK\r\nBTC-USD\r\nTSX:T\r\nbrkb\r\n")
        .unwrap();
    let saved = server.cli(&["watchlist", "set", "world", "tickers.txt", "--json"]).await.json();
    assert_eq!(saved["tickers"], json!(["7203.T", "9988.HK", "BRK.B", "BTC.USD", "T.TO"]));
    has(&server.put("watchlists/other", json!({"tickers": ["MOON:ACME"]})).await.invalid(), "cannot be placed");

    let trigger = json!({"source": "price_move", "watchlist": "world", "condition": {"percent": 5}});
    save(&server, "moves", json!({"trigger": trigger})).await;
    for (ticker, at) in [
        ("7203.T", "2026-01-07T02:00:00Z"),
        ("9988.HK", "2026-01-07T03:00:00Z"),
        ("T", "2026-01-07T15:00:00Z"),
        ("BTC/USD", "2026-01-10T03:00:00Z"),
    ] {
        server.post("/v1/clock", json!({"now": at})).await.ok();
        publish(&server, json!({"type": "price", "ticker": ticker, "at": at, "price": 90, "previous_close": 100}))
            .await;
        last_task(&server, "moves").await.reaches("done").await;
    }
    let fired = json!(receipts(&server, "moves").await);
    assert_eq!(crate::teams::column(&fired, "ticker"), json!(["7203.T", "9988.HK", "BTC.USD"]));
}

#[tokio::test]
async fn imported_history_with_its_dividend_is_in_a_backup_and_going_ex_dividend_is_no_fall() {
    let model = finishing();
    let server = desk(Server::with(&model)).await;
    let closes = "Date,Close,Dividends\n2025-03-03,50.00,0\n2025-03-04,46.10,4.00\n2025-03-05,43,0\n";
    fs::write(server.folder().join("nvda.csv"), closes).unwrap();
    server.cli(&["market", "import", "nvda.csv", "--ticker", "NVDA"]).await.ok();
    server.cli(&["backup", "desk.jsonl"]).await.ok();

    let mut target = Server::with(&model).prepare();
    let mut restore = deskhand();
    restore.arg("restore").arg(server.folder().join("desk.jsonl")).arg("--data").arg(target.data());
    restore.args(target.log_url().iter().flat_map(|url| ["--log", url]));
    Output::of(restore).await.ok();
    target.restart().await;
    let rehearsal = target.post("rehearsals", json!({"trigger": on_fall()})).await.ok();
    assert_eq!(crate::teams::column(&rehearsal["firings"], "at"), json!(["2025-03-05T21:00:00Z"]));
    has(&rehearsal["assumptions"].to_string(), "It takes the agent to be free each time.");
}
