//! The tools with which an MCP client finds and reads the desk's notes.

use deskhand_events::{Id, market::Ticker};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Desk, Outcome, Tool};
use crate::{api::notes::WhichNotes, query};

/// List the desk's published notes, newest first, each with its text and whether it still holds.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListNotes {
    ticker: Option<Ticker>,
    /// Words that a note must all have
    query: Option<String>,
    /// The `next` of the page before
    cursor: Option<String>,
}

impl Tool for ListNotes {
    async fn run(self, desk: &Desk) -> Outcome {
        let which = WhichNotes { ticker: self.ticker, q: self.query, ..WhichNotes::default() };
        desk.page(&(desk.in_project("notes") + &query(&which)), self.cursor).await
    }
}

/// Get a note with the sources of each figure.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetNote {
    id: Id,
}

impl Tool for GetNote {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.client.read(&desk.in_project(&format!("notes/{}", self.id))).await
    }
}
