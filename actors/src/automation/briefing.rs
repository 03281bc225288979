//! What a firing hands to its task.

use std::iter;

use deskhand_events::{
    Name, Refusal, StreamId, Time, as_data,
    automation::{Attempt, Outcome, Reason},
    erasure::quotes::LAST_FIRING,
    fill, shorten,
    task::{Firing, Source, Spec, Task},
    templates,
};
use deskhand_projections::{
    Views,
    automation::{ReceiptFilter, receipts},
};
use serde_json::{Value, json};

const FIRINGS_SEARCHED: usize = 10;
const MAX_LAST_SUMMARY: usize = 4000;

pub(super) fn spec(automation: &Name, attempt: &Attempt, target: StreamId, last: Option<String>) -> Spec {
    let Attempt { firing, definition, runner, .. } = attempt;
    let reasons = || iter::once(&firing.reason).chain(&firing.merged);
    let causes = reasons().map(|reason| {
        let event = reason.evidence().map(|evidence| format!("\n{}", json!(evidence))).unwrap_or_default();
        format!("{}{event}", reason.describe())
    });
    let causes = as_data("automation", &causes.collect::<Vec<_>>().join("\n"));
    let mut briefing = fill(templates::FIRING, &[("automation", automation), ("causes", &causes)]);
    briefing.extend(last.map(|last| format!("\n{last}")));
    let follows_a_price = firing.reason.evidence().is_some_and(|evidence| evidence.movement.is_some());
    let source = Firing {
        automation: automation.clone(),
        ticker: firing.reason.ticker().map(|ticker| ticker.to_string()),
        evidence: evidence(&firing.reason, &firing.merged),
        replayed_at: replay_clock(attempt),
        lapse_percent: definition.lapse_percent.filter(|_| follows_a_price),
    };
    Spec {
        budget: definition.budget,
        source: Source::Firing(Box::new(source)),
        briefing: Some(briefing),
        ..Spec::new(firing.id, target, runner.clone(), &definition.goal)
    }
}

fn replay_clock(Attempt { firing, .. }: &Attempt) -> Option<Time> {
    iter::once(&firing.reason).chain(&firing.merged).filter(|reason| reason.is_replay()).map(Reason::at).max()
}

/// How the automation's latest task on this ticker ended. A replay and live work never hear of each other.
pub(super) async fn last_firing(
    views: &Views,
    automation: &StreamId,
    attempt: &Attempt,
) -> Result<Option<String>, Refusal> {
    let (ticker, clock, stream) = (attempt.firing.reason.ticker(), replay_clock(attempt), automation.clone());
    let filter = ReceiptFilter {
        outcome: Some(Outcome::Fired),
        ticker,
        newest_first: true,
        limit: FIRINGS_SEARCHED,
        ..ReceiptFilter::default()
    };
    let receipts = views.read(move |db| receipts(db, &stream, &filter)).await?;
    Ok(receipts.into_iter().find_map(|receipt| {
        // A damaged earlier task must not keep the automation from ever firing again.
        let task = views.state::<Task>(&StreamId::task(&automation.project, receipt.task?)).ok()?;
        let is_past = match (task.spec.replayed_at(), clock) {
            (Some(then), Some(clock)) => then < clock,
            (then, clock) => then == clock,
        };
        let summary = task
            .ending()
            .map(|ending| &ending.summary)
            .filter(|summary| is_past && !task.is_erased && !summary.is_empty())?;
        let summary = as_data(LAST_FIRING, &shorten(summary, MAX_LAST_SUMMARY));
        let subject = ticker.map(|ticker| format!(" for {ticker}")).unwrap_or_default();
        let date = receipt.at.format("%Y-%m-%d %H:%M UTC");
        Some(fill(templates::LAST_FIRING, &[("subject", &subject), ("date", &date), ("summary", &summary)]))
    }))
}

fn evidence(reason: &Reason, merged: &[Reason]) -> Value {
    let mut value = reason.evidence().map_or_else(|| json!({}), |evidence| json!(evidence));
    value["cause"] = reason.describe().into();
    value["at"] = json!(reason.at());
    if !merged.is_empty() {
        value["merged"] = merged.iter().map(|reason| evidence(reason, &[])).collect();
    }
    value
}
