//! Evaluates a published note's formulas again, and says what has become of each figure.

use std::collections::HashMap;

use chrono::NaiveDate;
use deskhand_events::note::{Change, Edition, Figure, FigureKind, Finding, Input, State, Subject};
use deskhand_research::{
    facts::{NoFigure, Split, day_of},
    formula::{self, Evaluator, Style},
};
use rust_decimal::Decimal;

use crate::compose::calculation;

const MOST_DIGITS: u32 = 10;

/// Notes share formulas, so each is evaluated once.
pub struct Checker<'a, 'b> {
    evaluator: &'a mut Evaluator<'b>,
    known: HashMap<String, Result<formula::Figure, NoFigure>>,
}

impl<'a, 'b> Checker<'a, 'b> {
    pub fn new(evaluator: &'a mut Evaluator<'b>) -> Self {
        Self { evaluator, known: HashMap::new() }
    }

    /// It leaves out the figures that are as published.
    pub fn findings(&mut self, edition: &Edition) -> Vec<(usize, Finding)> {
        let day = day_of(edition.as_of);
        let can_change = |(_, figure): &(usize, &Figure)| figure.inputs.iter().any(|input| input.subject.is_some());
        let finding = |(index, figure): (usize, &Figure)| {
            let change =
                if figure.kind == FigureKind::Watch { self.watch(figure, day) } else { self.figure(figure, day) };
            Some((index, change.transpose()?.map_or_else(|why| Finding::Unchecked(why.to_string()), Finding::Changed)))
        };
        edition.figures.iter().enumerate().filter(can_change).filter_map(finding).collect()
    }

    fn now(&mut self, formula: &str) -> Result<formula::Figure, NoFigure> {
        let known = self.known.entry(formula.into());
        known.or_insert_with(|| self.evaluator.figure(&formula.parse()?)).clone()
    }

    fn watch(&mut self, watch: &Figure, day: NaiveDate) -> Result<Option<Change>, NoFigure> {
        if !watch.value.is_zero() {
            return Ok(None);
        }
        let condition = calculation(watch)?;
        let now = self.evaluator.figure_in_shares_of(day, &condition)?;
        let mut cause = condition.with_calls(now.inputs.iter().map(|input| input.text.clone()));
        cause.extend(period(&now.inputs).map(|period| format!(", for {period}")));
        cause.extend(
            now.splits.iter().filter(|split| split.by > day).map(|split| format!(", in shares from before a {split}")),
        );
        let tripped =
            Change { state: State::Tripped, value: now.value, text: watch.text.clone(), cause, inputs: now.inputs };
        Ok((!now.value.is_zero()).then_some(tripped))
    }

    fn figure(&mut self, figure: &Figure, day: NaiveDate) -> Result<Option<Change>, NoFigure> {
        let same = self.now(figure.pinned.as_ref().unwrap_or(&figure.formula))?;
        if same.value != figure.value {
            let mut changed = figure.inputs.iter().zip(&same.inputs).filter(|(old, new)| old.value != new.value);
            let (state, cause) = match changed.find(|(old, _)| !old.is_provisional) {
                Some((old, new)) => (State::Restated, cause(old, new, &same.splits, day)),
                None => (State::Outdated, "the day went on".into()),
            };
            return change(figure, same, state, cause).map(Some);
        }
        let Some(newest) = figure.pinned.as_ref().map(|_| self.now(&figure.formula)).transpose()? else {
            return Ok(None);
        };
        let moved = figure.inputs.iter().zip(&newest.inputs).position(|(old, new)| old.call != new.call);
        let Some(moved) = moved else { return Ok(None) };
        let cause = format!("the newest is {}", period(&newest.inputs[moved..]).unwrap_or_default());
        change(figure, newest, State::Outdated, cause).map(Some)
    }
}

/// That of the first input that has one, as its call names it.
fn period(inputs: &[Input]) -> Option<String> {
    inputs.iter().find_map(|input| {
        let call: formula::Formula = input.call.parse().ok()?;
        match call.as_call()? {
            ("fact", arguments) => Some((*arguments.get(2)?)?.into()),
            ("close" | "move", arguments) => Some((*arguments.get(1)?)?.into()),
            _ => None,
        }
    })
}

fn change(figure: &Figure, now: formula::Figure, state: State, cause: String) -> Result<Change, NoFigure> {
    let mut style: Style = figure.filters.parse()?;
    if now.value.is_sign_negative() != figure.value.is_sign_negative() {
        style = style.signed();
    }
    let was = formula::Figure { value: figure.value, ..now.clone() };
    while now.value != figure.value && now.styled(style)? == was.styled(style)? && style.digits < Some(MOST_DIGITS) {
        style.digits = Some(style.digits.unwrap_or(1) + 1);
    }
    Ok(Change { state, value: now.value, text: now.styled(style)?, cause, inputs: now.inputs })
}

fn cause(old: &Input, new: &Input, splits: &[Split], day: NaiveDate) -> String {
    let (smaller, larger) = (old.value.abs().min(new.value.abs()), old.value.abs().max(new.value.abs()));
    let later = Vec::from_iter(splits.iter().filter(|split| split.by > day && old.unit.contains("shares")));
    // A restated figure is rounded to the cent again.
    let explains = |count: &usize| {
        let ratio = later[..*count].iter().try_fold(Decimal::ONE, |ratio, split| ratio.checked_mul(split.ratio));
        let ratio = ratio.and_then(|ratio| Some(ratio.max(Decimal::ONE.checked_div(ratio)?)));
        let expected = ratio.and_then(|ratio| larger.checked_div(ratio));
        expected.is_some_and(|expected| (expected - smaller).abs() <= Decimal::new(1, 2) + smaller / Decimal::from(200))
    };
    if let Some(count) = (1..=later.len()).find(explains) {
        return Vec::from_iter(later[..count].iter().map(|split| format!("a {split}"))).join(" and ");
    }
    match (&new.subject, new.sources.iter().max_by_key(|source| source.filed)) {
        (Some(Subject::Prices(_)), _) => "the price was corrected".into(),
        (_, Some(source)) if let Some(filed) = source.filed => format!("restated in {}, filed {filed}", source.source),
        _ => "its source was replaced".into(),
    }
}
