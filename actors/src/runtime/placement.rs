//! Where a project's actors run.

use async_trait::async_trait;
use deskhand_events::{Name, Origin, Position, Refusal, StreamId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Node;

/// A command on its way to the node that runs its project.
#[derive(Debug, Serialize, Deserialize)]
pub struct Letter {
    pub stream: StreamId,
    /// Without one, the actor is only woken.
    pub command: Option<Box<RawValue>>,
    pub origin: Origin,
}

/// Decides which node runs each project, and tells that node by [`Node::adopt`] and [`Node::abandon`].
#[async_trait]
pub trait Placement: Send + Sync + 'static {
    /// Whether this node's right to run a project that it adopted still holds.
    fn holds(&self, project: &Name) -> bool;

    /// Has the owner [`Node::receive`] the letter, and gives its answer. Gives `None`, with the letter unsent, once
    /// this node has become the owner.
    async fn forward(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal>;
}

/// A node that has the log to itself, and so runs every project.
pub struct Alone;

#[async_trait]
impl Placement for Alone {
    fn holds(&self, _project: &Name) -> bool {
        true
    }

    async fn forward(&self, node: &Node, letter: &Letter) -> Result<Option<Position>, Refusal> {
        node.adopt(&letter.stream.project).await.map(|()| None)
    }
}
