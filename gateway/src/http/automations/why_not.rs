//! The route that answers "why did this not fire?".

use std::collections::BTreeSet;

use chrono::{SubsecRound, TimeDelta};
use deskhand_client::api::{
    Bound,
    automations::{WhyNot, WhyQuery},
};
use deskhand_events::{
    Time,
    automation::{Automation, AutomationDefinition, Period},
};
use deskhand_market::triggers::{self, Finding, Question};
use deskhand_projections::automation::{self, ReceiptFilter, ReceiptView};

use super::{definition_of, load, stream_of, tickers};
use crate::routing::{Json, Path, Query, Reply, Viewer};

const MAX_RECEIPTS: usize = 200;
/// The findings that go into the explanation itself.
const MAX_TOLD: usize = 10;

pub async fn explain(viewer: Viewer, path: Path, Query(query): Query<WhyQuery>) -> Reply<WhyNot> {
    let (node, stream) = (&viewer.desk.node, stream_of(&viewer.project, &path)?);
    let automation = load(&viewer.desk, &stream)?;
    let (definition, now) = (definition_of(&stream, &automation)?, node.clock().now());
    let (zone, today) = (definition.zone(), Bound::Day(definition.day_of(now)));
    let span = query.at.or(query.event.is_none().then_some(today));
    let mut period = Period { from: span.map(|span| span.start(zone)), to: span.map(|span| span.end(zone)) };
    let is_one_event = query.event.is_some() || matches!(span, Some(Bound::Moment(_)));

    let mut findings = Vec::new();
    if let Some(trigger) = &definition.trigger {
        let mut tickers = tickers(&viewer.desk, &viewer.project, trigger)?;
        if let Some(ticker) = query.ticker {
            if !tickers.contains(&ticker) {
                let explanation = format!("The trigger does not follow {ticker}.");
                return Ok(Json(WhyNot { explanation, findings, receipts: Vec::new() }));
            }
            tickers = BTreeSet::from([ticker]);
        }
        let question = Question { period, event: query.event, is_one_event, now };
        let (_place, definition) = (super::rehearsals::rehearsal_place()?, definition.clone());
        node.market().caught_up().await?;
        findings =
            node.market().blocking(move |market| triggers::explain(market, &definition, &tickers, &question)).await?;
    }
    if span.is_none() {
        let at = findings.first().and_then(|finding| finding.at).unwrap_or(now);
        period = Period { from: Some(at), to: Some(at + TimeDelta::nanoseconds(1)) };
    }
    let filter = ReceiptFilter { ticker: query.ticker, period, limit: MAX_RECEIPTS, ..ReceiptFilter::default() };
    let receipts = node.views().read(move |db| automation::receipts(db, &stream, &filter)).await?;
    let explanation = lines(&automation, definition, &findings, &receipts).join("\n");
    Ok(Json(WhyNot { explanation, findings, receipts }))
}

fn lines(
    automation: &Automation,
    definition: &AutomationDefinition,
    findings: &[Finding],
    receipts: &[ReceiptView],
) -> Vec<String> {
    let local = |at: Time| at.trunc_subsecs(0).with_timezone(&definition.zone());
    let decided = receipts.iter().map(|receipt| {
        let detail = receipt.detail.as_ref().map(|detail| format!(". {detail}")).unwrap_or_default();
        format!("{}: {}{detail}", receipt.cause, receipt.outcome.as_str())
    });
    let has_receipt = |finding: &Finding| finding.matched && receipts.iter().any(|it| Some(it.at) == finding.at);
    let found = findings.iter().filter(|finding| !has_receipt(finding)).map(|finding| match finding.matched {
        true if receipts.len() < MAX_RECEIPTS => {
            format!("{}, but it was imported as history, or arrived before {}", finding.text, local(automation.since))
        }
        _ => finding.text.clone(),
    });
    let mut lines: Vec<_> = decided.take(MAX_TOLD).chain(found.take(MAX_TOLD)).collect();
    if !definition.enabled {
        lines.push("The automation is off.".into());
    } else if lines.is_empty() {
        let next =
            automation.next_due.map_or("It has no next time".into(), |due| format!("It is next due at {}", local(due)));
        lines.push(format!("It was not due then, with the schedule {}. {next}.", definition.describe()));
    }
    lines
}
