//! What an aggregate adds to its rules in order to run as an actor.

use std::sync::Arc;

use deskhand_events::{Aggregate, Cause, Folded, Origin, Refusal, StreamId};
use futures_util::future::{BoxFuture, LocalBoxFuture};

use super::Node;

/// An aggregate's state, all of which is in the log.
pub type Committed<A> = Arc<Folded<A>>;

/// Owed work under way. Its command, if any, goes to its own actor. If the work is still owed afterwards and nothing
/// was recorded, the job runs again after a back-off.
pub type Job<A> = LocalBoxFuture<'static, Result<Option<<A as Aggregate>::Command>, Refusal>>;

/// A check, and the lock that keeps its result true.
pub type Admission = BoxFuture<'static, Result<Box<dyn Send>, Refusal>>;

pub trait Behaviour: Aggregate {
    /// What the actor keeps in memory beside its state. It is lost whenever the actor leaves memory.
    type Local: Default + Unpin + 'static;

    /// Checks a command, on the project's own node, against what other streams hold. A refusal ends the command, and
    /// otherwise the lock is kept until it has been decided.
    fn admit(_node: &Node, _stream: &StreamId, _command: &Self::Command, _origin: &Origin) -> Option<Admission> {
        None
    }

    /// Whether the command, or without one a wake, may use the room that is kept on a full disk. That is for what
    /// brings work to rest. The results of jobs may always use it.
    fn may_use_reserve(_command: Option<&Self::Command>) -> bool {
        false
    }

    /// Gathered before each decision, so it must be quick.
    fn facts(actor: &mut Actor<'_, Self>) -> Result<Self::Facts, Refusal>;

    /// Starts one piece of owed work. The job is dropped as soon as the work is no longer owed.
    fn perform(actor: &mut Actor<'_, Self>, work: &Self::Work) -> Job<Self>;

    /// Sees the events of each decision once they are durable, before any work starts. There may be none.
    fn decided(_actor: &mut Actor<'_, Self>, _events: Vec<Self::Event>) {}

    /// Whether this work is authorised for one run only. A node that is shutting down waits for such work.
    fn is_effect(_work: &Self::Work) -> bool {
        false
    }
}

/// An actor, as its behaviour sees it.
pub struct Actor<'a, A: Behaviour> {
    pub node: &'a Node,
    pub stream: &'a StreamId,
    pub state: &'a Committed<A>,
    pub local: &'a mut A::Local,
}

impl<A: Behaviour> Actor<'_, A> {
    /// The origin of a command that this actor sends because of its present state.
    pub fn origin(&self) -> Origin {
        let cause = Cause { stream: self.stream.clone(), revision: self.state.head.revision };
        Origin { cause: Some(cause), correlation: self.state.correlation(), ..Origin::default() }
    }
}
