//! One company's filings side by side, as of a moment.

use std::{borrow::Cow, ops::Range};

use chrono::NaiveDate;
use rust_decimal::Decimal;
use serde::Serialize;

use super::{
    Held, Listed, NoFigure, Period, Report, Span, Time,
    calendar::{Calendar, Year},
    has_ended,
    lines::{Kind, Line},
    nearest,
    reading::Reading,
    refuse,
    report::is_currency,
};

/// Row labels that mean nothing away from their table.
const VAGUE: [&str; 4] = ["total", "consolidated", "basic", "diluted"];

#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// A line's name, or a concept.
    pub line: &'a str,
    pub period: Period,
    pub segment: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub value: Decimal,
    pub unit: String,
    /// What `latest` or `TTM` came to.
    pub period: String,
    pub is_derived: bool,
    /// What a reader should know, such as how it was derived.
    pub notes: Vec<String>,
    pub facts: Vec<Reported>,
}

/// One fact that an answer rests on.
#[derive(Clone, Debug, Serialize)]
pub struct Reported {
    pub source: String,
    /// Of the file that was read.
    pub hash: String,
    pub label: String,
    pub concept: String,
    pub period: String,
    pub dates: String,
    pub filed: Option<NaiveDate>,
    pub value: Decimal,
    pub unit: String,
    pub place: Option<Range<usize>>,
}

pub(super) struct Entry<'a> {
    pub held: &'a Held,
    pub report: &'a Report,
    pub filed: Option<NaiveDate>,
}

impl Entry<'_> {
    pub fn source(&self) -> &str {
        self.report.accession.as_deref().unwrap_or(&self.held.source)
    }
}

/// The newest value of a line for a span, and the run of entries that have given it.
pub(super) struct Standing<'a> {
    pub reading: Reading<'a>,
    pub entry: usize,
    pub since: usize,
    /// What it was before.
    pub was: Option<Decimal>,
}

pub struct Books<'a> {
    pub(super) name: &'a str,
    /// Oldest first.
    pub(super) entries: Vec<Entry<'a>>,
    pub(super) calendar: Calendar,
}

impl<'a> Books<'a> {
    /// `listed` are filings known by the moment, whose hour is then no matter.
    pub fn new(name: &'a str, files: &'a [Held], listed: &[Listed], as_of: Time) -> Self {
        let entries = files.iter().flat_map(|held| {
            held.facts.reports.iter().map(move |report| Entry { held, report, filed: report.filed.or(held.filed) })
        });
        let mut entries: Vec<_> = entries.collect();
        // A filing's own tags come after its copy in the company facts, as they have labels and places.
        entries.sort_by_key(|entry| (entry.filed, entry.report.form.ends_with("/A"), entry.report.accession.is_none()));
        let all: Vec<_> = entries.iter().map(|entry| entry.report).collect();
        entries.retain(|entry| {
            let is_listed = || listed.iter().any(|filing| filing.accession == entry.source());
            match entry.report.filed {
                Some(filed) => has_ended(filed, as_of) || is_listed(),
                // An upload does not say when it was filed, but it was after its period.
                None => entry.report.own.is_none_or(|own| has_ended(own.end, as_of)),
            }
        });
        let calendar = Calendar::of(&Vec::from_iter(entries.iter().map(|entry| entry.report)), &all);
        Self { name, entries, calendar }
    }

    pub fn answer(&self, question: Question) -> Result<Answer, NoFigure> {
        let line = self.line(question.line)?;
        let asked = Asked { books: self, line: &line, segment: question.segment };
        asked.answer(question.period)?.map_or_else(|| refuse(asked.what_there_is(question.period)), Ok)
    }

    /// For when nobody will read why there is none.
    pub(super) fn answer_if_any(&self, Question { line, period, segment }: Question) -> Option<Answer> {
        Asked { books: self, line: &*self.line(line).ok()?, segment }.answer(period).ok()?
    }

    fn line(&self, name: &str) -> Result<Cow<'static, Line>, NoFigure> {
        if !name.contains(':') {
            return Line::named(name).map(Cow::Borrowed);
        }
        let Some(fact) = self.entries.iter().rev().find_map(|entry| entry.report.of(name).first()) else {
            let concepts = self.entries.iter().rev().take(8).flat_map(|entry| entry.report.concepts.keys().cloned());
            let nearest = nearest(name, concepts, 6);
            return refuse(
                self.emptiness().unwrap_or(format!("{} tags no {name}. The nearest: {nearest}.", self.name)),
            );
        };
        let is_no_sum = ["Average", "Maximum", "Minimum", "Price", "FairValue"].iter().any(|word| name.contains(word));
        let kind = match fact.span.start {
            None => Kind::Balance,
            Some(_) if is_currency(&fact.unit) && !is_no_sum => Kind::Flow,
            Some(_) => Kind::Average,
        };
        Ok(Cow::Owned(Line::of_concept(name, kind)))
    }

    /// The year with this name that has this quarter.
    pub(super) fn year(&self, name: i32, quarter: usize) -> Result<Option<&Year>, NoFigure> {
        let years: Vec<_> = self.calendar.years.iter().filter(|year| year.name == name).collect();
        match Vec::from_iter(years.into_iter().filter_map(|year| Some((year, year.to_date(quarter)?))))[..] {
            [] => Ok(None),
            [(year, _)] => Ok(Some(year)),
            [(_, one), (_, other), ..] => refuse(format!(
                "{} changed its year end, and FY{name} could be {one} or {other}. Give the dates as the period.",
                self.name
            )),
        }
    }

    /// Why these books can answer nothing at all.
    pub(super) fn emptiness(&self) -> Option<String> {
        let name = self.name;
        if self.entries.is_empty() {
            Some(format!("{name} has no tagged figures that were filed by then. For a figure in text, use cited()."))
        } else {
            (!self.entries.iter().any(|entry| entry.report.has_statements())).then(|| {
                format!("The financial statements are not in {name}: they are in an exhibit or another filing. Use that file, or the ticker.")
            })
        }
    }
}

/// A line of the books, for the whole company or one segment.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub books: &'a Books<'a>,
    pub line: &'a Line,
    pub segment: Option<&'a str>,
}

impl<'a> Asked<'a> {
    pub fn standing(&self, span: Span) -> Result<Option<Standing<'a>>, NoFigure> {
        self.standing_among(span, self.books.entries.len())
    }

    /// As the first `count` entries have it.
    pub fn standing_among(&self, span: Span, count: usize) -> Result<Option<Standing<'a>>, NoFigure> {
        let entries = self.books.entries[..count].iter().enumerate().rev();
        let mut said: Vec<_> = (entries
            .take_while(|(_, entry)| self.line.is_concept() || entry.filed.is_none_or(|filed| filed >= span.end)))
        .filter_map(|(at, entry)| Some((at, entry.report.read(self.line, span, self.segment).transpose()?)))
        .collect();
        // Only a filing's own rows give debt for certain.
        let is_own = |at: &usize| self.books.entries[*at].report.accession.is_none();
        if self.line.name == "debt" && said.iter().any(|(at, _)| is_own(at)) {
            said.retain(|(at, _)| is_own(at));
        }
        let mut said = said.into_iter();
        let Some((entry, newest)) = said.next() else { return Ok(None) };
        let reading = newest.or_else(|doubt| refuse(format!("{}: {doubt}", self.books.entries[entry].source())))?;
        let mut standing = Standing { reading, entry, since: entry, was: None };
        for (at, earlier) in said.filter_map(|(at, earlier)| Some((at, earlier.ok()?))) {
            if is_rounded_from(&standing.reading, &earlier) {
                (standing.reading, standing.entry) = (earlier, at);
            } else if !standing.reading.agrees(&earlier) {
                standing.was = Some(earlier.value);
                break;
            }
            standing.since = at;
        }
        Ok(Some(standing))
    }

    pub fn reported(&self, standing: &Standing) -> Vec<Reported> {
        let entry = &self.books.entries[standing.entry];
        let is_sum = standing.reading.parts.len() > 1;
        let parts = standing.reading.parts.iter().map(|part| {
            let title = if is_sum { super::words_of(part.concept) } else { self.line.title.clone() };
            let segment = (!part.fact.members.is_empty()).then(|| entry.report.labels.name(&part.fact.members));
            let label = match (part.fact.label().filter(|row| !VAGUE.contains(&row.to_lowercase().as_str())), segment) {
                (Some(row), Some(segment)) if row != segment => format!("{row}: {segment}"),
                (_, Some(segment)) => format!("{title}: {segment}"),
                (row, None) => row.map_or(title, Into::into),
            };
            Reported {
                source: entry.source().into(),
                hash: entry.held.hash.clone(),
                label,
                concept: part.concept.into(),
                period: self.books.calendar.period_of(part.fact.span).to_string(),
                dates: part.fact.span.to_string(),
                filed: entry.filed,
                value: part.fact.value,
                unit: part.fact.unit.to_string(),
                place: part.fact.shown.as_ref().map(|shown| shown.place.clone()),
            }
        });
        parts.collect()
    }
}

/// A later filing's "$2.7 billion" in prose does not restate the statement's 2,722 million.
fn is_rounded_from(later: &Reading, earlier: &Reading) -> bool {
    let step = later.step().max(Decimal::from(100_000_000));
    let is_round = !later.value.is_zero() && (later.value % step).is_zero() && later.value != earlier.value;
    is_round && (later.value - earlier.value).abs() * Decimal::TWO <= step && later.first().unit == earlier.first().unit
}
