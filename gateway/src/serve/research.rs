//! Sets up the research tools. A project's stream records the sources that they read, and the views find them.

use async_trait::async_trait;
use deskhand_actors::Node;
use deskhand_events::{
    Name, Origin, Refusal, StreamId, Time,
    project::{Command, Project},
    sources::KeptSource,
    workspace::Workspace,
};
use deskhand_market::edgar::Edgar;
use deskhand_projections::notes::NoteFilter;
use deskhand_research::{
    figures::{self, Figures},
    filing_tools, market_tools,
    search::{self, Search},
    sources::{Archive, NoteHit, Sources},
};

use crate::{config::Config, folder::Folder, notes::Press};

const SEARCH_FOLDER: &str = "search";

pub struct Research {
    pub sources: Sources,
    pub search: Search,
    pub figures: Figures,
    pub press: Press,
}

/// Adds the tools to the node's toolbox.
pub fn open(node: &Node, folder: &Folder, config: &Config) -> Result<Research, Refusal> {
    let views = node.views().clone();
    let owners_contact = move || views.state::<Workspace>(&StreamId::workspace()).ok()?.sec_contact.clone();
    let edgar = Edgar::new(&config.feeds, node.clock().clone(), owners_contact)?;
    let (files, log) = (node.toolbox().files().clone(), node.views().log().clone());
    let sources = Sources::new(edgar, files, log, InLog(node.clone()), node.clock().clone());
    let search = Search::new(sources.clone(), folder.path().join(SEARCH_FOLDER));
    let figures = Figures::new(sources.clone(), node.market().clone(), node.clock().clone());
    node.toolbox().add(market_tools::kit(node.market(), node.clock()));
    node.toolbox().add(filing_tools::kit(node.market(), &sources));
    node.toolbox().add(figures::kit(&figures));
    node.toolbox().add(search::kit(&search));
    node.toolbox().add(search::web::kit(config.web_search.as_ref())?);
    let press = Press::open(node, &sources, &figures);
    Ok(Research { sources, search, figures, press })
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

    async fn notes(
        &self,
        project: &Name,
        words: &str,
        known_by: Option<Time>,
        limit: usize,
    ) -> Result<Vec<NoteHit>, Refusal> {
        let (views, mut hits) = (self.0.views(), Vec::new());
        let filter = NoteFilter { words: Some(words.into()), known_by, ..NoteFilter::default() };
        for listed in views.notes(project, filter, None, limit).await?.items {
            let title = views.note(project, listed.id, None).await?.published(listed.id)?.edition.title.clone();
            hits.push(NoteHit { id: listed.id, title, passage: listed.passage.unwrap_or_default() });
        }
        Ok(hits)
    }
}
