//! The API as an MCP server on stdio.

use crate::{cli::Context, failure::Failure};

pub async fn run(_context: &Context) -> Result<(), Failure> {
    Err(Failure::new("This build has no MCP server."))
}
