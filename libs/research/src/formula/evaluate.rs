//! Walks a formula's tree, and writes down each thing that it reads.

use std::collections::{HashMap, hash_map::Entry};

use chrono::{Datelike, NaiveDate};
use rust_decimal::Decimal;

use super::{
    ESTIMATE, Evidence, Figure, Formula, Look, Source, Unit, cited,
    parse::{Kind, Node, at_place},
    quantity::{Origin, Quantity},
    written,
};
use crate::facts::{Company, NoFigure, Question, Split, Time, day_of, refuse};

const USAGE: [&str; 6] = [
    r#"fact("AAPL", "revenue", "FY2024"), with a segment as an optional fourth argument"#,
    r#"close("NVDA", "2025-01-27")"#,
    r#"move("NVDA", "2025-01-27")"#,
    r#"cited("source", "the passage with $1.2 million in it", "$1.2 million")"#,
    r#"cell("model.xlsx", "Sheet1", "B7")"#,
    r#"estimate(0.12, "why")"#,
];

/// Evaluates formulas as of one moment. Those that name the same company share its files.
pub struct Evaluator<'a> {
    evidence: &'a dyn Evidence,
    as_of: Time,
    companies: HashMap<String, Company<'a>>,
    /// The splits that each company's filings show, and those that were recorded with its prices.
    splits: HashMap<String, [Vec<Split>; 2]>,
    sources: Vec<Source>,
    constants: Vec<Decimal>,
    notes: Vec<String>,
}

impl<'a> Evaluator<'a> {
    pub fn new(evidence: &'a dyn Evidence, as_of: Time) -> Self {
        let (companies, splits) = Default::default();
        Self { evidence, as_of, companies, splits, sources: Vec::new(), constants: Vec::new(), notes: Vec::new() }
    }

    pub fn figure(&mut self, formula: &Formula) -> Result<Figure, NoFigure> {
        let result = self.value(&formula.text, &formula.root);
        let (sources, constants, notes) =
            (distinct(&mut self.sources), distinct(&mut self.constants), distinct(&mut self.notes));
        let Quantity { value, unit, look, .. } = result?;
        if sources.is_empty() {
            return refuse(
                "Plain numbers alone are not a figure. Use fact(), cited() or cell(), or estimate(number, \"why\").",
            );
        }
        Ok(Figure { value: value.normalize(), unit, look, sources, constants, notes })
    }

    fn value(&mut self, text: &str, node: &Node) -> Result<Quantity, NoFigure> {
        let here = |why: String| NoFigure::Refused(if node.at == 0 { why } else { at_place(text, node.at, &why) });
        match &node.kind {
            Kind::Number(number) => {
                self.constants.push(number.normalize());
                Ok(Quantity::new(*number, Unit::default(), Look::Number, Origin::Constant))
            }
            Kind::Text(_) => Err(here("Text belongs inside a function, such as fact().".into())),
            Kind::Negative(inner) => match self.value(text, inner)? {
                Quantity { look: Look::Truth, .. } => Err(here("A comparison has no negative.".into())),
                inner => Ok(Quantity { value: -inner.value, ..inner }),
            },
            Kind::Binary(operator, left, right) => {
                let (left, right) = (self.value(text, left)?, self.value(text, right)?);
                self.check_shares(&left, &right).and_then(|()| left.apply(*operator, right)).map_err(here)
            }
            Kind::Call(name, arguments) => self.call(name, arguments).map_err(|error| match error {
                NoFigure::Refused(why) => here(why),
                unreachable => unreachable,
            }),
        }
    }

    fn call(&mut self, name: &str, arguments: &[Node]) -> Result<Quantity, NoFigure> {
        let texts =
            arguments.iter().map(|node| if let Kind::Text(text) = &node.kind { Some(text.trim()) } else { None });
        match (name, &texts.collect::<Vec<_>>()[..]) {
            ("fact", &[Some(company), Some(line), Some(period)]) => self.fact(company, line, period, None),
            ("fact", &[Some(company), Some(line), Some(period), segment @ Some(_)]) => {
                self.fact(company, line, period, segment)
            }
            ("close" | "move", &[Some(ticker), Some(day)]) => self.price(name == "move", ticker, day),
            ("cited", &[Some(source), Some(passage), Some(figure)]) => self.cited(source, passage, figure),
            ("cell", &[Some(source), Some(sheet), Some(cell)]) => self.cell(source, sheet, cell),
            ("estimate", &[None, Some(why)])
                if !why.is_empty()
                    && let Some(number) = literal(&arguments[0]) =>
            {
                Ok(self.estimate(number, why))
            }
            _ => match USAGE.iter().find(|usage| usage.split('(').next() == Some(name)) {
                Some(usage) => refuse(format!("Write it as {usage}.")),
                None => refuse(format!(
                    "There is no function {name}. There are fact, close, move, cited, cell and estimate."
                )),
            },
        }
    }

    fn fact(&mut self, name: &str, line: &str, period: &str, segment: Option<&str>) -> Result<Quantity, NoFigure> {
        let question =
            Question { line, period: period.parse()?, segment: segment.filter(|segment| !segment.is_empty()) };
        let company = match self.companies.entry(name.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Company::open(self.evidence, name, self.as_of)?),
        };
        let answer = company.answer(question)?;
        let unit = Unit::named(&answer.unit);
        let look = if unit.is_none() && answer.value.abs() <= Decimal::ONE { Look::Percent } else { Look::Number };
        let mut quantity = Quantity::new(answer.value, unit, look, Origin::Exact);
        let mut notes = answer.notes;
        if let Some(filed) = answer.facts[0].filed.filter(|_| quantity.unit.power_of("shares") != 0) {
            let splits = company.splits();
            let later = splits.iter().filter(|split| filed <= split.after);
            notes.extend(later.map(|split| format!("Filed before a {split}, and not adjusted for it.")));
            quantity.counted.push((name.to_uppercase(), filed));
            self.splits.entry(name.to_uppercase()).or_default()[0] = splits;
        }
        self.notes.extend(notes.into_iter().map(|note| format!("{name} {line} {}: {note}", answer.period)));
        self.sources.extend(answer.facts.into_iter().map(|fact| Source {
            source: fact.source,
            label: fact.label,
            value: fact.value,
            unit: fact.unit,
            period: Some(fact.period),
            dates: Some(fact.dates),
            filed: fact.filed,
            concept: Some(fact.concept),
            hash: Some(fact.hash),
            place: fact.place,
        }));
        Ok(quantity)
    }

    fn price(&mut self, is_move: bool, ticker: &str, day: &str) -> Result<Quantity, NoFigure> {
        let Some(day) = day.parse::<NaiveDate>().ok().filter(|day| (1900..2200).contains(&day.year())) else {
            return refuse(format!("{day:?} is not a day. Write it as 2025-01-27."));
        };
        let (price, unit, look) = match is_move {
            true => (self.evidence.price_move(ticker, day, self.as_of)?, "", Look::Percent),
            false => (self.evidence.close(ticker, day, self.as_of)?, "USD/shares", Look::Multiple),
        };
        let mut quantity = Quantity::new(price.value, Unit::named(unit), look, Origin::Exact);
        if !is_move {
            quantity.counted.push((ticker.to_uppercase(), price.counted));
            self.splits.entry(ticker.to_uppercase()).or_default()[1] = price.splits;
        }
        self.notes.extend(price.note);
        self.record(
            &quantity,
            Source { source: price.source, label: price.label, period: Some(day.to_string()), ..Source::default() },
        );
        Ok(quantity)
    }

    fn cited(&mut self, source: &str, passage: &str, figure: &str) -> Result<Quantity, NoFigure> {
        let text = self.evidence.text(source, self.as_of)?;
        let (written, note) =
            cited::find(&text.text, passage, figure).or_else(|why| refuse(format!("{source}: {why}")))?;
        let quantity = Quantity::new(written.value, written.unit, written.look, Origin::Written);
        self.notes.extend(note);
        let (hash, place) = (Some(text.hash), Some(written.place));
        self.record(
            &quantity,
            Source {
                source: source.into(),
                label: passage.into(),
                filed: text.filed,
                hash,
                place,
                ..Source::default()
            },
        );
        Ok(quantity)
    }

    fn cell(&mut self, source: &str, sheet: &str, name: &str) -> Result<Quantity, NoFigure> {
        let cell = self.evidence.cell(source, sheet, name, self.as_of)?;
        let Some((value, unit, look)) = written::of_cell(cell.value, &cell.shown) else {
            let shown: String = cell.shown.chars().take(60).collect();
            return refuse(format!("{sheet}!{name} of {source} is not a number. It shows {shown:?}."));
        };
        let quantity = Quantity::new(value, unit, look, Origin::Written);
        let label = cell.label.map_or_else(|| format!("{sheet}!{name}"), |label| format!("{label} ({sheet}!{name})"));
        self.record(&quantity, Source { source: source.into(), label, hash: Some(cell.hash), ..Source::default() });
        Ok(quantity)
    }

    fn estimate(&mut self, number: Decimal, why: &str) -> Quantity {
        let look = if number.abs() < Decimal::ONE { Look::Percent } else { Look::Number };
        let quantity = Quantity::new(number, Unit::default(), look, Origin::Estimate);
        self.record(&quantity, Source { source: ESTIMATE.into(), label: why.into(), ..Source::default() });
        quantity
    }

    fn record(&mut self, quantity: &Quantity, source: Source) {
        let unit = if quantity.unit.is_none() { "pure".into() } else { quantity.unit.to_string() };
        self.sources.push(Source { value: quantity.value.normalize(), unit, ..source });
    }

    /// Refuses to combine shares from the two sides of a split. A recorded split has its day, so it stands in for the
    /// same one seen in filings.
    fn check_shares(&self, left: &Quantity, right: &Quantity) -> Result<(), String> {
        for (company, one) in &left.counted {
            let Some([filed, recorded]) = self.splits.get(company) else { continue };
            let is_recorded = |split: &&Split| recorded.iter().any(|exact| split.may_part(exact.after, exact.by));
            let mut splits = filed.iter().filter(|split| !is_recorded(split)).chain(recorded);
            let others = || right.counted.iter().filter(|(other, _)| other == company);
            if let Some(split) = splits.find(|split| others().any(|(_, other)| split.may_part(*one, *other))) {
                // Only a price that was adjusted afterwards can meet a split that is still to come.
                let cause =
                    if split.by > day_of(self.as_of) { "an adjustment of prices".into() } else { format!("a {split}") };
                return Err(format!(
                    "For {company}, these lie across {cause}, so they count different shares. Use totals, such as net_income, \
                     or move() for a price."
                ));
            }
        }
        Ok(())
    }
}

fn literal(node: &Node) -> Option<Decimal> {
    match &node.kind {
        Kind::Number(number) => Some(*number),
        Kind::Negative(inner) => literal(inner).map(|number| -number),
        _ => None,
    }
}

fn distinct<T: PartialEq>(items: &mut Vec<T>) -> Vec<T> {
    items.drain(..).fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
