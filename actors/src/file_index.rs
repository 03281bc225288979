//! Lets tools find a project's files in the read models.

use async_trait::async_trait;
use deskhand_events::{
    BlobId, Name, Position, Refusal,
    files::{PresentFile, Sight},
};
use deskhand_projections::Views;
use deskhand_tools::FileIndex;

pub struct ViewedFiles(pub Views);

#[async_trait]
impl FileIndex for ViewedFiles {
    async fn caught_up(&self) -> Result<(), Refusal> {
        Ok(self.0.caught_up().await?)
    }

    async fn applied(&self, position: Position) {
        self.0.applied(position).await;
    }

    fn content(&self, project: &Name, path: &str) -> Result<Option<BlobId>, Refusal> {
        Ok(self.0.file_content(project, path)?)
    }

    async fn within(
        &self,
        project: &Name,
        place: &str,
        sight: Sight,
        limit: usize,
    ) -> Result<Vec<PresentFile>, Refusal> {
        Ok(self.0.files_within(project, place, sight, limit).await?)
    }
}
