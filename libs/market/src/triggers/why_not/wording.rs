//! Puts what became of events into words: one by one, or summed up for a ticker's day.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use deskhand_events::{
    Time,
    automation::{AutomationDefinition, Condition, Direction, Evidence, Source, Timeline, Trigger},
    market::{EventKind, Ticker, calendar::Phase},
};
use rust_decimal::{Decimal, RoundingStrategy};

use super::{Finding, Question, Verdict, retrace::Step};

/// Prices that end this long before the bell, or before now, are worth a mention.
const SILENCE: TimeDelta = TimeDelta::minutes(20);

pub(super) struct Wording<'a> {
    pub timeline: &'a Timeline,
    pub current: &'a AutomationDefinition,
    pub question: &'a Question,
}

impl Wording<'_> {
    pub fn of_event(&self, step: &Step) -> Finding {
        let reason = match (step.verdict, step.measure) {
            (Verdict::Met, _) => "it met the trigger".into(),
            (Verdict::Duplicate, _) => "it is a duplicate".into(),
            (Verdict::NotSaved | Verdict::NotFollowed, _) => format!("it came when {}", self.absence(step)),
            (Verdict::Unmet, Some(measure)) => {
                format!("the move is {} %, {}", shown(measure.percent()), self.needs(step))
            }
            (Verdict::Unmet | Verdict::NothingCame, _) => format!("{}{}", step.miss, self.as_it_stood(step)),
            (Verdict::OutsideHours, _) => format!("it is {}, and extended_hours was off", self.hours(step)),
            (Verdict::NotRearmed, _) => "it had crossed already, and had not re-armed".into(),
            (Verdict::NoClose, _) => "no previous close was known".into(),
            (Verdict::OutOfOrder, _) => "a later price had come before it".into(),
            (Verdict::Imported, _) => "it was imported as history, which fires nothing".into(),
        };
        let (ticker, event, movement) = (step.ticker, Evidence::copy(&step.event), step.measure.map(|it| it.report()));
        let evidence = Evidence { ticker, event, movement, source: String::new(), replay: true };
        let is_other_time = self.question.moment.is_some_and(|moment| moment != step.event.at());
        let time = if is_other_time { format!(" ({})", self.clock(ticker, step.event.at())) } else { String::new() };
        finding(step, format!("{}{time}: {reason}", evidence.describe()))
    }

    /// Each crossing, and a line for each other thing that became of the prices.
    pub fn of_day(&self, ticker: Ticker, steps: &[Step]) -> Vec<Finding> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        // An edit of the goal is no reason for another line.
        let starts = Vec::from_iter(self.timeline.editions.iter().map(|edition| edition.definition.describe()));
        for step in steps {
            let terms = step.edition.filter(|_| step.verdict != Verdict::Imported).map(|edition| &starts[edition]);
            groups.entry((step.verdict, terms)).or_default().push(step);
        }
        let has = |verdict| steps.iter().any(|step| step.verdict == verdict);
        let is_met = has(Verdict::Met) || has(Verdict::Duplicate);
        let mut findings = Vec::new();
        for ((verdict, _), group) in &groups {
            let step = group.iter().rev().max_by_key(|step| self.progress(step)).unwrap_or(&group[0]);
            let (is_all, count) = (group.len() == steps.len(), prices(group.len()));
            let (progress, time) = (self.progress(step).unwrap_or_default(), self.clock(ticker, step.event.at()));
            let text = match verdict {
                Verdict::Met | Verdict::Duplicate => {
                    findings.extend(group.iter().map(|step| self.of_event(step)));
                    continue;
                }
                Verdict::NotSaved | Verdict::NotFollowed => format!("{count} came when {}", self.absence(step)),
                Verdict::Unmet if !is_met => {
                    let side = if progress < Decimal::ZERO { " the other way" } else { "" };
                    format!("highest move {} %{side}, {}", shown(progress.abs()), self.needs(step))
                }
                Verdict::OutsideHours if progress >= self.condition(step).percent.unwrap_or_default() => {
                    format!("moved {} % {}, at {time}, but extended_hours was off", shown(progress), self.hours(step))
                }
                Verdict::OutsideHours if is_all => {
                    "prices outside regular hours only, and extended_hours was off".into()
                }
                Verdict::NotRearmed if !is_met => "it had crossed already, and had not re-armed".into(),
                Verdict::NoClose if is_all => "no previous close".into(),
                Verdict::NoClose => format!("{count} from {time} came when no previous close was known"),
                Verdict::OutOfOrder => format!("{count} from {time} came after a later one, and did not count"),
                // A feed records each day's close as history.
                Verdict::Imported
                    if is_all || (!is_met && group.iter().any(|it| it.event.kind() == EventKind::Price)) =>
                {
                    format!("{count} came as imported history, which fires nothing")
                }
                _ => continue,
            };
            findings.push(finding(step, format!("{ticker}: {text}")));
        }
        findings.extend(self.silence(ticker, steps));
        findings
    }

    pub fn no_prices(&self, ticker: Ticker) -> Finding {
        let (start, end) = self.question.day(self.current.zone_of(Some(ticker)));
        let venue = self.current.trigger.as_ref().map_or(ticker.venue(), |trigger| trigger.venue(ticker));
        let text = match self.question.moment {
            _ if self.question.event.is_some() => "no such event is on record".into(),
            _ if venue.day_of(start + (end - start) / 2).hours.is_none() => {
                "no prices, as its exchange was closed".into()
            }
            Some(moment) => format!("no prices by {} on this day", self.clock(ticker, moment)),
            None => "no prices on this day".into(),
        };
        nothing(Some(ticker), None, format!("{ticker}: {text}"))
    }

    pub fn no_stories(&self, source: Source) -> Finding {
        nothing(None, None, format!("no such event is on record under {} for the trigger's tickers", source.label()))
    }

    fn silence(&self, ticker: Ticker, steps: &[Step]) -> Option<Finding> {
        let last = steps.iter().filter(|step| step.verdict != Verdict::Imported).map(|step| step.event.at()).max()?;
        let (_, bell) = self.current.trigger.as_ref()?.venue(ticker).day_of(last).hours?;
        let text = format!("{ticker}: no prices since {}", self.clock(ticker, last));
        (bell.min(self.question.now) - last > SILENCE).then(|| nothing(Some(ticker), Some(last), text))
    }

    /// Why the trigger did not see the event at all.
    fn absence(&self, step: &Step) -> String {
        let moment = |at: Time| at.with_timezone(&self.current.zone_of(Some(step.ticker))).format("%F %R %Z");
        let Some(then) = step.edition.map(|edition| &self.timeline.editions[edition].definition) else {
            return format!(
                "the automation did not exist yet. It was saved at {}",
                moment(self.timeline.editions[0].at)
            );
        };
        let trigger = then.trigger.as_ref().filter(|trigger| Some(trigger.source) == Source::of(step.event.kind()));
        match trigger.and_then(|trigger| trigger.watchlist.as_ref().zip(self.timeline.list_of(trigger))) {
            Some((name, list)) => {
                let added = list
                    .next_change(step.ticker, step.arrived)
                    .map(|(at, _)| format!(". It was added at {}", moment(at)));
                format!("{} was not on watchlist {name}{}", step.ticker, added.unwrap_or_default())
            }
            None => format!("the automation waited for something else: {}", then.describe()),
        }
    }

    fn trigger(&self, step: &Step) -> Option<&Trigger> {
        self.timeline.editions[step.edition?].definition.trigger.as_ref()
    }

    fn condition(&self, step: &Step) -> Condition {
        self.trigger(step).map(|trigger| trigger.condition.clone()).unwrap_or_default()
    }

    /// How far the price went the wanted way.
    fn progress(&self, step: &Step) -> Option<Decimal> {
        Some(self.trigger(step)?.condition.direction.unwrap_or_default().progress(step.measure?.percent()))
    }

    fn needs(&self, step: &Step) -> String {
        let condition = self.condition(step);
        let way = match condition.direction.unwrap_or_default() {
            Direction::Up => "up",
            Direction::Down => "down",
            Direction::Either => "either way",
        };
        format!("needs {} % {way}{}", condition.percent.unwrap_or_default(), self.as_it_stood(step))
    }

    fn as_it_stood(&self, step: &Step) -> &'static str {
        let is_current = self.current.trigger.as_ref().is_some_and(|trigger| trigger.condition == self.condition(step));
        if is_current { "" } else { ", as the trigger then stood" }
    }

    fn hours(&self, step: &Step) -> &'static str {
        let at = step.event.at();
        match step.ticker.venue().day_of(at).phase(at) {
            Phase::BeforeOpen => "before the open",
            Phase::Closed => "on a day when its exchange was closed",
            Phase::Regular | Phase::AfterClose => "after the close",
        }
    }

    fn clock(&self, ticker: Ticker, at: Time) -> String {
        at.with_timezone(&self.current.zone_of(Some(ticker))).format("%R %Z").to_string()
    }
}

fn finding(step: &Step, text: String) -> Finding {
    let Step { ticker, verdict, .. } = *step;
    Finding { ticker: Some(ticker), at: Some(step.event.at()), matched: verdict == Verdict::Met, verdict, text }
}

fn nothing(ticker: Option<Ticker>, at: Option<Time>, text: String) -> Finding {
    Finding { ticker, at, matched: false, verdict: Verdict::NothingCame, text }
}

fn prices(count: usize) -> String {
    format!("{count} price{}", if count == 1 { "" } else { "s" })
}

/// Never rounded up, so that a near miss does not read as the threshold itself.
fn shown(percent: Decimal) -> Decimal {
    percent.round_dp_with_strategy(2, RoundingStrategy::ToZero).normalize()
}
