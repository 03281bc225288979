//! The project's actor, whose uploads and removals take their turn with the changes that tools make.

use deskhand_events::{
    Origin, Refusal, StreamId,
    project::{Command, Project},
};
use futures_util::{FutureExt, future::ready};

use crate::{Actor, Admission, Behaviour, Job, Node};

impl Behaviour for Project {
    type Local = ();

    fn admit(node: &Node, stream: &StreamId, command: &Command, origin: &Origin) -> Option<Admission> {
        let (Command::UploadFile { path, .. } | Command::RemoveFile { path }) = command else { return None };
        let is_upload = matches!(command, Command::UploadFile { .. });
        let (node, stream, path, id) = (node.clone(), stream.clone(), path.clone(), origin.command);
        Some(Box::pin(async move {
            let files = node.toolbox().files();
            let claim = files.claim(&stream.project, &path).await?;
            // A repeat changes nothing, so it is answered as before whatever has become of the path.
            if is_upload && !node.views().is_repeat(&stream, id)? {
                files.check_free(&stream.project, &path).await?;
            }
            Ok(Box::new(claim) as Box<dyn Send>)
        }))
    }

    fn facts(_: &mut Actor<'_, Self>) -> Result<(), Refusal> {
        Ok(())
    }

    fn perform(_: &mut Actor<'_, Self>, (): &()) -> Job<Self> {
        ready(Ok(None)).boxed_local()
    }
}
