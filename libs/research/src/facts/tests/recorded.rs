//! Real filings, as the SEC served them.

use std::{fs, path::Path};

use chrono::Utc;
use rust_decimal::Decimal;
use serde_json::Value;

use super::Desk;
use crate::facts::{Answer, Books, Period, Question, Span};

const APPLE: &str = "edgar/api/xbrl/companyfacts/CIK0000320193.json";
const NVIDIA: &str = "edgar/api/xbrl/companyfacts/CIK0001045810.json";
const FLOWS: [&str; 8] = [
    "revenue",
    "gross_profit",
    "operating_income",
    "net_income",
    "income_tax",
    "operating_cash_flow",
    "investing_cash_flow",
    "capex",
];

fn file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("FILINGS")).join(path)).unwrap()
}

/// Each line is `line period millions [segment]`, or `as of DAY`. A value with a point is not in millions.
fn check(path: &str, answers: &str) {
    let (desk, mut as_of) = (Desk::default().with("X", file(path)), "2030-01-01");
    for answer in answers.lines().map(str::trim) {
        if let Some(day) = answer.strip_prefix("as of ") {
            as_of = day;
            continue;
        }
        let [line, period, value, segment, ..] = Vec::from_iter(answer.splitn(4, ' ').chain([""]))[..] else {
            panic!()
        };
        let scale = Decimal::from(if value.contains('.') { 1 } else { 1_000_000 });
        let figure = desk.figure_as_of(&format!(r#"fact("X", "{line}", "{period}", "{segment}")"#), as_of);
        assert_eq!(
            figure.map(|figure| figure.value),
            Ok(value.parse::<Decimal>().unwrap() * scale),
            "{path}: {answer}"
        );
    }
}

#[test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
fn company_facts_give_the_known_answers() {
    check(
        APPLE,
        "revenue FY2024 391035\nrevenue FY2023 383285\nrevenue FY2015 233715\nrevenue FY2024Q4 94930
        operating_cash_flow FY2025Q3 27867\ngross_profit FY2024 180683\ntotal_assets FY2024 364980\ndebt FY2024 106629
        eps_diluted FY2019 2.97\neps_diluted FY2024Q4 0.97\nrevenue FY2009 42905
        as of 2025-09-01\nrevenue TTM 408625
        as of 2020-01-01\neps_diluted FY2019 11.89
        as of 2009-12-01\nrevenue FY2009 36537",
    );
    // Its filings of 2011 to 2014 tag the wrong fiscal year.
    check(
        NVIDIA,
        "revenue FY2025 130497\nrevenue FY2025Q4 39331\neps_diluted FY2024 1.19
        as of 2024-03-01\neps_diluted FY2024 11.93
        as of 2013-06-01\nrevenue FY2013 4280159000.0",
    );
    check("loose/companyfacts-ifrs-LPA.json", "revenue FY2024 43862372.0\noperating_cash_flow FY2024 19391563.0");
}

#[test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
fn filings_give_the_known_answers() {
    let archive = |path| format!("edgar/Archives/edgar/data/{path}.htm");
    check(
        &archive("320193/000032019324000123/aapl-20240928"),
        "revenue FY2024 66952 Greater China\nrevenue FY2024 201183 iPhone\nrevenue FY2024 96169 Services\ndebt FY2024 106629",
    );
    check(
        &archive("1045810/000104581025000023/nvda-20250126"),
        "revenue FY2025 115186 Data Center\nrevenue FY2025 116193 Compute & Networking",
    );
    check(
        &archive("1318605/000162828025003063/tsla-20241231"),
        "net_income FY2024 7091\ninvesting_cash_flow FY2024 -18787",
    );
    check("loose/amzn-10-k-2024.html", "net_income FY2022 -2722\noperating_income FY2024 39834 AWS");
    check("loose/ba-10-k-2024.html", "net_income FY2024 -11817\neps_diluted FY2024 -18.36");
    check("loose/xom-10-q-2025-q2.html", "revenue FY2025Q2 81506\nrevenue FY2025Q2YTD 164636");
    check("loose/ko-10-k-2024.html", "revenue FY2024 47061");
    Desk::default()
        .with("X", file("loose/ibm-10-k-2024.html"))
        .refuses(r#"fact("X", "revenue", "FY2024")"#, "in an exhibit");
}

fn ask(books: &Books, line: &str, period: Period) -> Option<Answer> {
    books.answer(Question { line, period, segment: None }).ok()
}

/// Rounding to millions in each of five figures.
fn are_close(left: Decimal, right: Decimal) -> bool {
    (left - right).abs() <= Decimal::from(2_500_000)
}

#[test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
fn quarters_sum_to_their_year_unless_something_was_restated() {
    for path in [APPLE, NVIDIA] {
        let files = Vec::from_iter(Desk::default().with("X", file(path)).files.into_values());
        let books = Books::new("X", &files, &[], Utc::now());
        let (mut agreed, mut restated, mut refused) = (0, 0, 0);
        for (line, year) in FLOWS.iter().flat_map(|line| (2009..=2026).map(move |year| (line, year))) {
            let Some(whole) = ask(&books, line, Period::Year(year)) else { continue };
            let quarters: Option<Vec<_>> =
                (1..=4).map(|quarter| ask(&books, line, Period::Quarter(year, quarter))).collect();
            match quarters {
                None => refused += 1,
                Some(quarters) if are_close(quarters.iter().map(|quarter| quarter.value).sum(), whole.value) => {
                    agreed += 1
                }
                Some(quarters) => {
                    let mut notes = quarters.iter().chain([&whole]).flat_map(|answer| &answer.notes);
                    assert!(
                        notes.any(|note| note.starts_with("Restated")),
                        "{path} {line} {year}: {quarters:#?} {whole:#?}"
                    );
                    restated += 1;
                }
            }
        }
        println!("{path}: {agreed} agreed, {restated} restated, {refused} with a quarter refused");
        assert!(agreed > 100);
    }
}

/// Until 2021, annual reports gave the fourth quarter too. Hiding it shows whether deriving it is right.
#[test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
fn a_derived_fourth_quarter_is_the_one_that_was_published() {
    for path in [APPLE, NVIDIA] {
        let files = Vec::from_iter(Desk::default().with("X", file(path)).files.into_values());
        let books = Books::new("X", &files, &[], Utc::now());
        let fourths: Vec<_> = books.calendar.years.iter().filter_map(|year| year.quarter(4)).collect();
        let mut json: Value = serde_json::from_slice(&file(path)).unwrap();
        for concept in json["facts"]["us-gaap"].as_object_mut().unwrap().values_mut() {
            for rows in concept["units"].as_object_mut().unwrap().values_mut() {
                rows.as_array_mut().unwrap().retain(|row| {
                    let day = |key: &str| row[key].as_str().map(|day| day.parse().unwrap());
                    !fourths.iter().any(|fourth| fourth.is_same(Span { start: day("start"), end: day("end").unwrap() }))
                });
            }
        }
        let hidden = Vec::from_iter(Desk::default().with("X", json.to_string()).files.into_values());
        let hidden = Books::new("X", &hidden, &[], Utc::now());
        let (mut agreed, mut refused) = (0, 0);
        for (line, year) in
            FLOWS.iter().chain(&["eps_diluted"]).flat_map(|line| (2009..=2021).map(move |year| (*line, year)))
        {
            let Some(filed) = ask(&books, line, Period::Quarter(year, 4)).filter(|answer| !answer.is_derived) else {
                continue;
            };
            let Some(derived) = ask(&hidden, line, Period::Quarter(year, 4)) else {
                refused += 1;
                continue;
            };
            let is_right = if line == "eps_diluted" {
                derived.value == filed.value
            } else {
                are_close(derived.value, filed.value)
            };
            assert!(is_right, "{path} {line} {year}: {derived:#?} {filed:#?}");
            agreed += 1;
        }
        println!("{path}: {agreed} agreed, {refused} refused");
        assert!(agreed > 25);
    }
}
