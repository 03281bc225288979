//! The tools that end a task.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Done, Tried, check_text};
use crate::task::{
    Choice, Ending, Event, Facts, FollowUp, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Mode, Needs, OnFailure, Outcome,
    rules::Deciding,
};

/// End the task as done. Call it only once the goal is true, and any file that it names is written.
#[derive(Deserialize, ToSchema)]
pub(super) struct Finish {
    /// The result, with its key figures and sources, and the path of any file.
    summary: String,
    // Offered only to a child that was given a schema for it.
    #[schema(ignore)]
    output: Option<Value>,
}

/// End the task as stuck, when no way on is left.
#[derive(Deserialize, ToSchema)]
pub(super) struct GiveUp {
    /// What you tried, what you found, and what stands in the way.
    summary: String,
    /// What you lack that only a person can give, or impossible.
    needs: Option<Needs>,
}

/// Stop, and let a person pick how to go on. You resume with their pick.
#[derive(Deserialize, ToSchema)]
pub(super) struct OfferChoices {
    /// Where things stand, and why a person must decide.
    summary: String,
    /// Two to four, with one recommended.
    #[serde(default)]
    #[schema(required)]
    choices: Vec<Offer>,
    /// What you lack that only a person can give: permission, data, money or trade_off.
    #[schema(value_type = Option<String>)]
    needs: Option<Needs>,
}

#[derive(Deserialize, ToSchema)]
struct Offer {
    text: String,
    recommended: Option<bool>,
    /// True if picking it drops the task.
    ends_task: Option<bool>,
}

/// Hand over to a complex task, because this needs more than about three actions. This task ends.
#[derive(Deserialize, ToSchema)]
pub(super) struct Escalate {
    /// What is done and known so far. The new task starts from it.
    summary: String,
}

/// An ending that was decided before a note, an edit or a failure was known does not stand.
fn check_ending(task: &Deciding<'_>, summary: &str) -> Result<(), String> {
    if !task.notes.is_empty() {
        return Err("The task has not ended: a message arrived meanwhile. Read it below, then decide again.".into());
    }
    if task.turn.step_went_awry {
        return Err("The task has not ended: an earlier call of this reply did not succeed. Decide again.".into());
    }
    check_text("summary", summary, MAX_TEXT_CHARACTERS)
}

fn check_needs(task: &Deciding<'_>, needs: Option<Needs>) -> Result<(), String> {
    if needs.is_some() || task.spec.on_failure == OnFailure::Ask || !task.spec.takes_slot() {
        return Ok(());
    }
    Err("This task is set to keep exploring. Say what failed and try another way. If you lack something that only a \
         person can give, call this tool again and name it in needs."
        .into())
}

pub(super) fn finish(task: &mut Deciding<'_>, said: Finish, facts: &Facts) -> Tried {
    check_ending(task, &said.summary)?;
    let children = &task.children;
    if let Some(child) = children.running().next() {
        return Err(format!("{} is still working. End your turn to wait for the reports.", child.request.agent));
    } else if !children.unread.is_empty() {
        return Err("The task has not ended: there are reports that you have not read. Read them below.".into());
    } else if let Some(member) = children.assignments.keys().next() {
        return Err(format!("The report of {member} has no verdict. Call review first."));
    } else if task.spec.mode == Mode::Complex && !task.contract.signed_off {
        return Err("A person must sign off first. Call request_sign_off.".into());
    }
    let output = match task.output_schema() {
        Some(schema) => {
            let output = said.output.ok_or("finish needs an output that fits its schema. Call it again.")?;
            facts.world.fits(schema, &output).map_err(|why| format!("The output does not fit its schema. {why}"))?;
            Some(output)
        }
        None => None,
    };
    Ok(Done::Ends(Ending { output, ..Ending::new(Outcome::Done, said.summary) }))
}

pub(super) fn give_up(task: &mut Deciding<'_>, said: GiveUp) -> Tried {
    check_ending(task, &said.summary)?;
    check_needs(task, said.needs)?;
    Ok(Done::Ends(Ending { needs: said.needs, ..Ending::new(Outcome::Stuck, said.summary) }))
}

pub(super) fn offer_choices(task: &mut Deciding<'_>, said: OfferChoices) -> Tried {
    check_ending(task, &said.summary)?;
    if said.needs == Some(Needs::Impossible) {
        return Err("needs must be permission, data, money or trade_off. If it is impossible, call give_up.".into());
    } else if !(2..=4).contains(&said.choices.len()) {
        return Err(format!("Offer two to four choices, not {}.", said.choices.len()));
    }
    check_needs(task, said.needs)?;
    said.choices.iter().try_for_each(|offer| check_text("A choice's text", &offer.text, MAX_GOAL_CHARACTERS))?;
    // People always get exactly one recommendation: the first that is marked, or else the first of all.
    let recommended = said.choices.iter().position(|offer| offer.recommended == Some(true)).unwrap_or(0);
    let letter = |(at, (offer, letter)): (usize, (Offer, char))| Choice {
        letter: letter.into(),
        text: offer.text,
        recommended: at == recommended,
        ends_task: offer.ends_task == Some(true),
    };
    let choices = said.choices.into_iter().zip('A'..).enumerate().map(letter).collect();
    Ok(Done::Ends(Ending { choices, needs: said.needs, ..Ending::new(Outcome::NeedsCall, said.summary) }))
}

pub(super) fn escalate(task: &mut Deciding<'_>, said: Escalate) -> Tried {
    check_ending(task, &said.summary)?;
    if task.children.running().next().is_some() {
        return Err("A child task is still working. End your turn to wait for it.".into());
    } else if task.spec.budget.is_some_and(|budget| budget <= task.committed().rounded_up()) {
        return Err("The budget has nothing left for another task. Call finish or give_up.".into());
    }
    let id = task.new_id();
    let summary = format!("This proved bigger, so complex task {id} takes over. {}", said.summary);
    task.emit(Event::FollowUpOwed(FollowUp::Successor { id, findings: said.summary }));
    Ok(Done::Ends(Ending::new(Outcome::Done, summary)))
}
