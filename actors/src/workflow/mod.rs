//! A workflow's actor, and the operations that lead up to a run. Every step is an ordinary child task or card.

mod errand;
mod reviews;
mod steps;

use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
    sync::Arc,
};

use deskhand_events::{
    BlobId, CommandId, Id, Name, Origin, Refusal, StreamId,
    project::Project,
    task::Task,
    workflow::{
        Command, Event, Facts, Graph, Plan, Report, Status, Work, Workflow,
        file::{self, DeclaredInput, Faults, Surroundings},
    },
};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::sync::OnceCell;

use self::errand::Errand;
pub(crate) use self::reviews::ask;
pub use self::reviews::{APPROVE, REJECT, REQUEST_CHANGES, review_card};
use deskhand_tools::Schema;

use crate::{Actor, Behaviour, Job, Node};

const MAX_LABEL: usize = 200;
const REPORTS_KEPT: usize = 128;

pub struct PlanRequest {
    pub source: String,
    pub inputs: BTreeMap<Name, Value>,
    pub root_task: Option<Id>,
    pub label: Option<String>,
}

/// Checks a file by itself. The plan has no inputs in it, so it only serves to show the graph.
pub async fn validate(source: String) -> Result<(Result<Plan, Faults>, Vec<DeclaredInput>), Refusal> {
    off_thread(move || {
        let surroundings = Surroundings { inputs: None, has_agent: &|_| true, check_schema: &check_schema };
        (file::read(&source, &surroundings), file::declared_inputs(&source))
    })
    .await
}

/// Stores the plan that a file and its inputs make, and gives its stream. The same plan twice is one plan.
pub async fn plan(node: &Node, project: &Name, request: PlanRequest, origin: Origin) -> Result<StreamId, Refusal> {
    let PlanRequest { source, inputs, root_task, label } = request;
    label.iter().try_for_each(|label| Refusal::check_text("label", label, MAX_LABEL))?;
    if let Some(root) = root_task
        && !node.views().state::<Task>(&StreamId::task(project, root))?.exists()
    {
        return Err(Refusal::not_found(format!("Project {project} has no task {root} to run under.")));
    }
    let (views, home) = (node.views().clone(), project.clone());
    let read = off_thread(move || {
        let has_agent = |agent: &Name| matches!(views.agent(&home, agent), Ok(Some(_)));
        file::read(&source, &Surroundings { inputs: Some(&inputs), has_agent: &has_agent, check_schema: &check_schema })
    });
    store(node, project, Plan { root_task, label, ..read.await?? }, origin).await
}

/// Makes a new plan with the steps and inputs of an earlier one. Its label tells it apart.
pub async fn plan_again(
    node: &Node,
    project: &Name,
    hash: &BlobId,
    label: String,
    origin: Origin,
) -> Result<StreamId, Refusal> {
    Refusal::check_text("label", &label, MAX_LABEL)?;
    store(node, project, Plan { root_task: None, label: Some(label), ..load(node, hash).await? }, origin).await
}

async fn store(node: &Node, project: &Name, plan: Plan, origin: Origin) -> Result<StreamId, Refusal> {
    let sealed = off_thread(move || plan.seal().map(|(hash, bytes)| (plan.outline(hash), bytes))).await?;
    let (outline, bytes) = sealed.map_err(|error| Refusal::invalid(format!("The plan cannot be stored: {error}.")))?;
    let stream = Workflow::stream(project, &outline.hash);
    node.log().put_blob(bytes.into()).await?;
    node.send::<Workflow>(&stream, Command::Plan(outline), origin).await?;
    Ok(stream)
}

pub async fn load(node: &Node, hash: &BlobId) -> Result<Plan, Refusal> {
    let lost = || Refusal::unavailable(format!("The plan {hash} is not in the log. Run `deskhand log verify`."));
    let bytes = node.log().get_blob(hash).await?.ok_or_else(lost)?;
    serde_json::from_slice(&bytes).map_err(|_| lost())
}

pub async fn resume(node: &Node, stream: &StreamId, add_budget: Option<u64>, origin: Origin) -> Result<(), Refusal> {
    node.views().watch(stream, |run: &Workflow| run.status != Status::Failed || run.is_settled()).await?;
    node.send::<Workflow>(stream, Command::Resume { add_budget }, origin).await.map(drop)
}

/// Returns once every task of the run holds the Stop.
pub async fn cancel(node: &Node, stream: &StreamId, origin: Origin) -> Result<(), Refusal> {
    node.send::<Workflow>(stream, Command::Cancel, origin).await?;
    node.views().watch(stream, Workflow::is_settled).await?;
    Ok(())
}

fn once(origin: &Origin, cause: impl std::fmt::Display) -> Origin {
    origin.clone().once(CommandId::derive(cause))
}

fn check_schema(schema: &Value) -> Result<(), String> {
    Schema::compile(schema).map(drop)
}

/// A large file takes longer to read than a thread that serves others can spare.
async fn off_thread<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(job).await.map_err(|_| Refusal::unavailable("The file could not be read. Try again."))
}

#[derive(Default)]
pub struct Local {
    graph: OnceCell<Arc<Graph>>,
    /// The latest reports, newest first. Reading one from the projections would make them save at every step.
    reports: RefCell<VecDeque<(usize, Report)>>,
}

impl Behaviour for Workflow {
    type Local = Rc<Local>;

    fn decided(actor: &mut Actor<'_, Self>, events: Vec<Event>) {
        let mut reports = actor.local.reports.borrow_mut();
        for event in events {
            if let Event::StepSucceeded { step, report, .. } = event {
                reports.truncate(REPORTS_KEPT - 1);
                reports.push_front((step, report));
            } else if let Event::ReviewReopened { .. } = event {
                reports.clear();
            }
        }
    }

    fn facts(actor: &mut Actor<'_, Self>) -> Result<Facts, Refusal> {
        let project = actor.node.views().state::<Project>(&StreamId::project(&actor.stream.project))?;
        Ok(Facts { graph: actor.local.graph.get().cloned(), delegation: project.delegation })
    }

    fn perform(actor: &mut Actor<'_, Self>, work: &Work) -> Job<Self> {
        let (node, stream, run) = (actor.node.clone(), actor.stream.clone(), actor.state.clone());
        let (local, origin, work) = (actor.local.clone(), actor.origin(), *work);
        async move {
            let (Some(outline), Some(task), Some(runner)) = (&run.outline, run.task, run.runner.clone()) else {
                return Ok(None);
            };
            let graph = local
                .graph
                .get_or_try_init(async || load(&node, &outline.hash).await.map(|plan| Arc::new(plan.into())));
            let (graph, holder) = (graph.await?.clone(), StreamId::task(&stream.project, task));
            Errand { node, stream, run, graph, task, holder, runner, origin, local }.perform(work).await.map(Some)
        }
        .boxed_local()
    }
}
