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

/// With `DESKHAND_SAVE_REQUESTS=FILE`, it writes what the model was sent, for a tokenizer to count.
#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn a_note_on_segments_margins_and_risks_stays_small() {
    let fact = |line: &str, year: u32, segment: &str| format!(r#"fact("AAPL","{line}","FY{year}"{segment})"#);
    let growth = |name: &str| {
        let segment = format!(r#","{name}""#);
        format!("{} / {} - 1", fact("revenue", 2024, &segment), fact("revenue", 2023, &segment))
    };
    let margin = |line, year| format!("{} / {}", fact(line, year, ""), fact("revenue", year, ""));
    let mut formulas = Vec::from(["Americas", "Europe", "Greater China", "Japan", "Rest of Asia Pacific"].map(growth));
    formulas.extend(
        [2024, 2023].iter().flat_map(|year| [margin("gross_profit", *year), margin("operating_income", *year)]),
    );
    let prose = "A scripted note, of about the length that a real one would have. ".repeat(20);
    let figures = String::from_iter(formulas.iter().map(|formula| format!("- A scripted line: {{{{ {formula} }}}}\n")));
    let note = format!("# Apple's year\n\n{prose}\n\n{figures}");
    let model = Provider::script([
        call("list_filings", json!({"ticker": "AAPL", "forms": ["10-K"]}))
            .and_call("financials", json!({"ticker": "AAPL", "periods": ["FY2024", "FY2023"]})),
        call("find_facts", json!({"source": APPLE, "query": "segment revenue FY2024"}))
            .and_call("read_filing", json!({"source": APPLE, "section": "1A"})),
        call("calculate", json!({"formulas": formulas})),
        call("write_file", json!({"path": "notes/aapl.md", "content": note}))
            .and_call("publish", json!({"path": "notes/aapl.md"})),
        finish("The note is published."),
    ]);
    let edgar = recorded_edgar();
    let setup = Server::with(&model).sqlite().env("DESKHAND_SEC_URL", &edgar.url(""));
    let server = setup.env("DESKHAND_SEC_CONTACT", CONTACT).start().await;
    server.agent("analyst", json!({})).await;
    let goal = "notes/aapl.md covers Apple's FY2024 segment growth, margins and top risks";
    server.give("agents/analyst", json!({"goal": goal})).await.reaches("done").await;

    let requests = model.requests();
    let bodies = Vec::from_iter(requests.iter().map(|request| request.body.to_string()));
    if let Some(file) = std::env::var_os("DESKHAND_SAVE_REQUESTS") {
        fs::write(file, bodies.join("\n")).unwrap();
    }
    let results = requests.last().unwrap().results().join("\n");
    for answer in [APPLE, "391035", "Greater China", "-7.7%", "46.2%", "economic conditions", "Published"] {
        has(&results, answer);
    }
    // Tokenizers take these requests at about four bytes a token.
    let sizes = Vec::from_iter(bodies.iter().map(String::len));
    assert!(sizes[0] < 4 * 4000 && sizes.iter().sum::<usize>() < 4 * 30_000, "{sizes:?}");
}
