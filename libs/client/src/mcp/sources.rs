//! The tools with which an MCP client finds and reads sources.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Desk, Outcome, Tool};
use crate::{
    api::sources::{SearchQuery, WhichFilings, WhichSource, section_path},
    query,
};

/// Find passages in the project's files, and in the SEC filings that it has read.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    /// A few words
    query: String,
}

impl Tool for Search {
    async fn run(self, desk: &Desk) -> Outcome {
        let query = query(&SearchQuery { q: self.query, ..SearchQuery::default() });
        desk.client.read(&(desk.in_project("search") + &query)).await
    }
}

/// List a company's SEC filings, newest first.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListFilings {
    ticker: String,
    /// Such as 10-K
    #[serde(default)]
    forms: Vec<String>,
    /// The `next` of the page before
    cursor: Option<String>,
}

impl Tool for ListFilings {
    async fn run(self, desk: &Desk) -> Outcome {
        let which = WhichFilings { ticker: self.ticker, forms: Some(self.forms.join(",")), ..WhichFilings::default() };
        desk.page(&(desk.in_project("filings") + &query(&which)), self.cursor).await
    }
}

/// List a filing's sections with their sizes, or read one.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFiling {
    /// An accession number, a project file, or a URL that a task fetched
    source: String,
    /// Such as 1A, or in a 10-Q I.2
    section: Option<String>,
    /// Only this part of it, as search names it, or a range such as 3-5
    part: Option<String>,
}

impl Tool for ReadFiling {
    async fn run(self, desk: &Desk) -> Outcome {
        let path = match self.section {
            Some(section) => section_path(self.source, &section, self.part),
            None => format!("sections{}", query(&WhichSource { source: self.source, as_of: None })),
        };
        desk.client.read(&desk.in_project(&path)).await
    }
}
