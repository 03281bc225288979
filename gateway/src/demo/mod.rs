//! `deskhand demo`: the whole system at work, from one command.

use crate::{cli::Context, failure::Failure};

#[derive(clap::Args)]
pub struct Options {}

pub async fn run(_options: Options, _context: &Context) -> Result<(), Failure> {
    Err(Failure::new("This build has no demo."))
}
