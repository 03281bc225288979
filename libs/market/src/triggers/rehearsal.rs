//! Runs an automation over the past, or a schedule over any period, without starting anything.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Kind, Name, Refusal, StreamId, Time,
    automation::{AutomationDefinition, DailyCaps, Evidence, Move, Outcome, Period, Place, Schedule, Source},
    market::{EventKind, MarketEvent, Mode, Split, Ticker, calendar},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Arrival, Hit, Matcher, PriceHistory, Watch};
use crate::{Close, Market, Scan};

/// The most firings, and the most skips, that are listed. All are counted.
const MAX_LISTED: usize = 10_000;
const MAX_SCHEDULED: usize = 100_000;
const DEFAULT_SCHEDULE_PERIOD: TimeDelta = TimeDelta::days(30);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Rehearsal {
    /// When it would have fired, had its target always been free. The first 10,000.
    pub firings: Vec<RehearsedFiring>,
    /// What the daily caps would have skipped, and the duplicates. The first 10,000.
    pub skipped: Vec<RehearsedFiring>,
    pub firing_count: u64,
    pub skipped_count: u64,
    /// The recorded events that were read.
    pub events: u64,
    /// The budget, times the firings. Without a budget there is no bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_credits: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RehearsedFiring {
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ticker: Option<Ticker>,
    #[serde(rename = "move", skip_serializing_if = "Option::is_none")]
    pub movement: Option<Move>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl Rehearsal {
    fn add(&mut self, firing: RehearsedFiring) {
        let (list, count) = match firing.outcome {
            Outcome::Fired => (&mut self.firings, &mut self.firing_count),
            _ => (&mut self.skipped, &mut self.skipped_count),
        };
        *count += 1;
        if list.len() < MAX_LISTED {
            list.push(firing);
        }
    }

    fn priced(self, budget: Option<u64>) -> Self {
        Self { max_credits: budget.map(|budget| budget.saturating_mul(self.firing_count)), ..self }
    }
}

/// An open period starts `now` and lasts thirty days. An interval is counted from `anchor`.
pub fn rehearse_schedule(
    schedule: &Schedule,
    budget: Option<u64>,
    anchor: Time,
    period: Period,
    now: Time,
) -> Result<Rehearsal, Refusal> {
    let from = period.from.unwrap_or(period.to.filter(|to| *to <= now).map_or(now, |to| to - DEFAULT_SCHEDULE_PERIOD));
    let usual_end = if schedule.at.is_some() { Time::MAX_UTC } else { from + DEFAULT_SCHEDULE_PERIOD };
    let to = period.to.unwrap_or(usual_end);
    let mut rehearsal = Rehearsal::default();
    for (count, at) in schedule.times(anchor, from - TimeDelta::nanoseconds(1)).take_while(|at| *at < to).enumerate() {
        if count == MAX_SCHEDULED {
            let detail = format!("The schedule is due over {MAX_SCHEDULED} times in this period. Narrow from and to.");
            return Err(Refusal::invalid(detail));
        }
        rehearsal.add(RehearsedFiring { at, outcome: Outcome::Fired, ticker: None, movement: None, cause: None });
    }
    Ok(rehearsal.priced(budget))
}

/// It blocks while it reads the record.
pub fn rehearse_trigger(
    market: &Market,
    definition: &AutomationDefinition,
    tickers: &BTreeSet<Ticker>,
    period: Period,
) -> Result<Rehearsal, Refusal> {
    let (mut rehearsal, mut caps) = (Rehearsal::default(), DailyCaps::default());
    run_over_record(market, definition, tickers, period, |_, event, hit| {
        rehearsal.events += 1;
        let Some(Hit { watch, ticker, movement, duplicate }) = hit else { return };
        let (at, day) = (event.at(), definition.day_of(event.at()));
        let outcome = match caps.reached(&watch.trigger, day, Some(ticker)) {
            _ if duplicate => Outcome::Duplicate,
            Some(_) => Outcome::DailyCap,
            None => {
                caps.count(day, Some(ticker));
                Outcome::Fired
            }
        };
        let evidence = Evidence { ticker, event: Evidence::copy(event), movement, source: String::new(), replay: true };
        let cause = Some(evidence.describe());
        rehearsal.add(RehearsedFiring { at, outcome, ticker: Some(ticker), movement: evidence.movement, cause });
    })?;
    Ok(rehearsal.priced(definition.budget))
}

/// Replays the record through a matcher that holds this one trigger, and shows `visit` each event of the period.
pub(super) fn run_over_record(
    market: &Market,
    definition: &AutomationDefinition,
    tickers: &BTreeSet<Ticker>,
    period: Period,
    mut visit: impl FnMut(&Matcher, &MarketEvent, Option<Hit>),
) -> Result<(), Refusal> {
    let Some(trigger) = definition.trigger.as_ref().filter(|_| !tickers.is_empty()) else { return Ok(()) };
    let (stream, mut matcher) = (trial_stream(), Matcher::default());
    matcher.set(&stream, Watch::new(&stream, definition, Place::default()));
    if let Some(watchlist) = &trigger.watchlist {
        matcher.set_watchlist(&stream.project, watchlist, tickers.clone());
    }
    // Matching starts early, so that the period's crossings and duplicates are as they would have been. Another
    // exchange's previous close is not on record, and may lie before a long weekend.
    let warm_up = TimeDelta::days(if trigger.zone() == calendar::ZONE { 1 } else { 5 });
    let scan = Scan {
        tickers: tickers.iter().copied().collect(),
        kinds: EventKind::ALL.into_iter().filter(|kind| Source::of(*kind) == Some(trigger.source)).collect(),
        from: period.from.map(|from| from - warm_up),
        to: period.to,
    };
    let history = Past::read(market, trigger.source, &scan.tickers)?;
    let (mut hits, mut outcome) = (Vec::new(), Ok(()));
    market.scan(&scan, |event| {
        let arrival = Arrival { at: event.at(), mode: Mode::Replay, batch: None };
        outcome = matcher.observe(&event, &arrival, &history, &mut hits);
        let hit = hits.pop();
        if period.from.is_none_or(|from| from <= event.at()) {
            visit(&matcher, &event, hit);
        }
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome
}

/// The record, with its few splits read once and not for each day.
struct Past<'a> {
    market: &'a Market,
    splits: BTreeMap<Ticker, Vec<(NaiveDate, Split)>>,
}

impl<'a> Past<'a> {
    fn read(market: &'a Market, source: Source, tickers: &[Ticker]) -> Result<Self, Refusal> {
        let kinds = Vec::from_iter((source == Source::PriceMove).then_some(EventKind::Split));
        let mut splits = BTreeMap::<_, Vec<_>>::new();
        market.scan(&Scan { tickers: tickers.into(), kinds, from: None, to: None }, |event| {
            if let MarketEvent::Split(split) = event {
                splits.entry(split.ticker).or_default().push((calendar::date_of(split.at), split));
            }
            ControlFlow::Continue(())
        })?;
        Ok(Self { market, splits })
    }
}

impl PriceHistory for Past<'_> {
    fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, Refusal> {
        self.market.previous_close(ticker, date)
    }

    fn splits(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Vec<Split>, Refusal> {
        let all = self.splits.get(&ticker).into_iter().flatten();
        Ok(all.filter(|(date, _)| after < *date && *date <= through).map(|(_, split)| split.clone()).collect())
    }
}

pub(super) fn trial_stream() -> StreamId {
    StreamId::new(&StreamId::workspace_scope(), Kind::Automation, Name::fixed("trial"))
}
