//! Many filings of one company: calendars, derived periods, restatements and splits.

use chrono::Utc;

use super::{Desk, company_facts, filing};
use crate::facts::{Company, Split};

fn desk(lines: &str) -> Desk {
    Desk::default().with("X", company_facts(lines))
}

fn income(period: &str) -> String {
    format!(r#"fact("X", "net_income", "{period}")"#)
}

/// Its year is named for its start, 2023 has 53 weeks, and its first quarter has 16.
const RETAILER: &str = "
    10-K 2023-03-20 2022
    NetIncomeLoss 2022-01-30..2023-01-28 901
    10-Q 2023-06-20 2023
    NetIncomeLoss 2023-01-29..2023-05-20 301
    10-Q 2023-09-15 2023
    NetIncomeLoss 2023-01-29..2023-08-12 503
    10-Q 2023-12-08 2023
    NetIncomeLoss 2023-01-29..2023-11-04 706
    10-K 2024-03-20 2023
    NetIncomeLoss 2023-01-29..2024-02-03 1011
    NetIncomeLoss 2022-01-30..2023-01-28 901
    Assets 2024-02-03 77
    DEF_14-A 2024-05-01 none
    NetIncomeLoss 2023-01-29..2024-02-03 1
    10-Q 2024-06-20 2025
    NetIncomeLoss 2024-02-04..2024-05-25 -52
    NetIncomeLoss 2023-01-29..2023-05-20 301
    Assets 2024-05-25 78
    Assets 2024-02-03 77";

#[test]
fn years_are_named_as_the_company_names_them_whatever_one_filing_says() {
    let desk = desk(RETAILER);
    for (period, value) in [
        ("FY2022", "901"),
        ("FY2023", "1011"),
        ("FY2023Q2", "202"),
        ("fy2023 q4", "305"),
        ("FY2023Q3YTD", "706"),
        ("FY2024Q1", "-52"),
        ("latest", "-52"),
        ("TTM", "658"),
    ] {
        assert_eq!(desk.value(&income(period)), value, "{period}");
    }
    assert_eq!(desk.value(r#"fact("X", "total_assets", "FY2023Q4") - fact("X", "total_assets", "latest")"#), "-1");
    assert_eq!(
        desk.figure(&income("FY2023Q4")).unwrap().notes,
        ["X net_income FY2023Q4: Derived: FY2023 - FY2023Q3YTD."]
    );
    desk.refuses(&income("FY2024"), "has no net_income for FY2024");
}

#[test]
fn a_year_that_ends_in_the_first_days_of_january_keeps_the_old_years_name() {
    let desk =
        desk("10-K 2021-02-20 2020\nNetIncomeLoss 2019-12-30..2021-01-03 7\nNetIncomeLoss 2018-12-31..2019-12-29 6");
    assert_eq!([desk.value(&income("FY2020")), desk.value(&income("FY2019"))], ["7", "6"]);
}

#[test]
fn a_name_that_two_years_have_is_refused() {
    let desk = desk(
        "10-K 2020-08-20 2020\nNetIncomeLoss 2019-07-01..2020-06-30 7
        10-K 2022-02-20 2021\nNetIncomeLoss 2021-01-01..2021-12-31 9\nNetIncomeLoss 2020-01-01..2020-12-31 8",
    );
    desk.refuses(&income("FY2020"), "changed its year end");
    assert_eq!([desk.value(&income("FY2021")), desk.value(&income("2020-01-01..2020-12-31"))], ["9", "8"]);
}

#[test]
fn a_filing_counts_from_the_end_of_its_day() {
    let desk = desk(RETAILER);
    assert!(desk.figure_as_of(&income("FY2023"), "2024-03-20").is_err_and(|why| !why.contains("2024")));
    assert_eq!(desk.figure_as_of(&income("latest"), "2024-03-20").unwrap().value, 203.into());
    assert_eq!(desk.figure_as_of(&income("latest"), "2024-03-21").unwrap().value, 305.into());
}

#[test]
fn a_quarter_is_not_derived_across_a_restatement() {
    let recast = format!("{RETAILER}\n10-K/A 2024-07-01 2023\nNetIncomeLoss 2023-01-29..2024-02-03 811");
    let figure = desk(&recast).figure(&income("FY2023")).unwrap();
    assert_eq!((figure.value, figure.notes[0].contains("gave 1011")), (811.into(), true));
    assert_eq!(desk(&recast).figure_as_of(&income("FY2023"), "2024-06-30").unwrap().value, 1011.into());
    desk(&recast).refuses(&income("FY2023Q4"), "restated this line");

    let refiled =
        "10-Q 2024-12-08 2024\nNetIncomeLoss 2024-02-04..2024-11-09 5\nNetIncomeLoss 2023-01-29..2023-11-04 606";
    assert_eq!(desk(&format!("{recast}\n{refiled}")).value(&income("FY2023Q4")), "205");

    // The year itself is new here. Only its comparative shows that a business was sold in the last quarter.
    let sold = RETAILER
        .replace("1011\n    NetIncomeLoss 2022-01-30..2023-01-28 901", "811\nNetIncomeLoss 2022-01-30..2023-01-28 701");
    desk(&sold).refuses(&income("FY2023Q4"), "restated this line");
}

#[test]
fn a_round_number_in_later_prose_restates_nothing() {
    let desk = desk(
        "10-K 2023-02-01 2022\nNetIncomeLoss 2022-01-01..2022-12-31 2722000000
        10-K 2026-02-01 2025\nNetIncomeLoss 2025-01-01..2025-12-31 5\nNetIncomeLoss 2022-01-01..2022-12-31 2700000000",
    );
    assert_eq!(desk.value(&income("FY2022")), "2722000000");
}

#[test]
fn a_translation_for_convenience_is_not_the_figure() {
    let desk = desk(
        "20-F 2025-04-01 2024\nifrs-full:ProfitLoss 2024-01-01..2024-12-31 71 CNY
        ifrs-full:ProfitLoss 2023-01-01..2023-12-31 61 CNY\nifrs-full:ProfitLoss 2024-01-01..2024-12-31 9.5 USD",
    );
    assert_eq!(desk.figure(&income("FY2024")).unwrap().text(), "CNY 71");
    desk.refuses(&income("latest"), "FY2023, FY2024");
    desk.refuses(r#"fact("X", "ifrs-full:ProfitLoss", "FY2024")"#, "as both");
}

fn per_share(report: &str, periods: &[(&str, u32, u32, &str)]) -> String {
    let rows = periods.iter().map(|(dates, income, shares, eps)| {
        let shares = format!("WeightedAverageNumberOfDilutedSharesOutstanding {dates} {shares}");
        format!("NetIncomeLoss {dates} {income}\n{shares}\nEarningsPerShareDiluted {dates} {eps}\n")
    });
    format!("{report}\n{}", String::from_iter(rows))
}

#[test]
fn per_share_figures_are_derived_and_combined_only_on_the_same_shares() {
    let [y21, y22, y23] = ["2021-01-01..2021-12-31", "2022-01-01..2022-12-31", "2023-01-01..2023-12-31"];
    let mut desk = desk(
        &[
            per_share("10-Q 2022-11-01 2022", &[("2022-01-01..2022-09-30", 606, 101, "6")]),
            per_share("10-K 2023-02-01 2022", &[(y22, 808, 101, "8"), (y21, 404, 101, "4")]),
            per_share("10-Q 2023-11-01 2023", &[("2023-01-01..2023-09-30", 909, 101, "9")]),
            per_share("10-K 2024-02-01 2023", &[(y23, 1212, 404, "3"), (y22, 808, 404, "2")]),
        ]
        .concat(),
    );
    let eps = |period: &str| format!(r#"fact("X", "eps_diluted", "{period}")"#);
    assert_eq!(desk.figure_as_of(&eps("FY2022Q4"), "2023-06-01").unwrap().value, 2.into());
    desk.refuses(&eps("FY2023Q4"), "across a 4-for-1 split");
    desk.refuses(r#"fact("X", "shares_diluted", "FY2022Q4")"#, "does not add up");
    assert!(desk.figure(&eps("FY2021")).unwrap().notes[0].contains("before a 4-for-1 split"));
    assert_eq!(desk.value(&format!("{} / {} - 1", eps("FY2023"), eps("FY2022"))), "0.5");
    desk.refuses(&format!("{} / {} - 1", eps("FY2022"), eps("FY2021")), "count different shares");

    let multiple = |day: &str| format!(r#"close("X", "{day}") / {}"#, eps("FY2022"));
    desk.refuses(&multiple("2023-12-20"), "count different shares");
    desk.splits.push(Split {
        after: "2023-12-10".parse().unwrap(),
        by: "2023-12-11".parse().unwrap(),
        ratio: 4.into(),
    });
    assert_eq!(desk.figure(&multiple("2023-12-20")).unwrap().text(), "50.0x");
    desk.refuses(&multiple("2023-12-08"), "count different shares");

    let mut company = Company::open(&desk, "X", Utc::now()).unwrap();
    let table = company.statements(&[]).unwrap().to_string();
    assert!(table.contains("\nline|FY2023|FY2022|FY2021\n") && table.contains("\neps_diluted|3|2|4\n"), "{table}");
    assert!(table.ends_with("of FY2021 are from before a 4-for-1 split."), "{table}");
}

#[test]
fn a_split_shows_without_a_count_of_shares() {
    let desk = desk(
        "10-K 2022-02-01 2021
        NetIncomeLoss 2021-01-01..2021-12-31 76\nEarningsPerShareDiluted 2021-01-01..2021-12-31 112.2
        NetIncomeLoss 2020-01-01..2020-12-31 41\nEarningsPerShareDiluted 2020-01-01..2020-12-31 58.61
        10-K 2023-02-01 2022
        NetIncomeLoss 2022-01-01..2022-12-31 59
        NetIncomeLoss 2021-01-01..2021-12-31 76\nEarningsPerShareDiluted 2021-01-01..2021-12-31 5.61",
    );
    desk.refuses(r#"fact("X", "eps_diluted", "FY2021") / fact("X", "eps_diluted", "FY2020")"#, "a 20-for-1 split");
}

#[test]
fn filings_give_what_the_company_facts_lack() {
    let (year, quarter) = ("2023-01-29..2024-02-03", "2024-05-26..2024-08-17");
    let segment = format!("Shoes | NetIncomeLoss | {year} | 41 | | srt:ProductOrServiceAxis=m:ShoesMember");
    let rows = format!("Income | NetIncomeLoss | {quarter} | 63\nIncome | NetIncomeLoss | 2024-02-04..2024-08-17 | 11");
    let desk = desk(RETAILER)
        .with("k", filing("10-K", 2023, year, &segment))
        .with("q", filing("10-Q", 2024, quarter, &rows))
        .listing("X", "k", "10-K", "2024-02-03", "2024-03-20")
        .listing("X", "q", "10-Q", "2024-08-17", "2024-09-15");
    let shoes = r#"fact("X", "net_income", "FY2023", "Shoes")"#;
    assert_eq!([desk.value(shoes), desk.value(&income("latest"))], ["41", "63"]);
    assert!(desk.figure_as_of(shoes, "2024-03-01").is_err());

    let desk = desk.listing("X", "gone", "10-K", "2025-02-01", "2025-03-20");
    desk.refuses(&income("latest"), "newest report, the 10-K of 2025-03-20");
    assert!(desk.figure(shoes).unwrap().notes[0].contains("Not checked against the 10-K of 2025-03-20"));
    desk.listing("X", "down", "10-K", "2026-01-31", "2026-03-20").refuses(shoes, "The SEC is down.");
}
