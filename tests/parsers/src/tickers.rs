//! The input is a list of tickers, typed or exported.

use deskhand_market::import::tickers_in;

pub fn check(input: &[u8]) -> bool {
    let Ok(list) = tickers_in(&String::from_utf8_lossy(input)) else { return false };
    assert!(!list.tickers.is_empty());
    for ticker in list.tickers {
        assert!(ticker.check().is_ok(), "{ticker}");
        assert_eq!(ticker.as_str().parse().ok(), Some(ticker), "once stored, it reads as another ticker");
    }
    true
}
