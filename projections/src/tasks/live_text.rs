//! What an event stream carries besides events.

use deskhand_events::{Id, StreamId};
use serde::{Deserialize, Serialize};

/// A piece of a model's reply, as it arrives. It is never stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "text")]
pub struct LiveText {
    pub session: StreamId,
    pub task: Id,
    /// The task at the top of this one's tree.
    pub root: Id,
    /// Numbers the task's model calls. Text of a call that failed is never completed.
    pub call: u64,
    pub text: String,
}
