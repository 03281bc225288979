//! Opening, answering and withdrawing cards.

use super::{Deciding, controls::wrong_state, gate::resolve, messages};
use crate::{
    Code, Id, Refusal, ToolCall,
    task::{
        Answer, Card, CardDecision, CardKind, Event, Facts, MAX_TEXT_CHARACTERS, Proposal, Stage, ToolStatus,
        evolve::CONTAINER_CARDS,
    },
};

pub(in crate::task) fn open_card(task: &mut Deciding<'_>, card: Card, call: &ToolCall) {
    let card = Box::new(Card { tool: Some(call.name.clone()), ..card });
    task.emit(Event::CardOpened { card, call_id: Some(call.id.clone()) });
}

pub(super) fn propose(task: &mut Deciding<'_>, call_id: &str, proposal: Proposal, facts: &Facts) {
    let mut running = task.pending.iter().filter(|pending| matches!(pending.stage, Stage::Running { .. }));
    let Some(call) = running.find(|pending| pending.call.id == call_id).map(|pending| pending.call.clone()) else {
        return;
    };
    let card = Card {
        arguments: call.parse_arguments().ok(),
        title: Some(proposal.title),
        summary: Some(proposal.summary),
        proposal: Some(proposal.content),
        not_by: proposal.needs_another.then(|| task.spec.runner.clone()),
        price: facts.price,
        ..Card::new(task.new_id(), CardKind::Tool, task.now())
    };
    open_card(task, card, &call);
}

pub(super) fn open_alone(task: &mut Deciding<'_>, card: Box<Card>) -> Result<(), Refusal> {
    if task.cards.iter().any(|open| open.id == card.id) || task.answer_to(card.id).is_some() {
        return Ok(());
    } else if !task.is_live() {
        return Err(wrong_state(task, "take a card"));
    } else if task.cards.len() >= CONTAINER_CARDS {
        return Err(Refusal::too_many(format!("{CONTAINER_CARDS} cards are open here. Answer some first.")));
    }
    task.emit(Event::CardOpened { card, call_id: None });
    Ok(())
}

fn call_behind(task: &Deciding<'_>, card: Id) -> Option<ToolCall> {
    task.pending.iter().find(|pending| pending.stage == Stage::Asked { card }).map(|pending| pending.call.clone())
}

pub(super) fn withdraw(task: &mut Deciding<'_>, card: Id, why: &str) {
    if task.cards.iter().any(|open| open.id == card) {
        let call = call_behind(task, card);
        task.emit(Event::CardWithdrawn { card });
        if let Some(call) = call {
            resolve(task, &call, ToolStatus::Cancelled, why);
        }
    }
}

/// What was asked or approved for the old goal does not hold for the new one.
pub(super) fn withdraw_for_new_goal(task: &mut Deciding<'_>) {
    const WHY: &str = "The call did not run, because the goal changed while it waited. Call it again if it still fits.";
    for pending in task.pending.clone() {
        match pending.stage {
            Stage::Asked { card } => withdraw(task, card, WHY),
            Stage::New | Stage::Approved { .. } => resolve(task, &pending.call, ToolStatus::Cancelled, WHY),
            Stage::Running { .. } => {}
        }
    }
}

/// Answers all of the cards or none.
pub(super) fn answer(task: &mut Deciding<'_>, cards: &[Id], answer: &Answer, facts: &Facts) -> Result<(), Refusal> {
    let person = task.by().person().ok_or_else(|| Refusal::forbidden("Only a person can answer a card."))?;
    let is_own = |open: &Card| open.not_by.as_ref().is_some_and(|runner| [runner, &task.spec.runner].contains(&person));
    if answer.decision == CardDecision::Approve
        && task.cards.iter().any(|open| cards.contains(&open.id) && is_own(open))
    {
        return Err(Refusal::forbidden("This project has a second person approve each note. Ask another editor."));
    }
    Refusal::check_length("reason", answer.reason.as_deref().unwrap_or_default(), MAX_TEXT_CHARACTERS)?;
    for card in cards {
        task.check_answer(*card, answer)?;
    }
    if let Some(card) = task.cards.iter().find(|open| cards.contains(&open.id) && open.is_outdated(&*facts.files)) {
        let detail = format!("A file has changed since card {} was opened, so the agent will ask again.", card.id);
        return Err(Refusal::new(Code::CardClosed, detail));
    }
    // An approved call's result is the tool's own, so the words that came with the approval go as a note.
    let approves_call = |open: &Card| open.kind == CardKind::Tool && cards.contains(&open.id);
    let is_note = answer.decision == CardDecision::Approve && task.cards.iter().any(approves_call);
    if let Some(words) = answer.reason.as_ref().filter(|words| is_note && !words.trim().is_empty()) {
        messages::check_room(task)?;
        messages::queue_own_words(task, words.clone());
    }
    for card in cards {
        record_answer(task, *card, answer.clone());
    }
    Ok(())
}

impl crate::task::Task {
    /// Whether this task has the card, open or already answered in the same way.
    pub fn check_answer(&self, card: Id, answer: &Answer) -> Result<(), Refusal> {
        if let Some(open) = self.cards.iter().find(|open| open.id == card) {
            return match answer.option.as_ref().filter(|option| !open.options.contains(option)) {
                Some(option) => {
                    Err(Refusal::invalid(format!("Card {card} has no option {option:?}. It has {:?}.", open.options)))
                }
                None => Ok(()),
            };
        }
        let detail = match self.answer_to(card) {
            Some(given) if (given.answer.decision, &given.answer.option) == (answer.decision, &answer.option) => {
                return Ok(());
            }
            Some(_) => format!("Card {card} was already answered otherwise."),
            None => format!("Card {card} is not open on this task. Read the bar again for the cards that are."),
        };
        Err(Refusal::new(Code::CardClosed, detail))
    }
}

pub(super) fn record_answer(task: &mut Deciding<'_>, card: Id, answer: Answer) {
    let Some(kind) = task.cards.iter().find(|open| open.id == card).map(|open| open.kind) else { return };
    let call = call_behind(task, card);
    let (decision, reason) =
        (answer.decision, answer.reason.as_ref().map_or(String::new(), |text| format!(" They said: {text}")));
    task.emit(Event::CardAnswered { card, answer });
    let Some(call) = call else { return };
    let (status, text) = match (kind, decision) {
        (CardKind::Tool, CardDecision::Approve) => return,
        (CardKind::Tool, CardDecision::Deny) => (ToolStatus::Refused, "A person denied this call, so it did not run."),
        (CardKind::SignOff, CardDecision::Approve) => {
            (ToolStatus::Ok, "A person signed off. Call finish, and change no project file first.")
        }
        (CardKind::SignOff, CardDecision::Deny) => {
            (ToolStatus::Failed, "A person rejected the result. Act on their feedback, verify, then ask again.")
        }
        (_, CardDecision::Approve) => (ToolStatus::Ok, "A person answered."),
        (_, CardDecision::Deny) => (ToolStatus::Ok, "A person said no."),
    };
    resolve(task, &call, status, format!("{text}{reason}"));
}
