//! A company's fiscal years and quarters, taken from the spans of its statements and named as it names them.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate, TimeDelta};

use super::{
    Period, Report, Span,
    period::are_near,
    report::{is_annual, is_periodic},
};

/// How many of the newest reports vote on what the years are called.
const VOTERS: usize = 9;
const DAY: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Debug)]
pub(super) struct Year {
    pub name: i32,
    pub start: NaiveDate,
    /// The last day of each quarter, where some report shows it.
    pub ends: [Option<NaiveDate>; 4],
}

impl Year {
    pub fn to_date(&self, quarter: usize) -> Option<Span> {
        Some(Span::between(self.start, self.end_of(quarter)?))
    }

    pub fn quarter(&self, quarter: usize) -> Option<Span> {
        let start = if quarter == 1 { self.start } else { self.end_of(quarter - 1)? + DAY };
        Some(Span::between(start, self.end_of(quarter)?))
    }

    pub fn end_of(&self, quarter: usize) -> Option<NaiveDate> {
        self.ends[quarter - 1]
    }
}

#[derive(Default)]
pub(super) struct Calendar {
    /// Oldest first.
    pub years: Vec<Year>,
}

impl Calendar {
    /// `known` gives the dates. `all` vote on the names, so that a name means the same year at every moment.
    pub fn of(known: &[&Report], all: &[&Report]) -> Self {
        let year = |start| Some(Year { name: name(start, all)?, start, ends: ends(start, known) });
        Self { years: starts(known).into_iter().filter_map(year).collect() }
    }

    /// The newest quarter that has ended.
    pub fn latest(&self) -> Option<(&Year, usize)> {
        self.quarters().max_by_key(|(year, quarter)| year.end_of(*quarter))
    }

    pub fn quarters(&self) -> impl Iterator<Item = (&Year, usize)> {
        let all = self.years.iter().flat_map(|year| (1..=4).map(move |quarter| (year, quarter)));
        all.filter(|(year, quarter)| year.end_of(*quarter).is_some())
    }

    pub fn before(&self, year: &Year) -> Option<&Year> {
        self.years.iter().find(|earlier| earlier.end_of(4).is_some_and(|end| are_near(end, year.start)))
    }

    /// What a formula calls this span.
    pub fn period_of(&self, span: Span) -> Period {
        let is = |other: Option<Span>| other.is_some_and(|other| other.is_same(span));
        let named = self.quarters().find_map(|(year, quarter)| match quarter {
            _ if is(year.quarter(quarter)) => Some(Period::Quarter(year.name, quarter)),
            4 if is(year.to_date(4)) || is(year.end_of(4).map(Span::at)) => Some(Period::Year(year.name)),
            _ if is(year.end_of(quarter).map(Span::at)) => Some(Period::Quarter(year.name, quarter)),
            _ => is(year.to_date(quarter)).then_some(Period::YearToDate(year.name, quarter)),
        });
        named.unwrap_or(Period::Dates(span))
    }

    /// Roughly when a quarter ends, even if no report at hand shows it. Good enough to pick filings by.
    pub fn about(&self, name: i32, quarter: usize) -> Option<NaiveDate> {
        let year = self.years.iter().min_by_key(|year| (year.name - name).abs())?;
        let quarters = i64::from(name - year.name) * 4 + quarter as i64;
        year.start.checked_add_signed(TimeDelta::days(quarters * 1461 / 16))
    }
}

/// The first days of fiscal years.
fn starts(reports: &[&Report]) -> Vec<NaiveDate> {
    let mut votes = BTreeMap::<NaiveDate, usize>::new();
    for report in reports {
        let Some(own) = report.own.filter(|_| is_periodic(&report.form) || report.form.starts_with("6-K")) else {
            continue;
        };
        // A 6-K can hold any months, so it counts only where it starts a year that an annual report confirms.
        let annual = reports.iter().filter(|other| is_annual(&other.form)).filter_map(|other| other.own);
        if !is_periodic(&report.form) && !annual.clone().any(|year| years_apart(year.end, own.start).is_some()) {
            continue;
        }
        for (span, count) in &report.spans {
            let is_comparative = span.quarters() == own.quarters() && years_apart(own.end, Some(span.end)).is_some();
            if let Some(start) = span.start.filter(|_| is_comparative || span.quarters() == Some(4)) {
                *votes.entry(start).or_default() += count;
            }
        }
    }
    let votes = Vec::from_iter(votes);
    let groups = votes.chunk_by(|left, right| are_near(left.0, right.0));
    groups.filter_map(|group| group.iter().max_by_key(|(_, count)| *count)).map(|(start, _)| *start).collect()
}

fn ends(start: NaiveDate, reports: &[&Report]) -> [Option<NaiveDate>; 4] {
    let mut votes: [BTreeMap<NaiveDate, usize>; 4] = Default::default();
    for (span, count) in reports.iter().flat_map(|report| &report.spans) {
        let Some(first) = span.start.filter(|first| *first >= start || are_near(*first, start)) else { continue };
        let is_from_start = are_near(first, start);
        // Months that only happen to end a year after the start, as after a change of year end, make no year.
        let is_inner_quarter = span.quarters() == Some(1) && !is_from_start;
        let edges =
            [Some(span.end).filter(|_| is_from_start || is_inner_quarter), is_inner_quarter.then(|| first - DAY)];
        for edge in edges.into_iter().flatten() {
            if let Some(quarter) = Span::between(start, edge).quarters().filter(|at| *at < 4 || is_from_start) {
                *votes[quarter - 1].entry(edge).or_default() += count;
            }
        }
    }
    votes.map(|votes| votes.into_iter().max_by_key(|(_, count)| *count).map(|(end, _)| end))
}

/// Counts from the year that each of the newest reports on the same calendar says it is in, and takes the majority.
fn name(start: NaiveDate, reports: &[&Report]) -> Option<i32> {
    // A year of weeks can end in the first days of January.
    let by_end = (start + TimeDelta::days(350)).year();
    let mut votes = BTreeMap::<i32, usize>::new();
    let voters = reports.iter().rev().filter(|report| is_periodic(&report.form)).filter_map(|report| {
        let name = report.year?.checked_add(years_apart(start, report.own?.start)?)?;
        (by_end - 1..=by_end).contains(&name).then_some((name, if report.is_annual() { 2 } else { 1 }))
    });
    voters.take(VOTERS).for_each(|(name, weight)| *votes.entry(name).or_default() += weight);
    match Vec::from_iter(votes)[..] {
        [] => ((start + TimeDelta::days(15)).year() == by_end).then_some(by_end),
        [(_, left), (_, right)] if left == right => None,
        ref votes => votes.iter().max_by_key(|(_, count)| *count).map(|(name, _)| *name),
    }
}

/// The whole years from `from` to `to`, if they are at the same point of a year.
fn years_apart(to: NaiveDate, from: Option<NaiveDate>) -> Option<i32> {
    let years = (to - from?).num_days() as f64 / 365.25;
    ((years - years.round()).abs() < 0.04).then_some(years.round() as i32)
}
