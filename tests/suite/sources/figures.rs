//! Formulas over filings, files and prices, through the API, the command line and an agent's tools.

use deskhand_tests::*;

use super::{recorded::recorded_edgar, *};
use crate::tools::python;

const FACTS: &str = "/companyfacts/CIK0000000077.json";
const GROWTH: &str = r#"fact("ACME","revenue","FY2024") / fact("ACME","revenue","FY2023") - 1"#;

/// From each row's year, revenue, accession number and day of filing.
pub fn company_facts(rows: &[(i32, u64, &str, &str)]) -> Value {
    let rows = Vec::from_iter(rows.iter().map(|(year, value, accession, filed)| {
        let (start, end, filed_year) = (format!("{year}-01-01"), format!("{year}-12-31"), filed[..4].parse::<i32>().unwrap());
        json!({ "start": start, "end": end, "val": value, "accn": accession, "fy": filed_year - 1, "form": "10-K", "filed": filed })
    }));
    let concept = json!({ "units": { "USD": rows } });
    json!({ "cik": 77, "entityName": "Anvil Works", "facts": { "us-gaap": { "Revenues": concept, "NetIncomeLoss": concept } } })
}

/// The second report restates 2023.
fn acme() -> Value {
    company_facts(&[
        (2023, 1_100_000_000, OLD, "2024-02-01"),
        (2023, 1_000_000_000, NEW, "2025-02-03"),
        (2024, 1_250_000_000, NEW, "2025-02-03"),
    ])
}

async fn ask(api: &Api, formula: &str, as_of: Option<&str>) -> Answer {
    api.post("figures", json!({ "formula": formula, "as_of": as_of })).await
}

async fn value(api: &Api, formula: &str, as_of: Option<&str>) -> String {
    ask(api, formula, as_of).await.ok()["value"].as_str().unwrap().into()
}

async fn refuses(api: &Api, formula: &str, as_of: Option<&str>, words: &str) {
    has(ask(api, formula, as_of).await.refused(422, "no_figure")["detail"].as_str().unwrap(), words);
}

#[tokio::test]
async fn a_figure_comes_with_its_sources_as_of_a_moment_on_every_face() {
    let edgar = edgar();
    edgar.on(FACTS, [body(acme())]);
    let bench = Workbench::start(json!({}), |setup| reading(&edgar, setup)).await;
    let server = &bench.server;

    let figure = ask(&server.person("vera", "viewer").await, GROWTH, None).await.ok();
    assert_eq!(
        [&figure["value"], &figure["unit"], &figure["text"], &figure["constants"][0]],
        ["0.25", "ratio", "25.0%", "1"]
    );
    let source = &figure["sources"][1];
    assert_eq!(
        ["source", "label", "period", "filed"].map(|field| &source[field]),
        [NEW, "Revenue", "FY2023", "2025-02-03"]
    );
    has(figure["notes"][0].as_str().unwrap(), "an earlier filing gave 1100000000");

    let before = r#"fact("acme", "revenue", "FY2023")"#;
    assert_eq!(value(server, before, Some("2025-02-03T13:59:59Z")).await, "1100000000");
    assert_eq!(value(server, before, Some("2025-02-03T14:00:00Z")).await, "1000000000");
    refuses(server, GROWTH, Some("2025-02-02"), "The nearest periods that have it: FY2023.").await;
    refuses(server, r#"fact("ACMY", "revenue", "FY2023")"#, None, "ACME (Anvil Works)").await;

    let printed = server.cli(&["figure", GROWTH]).await.ok();
    assert!(printed.starts_with("25.0%\n") && printed.contains(NEW) && printed.contains("Constants: 1"), "{printed}");
    has(&server.cli(&["financials", "ACME", "FY2023", "--as-of", "2024-06-01"]).await.ok(), "$1.1 billion");
    let statements = server.get("financials?ticker=ACME").await.ok();
    assert_eq!(statements["columns"][0], json!({ "period": "FY2024", "end": "2024-12-31" }));
    assert_eq!(
        [&statements["rows"][0]["line"], &statements["rows"][0]["cells"][1]["value"]],
        ["revenue", "1000000000"]
    );

    let [table, found, sums] = bench
        .calls([
            call("financials", json!({ "ticker": "ACME" })),
            call("find_facts", json!({ "source": "ACME", "query": "sales" })),
            call("calculate", json!({ "formulas": [GROWTH, "1 +"] })),
        ])
        .await;
    has(&table, "line|FY2024|FY2023\nends|2024-12-31|2023-12-31\nrevenue|1250000|1000000\n");
    has(&found, r#"fact("ACME","revenue",P) USD: FY2024 1250M, FY2023 1000M"#);
    has(&sums, "1. 25.0% = 0.25 [Revenue, FY2024; Revenue, FY2023]");
    has(&sums, "2. Refused. At the end: Expected a number");
    assert_eq!(edgar.count(FACTS), 1);
}

#[tokio::test]
async fn without_edgar_a_kept_copy_gives_a_named_period_but_not_the_latest() {
    let edgar = edgar();
    edgar.on(FACTS, [body(acme())]);
    let mut server = reading(&edgar, Setup::default()).start().await;
    assert_eq!(value(&server, GROWTH, None).await, "0.25");
    drop(edgar);
    server.restart().await;
    has(&ask(&server, GROWTH, None).await.ok()["notes"].to_string(), "EDGAR cannot be reached");
    ask(&server, r#"fact("ACME", "revenue", "TTM")"#, None).await.refused(503, "unavailable");
}

#[tokio::test]
async fn uploads_are_sources_with_no_network_and_an_agents_own_files_are_not() {
    let bench = Workbench::start(json!({}), |setup| setup).await;
    let server = &bench.server;
    let mut write_samples = python("documents.py");
    write_samples.current_dir(server.folder());
    Output::of(write_samples).await.ok();
    for name in ["book.xlsx", "book.ods"] {
        upload(server, name, std::fs::read(server.folder().join(name)).unwrap()).await;
    }
    upload(server, "acme.json", acme().to_string()).await;
    upload(server, "plan.csv", "Line,2025\nSales,\"$1,500\"\n").await;
    let table = "<p>(In thousands)<table><tr><td>Net sales<td>$<td>293,618<tr><td>Loss<td><td>(12<td>)</table>";
    upload(server, "release.html", format!("<p>Sales fell to <b>$293.6</b>&nbsp;million.{table}")).await;

    for (formula, expected, text) in [
        (r#"fact("acme.json", "revenue", "FY2024")"#, "1250000000", "$1.3 billion"),
        (r#"cited("release.html", "fell to $293.6 million", "$293.6 million")"#, "293600000", "$293.6 million"),
        (r#"cited("release.html", "Loss (12)", "(12)")"#, "-12000", "-$12,000"),
        (r#"cell("book.xlsx", "R&D", "A2")"#, "0.12345", "12.3%"),
        (r#"cell("book.xlsx", "r&d", "$A$4")"#, "1250000000", "1.3 billion"),
        (r#"cell("book.xlsx", "R&D", "A5")"#, "-1234.5", "-$1,235"),
        (r#"cell("book.xlsx", "R&D", "A6")"#, "-3", "-3"),
        (r#"cell("book.xlsx", "R&D", "A7")"#, "12.5", "12.5x"),
        (r#"cell("book.ods", "Model", "C1")"#, "0.054", "5.4%"),
        (r#"cell("plan.csv", "", "B2")"#, "1500", "$1,500"),
    ] {
        let figure = ask(server, formula, None).await.ok();
        assert_eq!([&figure["value"], &figure["text"]], [expected, text], "{formula}");
    }
    assert_eq!(value(server, r#"fact("acme.json", "revenue", "FY2023")"#, Some("2024-06-01")).await, "1100000000");

    bench.call("write_file", json!({ "path": "mine.md", "content": "Sales were $9 billion." })).await;
    for (formula, words) in [
        (r#"cited("mine.md", "Sales were $9 billion", "$9 billion")"#, "An agent wrote mine.md"),
        (r#"cell("book.xlsx", "Prices", "C2")"#, r#"It shows "=B2*2""#),
        (r#"cell("book.xlsx", "Prices", "A2")"#, "is not a number"),
        (r#"cell("book.xlsx", "Costs", "A2")"#, r#"The sheets: "Prices", "R&D", "Notes""#),
        (r#"cell("book.xlsx", "Prices", "A1:B2")"#, "Write one cell"),
        (r#"cell("release.html", "Prices", "A2")"#, "not a workbook"),
        (r#"fact("missing.htm", "revenue", "FY2024")"#, "There is no source"),
        (r#"fact("ACME", "revenue", "FY2024")"#, "contact address"),
    ] {
        refuses(server, formula, None, words).await;
    }
}

#[tokio::test]
async fn a_move_is_measured_as_a_trigger_measures_it_and_a_close_needs_its_bell() {
    let server = Setup::default().start().await;
    let bar = |day: u8, close: u32| json!({ "type": "daily_bar", "ticker": "ACME", "at": format!("2025-01-{day:02}T21:00:00Z"), "close": close });
    let events = json!([
        bar(6, 100), bar(7, 400), bar(8, 420), bar(13, 400), bar(14, 110),
        { "type": "split", "ticker": "ACME", "at": "2025-01-14T14:00:00Z", "from": 1, "to": 4 },
        { "type": "price", "ticker": "ACME", "at": "2025-01-15T15:00:00Z", "price": 99 },
    ]);
    server.post("/v1/market/events?mode=history&source=made-up", events).await.ok();
    let of = |function: &str, day: u8| format!(r#"{function}("ACME", "2025-01-{day:02}")"#);
    for (formula, expected) in
        [(of("close", 8), "420"), (of("move", 8), "0.05"), (of("move", 14), "0.1"), (of("move", 15), "-0.1")]
    {
        assert_eq!(value(&server, &formula, None).await, expected, "{formula}");
    }
    has(&ask(&server, &of("move", 15), None).await.ok()["notes"].to_string(), "the move so far");
    refuses(&server, &of("close", 15), None, "stop before the bell").await;
    refuses(&server, &of("close", 8), Some("2025-01-08T20:59:59Z"), "The last day before it is 2025-01-07").await;
    refuses(&server, &of("close", 11), None, "The last day before it is 2025-01-08").await;
    refuses(&server, &of("move", 13), None, "no close on record for 2025-01-10").await;
    refuses(&server, &of("move", 7), None, "looks like a 1-for-4 split").await;
    refuses(&server, &format!("{} / {}", of("close", 14), of("close", 13)), None, "across a 4-for-1 split").await;
}

#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn real_filings_give_their_known_answers_by_ticker() {
    let edgar = recorded_edgar();
    let server =
        Setup::default().env("DESKHAND_SEC_URL", &edgar.url("")).env("DESKHAND_SEC_CONTACT", CONTACT).start().await;
    let release = std::path::Path::new(env!("FILINGS")).join("loose/buckle-8-k-exhibit-99.html");
    upload(&server, "buckle.html", std::fs::read(release).unwrap()).await;
    for (formula, as_of, expected) in [
        (r#"fact("AAPL", "revenue", "FY2024Q4")"#, None, "94930000000"),
        (r#"fact("AAPL", "revenue", "TTM")"#, Some("2025-09-01"), "408625000000"),
        (r#"fact("AAPL", "eps_diluted", "FY2019")"#, Some("2020-01-01"), "11.89"),
        (r#"fact("AAPL", "revenue", "FY2009")"#, Some("2009-12-01"), "36537000000"),
        (r#"fact("AAPL", "revenue", "FY2024", "Greater China")"#, None, "66952000000"),
        (r#"fact("AAPL", "revenue", "FY2024Q4", "iPhone")"#, None, "46222000000"),
        (r#"fact("NVDA", "revenue", "FY2025", "Compute & Networking")"#, None, "116193000000"),
        (r#"fact("TSLA", "net_income", "FY2024")"#, None, "7091000000"),
        (r#"cited("buckle.html", "decreased 3.2 percent to $293.6 million", "$293.6 million")"#, None, "293600000"),
        (r#"cited("buckle.html", "$293,618", "293,618")"#, None, "293618000"),
    ] {
        assert_eq!(value(&server, formula, as_of).await, expected, "{formula}");
    }
    refuses(&server, r#"fact("TSLA", "revenue", "latest")"#, None, "newest report").await;
}
