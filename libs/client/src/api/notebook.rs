//! A session's work items, decisions and plans.

use deskhand_events::{
    Credits, Id,
    notebook::{DecisionStatus, ItemStatus, Offer, PlanStatus, Priority, Seen},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, IntoParams)]
pub struct ItemFilter {
    #[param(inline)]
    pub status: Option<ItemStatus>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct DecisionFilter {
    #[param(inline)]
    pub status: Option<DecisionStatus>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    pub title: String,
    pub text: String,
    #[serde(default)]
    pub priority: Priority,
    #[serde(default)]
    pub rationale: String,
    /// An active decision that this one replaces.
    pub supersedes: Option<Id>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct PlanFilter {
    #[param(inline)]
    pub status: Option<PlanStatus>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPlan {
    pub title: String,
    pub markdown: String,
    pub steps: Vec<String>,
    /// The request that the plan answers.
    #[serde(default)]
    pub prompt: String,
}

/// What is left out stays as it is.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanChange {
    pub revision: u64,
    pub title: Option<String>,
    pub markdown: Option<String>,
    pub steps: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AtRevision {
    pub revision: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRun {
    pub revision: u64,
    #[serde(rename = "as")]
    pub way: WayToRun,
    /// For `goal`: 1 to 50, and 5 by default.
    pub turns: Option<u32>,
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub budget: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WayToRun {
    Direct,
    Goal,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Planning {
    pub on: bool,
    pub selected: Option<Id>,
    /// The plan turn under way.
    pub turn: Option<Id>,
    /// The plans' open cards. Each is held by a task of the same id.
    pub cards: Vec<Offer>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanningSwitch {
    pub on: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPlanTurn {
    pub prompt: String,
    /// The draft to refine. Without it the selected plan is refined, and with none selected a new draft is made.
    pub refines: Option<Seen>,
}
