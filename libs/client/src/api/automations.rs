//! Automations, their receipts and their rehearsals.

use deskhand_events::{
    Credits, Id, Name, Time,
    automation::{AutomationDefinition, Health, Outcome, Schedule, Span, Trigger, WhenBusy},
    market::Ticker,
};
use deskhand_market::triggers::Finding;
use deskhand_projections::automation::ReceiptView;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Bound;

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Automation)]
pub struct AutomationView {
    pub name: Name,
    pub label: String,
    #[serde(flatten)]
    pub definition: AutomationDefinition,
    /// The schedule or the trigger, in words.
    pub starts: String,
    /// Its tasks have this person's access.
    pub runner: Option<Name>,
    /// Up to five.
    #[schema(value_type = Vec<String>)]
    pub next_times: Vec<Time>,
    /// Replays and Run now are not counted.
    pub fired_today: u32,
    pub queued: usize,
    pub last_task: Option<Id>,
    /// Whether it can fire when it is on.
    pub health: Health,
    /// What is wrong and what to do about it, the gravest first.
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AutomationSwitch)]
pub struct Switch {
    /// Whoever turns it on becomes its runner.
    pub enabled: bool,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct ReceiptQuery {
    #[param(inline)]
    pub outcome: Option<Outcome>,
    #[param(value_type = Option<String>)]
    pub ticker: Option<Ticker>,
    /// Otherwise they come in the order in which they were decided.
    #[serde(default)]
    pub newest_first: bool,
}

/// Both ends are included. Without them, a trigger covers all that is recorded, and a schedule the next thirty days.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RehearsalRange)]
pub struct Range {
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    pub from: Option<Bound>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    pub to: Option<Bound>,
}

/// It needs one of `schedule` and `trigger`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = DraftRehearsal)]
pub struct Draft {
    pub schedule: Option<Schedule>,
    pub trigger: Option<Trigger>,
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub budget: Option<u64>,
    pub when_busy: Option<WhenBusy>,
    pub lateness: Option<Span>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    pub from: Option<Bound>,
    #[schema(value_type = Option<String>, example = "2025-01-27")]
    pub to: Option<Bound>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NextTimes {
    /// Up to five.
    #[schema(value_type = Vec<String>)]
    pub next_times: Vec<Time>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct WhyQuery {
    /// A date on the ticker's exchange, or a time, which asks about the events of that minute or else the last one
    /// before it. The default is today, unless `event` is given.
    #[param(value_type = Option<String>)]
    pub at: Option<Bound>,
    /// The id of one event. Prices are recorded without theirs, so ask for a price by its time.
    pub event: Option<String>,
    /// One ticker of the watchlist.
    #[param(value_type = Option<String>)]
    pub ticker: Option<Ticker>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WhyNot {
    /// The answer, a line for each reason.
    pub explanation: String,
    /// What the trigger, as it then stood, made of the events as they came. The first 2,000.
    pub findings: Vec<Finding>,
    /// What was decided at the time. The first 200.
    pub receipts: Vec<ReceiptView>,
}

/// Something that names an agent, a channel or a watchlist, and stops working without it.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Use {
    /// `automation` or `channel`.
    pub kind: String,
    pub name: Name,
}
