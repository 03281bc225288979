//! The link to one MCP server. One that has died or hung is replaced by the next call.

use std::{
    error::Error,
    process::Stdio,
    sync::{Arc, Weak},
    time::Duration,
};

use deskhand_events::Name;
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
    transport::{
        StreamableHttpClientTransport, TokioChildProcess, streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use secrecy::{ExposeSecret, SecretString};
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, Command},
    sync::{Mutex, Notify, oneshot},
    time::timeout,
};
use url::Url;

use crate::tools::{
    McpConfig, ToolError,
    config::{secret_from, time_limit},
    install_tls,
    secrets::Secrets,
    shelf::Shelf,
};

const START_LIMIT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MAX_NAME_BYTES: usize = 32;
const KEPT_STDERR_BYTES: usize = 1000;
/// What a command inherits without being named in its settings.
const INHERITED: [&str; 8] = ["PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR"];

type Connection = RunningService<RoleClient, Listener>;
type Failure = Box<dyn Error + Send + Sync>;

pub(in crate::tools) struct Server {
    pub(super) name: Name,
    pub(super) trusts_hints: bool,
    address: Address,
    limit: Duration,
    shelf: Weak<Shelf>,
    connection: Mutex<Option<Arc<Connection>>>,
    tools_changed: Arc<Notify>,
    /// The end of what the command wrote to stderr, which usually says why it did not start.
    stderr: Arc<parking_lot::Mutex<Vec<u8>>>,
}

enum Address {
    Command { program: String, arguments: Vec<String>, environment: Vec<(String, SecretString)> },
    Url { url: Url, token: Option<SecretString> },
}

struct Listener(Arc<Notify>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut config = ClientConfig::default();
        config.client_info = Implementation::new("deskhand", env!("CARGO_PKG_VERSION"));
        config.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        config
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

impl Address {
    fn new(setting: &str, config: &McpConfig, secrets: &mut Vec<SecretString>) -> Result<Self, String> {
        let mut secret = |name: &String| secret_from(name, setting).inspect(|secret| secrets.push(secret.clone()));
        match (config.command.split_first(), &config.url) {
            (Some((program, arguments)), None) if config.token_env.is_none() => {
                let inherited = INHERITED.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
                let plain = inherited.chain(config.env.clone());
                let mut environment: Vec<_> = plain.map(|(name, value)| (name, value.into())).collect();
                for name in &config.secret_env {
                    environment.push((name.clone(), secret(name)?));
                }
                Ok(Self::Command { program: program.clone(), arguments: arguments.into(), environment })
            }
            (None, Some(url)) if !matches!(url.scheme(), "http" | "https") => {
                Err(format!("{setting}.url must start with http:// or https://."))
            }
            (None, Some(url)) if config.env.is_empty() && config.secret_env.is_empty() => {
                Ok(Self::Url { url: url.clone(), token: config.token_env.as_ref().map(secret).transpose()? })
            }
            _ => Err(format!("{setting} takes either command (with env and secret_env) or url (with token_env).")),
        }
    }
}

impl Server {
    /// Starts nothing yet. Adds the secrets that `config` names to `secrets`.
    pub fn new(
        name: &Name,
        config: &McpConfig,
        shelf: &Arc<Shelf>,
        secrets: &mut Vec<SecretString>,
    ) -> Result<Arc<Self>, String> {
        let setting = format!("mcp.{name}");
        if name.len() > MAX_NAME_BYTES || name.contains("__") || name.ends_with('_') {
            return Err(format!(
                "Rename {setting}: use at most {MAX_NAME_BYTES} characters, no __ and no _ at the end."
            ));
        }
        Ok(Arc::new(Self {
            name: name.clone(),
            trusts_hints: config.trust_hints,
            address: Address::new(&setting, config, secrets)?,
            limit: time_limit(config.timeout_seconds, &setting)?,
            shelf: Arc::downgrade(shelf),
            connection: Mutex::default(),
            tools_changed: Arc::default(),
            stderr: Arc::default(),
        }))
    }

    /// Keeps the server's tools on the shelf, for ever. Drops `tried` after the first attempt.
    pub async fn keep_listed(self: Arc<Self>, secrets: Arc<Secrets>, tried: oneshot::Sender<()>) {
        let (mut tried, mut pause) = (Some(tried), FIRST_PAUSE);
        loop {
            let listed = timeout(START_LIMIT, self.refresh()).await.unwrap_or_else(|_| Err("no answer".into()));
            drop(tried.take());
            if let Err(error) = listed {
                let error = secrets.redact(error.to_string());
                let stderr = secrets.redact(String::from_utf8_lossy(&self.stderr.lock()).trim().into());
                tracing::warn!(server = %self.name, error, stderr, "an MCP server is not available; trying again");
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            } else {
                pause = FIRST_PAUSE;
                self.tools_changed.notified().await;
                tokio::time::sleep(FIRST_PAUSE).await;
            }
        }
    }

    /// Longer than [`Server::call`] can take.
    pub(super) fn longest_call(&self) -> Duration {
        self.limit + START_LIMIT * 2
    }

    pub(super) async fn call(self: &Arc<Self>, request: CallToolRequestParams) -> Result<CallToolResult, ToolError> {
        let name = &self.name;
        let unsent = || ToolError::Transient(format!("The MCP server {name} is down, so nothing was sent. Try later."));
        let (connection, _) =
            timeout(START_LIMIT, self.connection()).await.ok().and_then(Result::ok).ok_or_else(unsent)?;
        let unknown = |what: &str| {
            ToolError::Unknown(format!("The MCP server {name} {what}. The call may have taken effect, so check first."))
        };
        let error = match timeout(self.limit, connection.call_tool(request)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ServiceError::McpError(error))) => {
                return Err(ToolError::Failed(format!("The MCP server {name} refused the call: {}", error.message)));
            }
            Ok(Err(ServiceError::TransportSend(error))) if never_connected(&*error.error) => unsent(),
            Ok(Err(_)) => unknown("failed before it gave a result"),
            Err(_) => unknown(&format!("gave no result in {}", humantime::format_duration(self.limit))),
        };
        tracing::warn!(server = %name, %error, "an MCP call failed");
        // Other calls that are under way keep the old connection, which ends with the last of them.
        if let Ok(mut current) = self.connection.try_lock() {
            current.take_if(|current| Arc::ptr_eq(current, &connection));
        }
        Err(error)
    }

    async fn refresh(self: &Arc<Self>) -> Result<(), Failure> {
        match self.connection().await? {
            (connection, false) => self.list(&connection).await,
            (_, true) => Ok(()),
        }
    }

    async fn list(self: &Arc<Self>, connection: &Connection) -> Result<(), Failure> {
        let tools = super::offer(self, connection.list_all_tools().await?);
        if let Some(shelf) = self.shelf.upgrade() {
            shelf.replace(&self.name, tools);
        }
        Ok(())
    }

    /// A live connection, and whether it was made, and its tools listed, just now.
    async fn connection(self: &Arc<Self>) -> Result<(Arc<Connection>, bool), Failure> {
        let mut current = self.connection.lock().await;
        current.take_if(|connection| connection.is_transport_closed());
        if let Some(connection) = &*current {
            return Ok((connection.clone(), false));
        }
        let connection = self.connect().await?;
        self.list(&connection).await?;
        Ok((current.insert(Arc::new(connection)).clone(), true))
    }

    /// Some older servers answer the probe for the current protocol by exiting, or with a bare HTTP error.
    async fn connect(&self) -> Result<Connection, Failure> {
        let either =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
        match self.connect_by(either).await {
            Ok(connection) => Ok(connection),
            Err(error) => self.connect_by(ClientLifecycleMode::Initialize).await.map_err(|_| error),
        }
    }

    async fn connect_by(&self, mode: ClientLifecycleMode) -> Result<Connection, Failure> {
        let listener = Listener(self.tools_changed.clone());
        match &self.address {
            Address::Command { program, arguments, environment } => {
                let mut command = Command::new(program);
                let environment = environment.iter().map(|(name, value)| (name, value.expose_secret()));
                command.args(arguments).env_clear().envs(environment).kill_on_drop(true);
                let started = TokioChildProcess::builder(command).stderr(Stdio::piped()).spawn();
                let (transport, stderr) = started.map_err(|error| format!("{program} cannot be started: {error}"))?;
                if let Some(stderr) = stderr {
                    tokio::spawn(keep_end(stderr, self.stderr.clone()));
                }
                Ok(listener.serve_with_lifecycle(transport, mode).await?)
            }
            Address::Url { url, token } => {
                install_tls();
                let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
                let client = client.pool_max_idle_per_host(0).build()?;
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.auth_header = token.as_ref().map(|token| token.expose_secret().to_owned());
                let transport = StreamableHttpClientTransport::with_client(client, config);
                Ok(listener.serve_with_lifecycle(transport, mode).await?)
            }
        }
    }
}

fn never_connected(error: &(dyn Error + Send + Sync + 'static)) -> bool {
    use rmcp::transport::streamable_http_client::StreamableHttpError;
    matches!(error.downcast_ref(), Some(StreamableHttpError::<reqwest::Error>::Client(error)) if error.is_connect())
}

async fn keep_end(mut stderr: ChildStderr, kept: Arc<parking_lot::Mutex<Vec<u8>>>) {
    kept.lock().clear();
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        let mut kept = kept.lock();
        kept.extend_from_slice(&chunk[..length]);
        let excess = kept.len().saturating_sub(KEPT_STDERR_BYTES);
        kept.drain(..excess);
    }
}
