//! Where a project's actors run.

use async_trait::async_trait;
use deskhand_events::{Name, Origin, Position, Refusal, StreamId};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::sync::watch;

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

    /// Asks for a named lease for as long as the receiver is kept. It says whether this node holds it.
    fn lease(&self, name: &str) -> watch::Receiver<bool>;
}

impl dyn Placement {
    /// Runs `work` on one node of the cluster, and returns when it ends.
    ///
    /// The future is dropped if this node loses the lease called `name`, and made again if it gets it back.
    pub async fn singleton<F: Future<Output = ()>>(&self, name: &str, mut work: impl FnMut() -> F) {
        let mut is_held = self.lease(name);
        while is_held.wait_for(|is_held| *is_held).await.is_ok() {
            tokio::select! {
                () = work() => return,
                Ok(()) = is_held.changed() => {}
            }
        }
    }
}
