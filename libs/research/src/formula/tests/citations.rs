use proptest::{prelude::*, test_runner::RngSeed};

use crate::facts::tests::Desk;

const RELEASE: &str = "The Company’s net sales decreased 3.2 percent to $293.6\u{a0}million — a low. Income was $44.2 million, or $0.88
per diluted share. Margin moved (1.5)% and then -40 basis points. It expects $1.2 to $1.5 billion, up 5-7%, from 445 stores (in 42 states).
(Amounts in Thousands Except Share and Per Share Amounts)
| 2024 | Change
Net sales | $293,618 | 3.2%
Other loss | (1,204) | 4.5
Number of stores | 445
EARNINGS PER SHARE:
Diluted | $0.88
Diluted weighted average shares | 50,297
(millions of dollars)
Upstream | 5,402
Output (kbd) | 4,630

Another table, with no heading:
Rent | 7,001

| € million
Fees | 8.25";

fn cited(passage: &str, figure: &str) -> String {
    format!("cited('r', {passage:?}, {figure:?})")
}

#[test]
fn the_largest_figure_ends_no_range() {
    let desk = Desk::default().with("r", "From 5 to 9,000,000,000,000,000,000,000,000,000%");
    assert_eq!(desk.value(&cited("From 5", "5")), "5");
}

#[test]
fn a_cited_figure_has_the_meaning_that_its_source_gives_it() {
    let desk = Desk::default().with("r", RELEASE);
    for (passage, figure, value, unit) in [
        ("Company's net  sales decreased 3.2 percent to $293.6 million - a low", "$293.6 million", "293600000", "USD"),
        ("decreased 3.2 percent", "3.2%", "0.032", "ratio"),
        ("or $0.88 per diluted share", "$0.88", "0.88", "USD/shares"),
        ("moved (1.5)%", "(1.5)%", "-0.015", "ratio"),
        ("then -40 basis points", "-40 basis points", "-0.004", "ratio"),
        ("expects $1.2 to $1.5 billion", "$1.2", "1200000000", "USD"),
        ("up 5-7%", "5", "0.05", "ratio"),
        ("up 5-7%", "7%", "0.07", "ratio"),
        ("445 stores (in 42 states)", "42", "42", "number"),
        ("Net sales $ 293,618", "293,618", "293618000", "USD"),
        ("Other loss | (1,204)", "(1,204)", "-1204000", "USD"),
        ("(1,204) | 4.5", "4.5", "0.045", "ratio"),
        ("Diluted | $0.88", "$0.88", "0.88", "USD/shares"),
        ("Upstream | 5,402", "5,402", "5402000000", "USD"),
    ] {
        let found = desk.figure(&cited(passage, figure)).unwrap();
        assert_eq!((&*found.value.to_string(), &*found.unit_name()), (value, unit), "{passage}");
        assert!(RELEASE[found.sources()[0].place.clone().unwrap()].contains(|next: char| next.is_ascii_digit()));
    }
}

#[test]
fn a_figure_that_is_not_whole_in_the_source_is_refused() {
    let desk = Desk::default().with("r", RELEASE);
    for (passage, figure, words) in [
        (
            "decreased 3.2 percent to $239.6 million",
            "$239.6 million",
            "the source has: \"decreased 3.2 percent to $293.6",
        ),
        ("to $293.6 million", "$293.6", "There the source has: $293.6"),
        ("to $293.6", "$293.6", "not a whole figure"),
        ("93.6 million", "93.6 million", "not a whole figure"),
        ("to $293.6 million", "$293.6 billion", "not a whole figure"),
        ("to $293.6 million", "€293.6 million", "not a whole figure"),
        ("to $293.6 million", "$44.2 million", "not a whole figure"),
        ("1,204", "1,204", "(1,204)"),
        ("40 basis points", "40 basis points", "-40 basis points"),
        ("decreased 3.2 percent", "3.2", "3.2 percent"),
        ("decreased 3.2 percent", "about 3.2%", "not one figure"),
        ("Number of stores | 445", "445", "unclear"),
        ("average shares | 50,297", "50,297", "unclear"),
        ("(kbd) | 4,630", "4,630", "unclear"),
        ("Rent | 7,001", "7,001", "unclear"),
        ("Fees | 8.25", "8.25", "unclear"),
        ("", "5", "not in the source"),
    ] {
        desk.refuses(&cited(passage, figure), words);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics_a_citation(before in "[-–($€|\n 0-9.,é]{0,12}", figure in "\\$?[0-9]{1,28}", after in "([-–)%|\n 0-9.,é]| to | million){0,8}") {
        let text = format!("(in millions)\n{before}{figure}{after}");
        let _ = Desk::default().with("r", &text).figure(&cited(&figure, &figure)).map(|figure| figure.text());
    }
}
