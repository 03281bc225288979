//! Which actor serves each kind of stream.

use actix::ArbiterHandle;
use deskhand_events::{
    Kind, Position, Refusal, StreamId,
    automation::Automation,
    erasure::{self, Erasures},
    meter::Meter,
    note::{self, Note},
    notebook::Notebook,
    outbox::{self, Outbox},
    project::Project,
    session::Session,
    task::Task,
    workflow::Workflow,
    workspace::{
        Command::{Deactivate, IssueToken, RedeemLink, RevokeToken, Suspend, Vouch},
        Workspace,
    },
};
use futures_util::{
    FutureExt,
    future::{BoxFuture, ready},
};

use super::{Actor, Behaviour, Job, Letter, Node, registry::Mailbox};

/// An aggregate's actor without its type, so that each actor is compiled here once, and not again in every caller.
pub(super) struct Service {
    pub start: fn(&ArbiterHandle, Node, StreamId, u64) -> Mailbox,
    pub deliver: fn(Node, Letter) -> BoxFuture<'static, Result<Position, Refusal>>,
}

impl Service {
    fn of<A: Behaviour>() -> Self {
        Self { start: Mailbox::start::<A>, deliver: |node, letter| async move { node.open::<A>(letter).await }.boxed() }
    }

    #[inline(never)]
    pub fn for_kind(kind: Kind) -> Self {
        match kind {
            Kind::Workspace => Self::of::<Workspace>(),
            Kind::Project => Self::of::<Project>(),
            Kind::Meter => Self::of::<Meter>(),
            Kind::Automation => Self::of::<Automation>(),
            Kind::Notebook => Self::of::<Notebook>(),
            Kind::Workflow => Self::of::<Workflow>(),
            Kind::Task => Self::of::<Task>(),
            Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => Self::of::<Session>(),
            Kind::Outbox => Self::of::<Outbox>(),
            Kind::Note => Self::of::<Note>(),
            Kind::Erasure => Self::of::<Erasures>(),
        }
    }
}

/// For aggregates that only decide: they need no facts and owe no work.
macro_rules! passive {
    ($aggregate:ty, may_use_reserve: $urgent:pat) => {
        impl Behaviour for $aggregate {
            type Local = ();

            fn may_use_reserve(command: Option<&Self::Command>) -> bool {
                matches!(command, Some($urgent))
            }

            fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
                Ok(())
            }

            fn perform(_: &mut Actor<'_, Self>, (): &()) -> Job<Self> {
                ready(Ok(None)).boxed_local()
            }
        }
    };
}

// A person has to sign in to press Stop, and taking access away cannot wait either.
passive!(Workspace, may_use_reserve: IssueToken { .. } | RedeemLink { .. } | RevokeToken { .. } | Deactivate { .. } | Vouch { .. } | Suspend { .. });
// A notice that has gone out would otherwise go out again after a restart.
passive!(Outbox, may_use_reserve: outbox::Command::Settle { .. });
// Taking a wrong note back cannot wait.
passive!(Note, may_use_reserve: note::Command::Withdraw { .. });
// Nor can a hold.
passive!(Erasures, may_use_reserve: erasure::Command::SetRetention { .. });
