//! Where a project's actors run.

use std::{future::poll_fn, pin::pin, task::Poll};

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

    /// Whether this node's leases have run out, even if their receivers have not heard of it yet.
    fn has_lapsed(&self) -> bool {
        false
    }
}

impl dyn Placement {
    /// Runs `work` on one node of the cluster, and returns when it ends.
    ///
    /// The future is dropped if this node loses the lease called `name`, and made again if it gets it back.
    pub async fn singleton<F: Future<Output = ()>>(&self, name: &str, mut work: impl FnMut() -> F) {
        let mut is_held = self.lease(name);
        while is_held.wait_for(|is_held| *is_held).await.is_ok() {
            let (mut work, lease) = (pin!(work()), is_held.clone());
            // A node that wakes from a freeze must not take one more step.
            let is_lost = || self.has_lapsed() || lease.has_changed().unwrap_or(false);
            tokio::select! {
                () = poll_fn(|context| if is_lost() { Poll::Pending } else { work.as_mut().poll(context) }) => return,
                Ok(()) = is_held.changed() => {}
            }
        }
    }
}
