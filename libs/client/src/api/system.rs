//! The server itself: its log, its nodes and its health.

use chrono::{DateTime, Utc};
use deskhand_events::{Id, Name};
use deskhand_market::FeedHealth;
use deskhand_projections::operations::Figures;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, IntoParams)]
pub struct ExportFilter {
    /// Only records with a higher sequence.
    pub after: Option<u64>,
    /// Only this project's records.
    pub project: Option<Name>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rebuilt {
    pub records: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// No check failed. There may be warnings.
    pub ok: bool,
    pub checks: Vec<Check>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ClusterNode {
    pub id: Id,
    pub name: String,
    /// It is the one that answered.
    pub this_node: bool,
    /// It is shutting down or its disk is full, so the others take its projects.
    pub leaving: bool,
    /// It runs what belongs to no project: people, tokens and the workspace's caps.
    pub workspace: bool,
    pub projects: Vec<Name>,
    /// What runs once in the cluster, such as feeds.
    pub singletons: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// What was checked, such as `model default`.
    pub name: String,
    pub status: CheckStatus,
    /// What was found and, unless all is well, the remedy.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Operations {
    pub now: DateTime<Utc>,
    /// Where the period starts, which is on the hour.
    pub since: DateTime<Utc>,
    #[serde(flatten)]
    pub figures: Figures,
    pub feeds: Vec<FeedHealth>,
    /// How many nodes share the log.
    pub nodes: usize,
}
