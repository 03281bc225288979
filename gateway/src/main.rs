//! The `deskhand` program: the server with everything that comes in or goes out, and its command-line client.

mod access;
mod audit;
mod backups;
mod check;
mod cli;
mod config;
mod console;
mod data;
mod demo;
mod doctor;
mod erasure;
mod esdb;
mod folder;
mod http;
mod logging;
mod market;
mod notes;
mod notices;
mod routing;
mod serve;
mod setup;
mod slack;
mod sso;
mod traces;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if let Some(code) = deskhand_documents::run_as_reader() {
        return code;
    }
    let arguments = cli::Arguments::parse();
    actix::System::new().block_on(arguments.run())
}
