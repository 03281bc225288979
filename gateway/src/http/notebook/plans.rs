//! Routes for plans, the session's selection, and plan turns.

use deskhand_actors::notebook::{act, check_session, execute};
use deskhand_client::api::notebook::{
    AtRevision, NewPlan, NewPlanTurn, PlanChange, PlanFilter, PlanRun, Planning, PlanningSwitch, WayToRun,
};
use deskhand_events::{
    Folded, Refusal,
    notebook::{Action, Execution, Notebook, PlanText, Seen},
};
use deskhand_projections::notebook::{self, PlanView, TurnView};

use super::{change, find, list, show};
use crate::routing::{Api, Editor, Empty, Json, Page, Paging, Path, Patience, Query, Reply, Viewer};

pub(super) fn routes(api: &mut Api, session: &str) {
    let at = |rest: &str| format!("{session}/{rest}");
    api.get(&at("plans"), "List plans, newest first", list_plans);
    api.post(&at("plans"), "Write a draft plan", write);
    api.get(&at("plans/{id}"), "Read a plan", show::<PlanView>);
    api.patch(&at("plans/{id}"), "Refine a draft", refine);
    api.get(&at("plans/{id}/revisions"), "List a plan as it was at each revision", revisions);
    api.post(&at("plans/{id}/approve"), "Approve a draft", approve);
    api.post(&at("plans/{id}/discard"), "Discard a plan, which is kept", discard);
    api.post(&at("plans/{id}/execute"), "Run an approved plan, once", run);
    api.post(&at("plans/{id}/select"), "Select a plan for chat commands and plan turns", select);
    api.get(&at("planning"), "Read the selection, and whether messages start plan turns", planning);
    api.put(&at("planning"), "Say whether messages start plan turns", set_planning);
    api.delete(&at("planning/selection"), "Drop the selection", drop_selection);
    api.post(&at("plan-turns"), "Have the agent write or refine a plan", start_turn);
    api.get(&at("plan-turns/{id}"), "Read a plan turn, or wait for its result", show_turn);
}

async fn list_plans(
    viewer: Viewer,
    path: Path,
    paging: Paging,
    Query(only): Query<PlanFilter>,
) -> Reply<Page<PlanView>> {
    list(&viewer, &path.session()?, only.status, &paging).await
}

async fn write(editor: Editor, path: Path, Json(body): Json<NewPlan>) -> Reply<PlanView> {
    let (id, NewPlan { title, markdown, steps, prompt }) = (editor.new_id(), body);
    change(&editor, &path, id, Action::WritePlan { id, prompt, text: PlanText { title, markdown, steps } }).await
}

async fn refine(editor: Editor, path: Path, Json(body): Json<PlanChange>) -> Reply<PlanView> {
    let Json(PlanView { id, text: old, .. }) = find(&editor, &path.session()?, path.get("id")?).await?;
    let text = PlanText {
        title: body.title.unwrap_or(old.title),
        markdown: body.markdown.unwrap_or(old.markdown),
        steps: body.steps.unwrap_or(old.steps),
    };
    change(&editor, &path, id, Action::RefinePlan { seen: Seen { plan: id, revision: body.revision }, text }).await
}

async fn revisions(viewer: Viewer, path: Path, paging: Paging) -> Reply<Page<PlanView>> {
    let (session, after) = (path.session()?, paging.cursor()?.unwrap_or(0));
    let Json(PlanView { id, .. }) = find(&viewer, &session, path.get("id")?).await?;
    let revisions = notebook::revisions(viewer.desk.node.views(), &session, id, after, paging.limit + 1).await?;
    Ok(Json(paging.page(revisions, |plan| plan.revision)))
}

async fn approve(editor: Editor, path: Path, Json(AtRevision { revision }): Json<AtRevision>) -> Reply<PlanView> {
    let plan = path.get("id")?;
    change(&editor, &path, plan, Action::ApprovePlan(Seen { plan, revision })).await
}

async fn discard(editor: Editor, path: Path, Json(AtRevision { revision }): Json<AtRevision>) -> Reply<PlanView> {
    let plan = path.get("id")?;
    change(&editor, &path, plan, Action::DiscardPlan(Seen { plan, revision })).await
}

async fn run(editor: Editor, path: Path, Json(body): Json<PlanRun>) -> Reply<PlanView> {
    let execution = match (body.way, body.turns) {
        (WayToRun::Direct, None) => Execution::Direct,
        (WayToRun::Direct, Some(_)) => {
            return Err(Refusal::invalid("A direct run is one turn. Leave turns out.").into());
        }
        (WayToRun::Goal, turns) => Execution::Goal { turns: turns.unwrap_or(Execution::DEFAULT_TURNS) },
    };
    let (session, seen) = (path.session()?, Seen { plan: path.get("id")?, revision: body.revision });
    execute(&editor.desk.node, &session, seen, execution, body.budget, editor.origin()).await?;
    find(&editor, &session, seen.plan).await
}

async fn select(editor: Editor, path: Path, _: Json<Empty>) -> Reply<Planning> {
    adjust(&editor, &path, Action::SelectPlan(Some(path.get("id")?))).await
}

async fn drop_selection(editor: Editor, path: Path) -> Reply<Planning> {
    adjust(&editor, &path, Action::SelectPlan(None)).await
}

async fn set_planning(editor: Editor, path: Path, Json(body): Json<PlanningSwitch>) -> Reply<Planning> {
    adjust(&editor, &path, Action::SetPlanning(body.on)).await
}

async fn planning(viewer: Viewer, path: Path) -> Reply<Planning> {
    let (node, session) = (&viewer.desk.node, path.session()?);
    check_session(node, &session)?;
    Ok(planning_of(&*node.views().state(&session.notebook())?))
}

async fn adjust(editor: &Editor, path: &Path, action: Action) -> Reply<Planning> {
    Ok(planning_of(&*act(&editor.desk.node, &path.session()?, action, editor.origin()).await?))
}

fn planning_of(notebook: &Folded<Notebook>) -> Json<Planning> {
    let (selected, turn) = (notebook.selected().map(|(id, _)| id), notebook.turn().map(|turn| turn.task));
    Json(Planning { on: notebook.is_planning(), selected, turn, cards: notebook.open_offers().cloned().collect() })
}

async fn start_turn(editor: Editor, path: Path, Json(body): Json<NewPlanTurn>) -> Reply<TurnView> {
    let task = editor.new_id();
    change(&editor, &path, task, Action::StartTurn { task, prompt: body.prompt, refines: body.refines }).await
}

async fn show_turn(viewer: Viewer, path: Path, patience: Patience) -> Reply<TurnView> {
    let (session, id) = (path.session()?, path.get("id")?);
    let is_over = |notebook: &Notebook| notebook.turn().is_none_or(|turn| turn.task != id);
    patience.until(viewer.desk.node.views().watch(&session.notebook(), is_over)).await?;
    find(&viewer, &session, id).await
}
