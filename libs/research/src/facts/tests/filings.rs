//! One filing at a time.

use chrono::Utc;
use proptest::{prelude::*, test_runner::RngSeed};

use super::{Desk, filing};
use crate::facts::{Company, Facts, find};

const YEAR: &str = "2024-01-01..2024-12-31";

/// In the rows, `Y` is the year 2024 and `E` its end.
fn annual(rows: &str) -> String {
    let rows = format!("Total assets | Assets | E | 900\n{rows}").replace("| Y |", &format!("| {YEAR} |"));
    filing("10-K", 2024, YEAR, &rows.replace("| E |", "| 2024-12-31 |"))
}

fn desk(rows: &str) -> Desk {
    Desk::default().with("k", annual(rows))
}

fn fact(line: &str) -> String {
    format!(r#"fact("k", "{line}", "FY2024")"#)
}

fn revenue_of(segment: &str) -> String {
    format!(r#"fact("k", "revenue", "FY2024", "{segment}")"#)
}

#[test]
fn scale_sign_and_format_make_the_number() {
    for (shown, value) in [
        (r#"1,234.5 | scale="6""#, "1234500000"),
        (r#"18,787 | scale="3" sign="-""#, "-18787000"),
        (r#"1.234,5 | format="ixt:num-comma-decimal""#, "1234.5"),
        (r#"&#8212; | format="ixt:fixed-zero" scale="6""#, "0"),
        (r#"Two hundred and forty-one | format="ixt-sec:numwordsen""#, "241"),
        (r#"<b>1&#160;</b>250 | scale="-2""#, "12.5"),
    ] {
        assert_eq!(desk(&format!("Sales | Revenues | Y | {shown}")).value(&fact("revenue")), value, "{shown}");
    }
    for shown in [r#"| xsi:nil="true""#, r#"5 | format="ixt:unknown""#, "5 or 6", r#"5 | scale="99""#] {
        desk(&format!("Sales | Revenues | Y | {shown}")).refuses(&fact("revenue"), "has no revenue");
    }
}

#[test]
fn a_fact_keeps_its_place_and_the_label_of_its_row() {
    let html = annual("Net&#160;sales <sup>(1)</sup> | Revenues | Y | 77");
    let source = Desk::default().with("k", &html).figure(&fact("revenue")).unwrap().sources()[0].clone();
    let tag = &html[source.place.unwrap()];
    assert!(tag.starts_with("<ix:nonFraction ") && tag.ends_with(">77</ix:nonFraction>"), "{tag}");
    assert_eq!(
        (&*source.label, source.period.as_deref(), source.dates.as_deref()),
        ("Net sales", Some("FY2024"), Some(YEAR))
    );
}

#[test]
fn a_filing_reads_the_same_however_it_was_saved() {
    let html = annual("Sales | Revenues | Y | 77");
    let small = html
        .replace("nonFraction", "nonfraction")
        .replace("contextRef", "contextref")
        .replace("<table>", "<br>&<table>");
    let wide: Vec<u8> = "\u{feff}".encode_utf16().chain(html.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for content in [small.into_bytes(), wide, format!("\u{feff}{}", html.replace('\n', "\r\n")).into_bytes()] {
        assert_eq!(Desk::default().with("k", content).value(&fact("revenue")), "77");
    }
    assert!(Facts::read(&html.as_bytes()[..html.len() - 20]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn the_most_exact_of_duplicates_counts_and_a_conflict_is_refused() {
    let prose = r#"Prose | Revenues | Y | 2.7 | scale="9" decimals="-8""#;
    let row = |shown| format!(r#"{prose}{}Sales | Revenues | Y | {shown} | scale="6" decimals="-6""#, '\n');
    assert_eq!(desk(&row("2,722")).value(&fact("revenue")), "2722000000");
    desk(&row("2,922")).refuses(&fact("revenue"), "as both");
}

#[test]
fn a_part_is_never_given_for_the_whole() {
    let fees = "Fees | RevenueFromContractWithCustomerExcludingAssessedTax | Y | 31\n";
    let bank = "Net interest | InterestIncomeExpenseNet | Y | 101\nOther | NoninterestIncome | Y | 42";
    assert_eq!(desk(fees).value(&fact("revenue")), "31");
    assert_eq!(desk(&format!("{fees}{bank}")).value(&fact("revenue")), "143");
    assert_eq!(desk(&format!("{fees}All | Revenues | Y | 501")).value(&fact("revenue")), "501");
    desk(&format!("{fees}Premiums | PremiumsEarnedNet | Y | 470")).refuses(&fact("revenue"), "has no revenue");
    desk(&format!("{fees}Rent | OperatingLeaseLeaseIncome | Y | 470")).refuses(&fact("revenue"), "the larger");
    desk(&format!("{fees}A note | Revenues | Y | 7")).refuses(&fact("revenue"), "the larger");
}

#[test]
fn net_income_is_the_parents_share() {
    let with = |rows: &str| desk(&format!("Net income | ProfitLoss | Y | 53\n{rows}"));
    let minority = "Minority | MinorityInterest | E | 9";
    let parent = "Net income | ProfitLoss | Y | 51 | | us-gaap:StatementEquityComponentsAxis=us-gaap:ParentMember";
    assert_eq!(with("").value(&fact("net_income")), "53");
    assert_eq!(
        with("Theirs | NetIncomeLossAttributableToNoncontrollingInterest | Y | 2").value(&fact("net_income")),
        "51"
    );
    assert_eq!(with(&format!("{minority}\n{parent}")).value(&fact("net_income")), "51");
    with(minority).refuses(&fact("net_income"), "has no net_income");
}

#[test]
fn debt_is_the_rows_of_the_balance_sheet() {
    let end = "Total liabilities | Liabilities | E | 500\nReserve for debt | TreasuryStockValue | E | 3
        Total | LiabilitiesAndStockholdersEquity | E | 900\nIn a note | LongTermDebtCurrent | E | 11";
    let (current, long) =
        ("Total current | LiabilitiesCurrent | E | 99", "Term debt | LongTermDebtNoncurrent | E | 201");
    let debt = |rows: &str| desk(&format!("Sales | Revenues | Y | 5\n{rows}\n{end}"));
    assert_eq!(
        debt(&format!("Short-term debt | ShortTermBorrowings | E | 15\n{current}\n{long}")).value(&fact("debt")),
        "216"
    );
    assert_eq!(debt(&format!("{current}\n{long}")).value(&fact("debt")), "212");
    let two = format!("Notes payable | NotesPayable | E | 7\n{long}");
    assert_eq!(debt(&format!("{two}\nTotal debt | LongTermDebt | E | 208")).value(&fact("debt")), "208");
    debt(&format!("{two}\nTotal debt | LongTermDebt | E | 250")).refuses(&fact("debt"), "may overlap");
}

const SEGMENTS: &str = "Sales | Revenues | Y | 1,001
    Sales | Revenues | Y | 301 | | srt:ConsolidationItemsAxis=us-gaap:OperatingSegmentsMember us-gaap:StatementBusinessSegmentsAxis=m:CloudAndWebServicesSegmentMember
    Mainland (2) | Revenues | Y | 52 | | srt:StatementGeographicalAxis=country:CN
    Other | Revenues | Y | 11 | | srt:StatementGeographicalAxis=m:OtherCountriesMember
    Sales | Revenues | Y | 12 | | srt:ProductOrServiceAxis=m:OtherMember
    Sales | Revenues | Y | 13 | | srt:ProductOrServiceAxis=m:ShoesMember srt:StatementGeographicalAxis=country:US
    Diluted | EarningsPerShareDiluted | Y | 9.73 | | us-gaap:StatementClassOfStockAxis=us-gaap:CommonClassAMember";

#[test]
fn a_segment_goes_by_the_names_that_people_use() {
    let desk = desk(SEGMENTS);
    for (name, value) in [
        ("cloud & web services", "301"),
        ("CWS", "301"),
        ("China", "52"),
        ("Mainland", "52"),
        ("U.S. / Shoes", "13"),
        ("m:OtherMember", "12"),
    ] {
        assert_eq!(desk.value(&revenue_of(name)), value, "{name}");
    }
    desk.refuses(&revenue_of("Other"), "could mean several things");
    desk.refuses(&revenue_of("Shoes"), r#""Shoes / United States""#);
    desk.refuses(&revenue_of("Chinna"), r#"fourth argument: "China""#);
    desk.refuses(&fact("eps_diluted"), "Common Class A");
    assert_eq!(desk.value(r#"fact("k", "eps_diluted", "FY2024", "Class A")"#), "9.73");
}

#[test]
fn each_formula_that_a_search_gives_has_the_value_beside_it() {
    let desk = desk(SEGMENTS);
    let mut company = Company::open(&desk, "k", Utc::now()).unwrap();
    let found = find(&mut company, "sales").unwrap();
    assert_eq!(found.lines().count(), 7, "{found}");
    for row in found.lines().skip(1) {
        let formula = row[..=row.rfind(')').unwrap()].replace(",P", r#","FY2024""#);
        assert_eq!(Some(&*desk.value(&formula)), row.rsplit(' ').next(), "{row}");
    }
    assert_eq!(find(&mut company, "revenue by region").unwrap().lines().count(), 4);
    assert!(find(&mut company, "zebras").unwrap_err().to_string().contains("The nearest concepts"));
}

#[test]
fn what_is_missing_is_refused_with_what_there_is() {
    let desk = desk("Sales | Revenues | Y | 77");
    desk.refuses(&fact("revenues"), "Lines: revenue,");
    desk.refuses(&fact("us-gaap:Revenue"), "The nearest: us-gaap:Revenues");
    desk.refuses(r#"fact("k", "revenue", "FY2019")"#, "that have it: FY2024.");
    desk.refuses(r#"fact("k", "revenue", "2024")"#, "Write FY2024");
    assert!(desk.figure_as_of(&fact("revenue"), "2024-12-30").is_err_and(|why| why.contains("filed by then")));
    let cover = Desk::default().with("k", filing("10-K", 2024, YEAR, &format!("Allowance | Allowance | {YEAR} | 5")));
    cover.refuses(&fact("revenue"), "in an exhibit");
    Desk::default().with("k", "<p>Sales were 5.</p>").refuses(&fact("revenue"), "use cited()");
}

#[test]
fn the_words_of_an_annual_report_overrule_a_wrong_year_in_its_tags() {
    let dates = "2024-02-01..2025-01-31";
    let html = filing("10-K", 2024, dates, &format!("Income | NetIncomeLoss | {dates} | 5"));
    assert_eq!(Desk::default().with("k", &html).value(&fact("net_income")), "5");
    let desk = Desk::default().with("k", html.replace("<table>", &("In fiscal 2025. ".repeat(30) + "<table>")));
    desk.refuses(&fact("net_income"), "that have it: FY2025.");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_damage_to_a_filing_panics(at in any::<prop::sample::Index>(), cut in 0..30_usize, junk in "[<>/&;\"=9é-]{0,6}") {
        let mut html = annual(SEGMENTS).into_bytes();
        let at = at.index(html.len() - cut);
        html.splice(at..at + cut, junk.bytes());
        if Facts::read(&html).is_ok() {
            let _ = Desk::default().with("k", html).figure(&revenue_of("China"));
        }
    }
}
