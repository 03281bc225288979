//! Walks a formula's tree, and writes down each thing that it reads.

use std::collections::HashMap;

use chrono::{Datelike, NaiveDate};
use deskhand_events::note::Subject;
use rust_decimal::Decimal;

use super::{
    ESTIMATE, Evidence, Figure, Formula, Input, Look, Source, Style, Unit, cited,
    parse::{Kind, Node, at_place},
    print::print,
    quantity::{Origin, Quantity},
    written,
};
use crate::{
    facts::{Answer, Company, NoFigure, Period, Question, Split, Time, day_of, refuse},
    sources::{file_subject, subject},
};

/// Each holds its files in memory.
const OPEN_COMPANIES: usize = 16;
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
    pub as_of: Time,
    companies: HashMap<String, Result<Company<'a>, NoFigure>>,
    /// By the call, each with its company's splits if it counts shares.
    answers: HashMap<String, Result<(Answer, Vec<Split>), NoFigure>>,
    trace: Trace,
}

/// What the present formula has read.
#[derive(Default)]
struct Trace {
    inputs: Vec<Input>,
    constants: Vec<Decimal>,
    notes: Vec<String>,
    is_relative: bool,
    /// The splits that each company's filings show, and those that were recorded with its prices.
    splits: HashMap<String, [Vec<Split>; 2]>,
    /// Shares are counted as they were on this day, whatever has split since.
    shares_of: Option<NaiveDate>,
}

/// A call with these texts as its arguments.
pub fn call(name: &str, arguments: &[&str]) -> String {
    let quoted = arguments.iter().map(|text| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")));
    format!("{name}({})", Vec::from_iter(quoted).join(", "))
}

impl<'a> Evaluator<'a> {
    pub fn new(evidence: &'a dyn Evidence, as_of: Time) -> Self {
        Self { evidence, as_of, companies: HashMap::new(), answers: HashMap::new(), trace: Trace::default() }
    }

    pub fn figure(&mut self, formula: &Formula) -> Result<Figure, NoFigure> {
        let result = self.value(&formula.text, &formula.root);
        let Trace { inputs, mut constants, mut notes, is_relative, splits, .. } = std::mem::take(&mut self.trace);
        let Quantity { value, unit, look, .. } = result?;
        if inputs.is_empty() {
            return refuse(
                "Plain numbers alone are not a figure. Use fact(), cited() or cell(), or estimate(number, \"why\").",
            );
        }
        let mut splits = Vec::from_iter(splits.values().flat_map(each_split).cloned());
        splits.sort_by_key(|split| split.by);
        let (constants, notes) = (distinct(&mut constants), distinct(&mut notes));
        Ok(Figure { value: value.normalize(), unit, look, inputs, is_relative, splits, constants, notes })
    }

    /// With later splits undone, so that a price or a per-share figure can be compared with a number written on `day`.
    pub fn figure_in_shares_of(&mut self, day: NaiveDate, formula: &Formula) -> Result<Figure, NoFigure> {
        self.trace.shares_of = Some(day);
        self.figure(formula)
    }

    /// The passage in the source's own characters.
    pub fn quotation(&self, source: &str, passage: &str) -> Result<Input, NoFigure> {
        let text = self.evidence.text(source, self.as_of)?;
        let place = cited::quoted(&text.text, passage).or_else(|why| refuse(format!("{source}: {why}")))?;
        let label = Vec::from_iter(text.text[place.clone()].split_whitespace()).join(" ");
        let (url, hash, place) = (self.evidence.url(source, source), Some(text.hash), Some(place));
        let found = Source {
            source: source.into(),
            label: label.clone(),
            filed: text.filed,
            url,
            hash,
            place,
            ..Source::default()
        };
        let (call, unit) = (call("quote", &[source, passage]), String::new());
        Ok(Input {
            call,
            value: Decimal::ONE,
            unit,
            text: label,
            subject: None,
            is_provisional: false,
            sources: vec![found],
        })
    }

    fn value(&mut self, text: &str, node: &Node) -> Result<Quantity, NoFigure> {
        let here = |why: String| NoFigure::Refused(if node.at == 0 { why } else { at_place(text, node.at, &why) });
        match &node.kind {
            Kind::Number(number) => {
                self.trace.constants.push(number.normalize());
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
        let texts = arguments.iter().map(Node::text);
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

    fn answer(&mut self, name: &str, question: Question) -> Result<(Answer, Vec<Split>), NoFigure> {
        if self.companies.len() >= OPEN_COMPANIES && !self.companies.contains_key(name) {
            self.companies.clear();
        }
        let company =
            self.companies.entry(name.into()).or_insert_with(|| Company::open(self.evidence, name, self.as_of));
        let company = company.as_mut().map_err(|why| why.clone())?;
        let answer = company.answer(question)?;
        let splits = if Unit::named(&answer.unit).power_of("shares") == 0 { Vec::new() } else { company.splits() };
        Ok((answer, splits))
    }

    fn fact(&mut self, name: &str, line: &str, period: &str, segment: Option<&str>) -> Result<Quantity, NoFigure> {
        let segment = segment.filter(|segment| !segment.is_empty());
        let question = Question { line, period: period.parse()?, segment };
        let call_for = |period: &str| call("fact", &Vec::from_iter([name, line, period].into_iter().chain(segment)));
        let key = call_for(period);
        if !self.answers.contains_key(&key) {
            let answer = self.answer(name, question);
            self.answers.insert(key.clone(), answer);
        }
        let (answer, splits) = self.answers[&key].clone()?;
        let unit = Unit::named(&answer.unit);
        let look = if unit.is_none() && answer.value.abs() <= Decimal::ONE { Look::Percent } else { Look::Number };
        let mut quantity = Quantity::new(answer.value, unit, look, Origin::Exact);
        let mut notes = answer.notes;
        if let Some(filed) = answer.facts[0].filed.filter(|_| quantity.unit.power_of("shares") != 0) {
            let later = splits.iter().filter(|split| filed <= split.after);
            notes.extend(later.map(|split| format!("Filed before a {split}, and not adjusted for it.")));
            self.count_shares(&mut quantity, name, filed, 0, splits)?;
        }
        self.trace.is_relative |= matches!(question.period, Period::Latest | Period::Trailing);
        self.trace.notes.extend(notes.into_iter().map(|note| format!("{name} {line} {}: {note}", answer.period)));
        let sources = answer.facts.into_iter().map(|fact| Source {
            url: self.evidence.url(name, &fact.source),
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
        });
        let input =
            Input { subject: subject(name), sources: sources.collect(), ..input(call_for(&answer.period), &quantity) };
        self.trace.inputs.push(input);
        Ok(quantity)
    }

    fn price(&mut self, is_move: bool, ticker: &str, day: &str) -> Result<Quantity, NoFigure> {
        let day = match day.parse::<NaiveDate>() {
            Ok(day) if (1900..2200).contains(&day.year()) => day,
            _ if day.eq_ignore_ascii_case("latest") => {
                self.trace.is_relative = true;
                self.evidence.last_close(ticker, self.as_of)?
            }
            _ => return refuse(format!("{day:?} is not a day. Write it as 2025-01-27, or latest for the last close.")),
        };
        let (name, price, unit, look) = match is_move {
            true => ("move", self.evidence.price_move(ticker, day, self.as_of)?, "", Look::Percent),
            false => ("close", self.evidence.close(ticker, day, self.as_of)?, "USD/shares", Look::Multiple),
        };
        let mut quantity = Quantity::new(price.value, Unit::named(unit), look, Origin::Exact);
        let source =
            Source { source: price.source, label: price.label, period: Some(day.to_string()), ..found(&quantity) };
        if !is_move {
            self.count_shares(&mut quantity, ticker, price.counted, 1, price.splits)?;
        }
        self.trace.notes.extend(price.note);
        self.trace.inputs.push(Input {
            subject: ticker.parse().ok().map(Subject::Prices),
            is_provisional: price.is_provisional,
            sources: vec![source],
            ..input(call(name, &[ticker, &day.to_string()]), &quantity)
        });
        Ok(quantity)
    }

    /// Notes that the quantity is in a company's shares as they were on `day`. `seen` is the splits' place in the trace.
    fn count_shares(
        &mut self,
        quantity: &mut Quantity,
        company: &str,
        mut day: NaiveDate,
        seen: usize,
        splits: Vec<Split>,
    ) -> Result<(), NoFigure> {
        let wanted = self.trace.shares_of.unwrap_or(NaiveDate::MAX);
        let counted = day;
        for split in splits.iter().filter(|split| wanted < split.by && split.by <= counted) {
            let undone = match quantity.unit.power_of("shares") {
                ..0 => quantity.value.checked_mul(split.ratio),
                _ => quantity.value.checked_div(split.ratio),
            };
            quantity.value = undone.map_or_else(|| refuse(format!("The {split} cannot be undone.")), Ok)?;
            day = day.min(split.after);
        }
        quantity.counted.push((company.to_uppercase(), day));
        self.trace.splits.entry(company.to_uppercase()).or_default()[seen] = splits;
        Ok(())
    }

    fn cited(&mut self, name: &str, passage: &str, figure: &str) -> Result<Quantity, NoFigure> {
        let text = self.evidence.text(name, self.as_of)?;
        let (written, note) =
            cited::find(&text.text, passage, figure).or_else(|why| refuse(format!("{name}: {why}")))?;
        let quantity = Quantity::new(written.value, written.unit, written.look, Origin::Written);
        self.trace.notes.extend(note);
        let (url, hash, place) = (self.evidence.url(name, name), Some(text.hash), Some(written.place));
        let source = Source {
            source: name.into(),
            label: passage.into(),
            filed: text.filed,
            url,
            hash,
            place,
            ..found(&quantity)
        };
        self.trace
            .inputs
            .push(Input { sources: vec![source], ..input(call("cited", &[name, passage, figure]), &quantity) });
        Ok(quantity)
    }

    fn cell(&mut self, file: &str, sheet: &str, name: &str) -> Result<Quantity, NoFigure> {
        let cell = self.evidence.cell(file, sheet, name, self.as_of)?;
        let place = if sheet.is_empty() { name.into() } else { format!("{sheet}!{name}") };
        let Some((value, unit, look)) = written::of_cell(cell.value, &cell.shown) else {
            let shown: String = cell.shown.chars().take(60).collect();
            return refuse(format!("{place} of {file} is not a number. It shows {shown:?}."));
        };
        let quantity = Quantity::new(value, unit, look, Origin::Written);
        let label = cell.label.map_or_else(|| place.clone(), |label| format!("{label} ({place})"));
        let sources = vec![Source { source: file.into(), label, hash: Some(cell.hash), ..found(&quantity) }];
        let call = call("cell", &[file, sheet, name]);
        self.trace.inputs.push(Input { subject: file_subject(file), sources, ..input(call, &quantity) });
        Ok(quantity)
    }

    fn estimate(&mut self, number: Decimal, why: &str) -> Quantity {
        let look = if number.abs() < Decimal::ONE { Look::Percent } else { Look::Number };
        let quantity = Quantity::new(number, Unit::default(), look, Origin::Estimate);
        let sources = vec![Source { source: ESTIMATE.into(), label: why.into(), ..found(&quantity) }];
        let call = call("estimate", &[why]).replacen('(', &format!("({number}, "), 1);
        self.trace.inputs.push(Input { sources, ..input(call, &quantity) });
        quantity
    }

    /// Refuses to combine shares from the two sides of a split.
    fn check_shares(&self, left: &Quantity, right: &Quantity) -> Result<(), String> {
        for (company, one) in &left.counted {
            let Some(mut splits) = self.trace.splits.get(company).map(each_split) else { continue };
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

/// A recorded split has its day, so it stands in for the same one seen in filings.
fn each_split([filed, recorded]: &[Vec<Split>; 2]) -> impl Iterator<Item = &Split> {
    filed.iter().filter(|split| !recorded.iter().any(|exact| split.may_part(exact.after, exact.by))).chain(recorded)
}

fn found(quantity: &Quantity) -> Source {
    let unit = if quantity.unit.is_none() { "pure".into() } else { quantity.unit.to_string() };
    Source { value: quantity.value.normalize(), unit, ..Source::default() }
}

fn input(call: String, quantity: &Quantity) -> Input {
    let (Source { value, unit, .. }, text) =
        (found(quantity), print(quantity.value, &quantity.unit, quantity.look, Style::default()));
    Input { call, value, unit, text, subject: None, is_provisional: false, sources: Vec::new() }
}

fn literal(node: &Node) -> Option<Decimal> {
    match &node.kind {
        Kind::Number(number) => Some(*number),
        Kind::Negative(inner) => literal(inner).map(|number| -number),
        _ => None,
    }
}

pub(super) fn distinct<T: PartialEq>(items: &mut Vec<T>) -> Vec<T> {
    items.drain(..).fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
