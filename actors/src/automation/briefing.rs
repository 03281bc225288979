//! What a firing hands to its task.

use std::iter;

use deskhand_events::{
    Name, StreamId, as_data,
    automation::{Attempt, Reason},
    fill, shorten,
    task::{Ending, Firing, Source, Spec},
    templates,
};
use serde_json::{Value, json};

const MAX_LAST_SUMMARY: usize = 4000;

pub(super) fn spec(automation: &Name, attempt: &Attempt, target: StreamId, last: Option<&Ending>) -> Spec {
    let Attempt { firing, definition, runner, .. } = attempt;
    let reasons = || iter::once(&firing.reason).chain(&firing.merged);
    let causes = reasons().map(|reason| {
        let event = reason.evidence().map(|evidence| format!("\n{}", json!(evidence))).unwrap_or_default();
        format!("{}{event}", reason.describe())
    });
    let causes = as_data("automation", &causes.collect::<Vec<_>>().join("\n"));
    let mut briefing = fill(templates::FIRING, &[("automation", automation), ("causes", &causes)]);
    if let Some(summary) = last.map(|ending| &ending.summary).filter(|summary| !summary.is_empty()) {
        briefing += &format!("\n{}", as_data("summary of the last firing", &shorten(summary, MAX_LAST_SUMMARY)));
    }
    let follows_a_price = firing.reason.evidence().is_some_and(|evidence| evidence.movement.is_some());
    let source = Firing {
        automation: automation.clone(),
        ticker: firing.reason.ticker().map(|ticker| ticker.to_string()),
        evidence: evidence(&firing.reason, &firing.merged),
        replayed_at: reasons().filter(|reason| reason.is_replay()).map(Reason::at).max(),
        lapse_percent: definition.lapse_percent.filter(|_| follows_a_price),
    };
    Spec {
        budget: definition.budget,
        source: Source::Firing(Box::new(source)),
        briefing: Some(briefing),
        ..Spec::new(firing.id, target, runner.clone(), &definition.goal)
    }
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
