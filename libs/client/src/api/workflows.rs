//! Workflow plans and their runs.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use deskhand_events::{
    BlobId, Credits, Id, Name,
    workflow::{
        Limits, Status,
        file::{DeclaredInput, Fault},
    },
};
use deskhand_projections::workflow::StepProgress;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowFile {
    /// The YAML.
    pub source: String,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct WorkflowCheck {
    pub valid: bool,
    pub faults: Vec<Fault>,
    pub name: Option<Name>,
    pub steps: Vec<StepDefinition>,
    #[serde(default)]
    pub inputs: Vec<DeclaredInput>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkflowPlan {
    /// The YAML.
    pub source: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub inputs: BTreeMap<Name, Value>,
    /// A live task whose budget pays for the run, and whose Stop ends it.
    pub root_task: Option<Id>,
    /// Changes the hash, so that the same file and inputs can run again.
    pub label: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowRepeat {
    /// Tells the new plan apart from the others with these steps and inputs.
    pub label: String,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct Since {
    /// The `revision` last seen.
    #[serde(default)]
    pub after: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowChanges {
    #[serde(flatten)]
    pub run: WorkflowRun,
    /// By each step's place in the plan, from 0.
    pub changed: BTreeMap<usize, StepProgress>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowResumption {
    /// Whole credits to add to the run's budget.
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub add_budget: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviewAnswer {
    pub step: Name,
    pub verdict: ReviewVerdict,
    /// Required with `request_changes`.
    pub feedback: Option<String>,
    /// The card that was read. With it, the answer cannot land on a later round.
    pub card: Option<Id>,
}

#[derive(Clone, clap::ValueEnum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReviewVerdict {
    Approve,
    Reject,
    RequestChanges,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowRun {
    pub hash: BlobId,
    pub name: Name,
    pub label: Option<String>,
    pub status: Status,
    /// What an editor can do next.
    pub actions: Vec<String>,
    /// Rises with every change.
    pub revision: u64,
    pub limits: Limits,
    pub step_count: usize,
    pub steps_succeeded: usize,
    /// The task that holds the run's budget, children and review cards.
    pub task: Option<Id>,
    pub credits_spent: f64,
    /// Whole credits that resumptions have added to `limits.budget`.
    pub added_budget: u64,
    pub attempt: u32,
    pub failure: Option<String>,
    pub approver: Option<Name>,
    pub runner: Option<Name>,
    pub planned_at: Option<DateTime<Utc>>,
    pub started_at: Option<DateTime<Utc>>,
    pub ended_at: Option<DateTime<Utc>>,
    pub deadline: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowGraph {
    #[serde(flatten)]
    pub run: WorkflowRun,
    pub description: Option<String>,
    pub root_task: Option<Id>,
    #[schema(value_type = Object)]
    pub inputs: BTreeMap<Name, Value>,
    /// In the order of the file.
    pub steps: Vec<WorkflowStep>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct WorkflowStep {
    #[serde(flatten)]
    pub definition: StepDefinition,
    #[serde(flatten)]
    pub progress: StepProgress,
    /// The card of a review that is open.
    pub card: Option<Id>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct StepDefinition {
    pub name: Name,
    /// `agent`, `task` or `review`.
    pub kind: String,
    pub needs: Vec<Name>,
    pub agent: Option<Name>,
    /// The task that a `task` step prompts, or a review's feedback target: its id, or the name of its step.
    pub target: Option<String>,
    /// A review's title.
    pub title: Option<String>,
    /// The prompt, or a review's summary, with the inputs in. What steps will report is shown as a placeholder.
    pub prompt: String,
    pub schema: Option<Value>,
    pub timeout_ms: Option<u64>,
}
