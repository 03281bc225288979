//! Periods as a formula names them, and as a fact dates them.

use std::{fmt, str::FromStr};

use chrono::{Datelike, NaiveDate};

use super::{NoFigure, refuse};

/// Filers are loose about the edges of a period: a week-based year is tagged now to its Saturday, now to month's end.
const SLACK_DAYS: i64 = 6;

/// The days that a fact covers. With no start, it is a balance at the end of a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub end: NaiveDate,
    pub start: Option<NaiveDate>,
}

impl Span {
    pub fn at(end: NaiveDate) -> Self {
        Self { start: None, end }
    }

    pub fn between(start: NaiveDate, end: NaiveDate) -> Self {
        Self { start: Some(start), end }
    }

    pub(super) fn days(self) -> i64 {
        self.start.map_or(0, |start| (self.end - start).num_days() + 1)
    }

    /// How many quarters long it is. They have 12 to 17 weeks.
    pub(super) fn quarters(self) -> Option<usize> {
        [80..=120, 165..=203, 249..=287, 357..=374].iter().position(|days| days.contains(&self.days())).map(|at| at + 1)
    }

    /// A balance must be of the very day, since the next day's is the one after a change of accounting.
    pub(super) fn is_same(self, other: Self) -> bool {
        match (self.start, other.start) {
            (Some(start), Some(others)) if self.quarters().is_some() => {
                are_near(start, others) && are_near(self.end, other.end)
            }
            _ => self == other,
        }
    }
}

pub(super) fn are_near(left: NaiveDate, right: NaiveDate) -> bool {
    (left - right).num_days().abs() <= SLACK_DAYS
}

/// A day of a year in which a company can have reported, so that sums of days cannot overflow.
pub(super) fn day(text: &str) -> Option<NaiveDate> {
    text.trim().parse().ok().filter(|day: &NaiveDate| (1800..2400).contains(&day.year()))
}

impl fmt::Display for Span {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.start {
            Some(start) => write!(out, "{start}..{}", self.end),
            None => write!(out, "{}", self.end),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Year(i32),
    Quarter(i32, usize),
    /// From the start of the year to the end of this quarter.
    YearToDate(i32, usize),
    Trailing,
    /// The twelve months to the end of this quarter.
    TrailingTo(i32, usize),
    Latest,
    Dates(Span),
}

impl FromStr for Period {
    type Err = NoFigure;

    fn from_str(text: &str) -> Result<Self, NoFigure> {
        parse(&text.to_uppercase().replace(' ', "")).map(Ok).unwrap_or_else(|| {
            refuse(format!(
                "{text:?} is not a period. Write FY2024, FY2024Q4, FY2024Q3YTD, TTM, latest, 2024-09-28 for a balance, \
                 or 2024-01-01..2024-06-30."
            ))
        })
    }
}

fn parse(text: &str) -> Option<Period> {
    if let Some(end) = text.strip_prefix("TTMTO").filter(|end| end.starts_with("FY")) {
        let Period::Quarter(year, quarter) = parse(end)? else { return None };
        return Some(Period::TrailingTo(year, quarter));
    }
    let Some(fiscal) = text.strip_prefix("FY") else {
        return Some(match (text, text.split_once("..")) {
            ("TTM", _) => Period::Trailing,
            ("LATEST", _) => Period::Latest,
            (_, Some((start, end))) => Period::Dates(Span::between(day(start)?, day(end)?)),
            (_, None) => Period::Dates(Span::at(day(text)?)),
        });
    };
    let (year, rest) = fiscal.split_at_checked(4)?;
    let year = year.parse().ok().filter(|year| (1900..2400).contains(year))?;
    match rest.as_bytes() {
        [] | b"Q4YTD" => Some(Period::Year(year)),
        [b'Q', quarter @ b'1'..=b'4'] => Some(Period::Quarter(year, usize::from(quarter - b'0'))),
        [b'Q', quarter @ b'1'..=b'3', b'Y', b'T', b'D'] => Some(Period::YearToDate(year, usize::from(quarter - b'0'))),
        _ => None,
    }
}

impl fmt::Display for Period {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Year(year) => write!(out, "FY{year}"),
            Self::Quarter(year, quarter) => write!(out, "FY{year}Q{quarter}"),
            Self::YearToDate(year, quarter) => write!(out, "FY{year}Q{quarter}YTD"),
            Self::Trailing => out.write_str("TTM"),
            Self::TrailingTo(year, quarter) => write!(out, "TTM to FY{year}Q{quarter}"),
            Self::Latest => out.write_str("latest"),
            Self::Dates(span) => span.fmt(out),
        }
    }
}
