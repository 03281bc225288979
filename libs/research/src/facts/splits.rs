//! Stock splits, seen in how later filings restate earlier share counts.

use std::fmt;

use chrono::NaiveDate;
use rust_decimal::{Decimal, prelude::ToPrimitive};

use super::{Books, lines::Line};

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
    /// A split multiplies a past period's shares, and divides its earnings per share by as much.
    pub fn splits(&self) -> Vec<Split> {
        let (Ok(shares), Ok(earnings)) = (Line::named("shares_diluted"), Line::named("eps_diluted")) else {
            return Vec::new();
        };
        let mut splits: Vec<Split> = Vec::new();
        for (at, new) in self.entries.iter().enumerate() {
            for (span, _) in &new.report.spans {
                let read = |report: &super::Report, line| report.read(line, *span, None).ok()??.value.to_f64();
                let both = |report| read(report, shares).zip(read(report, earnings));
                let Some((new_shares, new_earnings)) = both(new.report) else { continue };
                let earlier = self.entries[..at].iter().rev().take_while(|old| old.filed >= Some(span.end));
                let Some((old, (old_shares, old_earnings))) =
                    earlier.filter_map(|old| Some((old, both(old.report)?))).next()
                else {
                    continue;
                };
                let ratio = new_shares / old_shares;
                let cent = 0.01 * ratio.max(1.0);
                let is_inverse = (new_earnings * ratio - old_earnings).abs() <= cent + old_earnings.abs() * 0.02;
                let exact = Decimal::try_from(ratio).ok().filter(|_| is_inverse && !(0.97..1.03).contains(&ratio));
                let (Some(after), Some(by), Some(ratio)) = (old.filed, new.filed, exact) else { continue };
                // Each restated period is a sighting of the same split, and narrows down when it was.
                match splits.last_mut().filter(|split| after < split.by) {
                    Some(split) if (split.ratio - ratio).abs() * Decimal::TEN < ratio.abs() => {
                        split.after = split.after.max(after)
                    }
                    Some(split) => {
                        let later =
                            Split { after: split.by, by, ratio: ratio.checked_div(split.ratio).unwrap_or(ratio) };
                        splits.push(later);
                    }
                    None => splits.push(Split { after, by, ratio }),
                }
            }
        }
        splits
    }
}
