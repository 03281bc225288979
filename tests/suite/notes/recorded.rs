//! Apple's recorded facts, given out by a stand-in for EDGAR as each day would have had them.

use std::{collections::BTreeSet, fs, path::Path};

use super::*;

/// Lists only what was filed by `day`. The list of filings is made from the facts, since the recorded one is short.
async fn turn_to(day: &str, edgar: &Outlet, server: &Server) {
    let file = Path::new(env!("FILINGS")).join("edgar/api/xbrl/companyfacts/CIK0000320193.json");
    let mut facts: Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let (concepts, mut filings) = (facts["facts"]["us-gaap"].as_object_mut().unwrap(), BTreeSet::new());
    // The rest only makes a debug build slow.
    concepts
        .retain(|name, _| ["Revenue", "NetIncome", "PerShare", "WeightedAverage"].iter().any(|it| name.contains(it)));
    for rows in concepts.values_mut().flat_map(|concept| concept["units"].as_object_mut().unwrap().values_mut()) {
        rows.as_array_mut().unwrap().retain(|row| text(&row["filed"]) <= day);
        filings.extend(rows.as_array().unwrap().iter().map(|row| {
            (format!("{}T17:00", text(&row["filed"])), text(&row["accn"]).to_owned(), text(&row["form"]).to_owned())
        }));
    }
    let filings = Vec::from_iter(filings.iter().rev().map(|(at, number, form)| (&**number, &**form, &**at)));
    edgar.on("/companyfacts/", [body(&facts)]);
    edgar.on(
        "/submissions/",
        [body(json!({ "name": "Apple Inc.", "filings": { "recent": columns(&filings), "files": [] } }))],
    );
    server.post("/v1/clock", json!({ "now": format!("{day}T23:00:00Z") })).await.ok();
}

#[tokio::test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
async fn apples_restatement_split_and_next_quarters_each_change_their_note() {
    let edgar = Outlet::start();
    edgar.on("company_tickers", [body(json!({ "0": { "cik_str": 320193, "ticker": "AAPL", "title": "Apple Inc." } }))]);
    let server = reading(&edgar, Setup::default()).flags(&["--test-clock", "2009-11-30T00:00:00Z"]).start().await;
    let figure = |note: Value, field: &str| note["figures"][0].pointer(field).unwrap().clone();

    turn_to("2009-12-01", &edgar, &server).await;
    let revenue = publish(&server, "Revenue", r#"{{ fact("AAPL","revenue","FY2009") | millions }}"#).await;
    turn_to("2010-01-25", &edgar, &server).await;
    let note = becomes(&server, &revenue, "restated").await;
    assert_eq!([&note["text"], &figure(note.clone(), "/change/text")], ["$36,537 million", "$42,905 million"]);

    turn_to("2020-01-01", &edgar, &server).await;
    let earnings = publish(&server, "Earnings", r#"{{ fact("AAPL","eps_diluted","FY2019") }}"#).await;
    let latest = publish(&server, "Quarter", r#"{{ fact("AAPL","revenue","latest") }}"#).await;
    let watch = r#"Hold. {{ watch(fact("AAPL","revenue","latest") > 100e9, "A record quarter") }}"#;
    let watch = publish(&server, "Watch", watch).await;
    turn_to("2020-10-30", &edgar, &server).await;
    let note = becomes(&server, &earnings, "restated").await;
    assert_eq!([&note["text"], &figure(note.clone(), "/change/text")], ["$11.89", "$2.97"]);
    has(text(&figure(note, "/change/cause")), "a 4-for-1 split");
    assert_eq!(figure(becomes(&server, &latest, "outdated").await, "/change/cause"), "the newest is FY2020Q4");
    assert_eq!(server.get(&watch).await.ok()["state"], "current");

    turn_to("2021-01-28", &edgar, &server).await;
    has(text(&figure(becomes(&server, &watch, "tripped").await, "/change/cause")), "$111.4 billion");
}
