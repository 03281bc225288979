//! The facts of one filing, and what they show about its periods and currency.

use std::collections::{BTreeMap, HashMap};

use chrono::NaiveDate;

use super::{Fact, Span, period::are_near, segments::Labels};

/// A span is one of the statements' own if it has this share of the facts of the commonest span.
const COMMON_SHARE: usize = 8;

#[derive(Debug, Default)]
pub struct Report {
    pub accession: Option<String>,
    pub form: String,
    pub filed: Option<NaiveDate>,
    /// What the filing calls its fiscal year. Filers get this wrong, so it is only a vote.
    pub(super) year: Option<i32>,
    /// From the start of its fiscal year to the end of the period that it reports.
    pub(super) own: Option<Span>,
    /// The quarters, years and years to date of its statements, with how many facts each has.
    pub(super) spans: Vec<(Span, usize)>,
    /// The currency of its statements. Foreign filers add a translation for convenience.
    pub(super) currency: String,
    pub(super) labels: Labels,
    pub(super) concepts: HashMap<String, Vec<Fact>>,
}

impl Report {
    pub fn all(&self) -> impl Iterator<Item = (&str, &Fact)> {
        self.concepts.iter().flat_map(|(concept, facts)| facts.iter().map(move |fact| (concept.as_str(), fact)))
    }

    pub(super) fn of(&self, concept: &str) -> &[Fact] {
        self.concepts.get(concept).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add(&mut self, concept: &str, fact: Fact) {
        match self.concepts.get_mut(concept) {
            Some(facts) => facts.push(fact),
            None => drop(self.concepts.insert(concept.into(), vec![fact])),
        }
    }

    pub(super) fn is_annual(&self) -> bool {
        is_annual(&self.form)
    }

    /// Some companies put their statements in an exhibit, and tag only a cover and a schedule in the main document.
    pub(super) fn has_statements(&self) -> bool {
        let signs = ["us-gaap:Assets", "us-gaap:NetIncomeLoss", "us-gaap:ProfitLoss", "ifrs-full:ProfitLoss"];
        signs.iter().any(|concept| self.concepts.contains_key(*concept))
    }

    /// Called once all facts are in. `ends` is the end of its period, if the filing states it.
    pub(super) fn finish(mut self, ends: Option<NaiveDate>) -> Self {
        let (mut spans, mut currencies) = (BTreeMap::<Span, usize>::new(), BTreeMap::<&str, usize>::new());
        for (_, fact) in self.all() {
            if is_currency(&fact.unit) {
                *currencies.entry(&fact.unit).or_default() += 1;
            }
            let is_past = ends.or(self.filed).is_none_or(|last| fact.span.end <= last || are_near(fact.span.end, last));
            if fact.members.is_empty() && fact.span.quarters().is_some() && is_past {
                *spans.entry(fact.span).or_default() += 1;
            }
        }
        let currency = currencies.into_iter().max_by_key(|(_, count)| *count).map(|(unit, _)| unit.to_owned());
        // A quarterly report's twelve-month columns trail its quarter: they are no fiscal years.
        spans.retain(|span, _| !self.form.starts_with("10-Q") || span.quarters() != Some(4));
        let most = spans.values().copied().max().unwrap_or_default();
        spans.retain(|_, count| *count * COMMON_SHARE >= most);

        let fits = |span: &&Span| !self.is_annual() || span.quarters() == Some(4);
        let last = spans.keys().filter(fits).map(|span| span.end).max();
        self.own = (spans.iter().filter(|(span, _)| fits(span) && last.is_some_and(|last| are_near(span.end, last))))
            .max_by_key(|(span, count)| (span.quarters(), **count))
            .map(|(span, _)| *span);
        self.spans = spans.into_iter().collect();
        self.currency = currency.unwrap_or_default();
        self.labels = Labels::of(&self);
        self.concepts.values_mut().for_each(Vec::shrink_to_fit);
        self
    }
}

pub(super) fn is_currency(unit: &str) -> bool {
    unit.len() == 3 && unit.bytes().all(|letter| letter.is_ascii_uppercase())
}

pub(super) fn is_annual(form: &str) -> bool {
    matches!(form.trim_end_matches("/A"), "10-K" | "20-F" | "40-F")
}

pub(super) fn is_periodic(form: &str) -> bool {
    is_annual(form) || form.trim_end_matches("/A") == "10-Q"
}

/// Whether a form holds the company's own statements. A proxy repeats net income, often by another definition.
pub fn is_authority(form: &str) -> bool {
    is_periodic(form) || matches!(form.trim_end_matches("/A"), "10-KT" | "10-QT" | "8-K" | "6-K")
}
