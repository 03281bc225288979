//! Real filings, as EDGAR gave them.

use std::{fs, path::Path};

use actix_web::{HttpRequest, HttpResponse};
use deskhand_tests::*;

use super::*;

const APPLE: &str = "0000320193-24-000123";

/// Serves the recorded part of EDGAR.
pub fn recorded_edgar() -> Stub {
    Stub::start(|request: HttpRequest, _| {
        let file = fs::read(Path::new(env!("FILINGS")).join("edgar").join(&request.path()[1..]));
        std::future::ready(
            file.map_or_else(|_| HttpResponse::NotFound().finish(), |file| HttpResponse::Ok().body(file)),
        )
    })
}

#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn risk_factors_are_read_from_their_first_word_to_their_last_and_searched() {
    let edgar = recorded_edgar();
    let setup = Setup::default().sqlite().env("DESKHAND_SEC_URL", &edgar.url("")).env("DESKHAND_SEC_CONTACT", CONTACT);
    let server = setup.start().await;
    for (source, start, end, characters) in [
        (APPLE, "The Company’s business, reputation", "employee retention.", 68_700),
        ("0001045810-25-000023", "The following risk factors", "corporate actions they desire.", 110_700),
    ] {
        let text = section(&server, source, "1A").await;
        assert!(text.starts_with(start) && text.ends_with(end), "{source}");
        assert!(text.chars().count().abs_diff(characters) < characters / 100, "{}", text.chars().count());
    }
    has(&section(&server, APPLE, "7").await, "\nGreater China | 66,952 | (8)% | 72,559 | (2)% | 74,200\n");
    let hits = server.items("search?q=Greater China").await;
    assert_eq!(column(&hits, "passage").join("\n").matches("Greater China").count(), 10);
}
