//! The project's actor, which also makes uploads and removals in the project's folder.

use deskhand_events::{
    Origin, Refusal, StreamId,
    project::{Command, Project},
};
use futures_util::{FutureExt, future::ready};

use crate::{Actor, Behaviour, Job, Node, Preparation};

impl Behaviour for Project {
    type Local = ();

    /// The folder changes before the log does, as it does for a tool. So a path that the disk refuses is never
    /// recorded, and nothing is left to write once the change is acknowledged.
    fn prepare(node: &Node, stream: &StreamId, command: &Command, origin: &Origin) -> Option<Preparation> {
        let (path, blob) = match command {
            Command::UploadFile { path, blob, .. } => (path.clone(), Some(blob.clone())),
            Command::RemoveFile { path } => (path.clone(), None),
            _ => return None,
        };
        let (node, stream, command) = (node.clone(), stream.clone(), origin.command);
        Some(Box::pin(async move {
            if let Some(command) = command {
                node.views().caught_up().await?;
                // The file may have changed since, so a repeat leaves it alone.
                if node.views().command(&stream, command.key)?.is_some() {
                    return Ok(());
                }
            }
            let folders = node.toolbox().folders();
            match blob {
                Some(blob) => folders.restore(&stream.project, vec![(path, blob)]).await,
                None => folders.remove(&stream.project, &path).await,
            }
        }))
    }

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(_: &mut Actor<'_, Self>, (): &()) -> Job<Self> {
        ready(Ok(None)).boxed_local()
    }
}
