//! What words do to a task: they become a note, and may resume it, stop it or answer its card.

use super::{
    Deciding, cards,
    controls::{choose, resume, wrong_state},
    halt::{interrupt, stop},
    take_over,
};
use crate::{
    Code, Id, Refusal,
    task::{
        Action, Answer, Author, CardDecision, CardKind, Delivery, Event, Facts, MAX_TEXT_CHARACTERS, Note, Outcome,
        PauseReason, Purpose, approval::is_clear_approval,
    },
};

const MAX_UNREAD_NOTES: usize = 200;
const MAX_UNREAD_BYTES: usize = 1 << 20;

/// Whether a person's message stands for the Stop button.
pub fn says_stop(text: &str) -> bool {
    text.trim().trim_end_matches(['.', '!']).eq_ignore_ascii_case("stop")
}

pub(super) fn check_room(task: &Deciding<'_>) -> Result<(), Refusal> {
    if task.notes.len() < MAX_UNREAD_NOTES
        && task.notes.iter().map(|note| note.text.len()).sum::<usize>() < MAX_UNREAD_BYTES
    {
        return Ok(());
    }
    let detail =
        format!("A task holds at most {MAX_UNREAD_NOTES} unread notes, and 1 MiB of them. Let it take a step first.");
    Err(Refusal::new(Code::TooManyNotes, detail))
}

pub(super) fn chat(task: &mut Deciding<'_>, note: Note, delivery: Delivery) -> Result<(), Refusal> {
    if note.is_stop() {
        obey_stop(task, note);
        return Ok(());
    }
    check_room(task)?;
    take_over(task);
    queue(task, note, delivery);
    Ok(())
}

impl Note {
    pub fn is_stop(&self) -> bool {
        matches!(self.author, Author::Person(_)) && says_stop(&self.text)
    }
}

/// No model reads the word, and it never wakes a chat or revives a task that ended just before it came.
fn obey_stop(task: &mut Deciding<'_>, note: Note) {
    let id = note.id;
    let is_new_chat =
        task.spec.purpose == Purpose::Chat && !task.turn.open && task.notes.is_empty() && task.counts.calls == 0;
    if task.is_live() && !is_new_chat {
        stop(task);
    }
    task.emit(Event::NoteQueued(note));
    task.emit(Event::NoteWithdrawn { note: id });
    if task.spec.purpose == Purpose::Chat && !task.parked {
        task.emit(Event::TaskParked);
    }
}

pub(super) fn take(
    task: &mut Deciding<'_>,
    note: Note,
    delivery: Delivery,
    facts: &Facts,
    has_slot: bool,
) -> Result<(), Refusal> {
    Refusal::check_text("text", &note.text, MAX_TEXT_CHARACTERS)?;
    if task.spec.purpose == Purpose::Chat {
        return chat(task, note, delivery);
    }
    if note.is_stop() {
        obey_stop(task, note);
        return Ok(());
    }
    check_room(task)?;
    let actions = task.actions();
    let offers = |wanted: &[Action]| wanted.iter().any(|action| actions.contains(action));
    let from_person = matches!(note.author, Author::Person(_));
    let revives = from_person && offers(&[Action::Continue, Action::Resume, Action::Choose]);
    // A workflow's step gives an ended task more to do, but answers no question and lifts no pause.
    let is_more_work = note.author == Author::Runtime && offers(&[Action::Continue, Action::Resume]);
    // Words that someone else moved here were not written for this card.
    let are_own_words = matches!(&note.author, Author::Person(person) if task.by().person() == Some(person));
    let picks =
        |ending: &crate::task::Ending| ending.choices.iter().any(|it| it.letter.eq_ignore_ascii_case(note.text.trim()));
    match task.outcome() {
        _ if task.spec.is_container() => return Err(wrong_state(task, "take a message")),
        Some(Outcome::NeedsCall) if revives && task.ending().is_some_and(picks) => {
            choose(task, &note.text, facts, has_slot)?;
        }
        Some(_) if revives || is_more_work => resume(task, facts, has_slot)?,
        Some(_) => return Err(wrong_state(task, "take a message")),
        None if revives && task.spec.takes_slot() && task.pause().is_some_and(|it| it.reason != PauseReason::Limit) => {
            // While the cause of the pause lasts, the words wait for whoever resumes the task.
            resume(task, facts, has_slot).unwrap_or_default();
        }
        None => {}
    }
    if are_own_words {
        answer_in_words(task, &note.text, facts);
    }
    queue(task, note, delivery);
    Ok(())
}

/// A tool card is never answered by words, because it approves exact arguments.
fn answer_in_words(task: &mut Deciding<'_>, text: &str, facts: &Facts) {
    let card = task.cards.iter().find(|card| matches!(card.kind, CardKind::SignOff | CardKind::Question));
    let Some(card) = card.filter(|card| !card.is_outdated(&*facts.files)) else { return };
    let approves = card.kind == CardKind::Question || is_clear_approval(text);
    let decision = if approves { CardDecision::Approve } else { CardDecision::Deny };
    cards::record_answer(task, card.id, Answer { decision, reason: None, option: None });
}

fn queue(task: &mut Deciding<'_>, note: Note, delivery: Delivery) {
    task.emit(Event::NoteQueued(note));
    if delivery == Delivery::Immediate && (task.call.is_some() || task.has_running_tool()) {
        interrupt(task);
    }
}

/// For words that came with a control, and not as a message.
pub(super) fn queue_own_words(task: &mut Deciding<'_>, text: String) {
    let author = task.by().person().cloned().map_or(Author::Runtime, Author::Person);
    task.emit(Event::NoteQueued(Note::new(task.new_id(), author, text)));
}

pub(super) fn withdraw(task: &mut Deciding<'_>, note: Id) -> Result<(), Refusal> {
    if !task.notes.iter().any(|queued| queued.id == note) {
        return Err(Refusal::new(Code::NotQueued, "The message is no longer queued, so it cannot be cancelled."));
    }
    task.emit(Event::NoteWithdrawn { note });
    Ok(())
}
