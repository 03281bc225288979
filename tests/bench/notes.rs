//! Many notes, on made-up companies whose filings a stand-in for EDGAR serves.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use actix_web::{HttpRequest, HttpResponse};
use deskhand_tests::{Server, Setup, Stub, Value, json};

use crate::{
    desk::{for_each, read_times},
    process::milliseconds,
};

const NOTES: usize = 100_000;
/// The first is cited by one note in a hundred, and is the one that restates.
const TICKERS: [&str; 5] = ["AAA", "BBB", "CCC", "DDD", "EEE"];
const AFFECTED: usize = NOTES / 100;
const WORDS: [&str; 8] = ["margins", "demand", "pricing", "inventory", "tariffs", "hiring", "churn", "backlog"];

#[derive(Default)]
struct Amendment {
    is_filed: AtomicBool,
    facts_sent_at: OnceLock<Instant>,
}

fn page(path: &str, amendment: &Amendment) -> Value {
    let digits = String::from_iter(path.chars().filter(char::is_ascii_digit));
    let Ok(cik) = digits.parse::<usize>() else {
        return (1..)
            .zip(TICKERS)
            .map(|(cik, ticker)| (cik.to_string(), json!({"cik_str": cik, "ticker": ticker, "title": "Made up"})))
            .collect();
    };
    let is_amended = cik == 1 && amendment.is_filed.load(Ordering::Relaxed);
    let filings = &[("10-K/A", "2025-03-01", 1100), ("10-K", "2025-02-03", 1250)][usize::from(!is_amended)..];
    let number = |revenue: &u32| format!("{cik:010}-25-{revenue:06}");
    if path.contains("submissions") {
        let column = |cell: &dyn Fn(&(&str, &str, u32)) -> String| Vec::from_iter(filings.iter().map(cell));
        let recent = json!({
            "accessionNumber": column(&|it| number(&it.2)), "form": column(&|it| it.0.into()),
            "filingDate": column(&|it| it.1.into()), "primaryDocument": column(&|_| "report.htm".into()),
        });
        return json!({"name": "Made up", "filings": {"recent": recent, "files": []}});
    } else if is_amended {
        amendment.facts_sent_at.get_or_init(Instant::now);
    }
    let rows = filings.iter().flat_map(|(form, filed, revenue)| {
        [(2023, 1000), (2024, *revenue)].map(|(year, millions)| {
            json!({
                "start": format!("{year}-01-01"), "end": format!("{year}-12-31"), "val": millions * 1_000_000,
                "accn": number(revenue), "fy": 2024, "form": form, "filed": filed,
            })
        })
    });
    json!({"cik": cik, "entityName": "Made up", "facts": {"us-gaap": {"Revenues": {"units": {"USD": Vec::from_iter(rows)}}}}})
}

fn note(number: usize) -> Value {
    let ticker = TICKERS[if number.is_multiple_of(100) { 0 } else { 1 + number % 4 }];
    let [now, before] = [2024, 2023].map(|year| format!(r#"fact("{ticker}","revenue","FY{year}")"#));
    let prose =
        String::from_iter((0..20).map(|line| format!("We looked at {} again. ", WORDS[(number + line / 7) % 8])));
    let body = format!("Revenue grew {{{{ {now} / {before} - 1 }}}} to {{{{ {now} }}}}. {prose}Reference r{number}.");
    json!({"title": format!("Note {number}"), "body": body})
}

/// Moves the clock on, and waits for this many notes to be checked.
async fn checks(server: &Server, since: &str, count: usize) {
    let mut events = server.events(&format!("types=note_checked{since}")).await;
    server.post("/v1/clock", json!({"advance": "2m"})).await.ok();
    for _ in 0..count {
        events.next().await.unwrap();
    }
}

pub async fn many() {
    let amendment = Arc::<Amendment>::default();
    let shared = amendment.clone();
    let edgar = Stub::start(move |request: HttpRequest, _| {
        std::future::ready(HttpResponse::Ok().json(page(request.path(), &shared)))
    });
    let setup = Setup::default()
        .config("[server]\nrequests_per_second = 1000000")
        .env("DESKHAND_SEC_URL", &edgar.url(""))
        .env("DESKHAND_SEC_CONTACT", "Bench a@example.com");
    let server = setup.flags(&["--test-clock", "2025-03-03T15:00:00Z"]).start().await;
    let started = Instant::now();
    for_each(0..NOTES, async |number| drop(server.post("notes", note(number)).await.ok())).await;
    println!("{NOTES} notes published at {:.0} a second", NOTES as f64 / started.elapsed().as_secs_f64());
    // Each note has a first check, a minute after it was published.
    checks(&server, "&after=0", NOTES).await;
    tokio::time::sleep(Duration::from_secs(3)).await;

    amendment.is_filed.store(true, Ordering::Relaxed);
    checks(&server, "", AFFECTED).await;
    let took = amendment.facts_sent_at.get().unwrap().elapsed();
    assert_eq!(server.items("notes?state=restated&limit=1000").await.len(), AFFECTED);
    println!("{AFFECTED} notes restated {:.0} ms after EDGAR sent the new facts", milliseconds(took));

    for query in [
        "",
        "ticker=AAA",
        "state=restated",
        "state=tripped",
        "to=2020-01-01",
        "q=tariffs",
        "q=r777",
        "q=tariffs&ticker=AAA",
    ] {
        println!("a page of 50, {query:22} {}", read_times(&server, &format!("notes?limit=50&{query}")).await);
    }
}
