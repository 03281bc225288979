//! From a period's name to its value: as filed, or derived from periods that were filed on the same footing.

use chrono::{Months, TimeDelta};
use rust_decimal::{Decimal, RoundingStrategy};

use super::{
    Answer, NoFigure, Period, Span,
    books::{Asked, Standing},
    calendar::Year,
    lines::{Kind, Line},
    refuse,
};

type Found<T> = Result<Option<T>, NoFigure>;
/// Spans to add, or with `true` to subtract.
type Plan = Vec<(Span, bool)>;

impl<'a> Asked<'a> {
    pub fn answer(&self, period: Period) -> Found<Answer> {
        let calendar = &self.books.calendar;
        let at = |name, quarter| self.books.year(name, quarter).map(|year| year.map(|year| (year, quarter)));
        let found = match period {
            Period::Dates(span) => return self.filed(span, period.to_string()),
            Period::Year(name) => at(name, 4)?,
            Period::Quarter(name, quarter) | Period::YearToDate(name, quarter) | Period::TrailingTo(name, quarter) => {
                at(name, quarter)?
            }
            Period::Trailing | Period::Latest => calendar.latest(),
        };
        let Some(((year, quarter), end)) = found.and_then(|found| Some((found, found.0.end_of(found.1)?))) else {
            return Ok(None);
        };
        let name = match period {
            Period::Latest => Period::Quarter(year.name, quarter).to_string(),
            Period::Trailing => Period::TrailingTo(year.name, quarter).to_string(),
            _ => period.to_string(),
        };
        let span = match period {
            _ if self.line.kind == Kind::Balance => Some(Span::at(end)),
            Period::Quarter(..) | Period::Latest => year.quarter(quarter),
            Period::Trailing | Period::TrailingTo(..) if quarter < 4 => {
                let start = calendar.before(year).and_then(|before| before.end_of(quarter));
                start
                    .or(end.checked_sub_months(Months::new(12)))
                    .map(|start| Span::between(start + TimeDelta::days(1), end))
            }
            _ => year.to_date(quarter),
        };
        if let Some(answer) = span.map(|span| self.filed(span, name.clone())).transpose()?.flatten() {
            return Ok(Some(answer));
        }
        for plan in self.plans(period, year, quarter).into_iter().flatten() {
            let standings = plan.iter().map(|(span, _)| self.standing(*span)).collect::<Result<Option<Vec<_>>, _>>()?;
            if let Some(standings) = standings {
                return self.derived(&plan, &standings, name).map(Some);
            }
        }
        Ok(None)
    }

    fn filed(&self, span: Span, period: String) -> Found<Answer> {
        Ok(self.standing(span)?.map(|standing| Answer {
            value: standing.reading.value,
            unit: standing.reading.first().unit.to_string(),
            period,
            is_derived: false,
            notes: Vec::from_iter(standing.was.map(|was| format!("Restated: an earlier filing gave {was}."))),
            facts: self.reported(&standing),
        }))
    }

    fn plans(&self, period: Period, year: &Year, quarter: usize) -> [Option<Plan>; 2] {
        let quarters = |year: &Year, range: std::ops::RangeInclusive<usize>, is_subtracted| -> Option<Plan> {
            range.map(|quarter| Some((year.quarter(quarter)?, is_subtracted))).collect()
        };
        let to_date = |year: &Year, quarter, is_subtracted| Some(vec![(year.to_date(quarter)?, is_subtracted)]);
        let join =
            |parts: &[Option<Plan>]| parts.iter().cloned().collect::<Option<Vec<_>>>().map(|parts| parts.concat());
        match (period, self.books.calendar.before(year)) {
            _ if self.line.kind == Kind::Balance => [None, None],
            (Period::Quarter(..) | Period::Latest, _) if quarter > 1 => [
                join(&[to_date(year, quarter, false), to_date(year, quarter - 1, true)]),
                join(&[to_date(year, quarter, false), quarters(year, 1..=quarter - 1, true)]),
            ],
            (Period::Trailing | Period::TrailingTo(..), Some(before)) if quarter < 4 => [
                join(&[to_date(before, 4, false), to_date(year, quarter, false), to_date(before, quarter, true)]),
                join(&[
                    to_date(before, 4, false),
                    quarters(year, 1..=quarter, false),
                    quarters(before, 1..=quarter, true),
                ]),
            ],
            (Period::YearToDate(..), _) => [quarters(year, 1..=quarter, false), None],
            _ => [None, None],
        }
    }

    fn derived(&self, plan: &Plan, standings: &[Standing], period: String) -> Result<Answer, NoFigure> {
        let names = plan.iter().map(|(span, is_subtracted)| {
            format!("{} {}", if *is_subtracted { '-' } else { '+' }, self.books.calendar.period_of(*span))
        });
        let how = Vec::from_iter(names).join(" ").split_off(2);
        let value = total(plan, standings.iter().map(|standing| standing.reading.value));
        let unit = &standings[0].reading.first().unit;
        let obstacle = match self.line.kind {
            Kind::Average => Some("it does not add up over time".into()),
            _ if standings.iter().any(|standing| standing.reading.first().unit != *unit) => {
                Some("the currency changed".into())
            }
            Kind::PerShare => self.per_share_obstacle(plan, standings, value),
            _ => None,
        };
        if let Some(obstacle) = obstacle.or_else(|| self.restatement_between(standings)) {
            let (company, line) = (self.books.name, &self.line.name);
            return refuse(format!(
                "{company} filed no {line} for {period}, and {how} would be unsound: {obstacle}. Ask for those periods, or use \
                 cited() on the earnings release."
            ));
        }
        let facts = standings.iter().flat_map(|standing| self.reported(standing)).collect();
        let notes = vec![format!("Derived: {how}.")];
        Ok(Answer { value, unit: unit.to_string(), period, is_derived: true, notes, facts })
    }

    /// Two values are on one footing if both stood at some time. Otherwise the later one must not come from a recast
    /// of the line, such as for a business sold, that the earlier one missed.
    fn restatement_between(&self, standings: &[Standing]) -> Option<String> {
        let pairs = standings.iter().flat_map(|earlier| standings.iter().map(move |later| (earlier, later)));
        let recast = pairs.filter(|(earlier, later)| earlier.entry < later.since).find_map(|(earlier, later)| {
            let recast = (earlier.entry + 1..=later.since).find(|at| self.restates(*at))?;
            // Each report in the year after a recast restates its own comparatives, so those are one event.
            let is_same_recast = self.restates(earlier.entry) && later.was.is_none_or(|_| earlier.was.is_some());
            (!is_same_recast).then_some(recast)
        })?;
        Some(format!(
            "{} restated this line, and not all of them have been filed again",
            self.books.entries[recast].source()
        ))
    }

    fn restates(&self, entry: usize) -> bool {
        let source = self.books.entries[entry].source();
        self.books.entries[entry].report.spans.iter().any(|(span, _)| {
            let standing = self.standing_among(*span, entry + 1).ok().flatten();
            standing
                .is_some_and(|standing| standing.was.is_some() && self.books.entries[standing.since].source() == source)
        })
    }

    /// Earnings per share add up only while the number of shares holds still. So a sum must agree with the period's
    /// income over its shares: to the cent for a quarter, whose true figure the company has published.
    fn per_share_obstacle(&self, plan: &Plan, standings: &[Standing], value: Decimal) -> Option<String> {
        let filed: Vec<_> = standings.iter().filter_map(|standing| self.books.entries[standing.entry].filed).collect();
        let splits = self.books.splits();
        if let Some(split) = splits.iter().find(|split| filed.iter().any(|day| split.may_part(filed[0], *day))) {
            return Some(format!("they lie across a {split}"));
        }
        let beside = |line: &str, weigh: fn(Span) -> Decimal| {
            let values = plan.iter().zip(standings).map(|((span, _), standing)| {
                let reading =
                    self.books.entries[standing.entry].report.read(Line::named(line).ok()?, *span, None).ok()??;
                Some(reading.value * weigh(*span))
            });
            Some(total(plan, values.collect::<Option<Vec<_>>>()?))
        };
        let days = total(plan, plan.iter().map(|(span, _)| span.days().into()));
        let agrees = || {
            let shares = beside("shares_diluted", |span| span.days().into())?.checked_div(days)?;
            let direct = beside("net_income", |_| Decimal::ONE)?.checked_div(shares)?;
            let whole = self.books.entries[standings[0].entry]
                .report
                .read(Line::named("shares_diluted").ok()?, plan[0].0, None)
                .ok()??;
            let holds_still = (shares - whole.value).abs() * Decimal::from(50) <= whole.value;
            Some(match days > Decimal::from(350) {
                true => (direct - value).abs() <= (value.abs() / Decimal::ONE_HUNDRED).max(Decimal::new(15, 3)),
                false => {
                    holds_still && direct.round_dp_with_strategy(2, RoundingStrategy::MidpointAwayFromZero) == value
                }
            })
        };
        (agrees() != Some(true)).then(|| "it is not what the period's income and shares give".into())
    }
}

fn total(plan: &Plan, values: impl IntoIterator<Item = Decimal>) -> Decimal {
    plan.iter().zip(values).map(|((_, is_subtracted), value)| if *is_subtracted { -value } else { value }).sum()
}
