//! Routes that try an automation without starting anything: rehearsals, next times, and "why did this not fire?".

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, TimeDelta};
use chrono_tz::Tz;
use deskhand_events::{
    Name, Refusal, Time,
    automation::{Automation, AutomationDefinition, Schedule, Trigger, WhenBusy, start_of_day},
    market::Ticker,
};
use deskhand_projections::automation::{self, Finding, Period, Question, ReceiptFilter, ReceiptView, Rehearsal};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{NEXT_TIMES, definition_of, load, stream_of};
use crate::http::kit::{Json, Path, Query, Reply, Viewer};

const MAX_RECEIPTS: usize = 200;
/// The findings that go into the explanation itself.
const MAX_TOLD: usize = 10;

/// A whole day in the automation's zone, or a moment.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub enum Bound {
    Day(NaiveDate),
    Moment(Time),
}

impl TryFrom<String> for Bound {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bound = text.parse().map(Self::Day).or_else(|_| text.parse().map(Self::Moment)).ok();
        bound.filter(|bound| (1900..2200).contains(&bound.start(Tz::UTC).year())).ok_or_else(|| {
            format!("\"{text:.40}\" is not a date or time from 1900 to 2199: write 2025-01-27 or 2025-01-27T14:30:00Z")
        })
    }
}

impl Bound {
    fn start(self, zone: Tz) -> Time {
        match self {
            Self::Day(date) => start_of_day(date, zone),
            Self::Moment(at) => at,
        }
    }

    /// The first moment after it.
    fn end(self, zone: Tz) -> Time {
        match self {
            Self::Day(date) => start_of_day(date + TimeDelta::days(1), zone),
            Self::Moment(at) => at + TimeDelta::nanoseconds(1),
        }
    }
}

/// Both ends are included. Without them, a trigger covers all that is recorded, and a schedule the next thirty days.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RehearsalRange)]
pub struct Range {
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    from: Option<Bound>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    to: Option<Bound>,
}

/// It needs one of `schedule` and `trigger`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DraftRehearsal)]
pub struct Draft {
    schedule: Option<Schedule>,
    trigger: Option<Trigger>,
    #[serde(default, deserialize_with = "deskhand_events::Credits::read_whole")]
    budget: Option<u64>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    from: Option<Bound>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    to: Option<Bound>,
}

pub(super) fn no_watchlist(name: &Name) -> Refusal {
    Refusal::not_found(format!("There is no watchlist named {name}. Create it first."))
}

fn tickers(viewer: &Viewer, trigger: &Trigger) -> Result<BTreeSet<Ticker>, Refusal> {
    let Some(name) = &trigger.watchlist else { return Ok(trigger.ticker.into_iter().collect()) };
    let project = viewer.app.project(&viewer.project)?;
    let watchlist = project.watchlists.get(name).ok_or_else(|| no_watchlist(name))?;
    Ok(watchlist.iter().filter_map(|ticker| ticker.parse().ok()).collect())
}

pub async fn rehearse_saved(viewer: Viewer, path: Path, Json(range): Json<Range>) -> Reply<Rehearsal> {
    let stream = stream_of(&viewer.project, &path)?;
    let automation = load(&viewer.app, &stream)?;
    Ok(Json(rehearse(&viewer, definition_of(&stream, &automation)?.clone(), automation.since, range).await?))
}

pub async fn rehearse_draft(viewer: Viewer, Json(draft): Json<Draft>) -> Reply<Rehearsal> {
    let Draft { schedule, trigger, budget, from, to } = draft;
    let definition = AutomationDefinition {
        agent: None,
        channel: None,
        goal: String::new(),
        enabled: true,
        lateness: None,
        lapse_percent: None,
        when_busy: WhenBusy::Skip,
        budget,
        schedule,
        trigger,
    };
    definition.check_start()?;
    Ok(Json(rehearse(&viewer, definition, viewer.app.node.clock().now(), Range { from, to }).await?))
}

async fn rehearse(
    viewer: &Viewer,
    definition: AutomationDefinition,
    anchor: Time,
    range: Range,
) -> Result<Rehearsal, Refusal> {
    let (node, zone) = (&viewer.app.node, definition.zone());
    let period = Period { from: range.from.map(|from| from.start(zone)), to: range.to.map(|to| to.end(zone)) };
    if period.from.zip(period.to).is_some_and(|(from, to)| from >= to) {
        return Err(Refusal::invalid("from is later than to. Swap them."));
    }
    let tickers = definition.trigger.as_ref().map(|trigger| tickers(viewer, trigger)).transpose()?.unwrap_or_default();
    let (_place, now) = (viewer.app.automations.rehearsal_place()?, node.clock().now());
    node.market().caught_up().await?;
    let rehearsal = node.market().blocking(move |market| match &definition.schedule {
        Some(schedule) => automation::rehearse_schedule(schedule, definition.budget, anchor, period, now),
        None => automation::rehearse_trigger(market, &definition, &tickers, period),
    });
    rehearsal.await
}

#[derive(Serialize, ToSchema)]
pub struct NextTimes {
    /// Up to five.
    #[schema(value_type = Vec<String>)]
    next_times: Vec<Time>,
}

pub async fn next_times(viewer: Viewer, Json(schedule): Json<Schedule>) -> Reply<NextTimes> {
    schedule.check()?;
    let now = viewer.app.node.clock().now();
    Ok(Json(NextTimes { next_times: schedule.times(now, now).take(NEXT_TIMES).collect() }))
}

#[derive(Deserialize, IntoParams)]
pub struct WhyQuery {
    /// A date in the automation's zone, or the time of one event. The default is today, unless `event` is given.
    #[param(value_type = Option<String>)]
    at: Option<Bound>,
    /// The id of one event. Prices are recorded without theirs, so ask for a price by its time.
    event: Option<String>,
    /// One ticker of the watchlist.
    #[param(value_type = Option<String>)]
    ticker: Option<Ticker>,
}

#[derive(Serialize, ToSchema)]
pub struct WhyNot {
    /// The answer, a line for each reason.
    explanation: String,
    /// What the trigger, as it now stands, makes of the recorded events. The first 200.
    findings: Vec<Finding>,
    /// What was decided at the time. The first 200.
    receipts: Vec<ReceiptView>,
}

pub async fn why_not(viewer: Viewer, path: Path, Query(query): Query<WhyQuery>) -> Reply<WhyNot> {
    let (node, stream) = (&viewer.app.node, stream_of(&viewer.project, &path)?);
    let automation = load(&viewer.app, &stream)?;
    let (definition, now) = (definition_of(&stream, &automation)?, node.clock().now());
    let (zone, today) = (definition.zone(), Bound::Day(definition.day_of(now)));
    let span = query.at.or(query.event.is_none().then_some(today));
    let mut period = Period { from: span.map(|span| span.start(zone)), to: span.map(|span| span.end(zone)) };
    let is_one_event = query.event.is_some() || matches!(span, Some(Bound::Moment(_)));

    let mut findings = Vec::new();
    if let Some(trigger) = &definition.trigger {
        let mut tickers = tickers(&viewer, trigger)?;
        if let Some(ticker) = query.ticker {
            if !tickers.contains(&ticker) {
                let explanation = format!("The trigger does not follow {ticker}.");
                return Ok(Json(WhyNot { explanation, findings, receipts: Vec::new() }));
            }
            tickers = BTreeSet::from([ticker]);
        }
        let question = Question { period, event: query.event, is_one_event, now };
        let (_place, definition) = (viewer.app.automations.rehearsal_place()?, definition.clone());
        node.market().caught_up().await?;
        findings =
            node.market().blocking(move |market| automation::explain(market, &definition, &tickers, &question)).await?;
    }
    if span.is_none() {
        let at = findings.first().and_then(|finding| finding.at).unwrap_or(now);
        period = Period { from: Some(at), to: Some(at + TimeDelta::nanoseconds(1)) };
    }
    let filter = ReceiptFilter { period, limit: MAX_RECEIPTS, ..ReceiptFilter::default() };
    let mut receipts = node.views().read(move |db| automation::receipts(db, &stream, &filter)).await?;
    receipts.retain(|receipt| query.ticker.is_none() || receipt.ticker == query.ticker);
    let explanation = lines(&automation, definition, &findings, &receipts).join("\n");
    Ok(Json(WhyNot { explanation, findings, receipts }))
}

fn lines(
    automation: &Automation,
    definition: &AutomationDefinition,
    findings: &[Finding],
    receipts: &[ReceiptView],
) -> Vec<String> {
    let decided = receipts.iter().map(|receipt| {
        let detail = receipt.detail.as_ref().map(|detail| format!(". {detail}")).unwrap_or_default();
        format!("{}: {}{detail}", receipt.cause, receipt.outcome.as_str())
    });
    let has_receipt = |finding: &Finding| finding.matched && receipts.iter().any(|it| Some(it.at) == finding.at);
    let found = findings.iter().filter(|finding| !has_receipt(finding)).map(|finding| match finding.matched {
        true if receipts.len() < MAX_RECEIPTS => {
            format!("{}, but it was imported as history, or arrived before {}", finding.text, automation.since)
        }
        _ => finding.text.clone(),
    });
    let mut lines: Vec<_> = decided.take(MAX_TOLD).chain(found.take(MAX_TOLD)).collect();
    if !definition.enabled {
        lines.push("The automation is off.".into());
    } else if lines.is_empty() {
        let next = automation.next_due.map_or("It has no next time".into(), |due| format!("It is next due at {due}"));
        lines.push(format!("It was not due then, with the schedule {}. {next}.", definition.describe()));
    }
    lines
}
