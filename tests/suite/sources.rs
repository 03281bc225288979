//! Filings, sections and search, against a stand-in for EDGAR. Its companies and filings are made up.

pub mod figures;
mod future;
pub mod recorded;
mod search;

use deskhand_tests::*;

use crate::{
    feeds::stand_ins::{Outlet, Turn, body},
    tools::{Workbench, has, lacks},
};

pub const CONTACT: &str = "Desk owner@example.com";
pub const OLD: &str = "0000000077-24-000001";
pub const NEW: &str = "0000000077-25-000001";
/// Sent by an agent, so its number does not name the company.
const QUARTER: &str = "0000000500-25-000009";
const ANCIENT: &str = "0000000077-09-000001";
const BLOCK_PAGE: &str = "<html><title>SEC.gov | Request Rate Threshold Exceeded</title></html>";

pub fn report(form: &str, risks: &str) -> String {
    format!(
        "<html><ix:header>HiddenFact</ix:header><p>FORM {form}<table><tr><td>Item 1A.<td>Risk Factors<td>5</table>\
         <p><b>Item 1. Business</b><p>We make anvils.<p><b>Item 1A. Risk Factors</b><p>{risks}\
         <p><b>Item 7. Management's Discussion and Analysis</b><table><tr><td><td colspan=2>2025\
         <tr><td><span style='color:red'>Greater</span> Mojave<td>$<td>1,234</table></html>"
    )
}

/// From each filing's accession number, form and time of acceptance in New York.
pub fn columns(filings: &[(&str, &str, &str)]) -> Value {
    let column = |cell: fn(&(&str, &str, &str)) -> String| Vec::from_iter(filings.iter().map(cell));
    json!({
        "accessionNumber": column(|it| it.0.into()),
        "form": column(|it| it.1.into()),
        "filingDate": column(|it| it.2[..10].into()),
        "acceptanceDateTime": column(|it| format!("{}:00.000Z", it.2)),
        "primaryDocument": column(|_| "report.htm".into()),
    })
}

pub fn main_document(accession: &str) -> String {
    format!("/Archives/edgar/data/77/{}/report.htm", accession.replace('-', ""))
}

/// Lists ACME, and answers all else with 404.
pub fn edgar_listing(filings: &[(&str, &str, &str)]) -> Outlet {
    let edgar = Outlet::start();
    edgar.on("/", [Turn::Status(404, String::new())]);
    edgar.on("company_tickers", [body(json!({ "0": { "cik_str": 77, "ticker": "ACME", "title": "Anvil Works" } }))]);
    let older =
        json!({ "name": "CIK0000000077-submissions-001.json", "filingFrom": "2001-01-01", "filingTo": "2015-01-01" });
    let list = json!({ "name": "Anvil Works", "filings": { "recent": columns(filings), "files": [older] } });
    edgar.on("/submissions/CIK0000000077.json", [body(list)]);
    edgar
}

pub fn edgar() -> Outlet {
    let edgar = edgar_listing(&[
        (QUARTER, "10-Q", "2025-05-01T09:00"),
        ("0000000077-25-000002", "4", "2025-03-01T09:00"),
        (NEW, "10-K", "2025-02-03T09:00"),
        (OLD, "10-K", "2024-02-01T09:00"),
    ]);
    edgar.on("submissions-001", [body(columns(&[(ANCIENT, "10-K405", "2009-02-02T09:00")]))]);
    edgar.on(&main_document(OLD), [body(report("10-K", "Anvils may fall. Ore is dear."))]);
    edgar.on(&main_document(NEW), [body(report("10-K", "Anvils may fall. Coyotes may sue."))]);
    edgar.on(&main_document(QUARTER), [body("<p>FORM 10-Q<p>Item 1A. Risk Factors<p>As before.</p>")]);
    edgar.on(&main_document(ANCIENT), [body(report("10-K", "Horses may bolt."))]);
    edgar
}

pub fn reading(edgar: &Outlet, setup: Setup) -> Setup {
    setup.env("DESKHAND_SEC_URL", &edgar.stub.url("")).env("DESKHAND_SEC_CONTACT", CONTACT)
}

pub async fn upload(api: &Api, path: &str, content: impl Into<Vec<u8>>) {
    Answer::to(api.request(Method::PUT, &format!("files/{path}")).body(content.into())).await.ok();
}

async fn section(api: &Api, source: &str, id: &str) -> String {
    api.get(&format!("sections/{id}?source={source}")).await.ok()["text"].as_str().unwrap().into()
}

fn column(items: &[Value], field: &str) -> Vec<String> {
    items.iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn a_contact_is_all_the_set_up_and_an_upload_needs_none() {
    let edgar = edgar();
    let bench = Workbench::start(json!({}), |setup| setup.env("DESKHAND_SEC_URL", &edgar.stub.url(""))).await;
    let server = &bench.server;
    has(&bench.call("list_filings", json!({ "ticker": "ACME" })).await, "contact address");
    server.get("filings?ticker=ACME").await.refused(409, "not_set_up");
    upload(server, "acme.html", report("10-K", "Anvils may fall.")).await;
    assert_eq!(column(&server.items("sections?source=acme.html").await, "id"), ["1", "1A", "7"]);
    assert_eq!(section(server, "acme.html", "7").await, "| 2025\nGreater Mojave | $1,234");
    assert_eq!(edgar.count("/"), 0);

    has(&server.patch("/v1/workspace", json!({ "sec_contact": "Desk\r\nX: a@b" })).await.invalid(), "e-mail address");
    assert_eq!(server.patch("/v1/workspace", json!({ "sec_contact": CONTACT })).await.ok()["reads_filings"], true);
    server.put("watchlists/followed", json!({ "tickers": ["ACME"] })).await.ok();
    assert_eq!(
        column(&server.items("filings?ticker=acme&forms=10-K&since=2009-01-01").await, "source"),
        [NEW, OLD, ANCIENT]
    );
    has(&bench.call("list_filings", json!({ "ticker": "anvil" })).await, "The nearest are: ACME (Anvil Works)");
    assert_eq!(edgar.count(&format!("user-agent: {CONTACT}")), edgar.count("/"));
    assert_eq!((edgar.count("company_tickers"), edgar.count("getcurrent")), (1, 0));
}

#[tokio::test]
async fn a_filing_is_found_by_its_number_alone_fetched_once_and_read_from_the_log_ever_after() {
    let edgar = edgar();
    let index = format!(
        "CIK|Company Name|Form Type|Date Filed|Filename\n77|Anvil Works|10-Q|2025-05-01|edgar/data/77/{QUARTER}.txt\n"
    );
    edgar.on("/full-index/2025/QTR2/xbrl.idx", [body(index)]);
    let mut server = reading(&edgar, Setup::default()).start().await;
    assert_eq!(section(&server, QUARTER, "II.1A").await, "As before.");
    assert_eq!(section(&server, &ANCIENT.replace('-', ""), "1A").await, "Horses may bolt.");
    let unlisted = "<ACCEPTANCE-DATETIME>20250602161125\nCONFORMED SUBMISSION TYPE:\t8-K\nFILED AS OF DATE:\t20250602\n\
        COMPANY CONFORMED NAME:\tAnvil Works\n<DOCUMENT>\n<TYPE>EX-99.1\n<TEXT>Just in.</TEXT></DOCUMENT>";
    edgar.on("/0000000077-25-000050.txt", [body(format!("<SEC-DOCUMENT>\n{unlisted}</SEC-DOCUMENT>"))]);
    server.get("sections?source=0000000077-25-000050&as_of=2025-06-02T20:11:24Z").await.refused(404, "not_found");
    assert_eq!(section(&server, "0000000077-25-000050", "ex-99.1").await, "Just in.");
    server.get(&format!("sections?source={QUARTER}&as_of=2025-05-01T12:59:59Z")).await.refused(404, "not_found");
    server.get(&format!("sections?source={QUARTER}&as_of=2025-05-01T13:00:00Z")).await.ok();
    assert_eq!(server.items("filings?ticker=ACME").await[0]["stale_since"], Value::Null);

    edgar.on("/", [Turn::Status(500, String::new())]);
    server.kill();
    std::fs::remove_file(server.data().join("views.sqlite")).unwrap();
    server.restart().await;
    assert_eq!(section(&server, QUARTER, "1A").await, "As before.");
    assert_eq!(edgar.count(&main_document(QUARTER)), 1);
    assert!(server.items("filings?ticker=ACME").await[0]["stale_since"].is_string());
    server.get(&format!("sections?source={NEW}")).await.refused(503, "unavailable");
}

#[tokio::test]
async fn what_is_not_the_filing_is_neither_read_nor_kept() {
    let (edgar, whole) = (edgar(), report("10-K", "Anvils may fall."));
    let missing = Turn::Status(404, whole.clone());
    edgar.on(
        &main_document(NEW),
        [body(BLOCK_PAGE), Turn::Dropped, body(&whole[..200]), body(""), missing, body(&whole)],
    );
    edgar.on("company_tickers", [body(BLOCK_PAGE), body(r#"{"0": {"cik_str": 77, "ticker": "ACME", "title": "A"}}"#)]);
    let server = reading(&edgar, Setup::default()).start().await;
    for status in [503, 503, 503, 503, 404, 200] {
        assert_eq!(server.get(&format!("sections?source={NEW}")).await.status, status);
    }
    assert_eq!(section(&server, NEW, "1A").await, "Anvils may fall.");
    for status in [503, 200] {
        assert_eq!(server.get("filings?ticker=ACME").await.status, status);
    }
    upload(&server, "blocked.html", BLOCK_PAGE).await;
    has(&server.get("sections?source=blocked.html").await.invalid(), "blocked client");
}

#[tokio::test]
async fn a_model_gets_an_outline_a_section_a_part_the_changes_and_the_exhibits() {
    let edgar = edgar();
    let items = ["report.htm", "ex13.htm", "R2.htm", "logo.jpg"].map(|name| json!({ "name": name, "size": "" }));
    edgar.on("/index.json", [body(json!({ "directory": { "item": items } }))]);
    edgar.on("/ex13.htm", [body("<html>The statements.</html>")]);
    let bench = Workbench::start(json!({}), |setup| reading(&edgar, setup)).await;
    let risk = |number| format!("<p><b><i>Risk {number} is real.</i></b><p>Detail {number}. {}", "More. ".repeat(500));
    upload(&bench.server, "long.htm", report("10-K", &String::from_iter((1..=9).map(risk)))).await;
    let read = |arguments| call("read_filing", arguments);
    let [list, outline, whole, long, part, changes, exhibits, exhibit, unknown] = bench
        .calls([
            call("list_filings", json!({ "ticker": "ACME" })),
            read(json!({ "source": NEW })),
            read(json!({ "source": NEW, "section": "Item 7", "part": "" })),
            read(json!({ "source": "long.htm", "section": "1A" })),
            read(json!({ "source": "long.htm", "section": "1A", "part": "4" })),
            read(json!({ "source": NEW, "changed_since": OLD })),
            read(json!({ "source": NEW, "section": "exhibits" })),
            read(json!({ "source": format!("{NEW}:ex13.htm") })),
            read(json!({ "source": NEW, "section": "8" })),
        ])
        .await;
    has(&list, &format!("{QUARTER} | 10-Q |  | 2025-05-01\n{NEW} | 10-K"));
    has(&outline, "1A | Risk Factors | 33\n");
    has(&whole, "Greater Mojave | $1,234");
    has(&long, "\n9 | Risk 9 is real. | 3");
    has(&long, "Detail 1.");
    lacks(&long, "Detail 3");
    has(&part, "### Risk 4 is real.\nDetail 4.");
    lacks(&part, "Risk 5");
    has(&changes, "Section 1A\n+ Coyotes may sue.\n- Ore is dear.\n");
    lacks(&changes, "Anvils may fall");
    has(&exhibits, &format!("source:\n{NEW}:ex13.htm\n<"));
    has(&exhibit, "The statements.");
    has(&unknown, "There are: cover, 1, 1A, 7.");
}

#[tokio::test]
async fn a_page_is_a_source_in_the_project_that_fetched_it_unless_it_echoes_a_secret() {
    let sink =
        Sink::answering(|request| raw(200, if request.path == "/echo" { OWNER_TOKEN } else { "Sales were $5." }));
    let bench = Workbench::start(json!({ "tools": { "http_request": "allow" } }), |setup| setup.allow(&sink)).await;
    let (server, [page, echo]) = (&bench.server, ["/page", "/echo"].map(|path| sink.url(path)));
    server.get(&format!("sections?source={page}")).await.refused(404, "not_found");
    bench.calls([sink.call("GET", "/page"), sink.call("GET", "/echo")]).await;
    assert_eq!(section(server, &page, "all").await, "Sales were $5.");
    server.get(&format!("sections?source={echo}")).await.refused(404, "not_found");
    server.put("/v1/projects/other", json!({})).await.ok();
    server.get(&format!("/v1/projects/other/sections?source={page}")).await.refused(404, "not_found");
}
