//! The connection to NATS, and the thread that runs it.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use async_nats::{
    Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr,
    jetstream::{
        self, kv,
        stream::{Config, DiscardPolicy},
    },
};
use tokio::{runtime::Handle, sync::oneshot};

use super::{
    patiently,
    stream::{self, not_made, unavailable},
};
use crate::{LogError, MAX_BLOB_BYTES, OpenError};

pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// A spilled record's stub aside, the largest message is a 512 KiB record and its headers.
const MIN_PAYLOAD_BYTES: usize = 520 << 10;
/// Leaves room for the largest blob.
const LEAST_MAX_BYTES: i64 = 2 * MAX_BLOB_BYTES as i64;
/// How NATS writes that a stream has no limit.
const UNLIMITED: i64 = -1;

#[derive(Clone, Default)]
pub struct NatsOptions {
    /// One or more `nats://` or `tls://` addresses, with commas between. They may hold `user:password@` or `token@`.
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub credentials_file: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// For streams that are made now. The default is 3 on a NATS cluster, and otherwise 1.
    pub replicas: Option<usize>,
    /// For streams that are made now: the most that each of the large ones holds. The default is no limit.
    pub max_bytes: Option<u64>,
}

/// Cheap to clone. The connection lasts as long as any clone.
#[derive(Clone)]
pub struct Nats {
    pub client: Client,
    pub jetstream: jetstream::Context,
    pub replicas: usize,
    /// Of the servers that the address names.
    pub hosts: Vec<String>,
    max_bytes: Option<i64>,
    /// Runs on a thread of its own, so that a busy caller never delays an acknowledgement or a lease.
    pub runtime: Handle,
    _running: Arc<oneshot::Sender<()>>,
}

impl Nats {
    pub async fn connect(options: &NatsOptions) -> Result<Self, OpenError> {
        let addresses = addresses(&options.url)?;
        let shown = addresses.iter().map(|address| format!("{}:{}", address.host(), address.port()));
        let shown = shown.collect::<Vec<_>>().join(", ");
        let hosts = addresses.iter().map(|address| address.host().to_owned()).collect();
        let max_bytes = options.max_bytes.map(check_max_bytes).transpose()?;
        let settings = settings(options, &addresses).await?;
        let (runtime, running) =
            start_runtime().map_err(|error| OpenError::Lasting(format!("cannot start NATS: {error}")))?;
        let connecting = runtime.spawn(async move {
            let client = settings.connect(addresses).await?;
            Ok((jetstream::ContextBuilder::new().timeout(REQUEST_TIMEOUT).build(client.clone()), client))
        });
        let connected = connecting.await.map_err(|error| OpenError::Lasting(error.to_string()))?;
        let (jetstream, client) = connected.map_err(|error| explain(&shown, &error))?;
        let server = client.server_info();
        check_server(&shown, &server, client.is_server_compatible(2, 10, 0))?;
        let replicas = options.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 });
        if !(1..=5).contains(&replicas) || (replicas > 1 && server.cluster.is_none()) {
            return Err(OpenError::Lasting(format!(
                "NATS at {shown} cannot keep {replicas} replicas. Use 1 for a single server, or up to 5 for a cluster."
            )));
        }
        Ok(Self { client, jetstream, replicas, hosts, max_bytes, runtime, _running: Arc::new(running) })
    }

    /// The limit for a new stream of records, blobs or market data.
    pub fn large_stream_bytes(&self) -> i64 {
        self.max_bytes.unwrap_or(UNLIMITED)
    }

    /// The limit for any other new stream. NATS sets a stream's whole limit aside, so these take less.
    pub fn small_stream_bytes(&self) -> i64 {
        self.max_bytes.map_or(UNLIMITED, |bytes| bytes / 10)
    }

    /// A key-value bucket that only its leader reads from. The client's own let a replica that lags answer.
    pub async fn bucket(&self, name: &str) -> Result<kv::Store, LogError> {
        let config = Config {
            name: format!("KV_{name}"),
            subjects: vec![format!("$KV.{name}.>")],
            max_messages_per_subject: 1,
            num_replicas: self.replicas,
            max_bytes: self.small_stream_bytes(),
            discard: DiscardPolicy::New,
            allow_rollup: true,
            ..Config::default()
        };
        let found = self.jetstream.get_or_create_stream(config).await.map_err(not_made)?.cached_info().config.clone();
        if found.allow_direct {
            self.jetstream.update_stream(Config { allow_direct: false, ..found }).await.map_err(unavailable)?;
        }
        self.jetstream.get_key_value(name).await.map_err(unavailable)
    }

    /// On how many servers records will be kept. It makes no stream.
    pub async fn copies(&self) -> Result<usize, LogError> {
        Ok(match patiently(|| stream::state(self)).await? {
            Some(state) if state.holds_log() => state.replicas,
            // A server would keep this one, and a restore would make it again.
            Some(state) => state.replicas.min(self.replicas),
            None => self.replicas,
        })
    }

    /// Rises each time that the connection is made again.
    pub fn connections(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == async_nats::connection::State::Connected
    }

    /// An older server ignores a batch's headers, and would store half of one.
    pub fn has_atomic_batches(&self) -> bool {
        self.client.is_server_compatible(2, 12, 0)
    }
}

fn check_max_bytes(bytes: u64) -> Result<i64, OpenError> {
    let unfit = || {
        OpenError::Lasting(format!("log.max_bytes must be at least {LEAST_MAX_BYTES}, or be left out for no limit."))
    };
    i64::try_from(bytes).ok().filter(|bytes| *bytes >= LEAST_MAX_BYTES).ok_or_else(unfit)
}

fn addresses(urls: &str) -> Result<Vec<ServerAddr>, OpenError> {
    // The text is not repeated in the message, because it may hold a password.
    let invalid = || {
        OpenError::Lasting("the log's address is not valid. Write it as nats://HOST:PORT or tls://HOST:PORT.".into())
    };
    let parse = |url: &str| url.trim().parse().ok().filter(|address: &ServerAddr| !address.is_websocket());
    let has_host = |address: &ServerAddr| address.clone().into_inner().has_host();
    urls.split(',').map(|url| parse(url).filter(has_host).ok_or_else(invalid)).collect()
}

async fn settings(options: &NatsOptions, addresses: &[ServerAddr]) -> Result<ConnectOptions, OpenError> {
    let mut settings = ConnectOptions::new()
        .name("deskhand")
        .request_timeout(Some(REQUEST_TIMEOUT))
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|attempts| Duration::from_millis(25 * attempts.saturating_sub(1).min(10) as u64))
        .event_callback(|event| async move {
            match event {
                Event::Connected | Event::ClientError(_) | Event::Closed => tracing::debug!(%event, "NATS"),
                _ => tracing::warn!(%event, "NATS"),
            }
        });
    let in_url = addresses.iter().find_map(|address| Some((address.username()?, address.password())));
    settings = match (&options.user, &options.password, &options.token, in_url) {
        (Some(user), Some(password), None, _) => settings.user_and_password(user.clone(), password.clone()),
        (None, None, Some(token), _) => settings.token(token.clone()),
        (None, None, None, Some((user, Some(password)))) => settings.user_and_password(decode(user), decode(password)),
        (None, None, None, Some((token, None))) => settings.token(decode(token)),
        (None, None, None, None) => settings,
        _ => return Err(OpenError::Lasting("give NATS either a user with a password, or a token".into())),
    };
    if let Some(file) = &options.credentials_file {
        let unreadable =
            |error| OpenError::Lasting(format!("cannot use the NATS credentials in {}: {error}", file.display()));
        settings = settings.credentials_file(file).await.map_err(unreadable)?;
    }
    for file in [&options.tls_ca, &options.tls_cert, &options.tls_key].into_iter().flatten() {
        std::fs::File::open(file)
            .map_err(|error| OpenError::Lasting(format!("cannot read {}: {error}", file.display())))?;
    }
    if let Some(authority) = &options.tls_ca {
        settings = settings.add_root_certificates(authority.clone()).require_tls(true);
    }
    match (&options.tls_cert, &options.tls_key) {
        (Some(cert), Some(key)) => Ok(settings.add_client_certificate(cert.clone(), key.clone()).require_tls(true)),
        (None, None) => Ok(settings),
        _ => Err(OpenError::Lasting("a client certificate for NATS needs both tls_cert and tls_key".into())),
    }
}

/// Undoes a URL's percent escapes.
fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn start_runtime() -> std::io::Result<(Handle, oneshot::Sender<()>)> {
    let (running, stopped) = oneshot::channel();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().name("nats".into()).spawn(move || runtime.block_on(stopped).ok())?;
    Ok((handle, running))
}

fn explain(server: &str, error: &async_nats::ConnectError) -> OpenError {
    match error.kind() {
        ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => OpenError::Lasting(format!(
            "NATS at {server} refused our credentials ({error}). Check the user and password, token or file."
        )),
        ConnectErrorKind::Tls => {
            OpenError::Lasting(format!("TLS with NATS at {server} failed ({error}). Check tls_ca and the host name."))
        }
        _ => OpenError::Passing(format!(
            "cannot reach NATS at {server} ({error}). Check that nats-server is running there, \
             or leave out --log to use the embedded log."
        )),
    }
}

fn check_server(shown: &str, server: &async_nats::ServerInfo, is_new_enough: bool) -> Result<(), OpenError> {
    let problem = if !is_new_enough {
        format!("is version {}, which is too old. Deskhand needs nats-server 2.10 or later", server.version)
    } else if !server.jetstream && server.cluster.is_none() {
        "has JetStream turned off. Start it with deploy/nats.conf, or with --jetstream".into()
    } else if server.max_payload < MIN_PAYLOAD_BYTES {
        format!("takes messages of only {} bytes. Set its max_payload to 1MB or more", server.max_payload)
    } else {
        return Ok(());
    };
    Err(OpenError::Lasting(format!("NATS at {shown} {problem}.")))
}
