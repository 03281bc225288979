//! Routes that run finished tasks again, and compare the runs.

use deskhand_actors::{Committed, desk};
use deskhand_client::api::notes::{LastFirings, NewRerun, Run, RunComparison};
use deskhand_events::{
    Code, Id, Kind, Name, Origin, Refusal, StreamId,
    agent::AgentDefinition,
    automation::Outcome,
    note::Note,
    project::{Project, Role},
    task::{Rerun, Source, Spec, Task},
};
use deskhand_projections::{
    automation::{self, ReceiptFilter},
    tasks::Bar,
};

use super::{
    Press,
    compare::{self, Side},
};
use crate::routing::{Api, Caller, Editor, Given, Json, Page, Paging, Path, Query, Reply, TaskEditor, TaskReader};

const USUAL_FIRINGS: usize = 5;
const MAX_FIRINGS: usize = 20;

pub fn routes(api: &mut Api) {
    api.post("/v1/tasks/{id}/rerun", "Run a finished task again as of its own moment, with no outside effect", rerun);
    api.get("/v1/tasks/{id}/reruns", "List a task's reruns, newest first", list);
    api.get("/v1/tasks/{id}/comparison", "Compare a rerun with its original", comparison);
    api.post(
        "/v1/projects/{project}/automations/{name}/rerun",
        "Rerun an automation's last finished firings",
        rerun_firings,
    );
}

fn bar(caller: &Caller, task: &Committed<Task>, role: Role) -> Result<Bar, Refusal> {
    Ok(caller.desk.node.views().bar(task, role, caller.desk.node.clock().now())?)
}

async fn start(
    caller: &Caller,
    id: Id,
    original: &Task,
    new: &NewRerun,
    origin: Origin,
) -> Result<Committed<Task>, Refusal> {
    let (node, spec) = (&caller.desk.node, &*original.spec);
    if !spec.takes_slot() {
        return Err(Refusal::new(
            Code::WrongState,
            "Only a task of an agent or a team can be rerun. Rerun the one that this is part of.",
        ));
    } else if original.ending().is_none() {
        return Err(Refusal::new(Code::WrongState, "The task has not ended. Wait for it, or stop it."));
    }
    if let Some(model) = new.model.as_ref().filter(|model| node.models().get(model).is_none()) {
        return Err(Refusal::invalid(format!("There is no model {model}. Name one from the configuration.")));
    }
    AgentDefinition { instructions: new.instructions.clone().unwrap_or_default(), ..AgentDefinition::default() }
        .check()?;
    let project = &spec.host.project;
    let (of, at) =
        (spec.rerun.as_ref().map_or(spec.id, |rerun| rerun.of), spec.replayed_at().unwrap_or(original.started_at));
    let spec = Spec {
        id,
        goal: new.goal.clone().unwrap_or_else(|| spec.goal.clone()),
        // One that nobody reads, so that it says nothing in a chat or in Slack, and hears nothing said since.
        session: StreamId::new(project, Kind::Side, id),
        agent: None,
        runner: caller.person().clone(),
        budget: Some(new.budget.unwrap_or(node.views().state::<Project>(&StreamId::project(project))?.default_budget)),
        source: Source::Person,
        rerun: Some(Box::new(Rerun { of, at, model: new.model.clone(), instructions: new.instructions.clone() })),
        ..spec.clone()
    };
    desk::give(node, spec, origin).await
}

async fn rerun(TaskEditor(editor): TaskEditor, Json(new): Json<NewRerun>) -> Reply<Bar> {
    let task = start(&editor, editor.new_id(), &editor.task()?.state, &new, editor.origin()).await?;
    Ok(Json(editor.bar(&task)?))
}

async fn rerun_firings(
    editor: Editor,
    path: Path,
    Query(which): Query<LastFirings>,
    Json(new): Json<NewRerun>,
) -> Reply<Page<Bar>> {
    let (views, last, name) = (editor.desk.node.views(), which.last.unwrap_or(USUAL_FIRINGS), path.name()?);
    if !(1..=MAX_FIRINGS).contains(&last) {
        return Err(Refusal::invalid(format!("last must be from 1 to {MAX_FIRINGS}.")).into());
    }
    // The newest may still be at work.
    let filter = ReceiptFilter {
        outcome: Some(Outcome::Fired),
        newest_first: true,
        limit: last + 1,
        ..ReceiptFilter::default()
    };
    let stream = StreamId::new(&editor.project, Kind::Automation, name.clone());
    let receipts = views.read(move |db| automation::receipts(db, &stream, &filter)).await?;
    let (request, mut bars) = (editor.new_id(), Vec::new());
    for id in receipts.iter().filter_map(|receipt| receipt.task) {
        let original = views.state::<Task>(&StreamId::task(&editor.project, id))?;
        if original.ending().is_some() && bars.len() < last {
            let task =
                start(&editor, Id::derive(format_args!("{request}/{id}")), &original, &new, editor.origin()).await?;
            bars.push(bar(&editor, &task, editor.role)?);
        }
    }
    if bars.is_empty() {
        return Err(Refusal::not_found(format!("No automation named {name} has a finished firing.")).into());
    }
    Ok(Json(Page { items: bars, next: None }))
}

/// A rerun and its original lie outside each other's subtree, so a task's token reaches neither.
async fn list(_: Caller, TaskReader(reader): TaskReader, paging: Paging) -> Reply<Page<Bar>> {
    let (views, project) = (reader.desk.node.views(), &reader.stream.project);
    let reruns = Page::from(views.reruns(reader.task()?.spec.id, paging.cursor()?, paging.limit).await?);
    Ok(Json(reruns.try_map(|id| reader.bar(&*views.state::<Task>(&StreamId::task(project, id))?))?))
}

async fn comparison(_: Caller, TaskReader(reader): TaskReader, Given(press): Given<Press>) -> Reply<RunComparison> {
    let (views, project, rerun) = (press.node.views(), &reader.stream.project, reader.task()?);
    let of = rerun.spec.rerun.as_ref().filter(|_| rerun.spec.lineage().is_none()).map(|rerun| rerun.of);
    let of = of.ok_or_else(|| Refusal::not_found("This task is not a rerun. Give the id of one of its reruns."))?;
    let published = match views.notes_of_task(of, 1).await?.pop() {
        Some((id, version)) => Some(views.note(project, id, Some(version)).await?),
        None => None,
    };
    let tried = views.state::<Note>(&Note::stream(project, Note::trial_of(rerun.spec.id)))?;
    let (original, before) = run(&press, project, of, published)?;
    let (rerun, after) = run(&press, project, rerun.spec.id, Some(tried))?;
    Ok(Json(RunComparison { original, rerun, difference: compare::difference(before, after).await? }))
}

fn run(press: &Press, project: &Name, id: Id, note: Option<Committed<Note>>) -> Result<(Run, Side), Refusal> {
    let task = press.node.views().state::<Task>(&StreamId::task(project, id))?;
    let (steps, cost) = press.node.views().effort(&task)?;
    let edition = note.as_ref().and_then(|note| note.latest.as_ref()).map(|latest| &latest.edition);
    let summary = task.ending().map(|ending| ending.summary.clone());
    let side = edition.map_or_else(|| Side { text: summary.clone().unwrap_or_default(), ..Side::default() }, Side::of);
    let (goal, model, note) = (task.spec.goal.clone(), task.answered_by.clone(), edition.map(|it| it.title.clone()));
    Ok((Run { task: id, state: task.state(), goal, model, steps, cost: cost.as_f64(), summary, note }, side))
}
