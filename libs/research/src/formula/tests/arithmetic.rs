use proptest::{prelude::*, test_runner::RngSeed};
use rust_decimal::{Decimal, RoundingStrategy};
use serde_json::Value;

use crate::{
    facts::tests::{Desk, company_facts},
    formula::{Formula, MAX_DEPTH, MAX_LENGTH},
};

fn desk() -> Desk {
    let facts = "10-K 2025-02-01 2024
        Revenues 2024-01-01..2024-12-31 391035000000
        Revenues 2023-01-01..2023-12-31 383285000000
        NetIncomeLoss 2024-01-01..2024-12-31 -2722000000
        EarningsPerShareDiluted 2024-01-01..2024-12-31 6.1
        WeightedAverageNumberOfDilutedSharesOutstanding 2024-01-01..2024-12-31 15408095000";
    Desk::default().with("X", company_facts(facts)).with("t", "It paid €5 million.")
}

/// Capitals stand for facts.
fn formula(short: &str) -> String {
    let facts = [
        ("NOW", "revenue", 2024),
        ("THEN", "revenue", 2023),
        ("LOSS", "net_income", 2024),
        ("EPS", "eps_diluted", 2024),
        ("SHARES", "shares_diluted", 2024),
    ];
    facts.iter().fold(short.into(), |text: String, (name, line, year)| {
        text.replace(name, &format!(r#"fact("X","{line}","FY{year}")"#))
    })
}

#[test]
fn a_figure_reads_as_an_analyst_would_write_it() {
    let desk = desk();
    for (short, text, unit) in [
        ("NOW", "$391.0 billion", "USD"),
        ("LOSS", "-$2.7 billion", "USD"),
        ("NOW / THEN - 1", "2.0%", "ratio"),
        ("(NOW / THEN - 1) * 100", "2.02", "number"),
        ("(NOW / THEN) ^ (1 / 2) - 1", "1.0%", "ratio"),
        ("LOSS / NOW", "-0.7%", "ratio"),
        ("NOW / -LOSS", "143.7x", "ratio"),
        ("EPS", "$6.10", "USD/shares"),
        ("NOW / SHARES", "$25.38", "USD/shares"),
        ("SHARES", "15.4 billion shares", "shares"),
        ("close('X', '2025-03-03') * SHARES", "$1.5 trillion", "USD"),
        ("close('X', '2025-03-03') / EPS", "16.4x", "ratio"),
        ("EPS / close('X', '2025-03-03')", "6.1%", "ratio"),
        ("move('X', '2025-03-03') / 1000", "0.01%", "ratio"),
        ("NOW > 300e9", "true", "boolean"),
        ("LOSS / NOW >= 44%", "false", "boolean"),
        ("NOW * (1 + estimate(0.12, 'guidance'))", "$438.0 billion (estimate)", "USD"),
        ("NOW - estimate(390035040000, 'a disposal')", "$1.0 billion (estimate)", "USD"),
        ("cell('a', '0.125', '12.5%')", "12.5%", "ratio"),
        ("cell('a', '-1234.4', '$ (1,234)')", "-$1,234", "USD"),
        ("cell('a', '1200000', '$1.2M')", "$1.2 million", "USD"),
        ("cell('a', '1.2', '$1.2M')", "$1.2 million", "USD"),
        ("cell('a', '', '(3.5)%')", "-3.5%", "ratio"),
        ("EPS - cell('a', '6', '$6.00')", "$0.10", "USD/shares"),
    ] {
        let figure = desk.figure(&formula(short)).unwrap();
        assert_eq!((&*figure.text(), &*figure.unit_name()), (text, unit), "{short}");
    }
}

#[test]
fn the_trace_has_every_source_and_constant_once() {
    let figure = desk().figure(&formula("(NOW - THEN) / THEN * 4 + estimate(-0.01, 'why') + 4")).unwrap();
    let sources =
        figure.sources().into_iter().map(|source| (&*source.source, &*source.label, source.period.as_deref()));
    let expected = [
        ("2025-02-01", "Revenue", Some("FY2024")),
        ("2025-02-01", "Revenue", Some("FY2023")),
        ("estimate", "why", None),
    ];
    assert_eq!((Vec::from_iter(sources), figure.constants.clone()), (expected.to_vec(), vec![4.into()]));
}

#[test]
fn what_is_unsound_is_refused_at_its_place() {
    let desk = desk();
    for (short, words) in [
        ("NOW + SHARES", "At character 30 (`+ fact(\"X\",\"shares_dilut`): The units differ: USD and shares."),
        ("NOW + cited('t', '€5 million', '€5 million')", "USD and EUR"),
        ("NOW / cited('t', '€5 million', '€5 million')", "no exchange rates"),
        ("69652 * 1000000", "not a figure"),
        ("NOW - NOW + 69652", "needs a source"),
        ("NOW / NOW * 0 + 0.05", "would cancel the source"),
        ("NOW / (THEN - THEN)", "divides by zero"),
        ("(LOSS / NOW) ^ 0.5", "no root"),
        ("NOW ^ 0.5", "Divide first"),
        ("NOW ^ 9", "too large"),
        ("1 < NOW < 2", "no part in arithmetic"),
        ("estimate(0.1, '')", "Write it as estimate("),
        ("estimate(NOW, 'why')", "Write it as estimate("),
        ("sum(NOW)", "no function sum"),
        ("fact(AAPL, 'revenue')", "At character 6 (`AAPL, 'revenue')`): Put text in quotes"),
        ("NOW / 1,000", "without commas"),
        ("(NOW", "At the end: Expected an operator or a closing bracket"),
        ("fact('X", "no closing quote"),
        ("close('X', 'Monday')", "not a day"),
        ("cell('a', '', 'n/a')", "not a number"),
        (&"(".repeat(MAX_DEPTH + 1), "levels deep"),
        (&"-".repeat(MAX_LENGTH), "levels deep"),
        (&"1+".repeat(MAX_LENGTH / 2), "200 terms"),
        (&"1".repeat(MAX_LENGTH + 1), "at most 4000 characters"),
    ] {
        desk.refuses(&formula(short), words);
    }
}

#[test]
fn signs_and_powers_bind_as_in_mathematics() {
    for (sum, value) in
        [("-2^2", "-4"), ("2^3^2", "512"), ("2^-2", "0.25"), ("8/4/2", "1"), ("1-2-3", "-4"), ("0.1+0.2", "0.3")]
    {
        assert_eq!(Desk::default().value(&format!("estimate(1, 'one') * ({sum})")), value, "{sum}");
    }
}

/// TAT-QA's annotators wrote each answer with the arithmetic that gives it (Zhu et al., ACL 2021).
#[test]
#[cfg_attr(not(has_filings), ignore = "needs the recorded filings")]
fn published_derivations_give_their_answers() {
    let pages: Value =
        serde_json::from_slice(&std::fs::read(concat!(env!("FILINGS"), "/loose/tatqa-dev.json")).unwrap()).unwrap();
    let questions = pages.as_array().unwrap().iter().flat_map(|page| page["questions"].as_array().unwrap());
    let (mut agreed, mut others, number) = (0, Vec::new(), regex::Regex::new("[0-9.]+%?").unwrap());
    for question in questions.filter(|question| question["answer_type"] == "arithmetic") {
        let written = question["derivation"].as_str().unwrap().trim();
        let sum = written.replace(['$', ','], "").replace('[', "(").replace(']', ")");
        let answer: Decimal = question["answer"].to_string().parse().unwrap();
        let is_answer =
            |value: Decimal| value.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero) == answer;
        match Desk::default().figure(&number.replace_all(&sum, "estimate($0, 'given')")).map(|figure| figure.value) {
            Ok(value)
                if is_answer(value) || (question["scale"] == "percent" && is_answer(value * Decimal::ONE_HUNDRED)) =>
            {
                agreed += 1
            }
            _ => others.push(written),
        }
    }
    // Two write a negative number in an accountant's brackets, and one has words.
    assert_eq!((agreed, others), (715, vec!["-114 - (71)", "60.3 million + 32,137 thousand", "3 + (13) + 26"]));
}

/// A sum with the fewest brackets, how tightly it binds, and its value.
fn sums() -> impl Strategy<Value = (String, u8, i128)> {
    (1..50_i128).prop_map(|number| (number.to_string(), 3, number)).prop_recursive(3, 12, 2, |inner| {
        (inner.clone(), 0..3_usize, inner, " ?").prop_map(|(left, operator, right, space)| {
            let (sign, binds, value) =
                [("+", 1, left.2 + right.2), ("-", 1, left.2 - right.2), ("*", 2, left.2 * right.2)][operator];
            let side = |text: String, is_loose| if is_loose { format!("({text})") } else { text };
            (format!("{}{space}{sign}{}", side(left.0, left.1 < binds), side(right.0, right.1 <= binds)), binds, value)
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_sum_has_its_value((sum, _, value) in sums()) {
        match Desk::default().figure(&format!("estimate(0, 'none') + ({sum})")) {
            Ok(figure) => prop_assert_eq!(figure.value, value.into()),
            Err(why) => prop_assert!(why.contains("A zero here"), "{}", why),
        }
    }

    #[test]
    fn no_text_panics_the_parser(text in "\\PC{0,40}|[-+*/^()<=,'\"“\\\\%.e0-9a-c −]{0,40}") {
        if let Err(why) = text.parse::<Formula>() {
            prop_assert!(why.to_string().starts_with("At "), "{}", why);
        }
    }

    #[test]
    fn no_arithmetic_panics(terms in prop::collection::vec(("-?(0|1|0.5|100|1e-28|7e28|79228162514264337593543950335)", any::<bool>(), "[-+*/^<]"), 1..5)) {
        let term = |(number, is_typed, sign): &(String, bool, String)| {
            if *is_typed { format!("{sign}{number}") } else { format!("{sign}cell('a','{number}','$1')") }
        };
        let _ = Desk::default().figure(&format!("estimate(2, 'two'){}", String::from_iter(terms.iter().map(term)))).map(|figure| figure.text());
    }
}
