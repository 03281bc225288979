//! A read-only face that speaks EventStoreDB's gRPC protocol.

use std::net::SocketAddr;

use serde::Deserialize;

use crate::{app::App, failure::Failure};

/// `[esdb]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EsdbConfig {}

pub async fn start(_listen: SocketAddr, _app: &App) -> Result<(), Failure> {
    Err(Failure::new("This build has no EventStoreDB face. Leave out --esdb-listen."))
}
