//! Changing a live task's goal, budget or answer to a dead end.

use super::{Deciding, cards, controls::require, queue_remark, take_over};
use crate::{
    Credits, Refusal,
    task::{Action, BudgetEdit, Edit, Event, MAX_GOAL_CHARACTERS, Task, prompts},
};

const NOTHING_CHANGES: &str = "Nothing changes, so the agent will be told nothing.";

impl Task {
    /// The exact words that saving the edit would tell the agent.
    pub fn edit_sentence(&self, edit: &Edit) -> Result<String, Refusal> {
        Ok(sentence(self, &self.changes(edit.clone())?).unwrap_or_else(|| NOTHING_CHANGES.into()))
    }

    /// The edit without what it leaves as it is.
    fn changes(&self, edit: Edit) -> Result<Edit, Refusal> {
        edit.goal.as_deref().map_or(Ok(()), |goal| Refusal::check_text("goal", goal, MAX_GOAL_CHARACTERS))?;
        Credits::check_whole("budget", edit.budget.and_then(BudgetEdit::credits))?;
        require(self, Action::Edit)?;
        Ok(Edit {
            goal: edit.goal.filter(|goal| *goal != self.spec.goal),
            budget: edit.budget.filter(|budget| budget.credits() != self.spec.budget),
            on_failure: edit.on_failure.filter(|setting| *setting != self.spec.on_failure),
        })
    }
}

impl BudgetEdit {
    fn credits(self) -> Option<u64> {
        if let Self::Set(credits) = self { Some(credits) } else { None }
    }
}

fn sentence(task: &Task, edit: &Edit) -> Option<String> {
    let budget = edit.budget.map(|budget| match budget {
        BudgetEdit::Set(credits) if Credits::whole(credits) < task.committed() => format!(
            "Your budget is now {credits} credits, which is less than is spent or in flight. A call in flight will \
             settle, and no other starts unless what is then left pays for it."
        ),
        BudgetEdit::Set(credits) => format!("Your budget is now {credits} credits."),
        BudgetEdit::Remove => "You no longer have a budget.".into(),
    });
    let on_failure = edit.on_failure.map(|setting| prompts::on_failure(setting).to_owned());
    let goal = edit.goal.as_ref().map(|goal| format!("Your goal is now: {goal}"));
    let parts: Vec<_> = [budget, on_failure, goal].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| format!("The task was edited. {}", parts.join(" ")))
}

pub(super) fn edit(task: &mut Deciding<'_>, edit: Edit) -> Result<(), Refusal> {
    let edit = task.changes(edit)?;
    let Some(sentence) = sentence(task, &edit) else { return Ok(()) };
    super::messages::check_room(task)?;
    let budget_as_set = edit.budget.map_or(task.budget_as_set, BudgetEdit::credits);
    let budget = edit.budget.map_or(task.spec.budget, BudgetEdit::credits);
    let (changes_goal, on_failure) = (edit.goal.is_some(), edit.on_failure.unwrap_or(task.spec.on_failure));
    task.emit(Event::TaskEdited { goal: edit.goal, budget, budget_as_set, on_failure });
    if changes_goal {
        take_over(task);
        cards::withdraw_for_new_goal(task);
    }
    queue_remark(task, sentence);
    Ok(())
}
