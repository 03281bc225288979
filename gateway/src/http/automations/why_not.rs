//! The route that answers "why did this not fire?".

use std::collections::BTreeSet;

use chrono::{DurationRound, SubsecRound, TimeDelta};
use deskhand_client::api::{
    Bound,
    automations::{WhyNot, WhyQuery},
};
use deskhand_events::{
    Refusal, StreamId, Time,
    automation::{AutomationDefinition, Period, Source, Timeline},
    market::Ticker,
};
use deskhand_market::triggers::{self, Finding, MAX_FINDINGS, Question, Verdict};
use deskhand_projections::automation::{self, ReceiptFilter, ReceiptView};

use super::{definition_of, load, rehearsals::rehearsal_place, stream_of};
use crate::{
    access::Desk,
    routing::{Json, Path, Query, Reply, Viewer},
};

const MAX_RECEIPTS: usize = 200;
/// Covers a day in any zone, and the days before it that the matcher is shown first.
const LOOK_BACK: TimeDelta = TimeDelta::days(7);
const MINUTE: TimeDelta = TimeDelta::minutes(1);

pub async fn explain(viewer: Viewer, path: Path, Query(query): Query<WhyQuery>) -> Reply<WhyNot> {
    let (desk, stream) = (&viewer.desk, stream_of(&viewer.project, &path)?);
    let automation = load(desk, &stream)?;
    let (current, now) = (definition_of(&stream, &automation)?, desk.node.clock().now());
    let mut question = Question { event: query.event, now, ..Question::default() };
    match query.at {
        Some(Bound::Day(date)) => question.date = Some(date),
        Some(Bound::Moment(at)) => question.moment = Some(at),
        None => {}
    }
    let _place = rehearsal_place()?;
    desk.node.market().caught_up().await?;
    if let Some(trigger) = current.trigger.as_ref().filter(|_| question.event.is_some()) {
        let (source, tickers) = (trigger.source, super::tickers(desk, &viewer.project, trigger).unwrap_or_default());
        question = desk.node.market().blocking(move |market| question.placed(market, source, &tickers)).await?;
    }
    let ((from, to), automation_stream) = (question.day(current.zone()), stream.clone());
    let since = from.min(now) - LOOK_BACK;
    let timeline = desk.node.views().read(move |db| automation::timeline(db, &automation_stream, since)).await?;

    // What it waits for now, and what it waited for then.
    let definitions = timeline.during(from, to).map(|(edition, ..)| &edition.definition).chain([current]);
    let of_markets =
        Vec::from_iter(definitions.filter_map(|it| it.trigger.as_ref()).filter(|it| it.source != Source::NoteChanged));
    let sources = BTreeSet::from_iter(of_markets.iter().map(|trigger| trigger.source));
    let mut tickers: BTreeSet<_> =
        of_markets.iter().flat_map(|trigger| timeline.tickers_since(trigger, from)).collect();
    if let Some(ticker) = query.ticker.filter(|_| !sources.is_empty()) {
        if !tickers.contains(&ticker) {
            let explanation = format!("The trigger does not follow {ticker}.");
            return Ok(Json(WhyNot { explanation, findings: Vec::new(), receipts: Vec::new() }));
        }
        tickers = [ticker].into();
    }
    let mut findings = Vec::new();
    for &source in &sources {
        let (timeline, tickers, question) = (timeline.clone(), tickers.clone(), question.clone());
        let found = desk
            .node
            .market()
            .blocking(move |market| triggers::explain(market, &timeline, source, &tickers, &question));
        findings.extend(found.await?);
    }

    let inquiry = Inquiry { desk, stream: &stream, current, timeline: &timeline, question: &question };
    let (mut receipts, is_whole) = inquiry.receipts(query.ticker, &tickers, &findings).await?;
    let is_whole = is_whole && findings.len() <= MAX_FINDINGS;
    findings.truncate(MAX_FINDINGS);
    let mut lines = Vec::new();
    for finding in &findings {
        lines.extend(inquiry.line(finding, &mut receipts).await?);
    }
    lines.splice(..0, receipts.iter().map(decided));
    if current.trigger.is_none() || sources.is_empty() {
        lines.extend(inquiry.without_market(receipts.is_empty(), automation.next_due));
    }
    lines.extend((!current.enabled).then(|| "The automation is off.".into()));
    lines.extend(
        (!is_whole).then(|| "There is more than can be told at once. Ask about one ticker, or one time.".into()),
    );
    Ok(Json(WhyNot { explanation: lines.join("\n"), findings, receipts }))
}

fn decided(receipt: &ReceiptView) -> String {
    let detail = receipt.detail.as_ref().map(|detail| format!(". {detail}")).unwrap_or_default();
    format!("{}: {}{detail}", receipt.cause, receipt.outcome.as_str())
}

struct Inquiry<'a> {
    desk: &'a Desk,
    stream: &'a StreamId,
    current: &'a AutomationDefinition,
    timeline: &'a Timeline,
    question: &'a Question,
}

impl Inquiry<'_> {
    /// The day, or the minute of a time.
    fn period(&self, ticker: Option<Ticker>) -> (Time, Time) {
        let minute = self.question.moment.and_then(|moment| moment.duration_trunc(MINUTE).ok());
        minute.map_or_else(|| self.question.day(self.current.zone_of(ticker)), |start| (start, start + MINUTE))
    }

    async fn read(&self, ticker: Option<Ticker>, (from, to): (Time, Time)) -> Result<Vec<ReceiptView>, Refusal> {
        let (stream, period) = (self.stream.clone(), Period { from: Some(from), to: Some(to) });
        let filter = ReceiptFilter { ticker, period, limit: MAX_RECEIPTS + 1, ..ReceiptFilter::default() };
        Ok(self.desk.node.views().read(move |db| automation::receipts(db, &stream, &filter)).await?)
    }

    /// Those of the period, and whether they are all.
    async fn receipts(
        &self,
        asked: Option<Ticker>,
        tickers: &BTreeSet<Ticker>,
        findings: &[Finding],
    ) -> Result<(Vec<ReceiptView>, bool), Refusal> {
        let periods = tickers.iter().map(|ticker| self.period(Some(*ticker)));
        let all = periods.reduce(|all, one| (all.0.min(one.0), all.1.max(one.1))).unwrap_or_else(|| self.period(None));
        let mut receipts = self.read(asked, all).await?;
        let is_whole = receipts.len() <= MAX_RECEIPTS;
        let is_about_events = !findings.is_empty() && (self.question.moment.is_some() || self.question.event.is_some());
        receipts.retain(|receipt| {
            let (from, to) = self.period(receipt.ticker);
            (from..to).contains(&receipt.at)
                && (!is_about_events || findings.iter().any(|it| it.at == Some(receipt.at)))
        });
        receipts.truncate(MAX_RECEIPTS);
        Ok((receipts, is_whole))
    }

    /// A crossing is told by its receipts, which are added if they are not among `receipts`.
    async fn line(&self, finding: &Finding, receipts: &mut Vec<ReceiptView>) -> Result<Option<String>, Refusal> {
        let Some(at) = finding.at.filter(|_| matches!(finding.verdict, Verdict::Met | Verdict::Duplicate)) else {
            return Ok(Some(finding.text.clone()));
        };
        if receipts.iter().any(|receipt| receipt.at == at && receipt.ticker == finding.ticker) {
            return Ok(None);
        }
        let own = self.read(finding.ticker, (at, at + TimeDelta::microseconds(1))).await?;
        let missing = own.is_empty().then(|| format!("{}, and has no receipt yet", finding.text));
        let room = MAX_RECEIPTS - receipts.len();
        receipts.extend(own.into_iter().take(room));
        Ok(missing)
    }

    /// For a schedule or for notes, which leave no events behind: what the automation was in each part of the period.
    fn without_market(&self, is_unanswered: bool, next_due: Option<Time>) -> Vec<String> {
        let local = |at: Time| at.trunc_subsecs(0).with_timezone(&self.current.zone());
        let ((from, to), now, mut lines) = (self.period(None), self.question.now, Vec::new());
        if let Some(first) = self.timeline.editions.first().filter(|first| first.at > from) {
            lines.push(format!("The automation did not exist until {}.", local(first.at)));
        }
        let mut was_on = Vec::new();
        for (edition, start, end) in self.timeline.during(from, to) {
            let definition = &edition.definition;
            if definition.enabled {
                was_on.push(definition);
            } else if start < now {
                let until = if end <= now { format!(" to {}", local(end)) } else { String::new() };
                lines.push(format!("The automation was off from {}{until}.", local(start)));
            }
        }
        let Some(then) = was_on.last().filter(|_| is_unanswered) else { return lines };
        let next = next_due.map_or("It has no next time".into(), |due| format!("It is next due at {}", local(due)));
        lines.push(match &then.trigger {
            Some(trigger) => format!("Nothing met the trigger while it was on: {}.", trigger.describe()),
            None if next_due.is_some_and(|due| due < to) => format!("Its time has not come yet. {next}."),
            None => format!("It was not due while it was on, with the schedule {}. {next}.", then.describe()),
        });
        lines
    }
}
