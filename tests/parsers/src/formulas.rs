//! The input is a formula on one line, its filters on the next, and then the text that it can cite.

use std::sync::{Arc, LazyLock};

use chrono::NaiveDate;
use deskhand_events::testing::START;
use deskhand_research::{
    facts::{Facts, Held, Listed, NoFigure, Shelf, Subject, Time},
    formula::{Cell, Evaluator, Evidence, Formula, Price, Text},
};

static FACTS: LazyLock<Arc<Facts>> =
    LazyLock::new(|| Facts::read(include_bytes!("../seeds/company-facts.json")).unwrap().into());

pub fn check(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    let mut lines = input.splitn(3, '\n');
    let [typed, filters, text] = std::array::from_fn(|_| lines.next().unwrap_or_default());
    let evidence = MadeUp(text.into());
    let mut evaluator = Evaluator::new(&evidence, START);
    if let Ok(quotation) = evaluator.quotation("any", filters) {
        assert!(text.get(quotation.sources[0].place.clone().unwrap()).is_some());
    }
    let Ok(formula) = typed.parse::<Formula>() else { return false };
    let Ok(figure) = evaluator.figure(&formula) else { return false };

    assert!(!figure.text().is_empty() && !figure.sources().is_empty());
    if let Ok(styled) = filters.parse().and_then(|style| figure.styled(style)) {
        assert!(!styled.is_empty());
    }
    for place in figure.sources().iter().filter_map(|source| source.place.clone()) {
        assert!(text[place].contains(|next: char| next.is_ascii_digit()), "a cited figure is not at its place");
    }
    // A note's workbook and its rechecks rest on the formula as it is written out again.
    let written = formula.with_calls(figure.inputs.iter().map(|input| input.call.clone()));
    match written.parse().and_then(|formula| evaluator.figure(&formula)) {
        Ok(again) => assert_eq!((again.value, again.unit), (figure.value, figure.unit), "{written}"),
        Err(why) => assert!(why.to_string().contains("A formula can"), "{written}: {why}"),
    }
    true
}

/// Every company has the same facts, and every source the same text. A cell is named by its stored number and its
/// shown text, and a ticker by its price.
struct MadeUp(Arc<str>);

impl Shelf for MadeUp {
    fn subject(&self, name: &str, _: Time) -> Result<Subject, NoFigure> {
        let file = Held { facts: FACTS.clone(), source: name.into(), hash: String::new(), filed: None };
        Ok(Subject { file: Some(file), ..Subject::default() })
    }

    fn filings_since(&self, _: &str, _: NaiveDate, _: Time) -> Result<Vec<Listed>, NoFigure> {
        Ok(Vec::new())
    }

    fn filing(&self, _: &str, _: &str, _: Time) -> Result<Option<Held>, NoFigure> {
        Ok(None)
    }
}

impl Evidence for MadeUp {
    fn text(&self, _: &str, _: Time) -> Result<Text, NoFigure> {
        Ok(Text { text: self.0.clone(), hash: String::new(), filed: None })
    }

    fn cell(&self, _: &str, stored: &str, shown: &str, _: Time) -> Result<Cell, NoFigure> {
        Ok(Cell { value: stored.parse().ok(), shown: shown.into(), label: None, hash: String::new() })
    }

    fn close(&self, ticker: &str, day: NaiveDate, _: Time) -> Result<Price, NoFigure> {
        Ok(Price {
            value: ticker.parse().unwrap_or(100.into()),
            source: "made up".into(),
            label: "Close".into(),
            note: None,
            is_provisional: false,
            counted: day,
            splits: Vec::new(),
        })
    }

    fn price_move(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Price, NoFigure> {
        self.close(ticker, day, as_of)
    }

    fn last_close(&self, _: &str, as_of: Time) -> Result<NaiveDate, NoFigure> {
        Ok(as_of.date_naive())
    }
}
