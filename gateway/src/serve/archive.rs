//! Joins the research tools' sources to the log: the project's stream records them, and the views find them.

use async_trait::async_trait;
use deskhand_actors::Node;
use deskhand_events::{
    Name, Origin, Refusal, StreamId, Time,
    project::{Command, Project},
    sources::KeptSource,
    workspace::Workspace,
};
use deskhand_market::{edgar::Edgar, feeds::FeedsConfig};
use deskhand_research::sources::{Archive, Sources};

pub fn open(node: &Node, feeds: &FeedsConfig) -> Result<Sources, Refusal> {
    let views = node.views().clone();
    let owners_contact = move || views.state::<Workspace>(&StreamId::workspace()).ok()?.sec_contact.clone();
    let edgar = Edgar::new(feeds, node.clock().clone(), owners_contact)?;
    let (files, log) = (node.toolbox().files().clone(), node.views().log().clone());
    Ok(Sources::new(edgar, files, log, InLog(node.clone()), node.clock().clone()))
}

struct InLog(Node);

#[async_trait]
impl Archive for InLog {
    async fn keep(&self, project: &Name, source: KeptSource) -> Result<(), Refusal> {
        let command = Command::KeepSource(Box::new(source));
        self.0.send::<Project>(&StreamId::project(project), command, Origin::default()).await.map(drop)
    }

    async fn latest(
        &self,
        project: &Name,
        source: &str,
        as_of: Option<Time>,
    ) -> Result<Option<(KeptSource, Time)>, Refusal> {
        Ok(self.0.views().kept_source(project, source, as_of).await?)
    }

    async fn filings(&self, project: &Name) -> Result<Vec<KeptSource>, Refusal> {
        Ok(self.0.views().kept_filings(project).await?)
    }
}
