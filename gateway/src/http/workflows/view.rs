//! Workflow plans and runs, as clients see them.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use deskhand_actors::{Node, workflow::review_card};
use deskhand_events::{
    BlobId, Folded, Id, Name, Refusal, StreamId,
    project::Role,
    task::Task,
    workflow::{Field, Limits, Phase, Plan, Reference, Status, Step, StepAction, Target, Template, Workflow},
};
use deskhand_projections::workflow::StepProgress;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct WorkflowRun {
    pub hash: BlobId,
    name: Name,
    label: Option<String>,
    status: Status,
    /// What an editor can do next.
    actions: Vec<&'static str>,
    /// Rises with every change.
    revision: u64,
    limits: Limits,
    step_count: usize,
    steps_succeeded: usize,
    /// The task that holds the run's budget, children and review cards.
    task: Option<Id>,
    credits_spent: f64,
    /// Whole credits that resumptions have added to `limits.budget`.
    added_budget: u64,
    attempt: u32,
    failure: Option<String>,
    approver: Option<Name>,
    runner: Option<Name>,
    planned_at: Option<DateTime<Utc>>,
    started_at: Option<DateTime<Utc>>,
    ended_at: Option<DateTime<Utc>>,
    deadline: Option<DateTime<Utc>>,
}

#[derive(Serialize, ToSchema)]
pub struct WorkflowGraph {
    #[serde(flatten)]
    run: WorkflowRun,
    description: Option<String>,
    root_task: Option<Id>,
    #[schema(value_type = Object)]
    inputs: BTreeMap<Name, Value>,
    /// In the order of the file.
    steps: Vec<WorkflowStep>,
}

#[derive(Serialize, ToSchema)]
struct WorkflowStep {
    #[serde(flatten)]
    definition: StepDefinition,
    #[serde(flatten)]
    progress: StepProgress,
    /// The card of a review that is open.
    card: Option<Id>,
}

#[derive(Serialize, ToSchema)]
pub struct StepDefinition {
    name: Name,
    /// `agent`, `task` or `review`.
    kind: &'static str,
    needs: Vec<Name>,
    agent: Option<Name>,
    /// The task that a `task` step prompts, or a review's feedback target: its id, or the name of its step.
    target: Option<String>,
    /// A review's title.
    title: Option<String>,
    /// The prompt, or a review's summary, with the inputs in. What steps will report is shown as a placeholder.
    prompt: String,
    schema: Option<Value>,
    timeout_ms: Option<u64>,
}

impl WorkflowRun {
    pub fn new(node: &Node, stream: &StreamId, run: &Folded<Workflow>) -> Result<Self, Refusal> {
        let outline = run.outline.clone().ok_or_else(Workflow::unknown)?;
        let holder = run.task.map(|task| node.views().state::<Task>(&StreamId::task(&stream.project, task)));
        let bar = holder.transpose()?.map(|holder| node.views().bar(&holder, Role::Viewer, node.clock().now()));
        Ok(Self {
            hash: outline.hash,
            name: outline.name,
            label: outline.label,
            status: run.status,
            actions: run.status.actions().into(),
            revision: run.head.revision,
            limits: outline.limits,
            step_count: outline.steps,
            steps_succeeded: run.steps_succeeded(),
            task: run.task,
            credits_spent: bar.transpose()?.map_or(0.0, |bar| bar.credits.spent),
            added_budget: run.added_budget,
            attempt: run.attempt,
            failure: run.failure.clone(),
            approver: run.approver.clone(),
            runner: run.runner.clone(),
            planned_at: run.planned_at,
            started_at: run.started_at,
            ended_at: run.ended_at,
            deadline: run.deadline.filter(|_| run.status == Status::Running),
        })
    }

    pub fn with_steps(self, run: &Workflow, plan: Plan, mut progress: BTreeMap<usize, StepProgress>) -> WorkflowGraph {
        let step = |(index, step)| WorkflowStep {
            definition: StepDefinition::new(&plan, step),
            progress: progress.remove(&index).unwrap_or_default(),
            card: open_card(run, index),
        };
        let steps = plan.steps.iter().enumerate().map(step).collect();
        WorkflowGraph {
            run: self,
            description: plan.description,
            root_task: plan.root_task,
            inputs: plan.inputs,
            steps,
        }
    }
}

pub fn open_card(run: &Workflow, step: usize) -> Option<Id> {
    run.active.get(&step).filter(|active| active.phase == Phase::InReview)?;
    Some(review_card(run.task?, run.ticket(step)?))
}

impl StepDefinition {
    pub fn new(plan: &Plan, step: &Step) -> Self {
        let name_of = |step: &usize| plan.steps[*step].name.clone();
        let placeholder = |Reference { step, field }: &Reference| {
            let field = match field {
                Field::TaskId => "task_id".into(),
                Field::Summary => "summary".into(),
                Field::Output(keys) => keys.iter().fold(String::from("output"), |path, key| path + "." + key),
            };
            format!("${{{{ steps.{}.{field} }}}}", name_of(step))
        };
        let shown = |template: &Template| template.render(usize::MAX, placeholder).unwrap_or_default();
        let (kind, agent, title, prompt) = match &step.action {
            StepAction::Agent { agent, prompt, .. } => ("agent", Some(agent.clone()), None, prompt),
            StepAction::Task { prompt, .. } => ("task", None, None, prompt),
            StepAction::Review { title, summary, .. } => ("review", None, Some(shown(title)), summary),
        };
        let target = step.action.target().map(|target| match target {
            Target::OfStep(step) => name_of(&step).to_string(),
            Target::Task(task) => task.to_string(),
        });
        Self {
            name: step.name.clone(),
            kind,
            needs: step.needs.iter().map(name_of).collect(),
            agent,
            target,
            title,
            prompt: shown(prompt),
            schema: step.action.schema().cloned(),
            timeout_ms: step.timeout_ms,
        }
    }
}
