//! What a running task waits for, in words for its bar.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Stage, Status, Task};
use crate::Time;

const NAMES_SHOWN: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskWaiting)]
pub struct Waiting {
    pub text: String,
    /// When a call that failed is tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Time>,
}

impl Task {
    /// `None` for a task that is paused or has ended, and for a chat at rest.
    pub fn waits_for(&self) -> Option<Waiting> {
        let is_running = |stage: &Stage| matches!(stage, Stage::Running { .. });
        let tools = self.pending.iter().filter(|it| is_running(&it.stage)).map(|it| it.call.name.as_str());
        let children = self.children.running().map(|child| child.request.agent.as_str());
        let trouble = self.turn.trouble.as_ref().map(|trouble| &trouble.error);
        let text = match (&self.call, trouble) {
            _ if self.status != Status::Running => return None,
            (Some(call), None) => format!("Waiting for the model {} to answer.", call.reservation.model),
            (Some(call), Some(error)) => format!("Trying the model {} again. {error}", call.reservation.model),
            (None, Some(error)) if self.turn.back_off.is_some() => format!("Waiting to try the model again. {error}"),
            _ if self.has_running_tool() => format!("Waiting for {} to finish.", list(tools)),
            _ if !self.cards.is_empty() => "Waiting for a person to answer a card.".into(),
            _ if !self.parked => {
                "About to call the model, once it has a free slot and any shared budget allows.".into()
            }
            _ if self.children.running().next().is_some() => format!("Waiting for {} to report.", list(children)),
            _ => return None,
        };
        Some(Waiting { text, until: self.turn.back_off.map(|wait| wait.until) })
    }

    /// Whether the model's last attempt failed, and the task is still trying.
    pub fn is_in_trouble(&self) -> bool {
        self.status == Status::Running && self.turn.trouble.is_some()
    }
}

fn list<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let shown = Vec::from_iter(names.by_ref().take(NAMES_SHOWN)).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
