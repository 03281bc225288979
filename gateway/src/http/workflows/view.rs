//! Workflow plans and runs, as clients see them.

use std::collections::BTreeMap;

use deskhand_actors::{Node, workflow::review_card};
use deskhand_client::api::workflows::{StepDefinition, WorkflowGraph, WorkflowRun, WorkflowStep};
use deskhand_events::{
    Folded, Id, Refusal, StreamId,
    project::Role,
    task::Task,
    workflow::{Field, Phase, Plan, Reference, Status, Step, StepAction, Target, Template, Workflow},
};
use deskhand_projections::workflow::StepProgress;

pub fn summary_of(node: &Node, stream: &StreamId, run: &Folded<Workflow>) -> Result<WorkflowRun, Refusal> {
    let outline = run.outline.clone().ok_or_else(Workflow::unknown)?;
    let holder = run.task.map(|task| node.views().state::<Task>(&StreamId::task(&stream.project, task)));
    let bar = holder.transpose()?.map(|holder| node.views().bar(&holder, Role::Viewer, node.clock().now()));
    Ok(WorkflowRun {
        hash: outline.hash,
        name: outline.name,
        label: outline.label,
        status: run.status,
        actions: run.status.actions().iter().map(ToString::to_string).collect(),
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

pub fn with_steps(
    summary: WorkflowRun,
    run: &Workflow,
    plan: Plan,
    mut progress: BTreeMap<usize, StepProgress>,
) -> WorkflowGraph {
    let step = |(index, step)| WorkflowStep {
        definition: step_definition(&plan, step),
        progress: progress.remove(&index).unwrap_or_default(),
        card: open_card(run, index),
    };
    let steps = plan.steps.iter().enumerate().map(step).collect();
    WorkflowGraph { run: summary, description: plan.description, root_task: plan.root_task, inputs: plan.inputs, steps }
}

pub fn open_card(run: &Workflow, step: usize) -> Option<Id> {
    run.active.get(&step).filter(|active| active.phase == Phase::InReview)?;
    Some(review_card(run.task?, run.ticket(step)?))
}

pub fn step_definition(plan: &Plan, step: &Step) -> StepDefinition {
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
    StepDefinition {
        name: step.name.clone(),
        kind: kind.into(),
        needs: step.needs.iter().map(name_of).collect(),
        agent,
        target,
        title,
        prompt: shown(prompt),
        schema: step.action.schema().cloned(),
        timeout_ms: step.timeout_ms,
    }
}
