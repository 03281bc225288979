//! A read-only face that speaks EventStoreDB's gRPC protocol.

mod filter;
mod read;
mod service;
mod translate;
mod wire;

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use deskhand_client::{Failure, OrFail};
use serde::Deserialize;
use tonic::transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming};

use crate::access::Desk;

/// Finds readers that vanished, whose subscriptions would otherwise stay open.
const PING_EVERY: Duration = Duration::from_secs(60);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

/// `[esdb]`. With both files, which are in PEM form, the face speaks TLS.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EsdbConfig {
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl EsdbConfig {
    fn identity(&self) -> Result<Option<Identity>, Failure> {
        let read = |path: &PathBuf| std::fs::read(path).or_fail(format_args!("[esdb] cannot read {}", path.display()));
        match (&self.certificate, &self.key) {
            (Some(certificate), Some(key)) => Ok(Some(Identity::from_pem(read(certificate)?, read(key)?))),
            (None, None) => Ok(None),
            _ => Err(Failure::new("[esdb] needs both certificate and key for TLS. Set the other too.")),
        }
    }
}

pub async fn start(listen: SocketAddr, desk: &Desk, config: &EsdbConfig) -> Result<(), Failure> {
    let mut server = Server::builder().http2_keepalive_interval(Some(PING_EVERY));
    let identity = config.identity()?;
    let has_tls = identity.is_some();
    if let Some(identity) = identity {
        let unusable = |_| Failure::new("[esdb] needs a certificate and its own unencrypted key, both in PEM form.");
        server =
            server.tls_config(ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_LIMIT)).map_err(unusable)?;
    } else if !listen.ip().is_loopback() {
        tracing::warn!("the EventStoreDB face has no certificate, so tokens and events cross the network in the clear");
    }
    let incoming = TcpIncoming::bind(listen).or_fail(format_args!("--esdb-listen cannot use {listen}"))?;
    let address = incoming.local_addr().unwrap_or(listen);
    tracing::info!("EventStoreDB readers can connect to esdb://{address}?tls={has_tls}");
    let (service, stopping) = (service::Streams(desk.clone()), desk.stopping.clone().cancelled_owned());
    let serving = server.serve_with_incoming_shutdown(service, incoming.with_nodelay(Some(true)), stopping);
    tokio::spawn(async move {
        if let Err(error) = serving.await {
            tracing::error!(%error, "the EventStoreDB face has stopped");
        }
    });
    Ok(())
}
