//! The project's files, as a sign-off pins them.

use deskhand_events::{
    Id, StreamId,
    files::project_path,
    project::Project,
    task::{Files, PinnedFile, Task},
};

use super::{Context, Result};
use crate::Node;

pub(super) struct ProjectFiles {
    pub node: Node,
    pub task: StreamId,
}

impl Files for ProjectFiles {
    fn shows(&self, revision: u64) -> bool {
        let views = self.node.views();
        views.state::<Task>(&self.task).is_ok_and(|task| task.head.revision >= revision)
    }

    /// A file that cannot be looked up counts as missing, which voids a sign-off and never grants one.
    fn pin(&self, path: &str) -> PinnedFile {
        let path = project_path(path).unwrap_or_else(|_| path.to_owned());
        PinnedFile { blob: self.node.views().file_content(&self.task.project, &path).unwrap_or_default(), path }
    }
}

/// Resolves once the rules have a card to withdraw.
pub(super) async fn watch(Context { node, stream, task, .. }: Context, card: Id) -> Result {
    let Some(card) = task.cards.iter().find(|open| open.id == card).cloned() else { return Ok(None) };
    drop(task);
    let (project, files) = (StreamId::project(&stream.project), ProjectFiles { node: node.clone(), task: stream });
    node.views().watch(&project, |_: &Project| card.is_outdated(&files)).await?;
    Ok(None)
}
