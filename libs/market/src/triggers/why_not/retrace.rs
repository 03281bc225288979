//! Shows a matcher the recorded events again: in their order of arrival, each with the trigger and the closes that
//! there were when it came.

use std::collections::{BTreeSet, HashSet};

use chrono::TimeDelta;
use deskhand_events::{
    Refusal, Time,
    automation::{Source, Timeline, Trigger},
    market::{EventKind, MarketEvent, Mode, Ticker},
};

use super::Verdict;
use crate::{
    Market, Scan,
    store::Arrived,
    triggers::{
        Arrival, Hit, Matcher, Watch,
        book::Reading,
        measure::Measure,
        rehearsal::{trial_stream, warm_up},
        watch::texts,
    },
};

/// How much later than a day a price may be dated, and still be found to have put that day's prices out of order.
const LOOK_AHEAD: TimeDelta = TimeDelta::days(7);

/// What became of one event, one time that it came.
pub(super) struct Step {
    pub event: MarketEvent,
    pub ticker: Ticker,
    pub arrived: Time,
    pub verdict: Verdict,
    /// Its place in the timeline.
    pub edition: Option<usize>,
    pub measure: Option<Measure>,
    /// What a story lacks.
    pub miss: &'static str,
}

/// The steps of the events that fall within `day` of one of their tickers.
pub(super) fn retrace(
    market: &Market,
    timeline: &Timeline,
    source: Source,
    tickers: &[Ticker],
    day: impl Fn(Ticker) -> (Time, Time),
) -> Result<Vec<Step>, Refusal> {
    let days = || tickers.iter().map(|ticker| day(*ticker));
    let Some((from, to)) = days().map(|day| day.0).min().zip(days().map(|day| day.1).max()) else {
        return Ok(Vec::new());
    };
    let mut scan = Scan { tickers: tickers.into(), kinds: source.kinds(), from: Some(from), to: Some(to) };
    let Some(last) = market.arrivals(&scan, u64::MAX)?.last().map(|last| last.batch) else { return Ok(Vec::new()) };
    let triggers = timeline.editions.iter().filter_map(|edition| edition.definition.trigger.as_ref());
    let start = from - triggers.map(warm_up).max().unwrap_or_default();
    scan.from = Some(start);
    if source == Source::PriceMove {
        scan.to = Some(to + LOOK_AHEAD);
        scan.kinds.extend([EventKind::Split, EventKind::Dividend]);
    }
    let arrivals = market.arrivals(&scan, last)?;
    let mut revisions = match (source, arrivals.first()) {
        (Source::PriceMove, Some(first)) => market.revisions(tickers[0], start, first.batch..=last)?,
        _ => BTreeSet::new(),
    };
    let (mut trial, mut steps) =
        (Trial { timeline, matcher: Matcher::default(), shown: None, watch: None }, Vec::new());
    for arrived in arrivals {
        while revisions.first().is_some_and(|batch| *batch <= arrived.batch) {
            revisions.pop_first();
            trial.matcher.distrust(tickers[0]);
        }
        let is_asked = |ticker: &&Ticker| {
            tickers.binary_search(ticker).is_ok() && (day(**ticker).0..day(**ticker).1).contains(&arrived.event.at())
        };
        let asked = arrived.event.tickers().iter().find(is_asked).copied();
        let step = trial.take(market, arrived, asked)?;
        steps.extend(step.filter(|step| !step.event.kind().adjusts_close()));
    }
    // What came live and was also imported is no news as an import.
    let content = |step: &Step| (step.event.kind(), step.event.at(), step.event.id().map(str::to_owned));
    let came: HashSet<_> = steps.iter().filter(|step| step.verdict != Verdict::Imported).map(content).collect();
    steps.retain(|step| step.verdict != Verdict::Imported || !came.contains(&content(step)));
    Ok(steps)
}

struct Trial<'a> {
    timeline: &'a Timeline,
    matcher: Matcher,
    /// The edition and the tickers that the matcher holds.
    shown: Option<(usize, Vec<Ticker>)>,
    watch: Option<Watch>,
}

impl Trial<'_> {
    fn take(&mut self, market: &Market, arrived: Arrived, asked: Option<Ticker>) -> Result<Option<Step>, Refusal> {
        let Arrived { event, mode, at, batch, .. } = arrived;
        let edition = self.timeline.place_at(at);
        let trigger = edition.and_then(|edition| self.timeline.editions[edition].definition.trigger.as_ref());
        let follows = |ticker: &Ticker| trigger.is_some_and(|trigger| self.timeline.follows(trigger, *ticker, at));
        let followed: Vec<_> = event.tickers().iter().copied().filter(follows).collect();
        let is_followed = !followed.is_empty() && trigger.map(|trigger| trigger.source) == Source::of(event.kind());
        if let Some(edition) = edition {
            self.show(edition, followed);
        }
        let mut hits = Vec::new();
        self.matcher.observe(&event, &Arrival { at, mode, batch: None }, &market.record_at(batch), &mut hits)?;
        let Some(ticker) = asked else { return Ok(None) };
        let (hit, reading) = (hits.pop(), self.matcher.last_reading());
        let verdict = match trigger {
            _ if mode == Mode::History => Verdict::Imported,
            _ if edition.is_none() => Verdict::NotSaved,
            Some(trigger) if is_followed => Verdict::of(trigger, hit.as_ref(), reading),
            _ => Verdict::NotFollowed,
        };
        let measure = if let Some(Reading::Moved(measure)) = reading { Some(measure) } else { None };
        let miss = self.watch.as_ref().and_then(|watch| watch.miss(&event, &texts(&event))).unwrap_or_default();
        Ok(Some(Step {
            ticker: hit.map_or(ticker, |hit| hit.ticker),
            arrived: at,
            verdict,
            edition,
            measure,
            miss,
            event,
        }))
    }

    fn show(&mut self, place: usize, followed: Vec<Ticker>) {
        if self.shown.as_ref().is_some_and(|shown| shown.0 == place && shown.1 == followed) {
            return;
        }
        let (stream, edition) = (trial_stream(), &self.timeline.editions[place]);
        let watch = || Watch::new(&stream, &edition.definition, edition.sees_after);
        self.matcher.set(&stream, watch());
        self.watch = watch();
        let list = edition.definition.trigger.as_ref().and_then(|trigger| trigger.watchlist.as_ref());
        if let Some(list) = list {
            self.matcher.set_watchlist(&stream.project, list, followed.iter().copied().collect());
        }
        self.shown = Some((place, followed));
    }
}

impl Verdict {
    /// Of an event that the trigger followed.
    pub(super) fn of(trigger: &Trigger, hit: Option<&Hit>, reading: Option<Reading>) -> Self {
        let condition = &trigger.condition;
        let (direction, threshold) = (condition.direction.unwrap_or_default(), condition.percent.unwrap_or_default());
        match (hit, reading) {
            (Some(Hit { duplicate: true, .. }), _) => Self::Duplicate,
            (Some(_), _) => Self::Met,
            (None, Some(Reading::OutOfOrder)) => Self::OutOfOrder,
            (None, Some(Reading::NoClose)) => Self::NoClose,
            (None, Some(Reading::Moved(it))) if !it.regular_hours && !condition.counts_extended_hours() => {
                Self::OutsideHours
            }
            (None, Some(Reading::Moved(it))) if it.reaches(direction, threshold) => Self::NotRearmed,
            (None, Some(Reading::Moved(_)) | None) => Self::Unmet,
        }
    }
}
