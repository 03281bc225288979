//! Presses buttons at any moment, as people do.

use super::world::World;
use crate::{
    Code, Credits, Id, Name, StreamId,
    task::{Answer, Author, BudgetEdit, CardDecision, Command, Control, Delivery, Edit, Note, SlotUse, State},
};

impl World {
    pub(crate) fn press_something(&mut self) {
        let mut target = self.root().spec.stream();
        let note = Note::new(Id::derive(self.random.u64(..)), Author::Person(Name::fixed("owner")), "Also this.");
        let delivery = if self.random.bool() { Delivery::Immediate } else { Delivery::WhenReady };
        let control = match self.random.u8(..40) {
            0 => Control::Stop,
            1..=4 => Control::Pause,
            5..=16 => Control::Resume,
            17..=19 => Control::AddBudget,
            20 | 21 => {
                Control::Edit(Edit { budget: Some(BudgetEdit::Set(self.random.u64(5..200))), ..Edit::default() })
            }
            22 | 23 => Control::Edit(Edit { goal: Some(format!("Goal {}", self.random.u32(..))), ..Edit::default() }),
            24..=27 => Control::Message { note, delivery },
            choice => {
                target = self.any_task();
                match choice {
                    28 | 29 => Control::AbortTurn,
                    30 if target != self.root().spec.stream() => Control::Stop,
                    31 | 32 => Control::Message { note, delivery },
                    _ => return self.answer_cards(&target),
                }
            }
        };
        self.press(&target, control);
    }

    fn press(&mut self, task: &StreamId, control: Control) {
        let mut answer = self.tell(task, Command::Control(control.clone()));
        let is_new_budget = answer.is_ok() && matches!(control, Control::Edit(Edit { budget: Some(_), .. }));
        if answer.as_ref().is_err_and(|refusal| refusal.code == Code::NeedsSlot) {
            let claim = self.tasks[task].claim + 1;
            answer = self.tell(task, Command::TakeSlot { claim, start: SlotUse::Revive(control.clone()) });
        }
        if let (Ok(()), Control::Message { note, .. }) = (answer, control) {
            self.ledger.acknowledged_notes.push(note.id);
        }
        if is_new_budget {
            let in_flight =
                self.tasks.values().filter_map(|task| task.call.as_ref()).map(|call| call.reservation.amount);
            self.ledger.owed_when_edited = self.tasks.values().map(|task| task.spent).chain(in_flight).sum::<Credits>();
        }
    }

    pub fn answer_cards(&mut self, task: &StreamId) {
        let cards = self.tasks[task].cards.iter().map(|card| card.id).collect();
        let decision = if self.random.u8(..4) == 0 { CardDecision::Deny } else { CardDecision::Approve };
        self.press(task, Control::Answer { cards, answer: Answer { decision, reason: None, option: None } });
    }

    /// Does the next thing that only a person can. Gives false if nothing waits for one.
    pub fn attend(&mut self) -> bool {
        let root = self.root().spec.stream();
        if let Some(task) = self.tasks.iter().find(|(_, task)| !task.cards.is_empty()).map(|(stream, _)| stream.clone())
        {
            self.answer_cards(&task);
        } else if self.root().state() == State::Paused {
            // A cap that is used up would pause the task again.
            self.set_cap(None);
            self.press(&root, Control::Resume);
        } else {
            return false;
        }
        true
    }
}
