//! What a task, or an outside agent that holds its token, may do to its subtree.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MAX_TEXT_CHARACTERS;
use crate::{Refusal, Time, name::wire_name};

/// No capability answers a card, or reaches outside its task's subtree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Capability {
    pub commands: BTreeSet<Power>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Time>,
    /// The longest brief or message, in characters.
    pub max_prompt: usize,
    /// How many children each task of the subtree may have in all.
    pub max_children: usize,
    /// How many levels there may be below this task.
    pub max_depth: usize,
    /// How many children of each task may run at once.
    pub max_parallel: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Power {
    /// Create child tasks.
    Spawn,
    /// Send a descendant a message.
    Prompt,
    /// List, read and wait for descendants.
    Read,
    /// Stop descendants.
    Cancel,
}

impl Default for Capability {
    fn default() -> Self {
        Self {
            commands: [Power::Spawn, Power::Prompt, Power::Read, Power::Cancel].into(),
            expires_at: None,
            max_prompt: MAX_TEXT_CHARACTERS,
            max_children: 5000,
            max_depth: 4,
            max_parallel: 200,
        }
    }
}

impl Capability {
    /// What both allow.
    pub fn narrowed_by(&self, other: &Self) -> Self {
        Self {
            commands: &self.commands & &other.commands,
            expires_at: self.expires_at.into_iter().chain(other.expires_at).min(),
            max_prompt: self.max_prompt.min(other.max_prompt),
            max_children: self.max_children.min(other.max_children),
            max_depth: self.max_depth.min(other.max_depth),
            max_parallel: self.max_parallel.min(other.max_parallel),
        }
    }

    /// What is left of it that many levels below its task.
    pub fn levels_down(&self, levels: usize) -> Self {
        Self { max_depth: self.max_depth.saturating_sub(levels), ..self.clone() }
    }

    pub fn permit(&self, power: Power, now: Time) -> Result<(), Refusal> {
        if let Some(expiry) = self.expires_at.filter(|expiry| *expiry <= now) {
            return Err(Refusal::forbidden(format!("The capability expired at {}.", expiry.to_rfc3339())));
        }
        if !self.commands.contains(&power) {
            return Err(Refusal::forbidden(format!("The capability does not include {}.", wire_name(power))));
        }
        Ok(())
    }
}
