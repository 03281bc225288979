//! The project's actor, whose uploads and removals take their turn with the changes that tools make.

use deskhand_events::{
    Origin, Refusal, StreamId,
    project::{Command, Project},
};
use futures_util::{
    FutureExt,
    future::{OptionFuture, ready},
};

use crate::{Actor, Admission, Behaviour, Job, Node};

impl Behaviour for Project {
    type Local = ();

    fn admit(node: &Node, stream: &StreamId, command: &Command, origin: &Origin) -> Option<Admission> {
        let (path, blob) = match command {
            Command::UploadFile { path, blob, .. } => (Some(path.clone()), Some(blob.clone())),
            Command::RemoveFile { path } => (Some(path.clone()), None),
            Command::KeepSource(source) => (None, Some(source.blob.clone())),
            _ => return None,
        };
        let (node, stream, id) = (node.clone(), stream.clone(), origin.command);
        Some(Box::pin(async move {
            let files = node.toolbox().files();
            let claim = OptionFuture::from(path.as_ref().map(|path| files.claim(&stream.project, path)));
            let claim = claim.await.transpose()?;
            // A repeat changes nothing, so it is answered as before whatever has become of the path.
            if let Some(blob) = blob
                && !node.views().is_repeat(&stream, id)?
            {
                if let Some(path) = &path {
                    files.check_free(&stream.project, path).await?;
                }
                node.log().confirm_blob(&blob).await?;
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
