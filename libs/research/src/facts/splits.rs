//! Stock splits, seen in how later filings restate earlier share counts.

use std::fmt;

use chrono::NaiveDate;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{Books, Report, Span, lines::Line};

/// A change in what one share is, at some time after one day and by another.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub after: NaiveDate,
    pub by: NaiveDate,
    /// New shares for each old one.
    pub ratio: Decimal,
}

impl Split {
    /// Whether shares as they were counted on these two days may differ by this split.
    pub fn may_part(&self, one: NaiveDate, other: NaiveDate) -> bool {
        one != other && one.min(other) < self.by && self.after < one.max(other)
    }
}

impl fmt::Display for Split {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match Decimal::ONE.checked_div(self.ratio).filter(|inverse| *inverse > Decimal::ONE) {
            Some(inverse) => write!(out, "1-for-{} split", inverse.round_dp(1).normalize()),
            None => write!(out, "{}-for-1 split", self.ratio.round_dp(2).normalize()),
        }
    }
}

impl Books<'_> {
    /// Oldest first.
    pub fn splits(&self) -> Vec<Split> {
        let mut splits: Vec<Split> = Vec::new();
        for (at, new) in self.entries.iter().enumerate() {
            for (span, _) in &new.report.spans {
                let mut earlier = self.entries[..at].iter().rev().take_while(|old| old.filed >= Some(span.end));
                let Some(old) = earlier.find(|old| read(old.report, "eps_diluted", *span).is_some()) else { continue };
                let (Some(after), Some(by), Some(ratio)) = (old.filed, new.filed, ratio(old.report, new.report, *span))
                else {
                    continue;
                };
                // Each restated period is a sighting of the same split, and narrows down when it was.
                match splits.last_mut().filter(|split| after < split.by) {
                    Some(split) if (split.ratio - ratio).abs() * Decimal::TEN < ratio => {
                        split.after = split.after.max(after)
                    }
                    Some(split) => {
                        let second =
                            Split { after: split.by, by, ratio: ratio.checked_div(split.ratio).unwrap_or(ratio) };
                        splits.push(second);
                    }
                    None => splits.push(Split { after, by, ratio }),
                }
            }
        }
        splits
    }
}

fn read(report: &Report, line: &str, span: Span) -> Option<f64> {
    report.read(Line::named(line).ok()?, span, None).ok()??.value.to_f64()
}

/// A split multiplies a past period's shares, and divides its earnings per share by as much. A company with classes
/// of shares tags no total, and then the sign is that earnings per share changed while earnings did not.
fn ratio(old: &Report, new: &Report, span: Span) -> Option<Decimal> {
    let both = |line| read(old, line, span).zip(read(new, line, span));
    let (was, is) = both("eps_diluted").filter(|(was, is)| was != is)?;
    let ratio = match both("shares_diluted") {
        Some((before, after)) => Some(after / before).filter(|ratio| !(0.97..1.03).contains(ratio))?,
        None => both("net_income")
            .filter(|(before, after)| before == after && was.abs().min(is.abs()) >= 0.1)
            .map(|_| was / is)
            .filter(|ratio| !(0.85..1.18).contains(ratio))?,
    };
    let is_inverse = (is * ratio - was).abs() <= 0.01 * ratio.max(1.0) + was.abs() * 0.02;
    Decimal::try_from(ratio).ok().filter(|_| is_inverse && (1e-6..1e6).contains(&ratio))
}
