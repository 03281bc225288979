//! Answers "why did this not fire?" from the events as they came, and the automation as it then was.

mod retrace;
#[cfg(test)]
mod tests;
mod wording;

use std::{collections::BTreeSet, ops::ControlFlow};

use chrono::{NaiveDate, TimeDelta};
use chrono_tz::Tz;
use deskhand_events::{
    Refusal, Time,
    automation::{Source, Timeline, start_of_day},
    market::{EventKind, Ticker},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::{
    retrace::{Step, retrace},
    wording::Wording,
};
use crate::{Market, Scan};

/// One more is given if there are more.
pub const MAX_FINDINGS: usize = 2000;

#[derive(Clone, Default)]
pub struct Question {
    /// On each ticker's own exchange. The default is the day of `moment`, or else today.
    pub date: Option<NaiveDate>,
    /// Asks about the events at this time, or else in the minute after it, or else the last one before it.
    pub moment: Option<Time>,
    /// Asks about the event with this id alone.
    pub event: Option<String>,
    pub now: Time,
}

impl Question {
    /// The start and the end of its day.
    pub fn day(&self, zone: Tz) -> (Time, Time) {
        let date = self.date.unwrap_or_else(|| self.moment.unwrap_or(self.now).with_timezone(&zone).date_naive());
        (start_of_day(date, zone), start_of_day(date + TimeDelta::days(1), zone))
    }

    /// The same question, of the time at which its event is on record.
    pub fn placed(self, market: &Market, source: Source, tickers: &BTreeSet<Ticker>) -> Result<Self, Refusal> {
        let mut moment = self.moment;
        if self.event.is_some() && self.date.is_none() && moment.is_none() {
            let kinds = source.kinds().into_iter().filter(|kind| *kind != EventKind::Price);
            let scan = Scan { tickers: tickers.iter().copied().collect(), kinds: kinds.collect(), ..Scan::default() };
            market.scan(&scan, |event| {
                moment = (event.id() == self.event.as_deref()).then(|| event.at());
                if moment.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })?;
        }
        Ok(Self { moment, ..self })
    }

    fn narrow(&self, steps: &mut Vec<Step>) {
        steps.retain(|step| self.event.is_none() || step.event.id() == self.event.as_deref());
        let Some(moment) = self.moment else { return };
        let times = || steps.iter().map(|step| step.event.at());
        let minute = moment..moment + TimeDelta::minutes(1);
        let last = times().filter(|at| *at <= moment).max();
        let takes_minute = last != Some(moment) && times().any(|at| minute.contains(&at));
        steps.retain(
            |step| if takes_minute { minute.contains(&step.event.at()) } else { Some(step.event.at()) == last },
        );
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FindingVerdict)]
pub enum Verdict {
    /// What came of that is in the receipts.
    Met,
    Duplicate,
    /// It came before the automation was first saved.
    NotSaved,
    /// The trigger then waited for another source, or did not follow the ticker.
    NotFollowed,
    /// The move was too small, or the story not of the kind.
    Unmet,
    OutsideHours,
    NotRearmed,
    NoClose,
    OutOfOrder,
    Imported,
    NothingCame,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub ticker: Option<Ticker>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
    /// The trigger was met here. What came of that is in the receipts.
    pub matched: bool,
    pub verdict: Verdict,
    pub text: String,
}

/// It blocks while it reads the record.
pub fn explain(
    market: &Market,
    timeline: &Timeline,
    source: Source,
    tickers: &BTreeSet<Ticker>,
    question: &Question,
) -> Result<Vec<Finding>, Refusal> {
    let Some(current) = timeline.editions.last().map(|edition| &edition.definition) else { return Ok(Vec::new()) };
    let (wording, tickers) = (Wording { timeline, current, question }, Vec::from_iter(tickers.iter().copied()));
    let steps_of = |tickers: &[Ticker]| -> Result<_, Refusal> {
        let day = |ticker| question.day(current.zone_of(Some(ticker)));
        let mut steps = retrace(market, timeline, source, tickers, day)?;
        question.narrow(&mut steps);
        Ok(steps)
    };
    let mut findings = Vec::new();
    if source == Source::PriceMove {
        // One by one, so that only one ticker's day is in memory.
        for &ticker in &tickers {
            let steps = steps_of(&[ticker])?;
            match question.moment.is_some() || question.event.is_some() {
                _ if steps.is_empty() => findings.push(wording.no_prices(ticker)),
                true => findings.extend(steps.iter().map(|step| wording.of_event(step))),
                false => findings.extend(wording.of_day(ticker, &steps)),
            }
            if findings.len() > MAX_FINDINGS {
                break;
            }
        }
    } else {
        // All at once, since one story can be about several.
        findings.extend(steps_of(&tickers)?.iter().take(MAX_FINDINGS + 1).map(|step| wording.of_event(step)));
        findings.extend(findings.is_empty().then(|| wording.no_stories(source)));
    }
    findings.truncate(MAX_FINDINGS + 1);
    Ok(findings)
}
