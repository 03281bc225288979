//! Routes for the buttons on a task's bar.

use deskhand_actors::{desk, workflow::REQUEST_CHANGES};
use deskhand_client::api::tasks::{CardsAnswer, Continuation, Edited, Pick, Preview, TaskEdit};
use deskhand_events::{
    Refusal,
    task::{Answer, BudgetEdit, Control, Edit},
};
use deskhand_projections::tasks::Bar;

use crate::routing::{Api, Empty, Json, Query, Reply, TaskAccess, TaskEditor};

pub fn routes(api: &mut Api) {
    let buttons: [(_, _, fn() -> Control); 6] = [
        ("pause", "Pause once the step in flight has ended", || Control::Pause),
        ("resume", "Resume a task that is paused or stuck", || Control::Resume),
        ("stop", "End the task and its descendants now; the bar has a receipt", || Control::Stop),
        ("clear", "Dismiss an ended bar", || Control::Clear),
        ("add-budget", "Add the budget as last set, and resume", || Control::AddBudget),
        ("abort-turn", "Abort the current turn; the task goes on", || Control::AbortTurn),
    ];
    for (name, summary, control) in buttons {
        let press = move |TaskEditor(editor): TaskEditor, _: Json<Empty>| async move { send(&editor, control()).await };
        let route = api.post(&format!("/v1/tasks/{{id}}/{name}"), summary, press);
        if matches!(control(), Control::Pause | Control::Stop) {
            route.brake();
        }
    }
    api.patch("/v1/tasks/{id}", "Edit a task, or preview what its agent would be told", edit).conditional();
    api.post("/v1/tasks/{id}/continue", "Restart a done task with more to do", carry_on);
    api.post("/v1/tasks/{id}/choose", "Pick one of the task's choices", choose);
    api.post("/v1/tasks/{id}/cards", "Answer cards of the task or of its descendants", answer);
}

async fn send(access: &TaskAccess, control: Control) -> Reply<Bar> {
    let task = desk::control(&access.desk.node, &access.stream, control, access.origin()).await?;
    Ok(Json(access.bar(&task)?))
}

async fn edit(
    TaskEditor(editor): TaskEditor,
    Query(query): Query<Preview>,
    Json(new): Json<TaskEdit>,
) -> Reply<Edited> {
    let budget = new.budget.map(|budget| budget.map_or(BudgetEdit::Remove, BudgetEdit::Set));
    let edit = Edit { goal: new.goal, budget, on_failure: new.on_failure };
    Ok(Json(match query.preview {
        Some(true) => Edited::Previewed { sentence: editor.task()?.edit_sentence(&edit)? },
        Some(false) | None => Edited::Saved(Box::new(send(&editor, Control::Edit(edit)).await?.0)),
    }))
}

async fn carry_on(TaskEditor(editor): TaskEditor, Json(Continuation { text }): Json<Continuation>) -> Reply<Bar> {
    send(&editor, Control::Continue { text }).await
}

async fn choose(TaskEditor(editor): TaskEditor, Json(Pick { letter }): Json<Pick>) -> Reply<Bar> {
    send(&editor, Control::Choose { letter }).await
}

async fn answer(TaskEditor(editor): TaskEditor, Json(given): Json<CardsAnswer>) -> Reply<Bar> {
    let CardsAnswer { cards, decision, reason, option } = given;
    if option.as_deref() == Some(REQUEST_CHANGES) && reason.as_ref().is_none_or(|words| words.trim().is_empty()) {
        return Err(Refusal::invalid("Say what should change. It goes in reason.").into());
    }
    send(&editor, Control::Answer { cards, answer: Answer { decision, reason, option } }).await
}
