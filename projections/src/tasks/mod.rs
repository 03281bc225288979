//! Tasks as people see them: bars, lists, the inbox, timelines, causes and history.

mod bar;
mod cards;
mod family;
mod history;
mod inbox;
mod list;
mod live_text;
mod outputs;
mod past;
mod rounds;
mod table;
mod timeline;
mod why;

use deskhand_events::task::{Purpose, Spec};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::{bar::cards_of, cards::card_record, list::STATES};
pub use self::{
    bar::{Bar, BarCard, BarCredits, MemberSpend, StopReceipt},
    cards::{CardClosing, CardRecord},
    history::HistoryRecord,
    inbox::{InboxItem, InboxPause},
    list::{LiveTask, TaskFilter, TaskOrder},
    live_text::LiveText,
    rounds::{Assignment, Round},
    timeline::{Happening, TimelineEntry},
    why::{Why, WhyCall, WhyCause, WhyCursor, WhyTask, WhyTool},
};
use crate::Table;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    vec![
        Box::<table::Tasks>::default(),
        Box::new(cards::Cards),
        Box::new(inbox::Waits),
        Box::new(history::Endings),
        Box::new(outputs::Outputs),
        Box::new(past::PastStates),
    ]
}

/// What a task is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    Goal,
    Team,
    Chat,
    Child,
    Query,
    Workflow,
}

impl TaskKind {
    fn of(spec: &Spec) -> Self {
        match spec.purpose {
            Purpose::Goal => Self::Goal,
            Purpose::Lead => Self::Team,
            Purpose::Chat => Self::Chat,
            Purpose::Child(_) => Self::Child,
            Purpose::Query { .. } => Self::Query,
            Purpose::Container => Self::Workflow,
        }
    }

    /// Whether it is work that someone asked for, and so appears in lists, counts and history.
    fn is_listed(self) -> bool {
        matches!(self, Self::Goal | Self::Team | Self::Workflow)
    }
}
