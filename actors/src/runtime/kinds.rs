//! Which actor serves each kind of stream.

use deskhand_events::{
    Kind, Position, Refusal, automation::Automation, meter::Meter, notebook::Notebook, outbox::Outbox,
    project::Project, session::Session, task::Task, workflow::Workflow, workspace::Workspace,
};
use futures_util::{FutureExt, future::ready};

use super::{Actor, Behaviour, Job, Letter, Node};

/// Hands a letter to the actor that its stream's kind calls for.
pub(super) async fn deliver(node: &Node, letter: Letter) -> Result<Position, Refusal> {
    match letter.stream.kind {
        Kind::Workspace => node.open::<Workspace>(letter).await,
        Kind::Project => node.open::<Project>(letter).await,
        Kind::Meter => node.open::<Meter>(letter).await,
        Kind::Automation => node.open::<Automation>(letter).await,
        Kind::Notebook => node.open::<Notebook>(letter).await,
        Kind::Workflow => node.open::<Workflow>(letter).await,
        Kind::Task => node.open::<Task>(letter).await,
        Kind::Agent | Kind::Channel | Kind::Side | Kind::Inbox => node.open::<Session>(letter).await,
        Kind::Outbox => node.open::<Outbox>(letter).await,
    }
}

/// For aggregates that only decide: they need no facts and owe no work.
macro_rules! passive {
    ($($aggregate:ty),*) => {$(
        impl Behaviour for $aggregate {
            type Local = ();

            fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
                Ok(())
            }

            fn perform(_: &mut Actor<'_, Self>, (): &()) -> Job<Self> {
                ready(Ok(None)).boxed_local()
            }
        }
    )*};
}

passive!(Workspace, Meter, Outbox);
