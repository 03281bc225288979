//! Work items: plain records that people and agents keep.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, MAX_ENTRIES, MAX_TITLE, Notebook, check_room, unknown};
use crate::{Id, Refusal};

const MAX_DESCRIPTION: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkItem {
    pub title: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub status: ItemStatus,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ItemStatus {
    #[default]
    Pending,
    InProgress,
    Completed,
    Blocked,
    Cancelled,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemChange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<ItemStatus>,
}

impl Notebook {
    pub(super) fn add_item(&self, id: Id, item: WorkItem) -> Result<Vec<Event>, Refusal> {
        if self.items.contains(&id) {
            return Ok(Vec::new());
        }
        Refusal::check_text("title", &item.title, MAX_TITLE)?;
        Refusal::check_length("description", &item.description, MAX_DESCRIPTION)?;
        check_room("work items", self.items.len(), MAX_ENTRIES, "Reuse one that is finished.")?;
        Ok(vec![Event::ItemAdded { id, item }])
    }

    pub(super) fn change_item(&self, id: Id, change: ItemChange) -> Result<Vec<Event>, Refusal> {
        if !self.items.contains(&id) {
            return Err(unknown("work item", id));
        }
        if change == ItemChange::default() {
            return Err(Refusal::invalid("There is nothing to change. Give a title, a description or a status."));
        }
        change.title.iter().try_for_each(|title| Refusal::check_text("title", title, MAX_TITLE))?;
        Refusal::check_length("description", change.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION)?;
        Ok(vec![Event::ItemChanged { id, change }])
    }
}
