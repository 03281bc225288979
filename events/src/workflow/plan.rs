//! A workflow with its inputs filled in. It never changes, and the hash of its bytes is its name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Template, step_set::StepSet};
use crate::{BlobId, Id, Name};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub name: Name,
    pub description: Option<String>,
    /// Tells apart plans that are otherwise the same, so that each can run.
    pub label: Option<String>,
    /// The task under which the run takes place.
    pub root_task: Option<Id>,
    pub inputs: BTreeMap<Name, Value>,
    pub limits: Limits,
    /// In the order of the file. Everything else refers to a step by its place here.
    pub steps: Vec<Step>,
}

/// What lists and the rules need of a plan without loading it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub hash: BlobId,
    pub name: Name,
    pub label: Option<String>,
    pub steps: usize,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = WorkflowLimits)]
pub struct Limits {
    /// In whole credits.
    pub budget: Option<u64>,
    pub timeout_ms: Option<u64>,
    pub max_tasks: Option<usize>,
    pub max_concurrency: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub name: Name,
    pub needs: Vec<usize>,
    pub timeout_ms: Option<u64>,
    pub action: StepAction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepAction {
    Agent { agent: Name, prompt: Template, schema: Option<Value> },
    Task { task: Target, prompt: Template, schema: Option<Value> },
    Review { title: Template, summary: Template, feedback_target: Option<Target> },
}

/// A task that exists by the time that it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    OfStep(usize),
    Task(Id),
}

impl StepAction {
    pub fn schema(&self) -> Option<&Value> {
        match self {
            Self::Agent { schema, .. } | Self::Task { schema, .. } => schema.as_ref(),
            Self::Review { .. } => None,
        }
    }

    pub fn target(&self) -> Option<Target> {
        match self {
            Self::Agent { .. } => None,
            Self::Task { task, .. } => Some(*task),
            Self::Review { feedback_target, .. } => *feedback_target,
        }
    }
}

impl Plan {
    /// The step whose report is replaced when this review's feedback target has made its changes.
    pub fn revised_by(&self, review: usize) -> Option<usize> {
        match self.steps[review].action.target()? {
            Target::OfStep(step) => Some(step),
            target @ Target::Task(_) => self.steps[review]
                .needs
                .iter()
                .copied()
                .rfind(|need| matches!(self.steps[*need].action, StepAction::Task { task, .. } if task == target)),
        }
    }

    pub fn outline(&self, hash: BlobId) -> Outline {
        Outline {
            hash,
            name: self.name.clone(),
            label: self.label.clone(),
            steps: self.steps.len(),
            limits: self.limits,
        }
    }

    /// The bytes to store, and their hash.
    pub fn seal(&self) -> Result<(BlobId, Vec<u8>), serde_json::Error> {
        let mut value = serde_json::to_value(self)?;
        value.sort_all_objects();
        let bytes = serde_json::to_vec(&value)?;
        Ok((BlobId::of(&bytes), bytes))
    }
}

/// A plan, indexed so that the end of a step touches only the steps that need it.
#[derive(Debug)]
pub struct Graph {
    pub plan: Plan,
    pub(super) dependents: Vec<Vec<usize>>,
    pub(super) reviews: StepSet,
    pub(super) prompts: StepSet,
}

impl From<Plan> for Graph {
    fn from(plan: Plan) -> Self {
        let mut dependents = vec![Vec::new(); plan.steps.len()];
        let (mut reviews, mut prompts) = (StepSet::default(), StepSet::default());
        for (index, step) in plan.steps.iter().enumerate() {
            step.needs.iter().for_each(|need| dependents[*need].push(index));
            match step.action {
                StepAction::Review { .. } => reviews.insert(index),
                StepAction::Agent { .. } | StepAction::Task { .. } => prompts.insert(index),
            }
        }
        Self { plan, dependents, reviews, prompts }
    }
}
