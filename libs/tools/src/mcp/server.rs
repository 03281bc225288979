//! The link to one MCP server. One that has died or hung is replaced by the next call.

use std::{
    error::Error,
    sync::{Arc, Weak},
    time::Duration,
};

use deskhand_events::Name;
use deskhand_io::{BackOff, Secrets};
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService},
};
use secrecy::SecretString;
use tokio::{
    sync::{Mutex, Notify, oneshot},
    time::timeout,
};

use super::{
    OAuth,
    mend::UNREADABLE,
    remote::{Remote, never_connected, was_turned_away},
    stdio::Program,
};
use crate::{McpConfig, Projects, ToolError, config::time_limit, shelf::Shelf};

const START_LIMIT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MAX_NAME_BYTES: usize = 32;

type Connection = RunningService<RoleClient, Listener>;
type Failure = Box<dyn Error + Send + Sync>;

pub(crate) struct Server {
    pub(super) name: Name,
    pub(super) trusts_hints: bool,
    pub(super) secrets: Arc<Secrets>,
    projects: Projects,
    address: Address,
    oauth: Option<Arc<OAuth>>,
    limit: Duration,
    shelf: Weak<Shelf>,
    connection: Mutex<Option<Arc<Connection>>>,
    tools_changed: Arc<Notify>,
}

pub(crate) enum Address {
    Command(Program),
    Url(Remote),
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
    /// Adds the secrets that `config` names to `secrets`.
    pub fn new(name: &Name, config: &McpConfig, secrets: &mut Vec<SecretString>) -> Result<Self, String> {
        let setting = format!("mcp.{name}");
        let has_environment = !config.env.is_empty() || !config.secret_env.is_empty();
        let has_headers = config.token_env.is_some() || !config.headers.is_empty() || !config.headers_env.is_empty();
        match (&config.command[..], &config.url) {
            ([_, ..], None) if !has_headers => Program::new(&setting, config, secrets).map(Self::Command),
            ([], Some(url)) if !has_environment => Remote::new(&setting, url, config, secrets).map(Self::Url),
            _ => Err(format!(
                "{setting} takes either command (with env and secret_env) or url (with token_env, headers and \
                 headers_env)."
            )),
        }
    }
}

impl Server {
    /// Starts nothing yet.
    pub fn new(
        name: &Name,
        config: &McpConfig,
        address: Address,
        oauth: Option<Arc<OAuth>>,
        shelf: &Arc<Shelf>,
        secrets: &Arc<Secrets>,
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
            secrets: secrets.clone(),
            projects: config.projects.clone(),
            address,
            oauth,
            limit: time_limit(config.timeout_seconds, &setting)?,
            shelf: Arc::downgrade(shelf),
            connection: Mutex::default(),
            tools_changed: Arc::default(),
        }))
    }

    /// Keeps the server's tools on the shelf, for ever. Drops `tried` after the first attempt.
    pub async fn keep_listed(self: Arc<Self>, tried: oneshot::Sender<()>) {
        let (mut tried, mut back_off) = (Some(tried), BackOff::new(FIRST_PAUSE, LONGEST_PAUSE));
        loop {
            let listed = timeout(START_LIMIT, self.refresh()).await.unwrap_or_else(|_| Err("no answer".into()));
            drop(tried.take());
            if let Err(error) = listed {
                let error = self.secrets.redact(error.to_string());
                let stderr = match &self.address {
                    Address::Command(program) => Some(program.last_words(&self.secrets)),
                    Address::Url(_) => None,
                };
                tracing::warn!(server = %self.name, error, stderr, "an MCP server is not available; trying again");
                let signed_in = async {
                    match &self.oauth {
                        Some(oauth) => oauth.signed_in.notified().await,
                        None => std::future::pending().await,
                    }
                };
                let _ = timeout(back_off.pause(), signed_in).await;
            } else {
                back_off.reset();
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
        if let Some(oauth) = &self.oauth {
            oauth.token(None).await.map_err(ToolError::Failed)?;
        }
        let (connection, _) =
            timeout(START_LIMIT, self.connection()).await.ok().and_then(Result::ok).ok_or_else(unsent)?;
        let unknown = |what: &str| {
            ToolError::Unknown(format!("The MCP server {name} {what}. The call may have taken effect, so check first."))
        };
        let error = match timeout(self.limit, connection.call_tool(request)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(ServiceError::McpError(error))) if error.code == UNREADABLE => {
                return Err(unknown(&format!("gave a result that cannot be read ({})", error.message)));
            }
            Ok(Err(ServiceError::UnexpectedResponse)) => return Err(unknown("gave something that is no tool result")),
            Ok(Err(ServiceError::McpError(error))) => {
                return Err(ToolError::Failed(format!("The MCP server {name} refused the call: {}", error.message)));
            }
            Ok(Err(ServiceError::TransportSend(error))) if never_connected(&*error.error) => unsent(),
            Ok(Err(ServiceError::TransportSend(error))) if was_turned_away(&*error.error) => ToolError::Failed(
                format!("The MCP server {name} no longer accepts Deskhand's key or sign-in, so nothing was done."),
            ),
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
            shelf.replace(&self.name, &self.projects, tools);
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
        Ok(match &self.address {
            Address::Command(program) => listener.serve_with_lifecycle(program.start()?, mode).await?,
            Address::Url(remote) => listener.serve_with_lifecycle(remote.transport(self.oauth.clone()), mode).await?,
        })
    }
}
