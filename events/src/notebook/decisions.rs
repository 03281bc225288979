//! Decisions: what a session has settled, and every later turn must keep to.

use std::{cmp::Reverse, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Event, MAX_ENTRIES, MAX_TITLE, Notebook, check_room, unknown};
use crate::{Code, Id, Refusal};

/// Each active decision is paid for in every model call of the session.
const MAX_ACTIVE: usize = 100;
const MAX_TEXT: usize = 2000;

/// What a decision says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ruling {
    pub title: String,
    pub text: String,
    #[serde(default)]
    pub priority: Priority,
    #[serde(default)]
    pub rationale: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DecisionStatus {
    Active,
    Archived,
    Superseded,
}

impl Ruling {
    /// Titles that differ only in case or spacing are the same title.
    fn title_key(&self) -> Vec<String> {
        self.title.split_whitespace().map(str::to_lowercase).collect()
    }
}

impl Notebook {
    /// The text that every turn of the session is given. It changes only when the active decisions do.
    pub fn pinned_decisions(&self) -> Option<String> {
        #[derive(Serialize)]
        struct Line<'a> {
            id: &'a Id,
            #[serde(flatten)]
            ruling: &'a Ruling,
        }

        if self.decisions.is_empty() {
            return None;
        }
        let mut active: Vec<_> = self.decisions.iter().collect();
        active.sort_by_key(|(_, ruling)| Reverse(ruling.priority));
        let mut text = String::from("Decisions in force in this session, highest priority first. Keep to them.");
        // As JSON, a decision's own words cannot pass for another line of the prompt.
        for line in active.iter().filter_map(|(id, ruling)| serde_json::to_string(&Line { id, ruling }).ok()) {
            text.push('\n');
            text.push_str(&line);
        }
        Some(text)
    }

    pub(super) fn record_decision(
        &self,
        id: Id,
        ruling: Ruling,
        supersedes: Option<Id>,
    ) -> Result<Vec<Event>, Refusal> {
        if self.is_active(id) || self.retired_decisions.contains(&id) {
            return Ok(Vec::new());
        }
        Refusal::check_text("title", &ruling.title, MAX_TITLE)?;
        Refusal::check_text("text", &ruling.text, MAX_TEXT)?;
        Refusal::check_length("rationale", &ruling.rationale, MAX_TEXT)?;
        match supersedes {
            Some(old) if self.retired_decisions.contains(&old) => {
                let detail = format!("Decision {old} is no longer active. Supersede an active one, or none.");
                return Err(Refusal::new(Code::DecisionNotActive, detail));
            }
            Some(old) if !self.is_active(old) => return Err(unknown("decision", old)),
            Some(_) => {}
            None => check_room("active decisions", self.decisions.len(), MAX_ACTIVE, "Archive or supersede one.")?,
        }
        let count = self.decisions.len() + self.retired_decisions.len();
        check_room("decisions", count, MAX_ENTRIES, "Go on in another session.")?;
        let title = ruling.title_key();
        let mut others = self.decisions.iter().filter(|(other, _)| Some(*other) != supersedes);
        if let Some((twin, _)) = others.find(|(_, other)| other.title_key() == title) {
            let detail = format!("The active decision {twin} has this title. Supersede it, or choose another title.");
            return Err(Refusal::new(Code::DuplicateDecision, detail));
        }
        Ok(vec![Event::DecisionRecorded { id, ruling: ruling.into(), supersedes }])
    }

    pub(super) fn archive_decision(&self, id: Id) -> Result<Vec<Event>, Refusal> {
        if self.is_active(id) {
            Ok(vec![Event::DecisionArchived { id }])
        } else if self.retired_decisions.contains(&id) {
            Ok(Vec::new())
        } else {
            Err(unknown("decision", id))
        }
    }

    pub(super) fn retire_decision(&mut self, id: Id) {
        self.decisions.retain(|(active, _)| *active != id);
        Arc::make_mut(&mut self.retired_decisions).insert(id);
    }

    fn is_active(&self, id: Id) -> bool {
        self.decisions.iter().any(|(active, _)| *active == id)
    }
}
