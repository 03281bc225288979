//! Erasures, and their tombstones.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use deskhand_events::{BlobId, Id, Name};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct ErasureTerms {
    /// Destroy it for good, which needs an admin.
    #[serde(default)]
    pub erase: bool,
    /// Only list what would go.
    #[serde(default)]
    pub preview: bool,
    /// It is kept in the tombstone.
    pub reason: Option<String>,
    /// Go ahead although published notes rest on it.
    #[serde(default)]
    pub despite_notes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasureState {
    Preview,
    Working,
    Done,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Erasure {
    /// `null` in a preview.
    pub id: Option<Id>,
    pub state: ErasureState,
    /// What was named, in words.
    pub subject: String,
    /// `null` if the retention period called for it.
    pub by: Option<Name>,
    pub at: DateTime<Utc>,
    pub reason: Option<String>,
    /// The file, and the others that have had the very same content.
    pub files: BTreeSet<String>,
    /// The SHA-256 of each version.
    pub hashes: BTreeSet<BlobId>,
    /// The tasks and chats that lose their words.
    pub tasks: BTreeSet<Id>,
    pub messages: usize,
    /// What those tasks spent, which still counts.
    pub credits: f64,
    /// Published notes that rest on it. They stay.
    pub notes: BTreeSet<Id>,
    /// Other files that the tasks wrote. They stay.
    pub written: BTreeSet<String>,
}
