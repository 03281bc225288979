//! The project's actor, which keeps the project's folder in step with uploads that came through other nodes.

use deskhand_events::{
    Name, Position, Refusal,
    project::{Event, Project},
};
use futures_util::{FutureExt, future::ready};

use crate::{Actor, Behaviour, Job, Node};

impl Behaviour for Project {
    type Local = ();

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(_: &mut Actor<'_, Self>, (): &()) -> Job<Self> {
        ready(Ok(None)).boxed_local()
    }

    fn decided(actor: &mut Actor<'_, Self>, events: Vec<Event>) {
        for event in events {
            let (Event::FileUploaded { path, .. } | Event::FileRemoved { path }) = event else { continue };
            let (node, project, position) =
                (actor.node.clone(), actor.stream.project.clone(), actor.state.head.position);
            tokio::spawn(async move {
                if let Err(refusal) = follow(&node, &project, path, position).await {
                    tracing::warn!(%project, "an upload is not in the project's folder: {refusal}");
                }
            });
        }
    }
}

/// Makes the file what the log now says, so that two uploads may be followed in any order.
async fn follow(node: &Node, project: &Name, path: String, position: Position) -> Result<(), Refusal> {
    node.views().applied(position).await;
    let folders = node.toolbox().folders();
    match node.views().file(project, &path, None).await?.and_then(|file| file.blob) {
        Some(blob) => folders.restore(project, vec![(path, blob)]).await,
        None => folders.remove(project, &path).await,
    }
}
