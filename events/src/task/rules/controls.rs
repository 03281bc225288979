//! The bar's buttons.

use super::{
    Deciding, cards, edits,
    halt::{interrupt, stop},
    messages, queue_remark, take_over,
};
use crate::{
    Code, Credits, Refusal,
    task::{Action, Cleared, Control, Event, Facts, MAX_TEXT_CHARACTERS, Outcome, Purpose, State, Status, Task},
};

/// `has_slot` says that the host has granted its slot, so that an ended task may run again.
pub(super) fn control(task: &mut Deciding<'_>, control: Control, facts: &Facts, has_slot: bool) -> Result<(), Refusal> {
    let is_chat = task.spec.purpose == Purpose::Chat;
    match control {
        Control::Edit(edit) => edits::edit(task, edit)?,
        Control::Answer { cards, answer } => cards::answer(task, &cards, &answer, facts)?,
        Control::Message { note, delivery } => messages::take(task, note, delivery, facts, has_slot)?,
        Control::WithdrawNote { note } => messages::withdraw(task, note)?,
        Control::Choose { letter } => choose(task, &letter, facts, has_slot)?,

        Control::Pause if task.pause_requested || task.pause().is_some() => {}
        Control::Pause => {
            require(task, Action::Pause)?;
            task.emit(Event::PauseRequested);
        }
        Control::Resume if task.was_resumed && task.status == Status::Running && !task.pause_requested => {}
        Control::Resume if task.pause_requested => task.emit(Event::TaskResumed),
        Control::Resume => {
            require(task, Action::Resume)?;
            let was_stuck = task.ending().is_some();
            resume(task, facts, has_slot)?;
            if was_stuck {
                queue_remark(task, "A person resumed the task. Try again: things may have changed.");
            }
        }
        Control::Stop if is_chat => stop(task),
        Control::AbortTurn if is_chat => {
            interrupt(task);
            if !task.parked {
                task.emit(Event::TaskParked);
            }
        }
        Control::AbortTurn if task.is_live() && !task.spec.is_container() => interrupt(task),
        Control::AbortTurn => return Err(wrong_state(task, "abort a turn")),
        Control::Stop if task.state() == State::Stopped => {}
        Control::Stop => {
            require(task, Action::Stop)?;
            stop(task);
        }
        Control::Clear if task.cleared == Some(Cleared::ByPerson) => {}
        Control::Clear => {
            if task.cleared.is_none() {
                require(task, Action::Clear)?;
            }
            task.emit(Event::TaskCleared { superseded: false });
        }
        Control::Continue { text } => {
            Refusal::check_text("text", &text, MAX_TEXT_CHARACTERS)?;
            require(task, Action::Continue)?;
            resume(task, facts, has_slot)?;
            messages::queue_own_words(task, text);
        }
        Control::AddBudget => {
            require(task, Action::AddBudget)?;
            let credits = task.budget_to_add().unwrap_or(0);
            let budget = task.spec.budget.unwrap_or(0) + credits;
            Credits::check_whole("The raised budget", Some(budget))?;
            resume(task, facts, has_slot)?;
            task.emit(Event::BudgetAdded { credits });
            queue_remark(task, format!("The budget was raised to {budget} credits. Go on with the task."));
        }
    }
    Ok(())
}

/// Refuses before it emits anything, if it refuses.
pub(super) fn resume(task: &mut Deciding<'_>, facts: &Facts, has_slot: bool) -> Result<(), Refusal> {
    let runner = task.by().person().unwrap_or(&task.spec.runner);
    let cause = facts.access_lost(runner).or_else(|| facts.unstaffed(task)).or_else(|| task.exhausted_cap(facts));
    if let Some(cause) = cause {
        return Err(Refusal::new(cause.reason.code(), format!("The task cannot resume yet. {}", cause.detail)));
    }
    if task.ending().is_some() && !has_slot {
        return Err(Refusal::new(Code::NeedsSlot, "The task needs its agent's or channel's slot to run again."));
    }
    take_over(task);
    task.emit(Event::TaskResumed);
    Ok(())
}

pub(super) fn choose(task: &mut Deciding<'_>, letter: &str, facts: &Facts, has_slot: bool) -> Result<(), Refusal> {
    require(task, Action::Choose)?;
    let choices = task.ending().map(|ending| ending.choices.clone()).unwrap_or_default();
    let Some(choice) = choices.iter().find(|choice| choice.letter.eq_ignore_ascii_case(letter.trim())) else {
        let letters: Vec<_> = choices.iter().map(|choice| choice.letter.as_str()).collect();
        return Err(Refusal::invalid(format!("letter must be one of {}.", letters.join(", "))));
    };
    if !choice.ends_task {
        resume(task, facts, has_slot)?;
    }
    task.emit(Event::ChoiceMade { letter: choice.letter.clone() });
    if choice.ends_task {
        task.emit(Event::TaskCleared { superseded: false });
    } else {
        queue_remark(task, format!("A person chose {}: {}", choice.letter, choice.text));
    }
    Ok(())
}

pub(super) fn require(task: &Task, action: Action) -> Result<(), Refusal> {
    if task.actions().contains(&action) { Ok(()) } else { Err(wrong_state(task, &action.name().replace('_', " "))) }
}

pub(super) fn wrong_state(task: &Task, wanted: &str) -> Refusal {
    let actions: Vec<_> = task.actions().into_iter().map(Action::name).collect();
    let standing = match task.outcome() {
        _ if task.is_erased => "was erased".to_owned(),
        Some(Outcome::Stopped) => "was stopped".to_owned(),
        _ if task.cleared.is_some() => "was cleared".to_owned(),
        _ => format!("shows \"{}\"", task.state().label()),
    };
    let remedy =
        if actions.is_empty() { "Give a new task.".into() } else { format!("What fits: {}.", actions.join(", ")) };
    let refusal = Refusal::new(Code::WrongState, format!("The task {standing}, so it cannot {wanted} now. {remedy}"));
    Refusal { actions, ..refusal }
}
