//! Commands for automations.

use super::Context;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _context: &Context) -> Result<(), Failure> {
    match command {}
}
