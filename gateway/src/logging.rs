//! The server's log lines. They go to stderr: as text on a terminal, and otherwise as one JSON object a line.

use std::io::IsTerminal;

use tracing_subscriber::{
    EnvFilter,
    filter::{LevelFilter, Targets},
    prelude::*,
};

/// `DESKHAND_LOG` takes the place of `level`.
pub fn start(level: &str) {
    let usual = || EnvFilter::new(format!("{level},actix_server=error,async_nats=warn"));
    let filter = EnvFilter::try_from_env("DESKHAND_LOG").unwrap_or_else(|_| usual());
    let logger =
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).log_internal_errors(false);
    if std::io::stderr().is_terminal() {
        logger.with_target(false).finish().with(free_of_secrets()).init();
    } else {
        logger.json().flatten_event(true).finish().with(free_of_secrets()).init();
    }
}

/// Below `info`, libraries print what they send and receive, keys included. rmcp quotes servers at every level.
fn free_of_secrets() -> Targets {
    Targets::new()
        .with_default(LevelFilter::INFO)
        .with_target("deskhand", LevelFilter::TRACE)
        .with_target("rmcp", LevelFilter::OFF)
}
