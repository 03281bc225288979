//! Answers "why did this not fire?" by showing the recorded events to the matcher again.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use deskhand_events::{
    Refusal, Time,
    automation::{AutomationDefinition, Direction, Evidence, Period, Place, Source},
    market::{MarketEvent, Ticker, calendar::Day},
};
use rust_decimal::{Decimal, RoundingStrategy};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Hit, Watch,
    book::Reading,
    rehearsal::{run_over_record, trial_stream},
    watch::texts,
};
use crate::Market;

const MAX_FINDINGS: usize = 200;
/// Prices that end this long before the bell, or before now, are worth a mention.
const SILENCE: TimeDelta = TimeDelta::minutes(20);

pub struct Question {
    pub period: Period,
    /// Asks about the event with this id alone.
    pub event: Option<String>,
    /// Prices are then explained one by one, and not summed up.
    pub is_one_event: bool,
    pub now: Time,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub ticker: Option<Ticker>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
    /// The trigger was met here. What came of that is in the receipts.
    pub matched: bool,
    pub text: String,
}

/// One ticker's prices in the period.
#[derive(Default)]
struct Prices {
    /// The furthest move the wanted way, in the hours that count.
    furthest: Option<(Decimal, Time)>,
    had_close: bool,
    matched: bool,
    last: Time,
}

/// It blocks while it reads the record.
pub fn explain(
    market: &Market,
    definition: &AutomationDefinition,
    tickers: &BTreeSet<Ticker>,
    question: &Question,
) -> Result<Vec<Finding>, Refusal> {
    let Some(watch) = Watch::new(&trial_stream(), definition, Place::default()) else { return Ok(Vec::new()) };
    let asks_of_one = question.is_one_event;
    let (mut findings, mut days) = (Vec::new(), BTreeMap::<Ticker, Prices>::new());
    run_over_record(market, definition, tickers, question.period, |matcher, event, hit| {
        let is_asked = question.event.as_deref().is_none_or(|id| event.id() == Some(id));
        let Some(&ticker) = event.tickers().iter().find(|ticker| is_asked && tickers.contains(ticker)) else { return };
        let reading = matcher.last_reading();
        if let Some(reading) = reading.filter(|_| !asks_of_one) {
            days.entry(ticker).or_default().note(&watch, event.at(), reading, hit.is_some());
        }
        if findings.len() < MAX_FINDINGS && (asks_of_one || reading.is_none() || hit.is_some()) {
            findings.push(of_event(&watch, ticker, event, reading, hit));
        }
    })?;
    findings.extend(days.iter().flat_map(|(ticker, prices)| prices.findings(&watch, *ticker, question.now)));
    let plain = |ticker, text| Finding { ticker, at: None, matched: false, text };
    if watch.trigger.source == Source::PriceMove && !asks_of_one {
        let silent = tickers.iter().filter(|ticker| !days.contains_key(ticker));
        findings.extend(silent.map(|&ticker| plain(Some(ticker), format!("{ticker}: no prices on this day"))));
    }
    if findings.is_empty() {
        let source = watch.trigger.source.label();
        findings.push(plain(None, format!("no such event is on record under {source} for the trigger's tickers")));
    }
    findings.truncate(MAX_FINDINGS);
    Ok(findings)
}

fn of_event(watch: &Watch, ticker: Ticker, event: &MarketEvent, reading: Option<Reading>, hit: Option<Hit>) -> Finding {
    let verdict = match (&hit, reading) {
        (Some(Hit { duplicate: true, .. }), _) => "it is a duplicate".into(),
        (Some(_), _) => "it met the trigger".into(),
        (None, None) => watch.miss(event, &texts(event)).unwrap_or_default().into(),
        (None, Some(Reading::OutOfOrder)) => "a later price was already known".into(),
        (None, Some(Reading::NoClose)) => "no previous close".into(),
        (None, Some(Reading::Moved(measure))) => match progress(watch, reading) {
            None => "outside regular hours, and extended_hours is off".into(),
            Some(progress) if progress >= watch.threshold() => "it had crossed already, and had not re-armed".into(),
            Some(_) => format!("the move is {} %, needs {}", shown(measure.percent()), needs(watch)),
        },
    };
    let movement = if let Some(Reading::Moved(measure)) = reading { Some(measure.report()) } else { None };
    let evidence = Evidence { ticker, event: Evidence::copy(event), movement, source: String::new(), replay: true };
    let (text, matched) = (format!("{}: {verdict}", evidence.describe()), hit.is_some_and(|hit| !hit.duplicate));
    Finding { ticker: Some(ticker), at: Some(event.at()), matched, text }
}

/// How far the price went the wanted way, if its hour counts.
fn progress(watch: &Watch, reading: Option<Reading>) -> Option<Decimal> {
    let (Some(Reading::Moved(measure)), condition) = (reading, &watch.trigger.condition) else { return None };
    let counts = measure.regular_hours || condition.counts_extended_hours();
    counts.then(|| condition.direction.unwrap_or_default().progress(measure.percent()))
}

/// Never rounded up, so that a near miss does not read as the threshold itself.
fn shown(percent: Decimal) -> Decimal {
    percent.round_dp_with_strategy(2, RoundingStrategy::ToZero).normalize()
}

fn needs(watch: &Watch) -> String {
    let way = match watch.trigger.condition.direction.unwrap_or_default() {
        Direction::Up => "up",
        Direction::Down => "down",
        Direction::Either => "either way",
    };
    format!("{} % {way}", watch.threshold())
}

impl Prices {
    fn note(&mut self, watch: &Watch, at: Time, reading: Reading, matched: bool) {
        self.had_close |= matches!(reading, Reading::Moved(_));
        self.matched |= matched;
        self.last = at;
        if let Some(progress) = progress(watch, Some(reading))
            && self.furthest.is_none_or(|(furthest, _)| progress > furthest)
        {
            self.furthest = Some((progress, at));
        }
    }

    fn findings(&self, watch: &Watch, ticker: Ticker, now: Time) -> impl Iterator<Item = Finding> + use<> {
        let shortfall = match self.furthest {
            _ if self.matched => None,
            Some((furthest, at)) => {
                let side = if furthest < Decimal::ZERO { " the other way" } else { "" };
                Some((Some(at), format!("highest move {} %{side}, needs {}", shown(furthest.abs()), needs(watch))))
            }
            None if self.had_close => {
                Some((None, "prices outside regular hours only, and extended_hours is off".into()))
            }
            None => Some((None, "no previous close".into())),
        };
        let is_silent = Day::of(self.last).hours.is_some_and(|(_, bell)| bell.min(now) - self.last > SILENCE);
        let since = self.last.with_timezone(&watch.trigger.zone()).format("%H:%M %Z");
        let silence = is_silent.then(|| (Some(self.last), format!("no prices since {since}")));
        let finding =
            move |(at, text)| Finding { ticker: Some(ticker), at, matched: false, text: format!("{ticker}: {text}") };
        shortfall.into_iter().chain(silence).map(finding)
    }
}
