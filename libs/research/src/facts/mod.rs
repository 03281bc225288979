//! Reported figures: read from XBRL, and chosen by line, period, segment and moment. Nothing here does I/O.
//!
//! A file becomes [`Facts`]. [`Books`] lays the facts of one company side by side as of a moment, and answers a
//! [`Question`] or refuses it. [`Company`] decides which filings the books need.

mod books;
mod calendar;
mod company;
mod company_facts;
mod debt;
mod derive;
mod find;
mod inline;
mod lines;
mod missing;
mod period;
mod reading;
mod report;
mod segments;
mod splits;
mod statements;
#[cfg(test)]
pub(crate) mod tests;

use std::{ops::Range, sync::Arc};

pub use books::{Answer, Books, Question, Reported};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
pub use company::{Company, Listed, Shelf, Subject};
pub use find::find;
pub use period::{Period, Span};
pub use report::{Report, is_authority};
use rust_decimal::Decimal;
pub use splits::Split;
pub use statements::{Column, Row, Statements};

pub type Time = DateTime<Utc>;

/// Why there is no figure, in words that a person or a model can act on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoFigure {
    /// The sources do not have it, or leave doubt.
    #[error("{0}")]
    Refused(String),
    /// A source cannot be reached now, so nothing is known either way.
    #[error("{0}")]
    Unreachable(String),
}

pub(crate) fn refuse<T>(why: impl Into<String>) -> Result<T, NoFigure> {
    Err(NoFigure::Refused(why.into()))
}

/// All that one file tags: one report for a filing, and many for a company-facts file.
#[derive(Debug, Default)]
pub struct Facts {
    pub company: String,
    pub reports: Vec<Report>,
}

impl Facts {
    /// Reads a filing in inline XBRL, or a company-facts file. A document with no tags has no reports.
    pub fn read(bytes: &[u8]) -> Result<Self, NoFigure> {
        let (text, ..) = encoding_rs::UTF_8.decode(bytes);
        if text.trim_start().starts_with('{') { company_facts::read(&text) } else { inline::read(&text) }
    }

    pub fn all(&self) -> impl Iterator<Item = (&str, &Fact)> {
        self.reports.iter().flat_map(Report::all)
    }
}

/// One tagged number.
#[derive(Clone, Debug)]
pub struct Fact {
    pub span: Span,
    /// In whole units, with its sign.
    pub value: Decimal,
    /// As company facts spell it: `USD`, `USD/shares`, `shares`, `pure`.
    pub unit: Arc<str>,
    /// The decimal places to which it is exact: -6 is millions.
    pub decimals: Option<i8>,
    /// Empty for the company as a whole.
    pub members: Arc<[Member]>,
    pub shown: Option<Box<Shown>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Member {
    pub axis: String,
    pub name: String,
}

/// Where a person sees a fact.
#[derive(Clone, Debug)]
pub struct Shown {
    /// The bytes of its element, in the document as UTF-8.
    pub place: Range<usize>,
    /// Its table's number and its row's label, if it is in a column of figures.
    pub row: Option<(usize, Arc<str>)>,
}

impl Fact {
    pub fn label(&self) -> Option<&str> {
        Some(&self.shown.as_ref()?.row.as_ref()?.1)
    }
}

/// A file's facts, with where they came from.
#[derive(Clone, Debug)]
pub struct Held {
    pub facts: Arc<Facts>,
    /// An accession number, a path or a URL.
    pub source: String,
    pub hash: String,
    pub filed: Option<NaiveDate>,
}

/// The day in New York, by which the SEC dates filings.
pub fn day_of(moment: Time) -> NaiveDate {
    moment.with_timezone(&chrono_tz::America::New_York).date_naive()
}

fn has_ended(day: NaiveDate, moment: Time) -> bool {
    let last_second = NaiveTime::from_hms_opt(23, 59, 59).unwrap_or_default();
    moment.with_timezone(&chrono_tz::America::New_York).naive_local() >= day.and_time(last_second)
}

/// The names that are most like what was asked for, as a list in a sentence.
fn nearest(wanted: &str, names: impl IntoIterator<Item = String>, most: usize) -> String {
    let wanted = wanted.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::sorensen_dice(&wanted, &name) + f64::from(u8::from(name.contains(&wanted)))
    };
    let mut names: Vec<_> = names.into_iter().map(|name| (likeness(&name), name)).collect();
    names.sort_by(|left, right| right.0.total_cmp(&left.0).then_with(|| left.1.cmp(&right.1)));
    names.dedup_by(|left, right| left.1 == right.1);
    let more = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    Vec::from_iter(names.into_iter().take(most).map(|(_, name)| name)).join(", ") + &more
}

/// `us-gaap:GrossProfit` as `Gross Profit`, and `nvda:OEMAndOther` as `OEM And Other`.
fn words_of(name: &str) -> String {
    let letters: Vec<char> = name.rsplit(':').next().unwrap_or(name).chars().collect();
    let mut words = String::new();
    for (at, letter) in letters.iter().enumerate() {
        let ends_capitals = || letters.get(at + 1).is_some_and(|next| next.is_lowercase());
        if at > 0 && letter.is_uppercase() && (!letters[at - 1].is_uppercase() || ends_capitals()) {
            words.push(' ');
        }
        words.push(*letter);
    }
    words
}
