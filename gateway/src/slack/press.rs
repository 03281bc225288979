//! What a button stands for. It travels to Slack and back as the button's value.

use deskhand_events::{
    Code, Id, Refusal, Time,
    task::{Answer, Control, Task},
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Button {
    pub task: Id,
    pub press: Press,
}

/// A message can lag behind its task, so a press that depends on what it showed says what that was.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Press {
    Pause,
    Resume,
    Stop,
    Clear,
    AddBudget { ended_at: Time },
    Choose { letter: String, ended_at: Time },
    Answer { cards: Vec<Id>, answer: Answer },
}

impl Press {
    pub fn control(self, task: &Task) -> Result<Control, Refusal> {
        Ok(match self {
            Self::AddBudget { ended_at } | Self::Choose { ended_at, .. } if ended_at != task.changed_at => {
                return Err(Refusal::new(Code::WrongState, "The task has moved on. Look at its bar again."));
            }
            Self::Pause => Control::Pause,
            Self::Resume => Control::Resume,
            Self::Stop => Control::Stop,
            Self::Clear => Control::Clear,
            Self::AddBudget { .. } => Control::AddBudget,
            Self::Choose { letter, .. } => Control::Choose { letter },
            Self::Answer { cards, answer } => Control::Answer { cards, answer },
        })
    }
}
