//! The automation that starts the team's task, and an annual report that fires it.

use chrono::{Months, NaiveDate, Utc};
use deskhand_actors::{Node, automation};
use deskhand_client::{
    Answer, Failure,
    api::{Page, automations::AutomationView, sources::ListedFiling},
};
use deskhand_events::{
    Time,
    automation::Outcome,
    market::{AnyFiling, MarketEvent, Mode, Ticker, calendar},
};
use deskhand_market::Intake;
use deskhand_projections::automation::ReceiptView;
use serde_json::{Value, json};

use super::{Stage, cast};

const AUTOMATION: &str = "automations/write-a-note";
const BUDGET: u64 = 200;
const EVENTS_AT_ONCE: usize = 10_000;
const ANNUAL_REPORTS: &str = "10-K,20-F,40-F";
const REACH: Months = Months::new(30);

pub async fn set(stage: &Stage, heading: &str, trigger: Value, goal: String) -> Result<(), Failure> {
    let definition = json!({"channel": cast::CHANNEL, "goal": goal, "budget": BUDGET, "trigger": trigger});
    let saved: AutomationView = stage.client.put(&stage.path(AUTOMATION), &definition).await?.read()?;
    stage.display.heading(heading);
    stage.display.field("Trigger", &format!("{} gives #{} a task, with {BUDGET} credits", saved.starts, cast::CHANNEL));
    Ok(())
}

/// Returns once the events are matched.
pub async fn store(node: &Node, mode: Mode, source: &str, events: &[MarketEvent]) -> Result<(), Failure> {
    for events in events.chunks(EVENTS_AT_ONCE) {
        let appended = node.market().append(Intake::new(mode, source, node.clock().now()), events.into()).await?;
        automation::matched(node, appended.sequence).await?;
    }
    Ok(())
}

pub async fn fired(stage: &Stage) -> Result<ReceiptView, Failure> {
    let receipts: Page<ReceiptView> = stage.client.read(&stage.path(&format!("{AUTOMATION}/receipts"))).await?;
    let none = Failure::new(format!("The trigger started no task: {}", json!(receipts)));
    let receipt = receipts.items.into_iter().find(|receipt| receipt.outcome == Outcome::Fired).ok_or(none)?;
    stage.display.field("Fired", &format!("{}: {}", in_new_york(receipt.at), receipt.cause));
    Ok(receipt)
}

/// Replays the last annual report that was out on `day`. With no day it takes the one before the newest, so that
/// there are later filings to check the note against.
pub async fn replay_report(
    stage: &Stage,
    node: &Node,
    ticker: Ticker,
    day: Option<NaiveDate>,
) -> Result<ReceiptView, Failure> {
    let until = day.unwrap_or_else(|| Utc::now().date_naive());
    let since = until.checked_sub_months(REACH).unwrap_or(until);
    let list = stage.path(&format!("filings?ticker={ticker}&forms={ANNUAL_REPORTS}&since={since}"));
    let listed: Vec<ListedFiling> =
        stage.client.list(&list, None).await?.iter().map(Answer::read).collect::<Result<_, _>>()?;
    let reports = listed.into_iter().map(|it| it.filing).filter(|it| it.filed <= until && !it.form.ends_with("/A"));
    let report = reports.take(if day.is_some() { 1 } else { 2 }).last();
    let report =
        report.ok_or_else(|| Failure::new(format!("{ticker} filed no annual report from {since} to {until}.")))?;

    let trigger = json!({"source": "sec_filing", "ticker": ticker, "condition": {"forms": [report.form], "skip_amendments": true}});
    let goal = format!("Publish a short note on the new annual report of {ticker}: its growth, margin and main risk.");
    set(stage, "Replaying a filing", trigger, goal).await?;
    let filed =
        AnyFiling { id: Some(report.accession), ticker, at: report.known_at, form: report.form, period: report.period };
    store(node, Mode::Replay, "edgar", &[MarketEvent::SecFiling(filed.into())]).await?;
    fired(stage).await
}

pub fn in_new_york(at: Time) -> String {
    at.with_timezone(&calendar::ZONE).format("%Y-%m-%d %H:%M %Z").to_string()
}
