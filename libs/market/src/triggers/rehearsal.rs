//! Runs an automation over the past, or a schedule over any period, without starting anything.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use chrono::{NaiveDate, TimeDelta};
use deskhand_events::{
    Kind, Name, Refusal, StreamId, Time,
    automation::{
        AutomationDefinition, DailyCaps, Evidence, Move, Outcome, Period, Place, Schedule, Source, Trigger, WhenBusy,
    },
    market::{EventKind, MarketEvent, Mode, Ticker, calendar},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Arrival, Hit, Matcher, PriceHistory, Watch};
use crate::{Adjustments, Close, Market, Record, Scan};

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
    /// The times of the first and the last event that were read, or the ends of a schedule's period.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub from: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub to: Option<Time>,
    /// Where what really happens may differ, and what is left out.
    #[serde(default)]
    pub assumptions: Vec<String>,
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

    fn concluded(mut self, definition: &AutomationDefinition) -> Self {
        let busy = match definition.when_busy() {
            WhenBusy::Skip => "is skipped".into(),
            WhenBusy::Queue => format!("waits its turn, for up to {}", definition.lateness_in_queue()),
        };
        self.assumptions.push(format!("It takes the agent to be free each time. A firing that finds it busy {busy}."));
        if definition.trigger.is_some() {
            self.assumptions.push("It takes each recorded event to arrive on time and in order.".into());
        }
        if self.firing_count.max(self.skipped_count) > MAX_LISTED as u64 {
            self.assumptions.push(format!("Only the first {MAX_LISTED} are listed. Narrow the dates for the rest."));
        }
        Self { max_credits: definition.budget.map(|budget| budget.saturating_mul(self.firing_count)), ..self }
    }
}

/// An open period starts `now` and lasts thirty days. An interval is counted from `anchor`.
pub fn rehearse_schedule(
    definition: &AutomationDefinition,
    schedule: &Schedule,
    anchor: Time,
    period: Period,
    now: Time,
) -> Result<Rehearsal, Refusal> {
    let from = period.from.unwrap_or(period.to.filter(|to| *to <= now).map_or(now, |to| to - DEFAULT_SCHEDULE_PERIOD));
    let usual_end = if schedule.at.is_some() { Time::MAX_UTC } else { from + DEFAULT_SCHEDULE_PERIOD };
    let to = period.to.unwrap_or(usual_end);
    let mut rehearsal = Rehearsal { from: Some(from), to: (to != Time::MAX_UTC).then_some(to), ..Rehearsal::default() };
    for (count, at) in schedule.times(anchor, from - TimeDelta::nanoseconds(1)).take_while(|at| *at < to).enumerate() {
        if count == MAX_SCHEDULED {
            let detail = format!("The schedule is due over {MAX_SCHEDULED} times in this period. Narrow from and to.");
            return Err(Refusal::invalid(detail));
        }
        rehearsal.add(RehearsedFiring { at, outcome: Outcome::Fired, ticker: None, movement: None, cause: None });
    }
    Ok(rehearsal.concluded(definition))
}

/// It blocks while it reads the record.
pub fn rehearse_trigger(
    market: &Market,
    definition: &AutomationDefinition,
    tickers: &BTreeSet<Ticker>,
    period: Period,
) -> Result<Rehearsal, Refusal> {
    let (mut rehearsal, mut caps) = (Rehearsal::default(), DailyCaps::default());
    let mut unheard = tickers.clone();
    run_over_record(market, definition, tickers, period, |event, hit| {
        (rehearsal.from, rehearsal.to) = (rehearsal.from.or(Some(event.at())), Some(event.at()));
        rehearsal.events += 1;
        for ticker in event.tickers() {
            unheard.remove(ticker);
        }
        let Some(Hit { watch, ticker, movement, duplicate }) = hit else { return };
        let (at, day) = (event.at(), definition.day_of(event.at(), Some(ticker)));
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
    if definition.trigger.as_ref().is_some_and(|trigger| trigger.source == Source::NoteChanged) {
        rehearsal.assumptions.push("Past changes of notes are not rehearsed.".into());
    } else if !unheard.is_empty() {
        rehearsal.assumptions.push(format!("Nothing is recorded in this period for {}.", some_of(unheard)));
    }
    Ok(rehearsal.concluded(definition))
}

/// Replays the record through a matcher that holds this one trigger, and shows `visit` each event of the period.
fn run_over_record(
    market: &Market,
    definition: &AutomationDefinition,
    tickers: &BTreeSet<Ticker>,
    period: Period,
    mut visit: impl FnMut(&MarketEvent, Option<Hit>),
) -> Result<(), Refusal> {
    let Some(trigger) = definition.trigger.as_ref().filter(|_| !tickers.is_empty()) else { return Ok(()) };
    let (stream, mut matcher) = (trial_stream(), Matcher::default());
    matcher.set(&stream, Watch::new(&stream, definition, Place::default()));
    if let Some(watchlist) = &trigger.watchlist {
        matcher.set_watchlist(&stream.project, watchlist, tickers.clone());
    }
    let scan = Scan {
        tickers: tickers.iter().copied().collect(),
        kinds: trigger.source.kinds(),
        from: period.from.map(|from| from - warm_up(trigger)),
        to: period.to,
    };
    let history = Past::read(market, trigger.source, &scan.tickers)?;
    let (mut hits, mut outcome) = (Vec::new(), Ok(()));
    market.scan(&scan, |event| {
        let arrival = Arrival { at: event.at(), mode: Mode::Replay, batch: None };
        outcome = matcher.observe(&event, &arrival, &history, &mut hits);
        let hit = hits.pop();
        if period.from.is_none_or(|from| from <= event.at()) {
            visit(&event, hit);
        }
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome
}

/// Matching starts early, so that a period's crossings and duplicates are as they would have been. In a zone that
/// the trigger states, the previous close is not on record, and may lie before a long weekend.
pub(super) fn warm_up(trigger: &Trigger) -> TimeDelta {
    TimeDelta::days(if trigger.home_zone() == calendar::ZONE { 1 } else { 5 })
}

/// The first few by name, and the rest by their number.
pub fn some_of(tickers: impl IntoIterator<Item = Ticker>) -> String {
    const NAMED: usize = 10;
    let mut tickers = tickers.into_iter();
    let named = Vec::from_iter(tickers.by_ref().take(NAMED).map(|ticker| ticker.to_string())).join(", ");
    match tickers.count() {
        0 => named,
        others => format!("{named} and {others} more"),
    }
}

/// The record, with its few splits and dividends read once and not for each day.
struct Past<'a> {
    record: Record<'a>,
    adjustments: BTreeMap<Ticker, Vec<(NaiveDate, MarketEvent)>>,
}

impl<'a> Past<'a> {
    fn read(market: &'a Market, source: Source, tickers: &[Ticker]) -> Result<Self, Refusal> {
        let kinds = EventKind::ALL.into_iter().filter(|kind| source == Source::PriceMove && kind.adjusts_close());
        let mut adjustments = BTreeMap::<_, Vec<_>>::new();
        market.scan(&Scan { tickers: tickers.into(), kinds: kinds.collect(), from: None, to: None }, |event| {
            let ticker = event.tickers()[0];
            adjustments.entry(ticker).or_default().push((ticker.venue().date_of(event.at()), event));
            ControlFlow::Continue(())
        })?;
        Ok(Self { record: market.record(), adjustments })
    }
}

impl PriceHistory for Past<'_> {
    fn previous_close(&self, ticker: Ticker, date: NaiveDate) -> Result<Option<Close>, Refusal> {
        self.record.previous_close(ticker, date)
    }

    fn adjustments(&self, ticker: Ticker, after: NaiveDate, through: NaiveDate) -> Result<Adjustments, Refusal> {
        let (all, mut found) = (self.adjustments.get(&ticker).into_iter().flatten(), Adjustments::default());
        found.extend(all.filter(|(date, _)| after < *date && *date <= through).map(|(_, event)| event.clone()));
        Ok(found)
    }
}

pub(super) fn trial_stream() -> StreamId {
    StreamId::new(&StreamId::workspace_scope(), Kind::Automation, Name::fixed("trial"))
}
