//! Routes for workflows and their runs.

mod view;

use std::time::Duration;

use deskhand_actors::{
    desk,
    workflow::{self, APPROVE, PlanRequest, REJECT, REQUEST_CHANGES},
};
use deskhand_client::api::workflows::{
    NewWorkflowPlan, ReviewAnswer, ReviewVerdict, Since, WorkflowChanges, WorkflowCheck, WorkflowFile, WorkflowGraph,
    WorkflowRepeat, WorkflowResumption, WorkflowRun,
};
use deskhand_events::{
    Code, Refusal, StreamId,
    task::{self, Answer, CardDecision, Control, MAX_TEXT_CHARACTERS, Task},
    workflow::{
        Command, Status, Workflow,
        file::{Faults, MAX_FILE_BYTES},
    },
};
use deskhand_projections::workflow as runs;
use serde::Deserialize;
use utoipa::IntoParams;

use self::view::{open_card, step_definition, summary_of, with_steps};
use crate::routing::{Api, Caller, Editor, Empty, Json, Page, Paging, Path, Patience, Query, Reply, Viewer};

const SHORTEST_PREFIX: usize = 8;
/// A review shows as open a moment before its task holds the card.
const CARD_WAIT: Duration = Duration::from_secs(10);

pub fn routes(api: &mut Api) {
    let at = |rest: &str| format!("/v1/projects/{{project}}/workflows{rest}");
    api.post(&at("/validate"), "Check a workflow file", validate).body_limit(4 * MAX_FILE_BYTES);
    api.post(&at(""), "Make a file and its inputs into a plan", plan).body_limit(4 * MAX_FILE_BYTES);
    api.get(&at(""), "List workflow plans and their runs, newest first", list);
    api.get(&at("/{hash}"), "Read a plan as a graph, with each step's state", show);
    api.get(&at("/{hash}/changes"), "Read or wait for what has changed in a run", changes);
    api.post(&at("/{hash}/again"), "Make a new plan with the same steps and inputs", plan_again);
    api.post(&at("/{hash}/approve"), "Approve a plan", approve);
    api.post(&at("/{hash}/run"), "Run an approved plan, once", run);
    api.post(&at("/{hash}/resume"), "Try a failed run's unfinished steps again", resume);
    api.post(&at("/{hash}/cancel"), "Stop a run for good, or withdraw a plan", cancel);
    api.post(&at("/{hash}/reviews"), "Answer a review's card", review);
}

#[derive(Deserialize, IntoParams)]
struct StatusFilter {
    #[param(inline)]
    status: Option<Status>,
}

async fn validate(_: Viewer, Json(file): Json<WorkflowFile>) -> Reply<WorkflowCheck> {
    let (plan, inputs) = workflow::validate(file.source).await?;
    Ok(Json(match plan {
        Ok(plan) => {
            let steps = plan.steps.iter().map(|step| step_definition(&plan, step)).collect();
            WorkflowCheck { valid: true, faults: Vec::new(), name: Some(plan.name), steps, inputs }
        }
        Err(Faults(faults)) => WorkflowCheck { faults, inputs, ..WorkflowCheck::default() },
    }))
}

async fn plan(editor: Editor, Json(body): Json<NewWorkflowPlan>) -> Reply<WorkflowGraph> {
    let NewWorkflowPlan { source, inputs, root_task, label } = body;
    let request = PlanRequest { source, inputs, root_task, label };
    graph(&editor, &workflow::plan(&editor.desk.node, &editor.project, request, editor.origin()).await?).await
}

async fn plan_again(
    editor: Editor,
    path: Path,
    Json(WorkflowRepeat { label }): Json<WorkflowRepeat>,
) -> Reply<WorkflowGraph> {
    let hash = summary(&editor, &locate(&editor, &path).await?)?.hash;
    graph(&editor, &workflow::plan_again(&editor.desk.node, &editor.project, &hash, label, editor.origin()).await?)
        .await
}

async fn list(viewer: Viewer, paging: Paging, Query(only): Query<StatusFilter>) -> Reply<Page<WorkflowRun>> {
    let rows =
        runs::list(viewer.desk.node.views(), &viewer.project, only.status, paging.cursor()?, paging.limit + 1).await?;
    Ok(Json(paging.page(rows, |(cursor, _)| *cursor).try_map(|(_, stream)| summary(&viewer, &stream))?))
}

async fn show(viewer: Viewer, path: Path) -> Reply<WorkflowGraph> {
    graph(&viewer, &locate(&viewer, &path).await?).await
}

async fn changes(viewer: Viewer, path: Path, Query(since): Query<Since>, patience: Patience) -> Reply<WorkflowChanges> {
    let (stream, views) = (locate(&viewer, &path).await?, viewer.desk.node.views());
    let is_news = |_: &Workflow| !views.state::<Workflow>(&stream).is_ok_and(|run| run.head.revision <= since.after);
    patience.until(views.watch(&stream, is_news)).await?;
    let run = summary(&viewer, &stream)?;
    Ok(Json(WorkflowChanges { run, changed: runs::steps(views, &stream, since.after).await? }))
}

async fn approve(editor: Editor, path: Path, _: Json<Empty>) -> Reply<WorkflowRun> {
    command(&editor, &path, Command::Approve).await
}

async fn run(editor: Editor, path: Path, _: Json<Empty>) -> Reply<WorkflowRun> {
    command(&editor, &path, Command::Run).await
}

async fn resume(editor: Editor, path: Path, Json(body): Json<WorkflowResumption>) -> Reply<WorkflowRun> {
    let stream = locate(&editor, &path).await?;
    workflow::resume(&editor.desk.node, &stream, body.add_budget, editor.origin()).await?;
    Ok(Json(summary(&editor, &stream)?))
}

async fn cancel(editor: Editor, path: Path, _: Json<Empty>) -> Reply<WorkflowRun> {
    let stream = locate(&editor, &path).await?;
    workflow::cancel(&editor.desk.node, &stream, editor.origin()).await?;
    Ok(Json(summary(&editor, &stream)?))
}

async fn review(editor: Editor, path: Path, Json(body): Json<ReviewAnswer>) -> Reply<WorkflowRun> {
    let (stream, node) = (locate(&editor, &path).await?, &editor.desk.node);
    // Read first: if it shows what an earlier try of this request did, then that try's key is known too.
    let run = node.views().state::<Workflow>(&stream)?;
    let plan = workflow::load(node, &summary(&editor, &stream)?.hash).await?;
    let step = plan.steps.iter().position(|step| step.name == body.step);
    let step = step.ok_or_else(|| Refusal::not_found(format!("This workflow has no step {}.", body.step)))?;
    let (decision, option) = match body.verdict {
        ReviewVerdict::Approve => (CardDecision::Approve, APPROVE),
        ReviewVerdict::Reject => (CardDecision::Deny, REJECT),
        ReviewVerdict::RequestChanges => {
            Refusal::check_text("feedback", body.feedback.as_deref().unwrap_or_default(), MAX_TEXT_CHARACTERS)?;
            (CardDecision::Deny, REQUEST_CHANGES)
        }
    };
    let answer = Answer { decision, reason: body.feedback, option: Some(option.into()) };
    let not_waiting =
        || Refusal::new(Code::WrongState, format!("{} is not waiting for this answer. Read the run again.", body.step));
    let holder = StreamId::task(&editor.project, run.task.ok_or_else(not_waiting)?);
    let (open, origin) = (open_card(&run, step), editor.origin());
    let is_repeat = editor.is_repeat(&holder)?;
    let task = if is_repeat {
        // The task only checks the key against the request. A card that is open by now may be a later round's.
        let again = task::Command::Control(Control::Answer { cards: Vec::new(), answer });
        node.send::<Task>(&holder, again, origin).await?
    } else {
        let card = open.filter(|open| body.card.is_none_or(|read| read == *open)).ok_or_else(not_waiting)?;
        let holds_card = |task: &Task| task.cards.iter().any(|open| open.id == card) || task.answer_to(card).is_some();
        let _ = tokio::time::timeout(CARD_WAIT, node.views().watch(&holder, holds_card)).await;
        desk::control(node, &holder, Control::Answer { cards: vec![card], answer }, origin).await?
    };
    if open.is_some_and(|card| task.answer_to(card).is_some()) {
        node.views().watch(&stream, |run: &Workflow| open_card(run, step) != open).await?;
    }
    Ok(Json(summary(&editor, &stream)?))
}

async fn command(editor: &Editor, path: &Path, command: Command) -> Reply<WorkflowRun> {
    let stream = locate(editor, path).await?;
    editor.desk.node.send::<Workflow>(&stream, command, editor.origin()).await?;
    Ok(Json(summary(editor, &stream)?))
}

/// Takes a whole hash, or enough of its start to name one plan.
async fn locate(caller: &Caller, path: &Path) -> Result<StreamId, Refusal> {
    let (project, hash) = (path.get("project")?, path.get::<String>("hash")?);
    if let Ok(hash) = hash.clone().try_into() {
        return Ok(Workflow::stream(&project, &hash));
    } else if hash.len() < SHORTEST_PREFIX {
        return Err(Refusal::invalid(format!(
            "Give at least the first {SHORTEST_PREFIX} characters of the plan's hash."
        )));
    }
    match &runs::with_prefix(caller.desk.node.views(), &project, &hash).await?[..] {
        [] => Err(Workflow::unknown()),
        [stream] => Ok(stream.clone()),
        _ => Err(Refusal::invalid("More than one plan's hash starts like this. Give more of it.")),
    }
}

fn summary(caller: &Caller, stream: &StreamId) -> Result<WorkflowRun, Refusal> {
    summary_of(&caller.desk.node, stream, &*caller.desk.node.views().state(stream)?)
}

async fn graph(caller: &Caller, stream: &StreamId) -> Reply<WorkflowGraph> {
    let node = &caller.desk.node;
    let state = node.views().state::<Workflow>(stream)?;
    let run = summary_of(node, stream, &state)?;
    let (plan, progress) = (workflow::load(node, &run.hash).await?, runs::steps(node.views(), stream, 0).await?);
    Ok(Json(with_steps(run, &state, plan, progress)))
}
