//! The parts of the configuration file that concern tools.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU32,
    path::PathBuf,
    time::Duration,
};

use deskhand_events::{
    Name, Refusal,
    agent::{AgentDefinition, Policy},
    project,
};
use deskhand_log::Store;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::mcp::server_of;

#[derive(Clone, Default)]
pub struct ToolsConfig {
    /// Where the nodes share the tokens of MCP servers.
    pub store: Option<Store>,
    pub http: HttpConfig,
    pub mcp: BTreeMap<Name, McpConfig>,
    pub shell: ShellConfig,
}

impl ToolsConfig {
    /// Refuses an agent that would use another project's credential or MCP server.
    pub(super) fn check_access(&self, project: &Name, agent: &AgentDefinition) -> Result<(), Refusal> {
        let credentials = agent.http.iter().filter_map(|rule| {
            let name = rule.credential.as_ref()?;
            Some(("credential", "http.credentials", name, &self.http.credentials.get(name)?.projects))
        });
        let servers = agent.tools.iter().filter(|(_, policy)| **policy != Policy::Deny).filter_map(|(tool, _)| {
            let (name, server) = self.mcp.get_key_value(server_of(tool)?)?;
            Some(("MCP server", "mcp", name, &server.projects))
        });
        match credentials.chain(servers).find(|(.., projects)| !projects.includes(project)) {
            Some((kind, table, name, _)) => Err(Refusal::invalid(format!(
                "Project {project} may not use the {kind} {name}. Take it out of the agent, or ask the operator to add \
                 {project} to {table}.{name}.projects."
            ))),
            None => Ok(()),
        }
    }
}

/// The projects that may use a credential or an MCP server. If it names none, only `default` may.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Projects(BTreeSet<Name>);

impl Projects {
    pub(super) fn iter(&self) -> impl Iterator<Item = Name> {
        self.0.iter().cloned().chain(self.0.is_empty().then(|| Name::fixed(project::DEFAULT)))
    }

    pub(super) fn includes(&self, project: &Name) -> bool {
        self.iter().any(|included| included == *project)
    }
}

/// `[http]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpConfig {
    /// Private addresses that requests may reach: each a host name or an IP address, with a port or for every port.
    pub allow_private: Vec<String>,
    pub credentials: BTreeMap<Name, CredentialConfig>,
}

/// `[http.credentials.NAME]`
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CredentialConfig {
    /// The environment variable that holds the secret.
    pub env: String,
    /// The only hosts that may be sent it, so that a project's admin cannot point it at a server of their own.
    pub hosts: Vec<String>,
    /// The header that carries the bare secret. Without one, it goes as `Authorization: Bearer`.
    pub header: Option<String>,
    #[serde(default)]
    pub projects: Projects,
}

/// `[mcp.NAME]`, with either `command` or `url`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    pub command: Vec<String>,
    /// Plain settings for the command's environment.
    pub env: BTreeMap<String, String>,
    /// Variables that the command inherits from the server. Their values are treated as secrets.
    pub secret_env: Vec<String>,
    pub url: Option<Url>,
    /// The environment variable that holds a bearer token for `url`.
    pub token_env: Option<String>,
    /// Plain headers for `url`.
    pub headers: BTreeMap<String, String>,
    /// Secret headers for `url`, each with the environment variable that holds its value.
    pub headers_env: BTreeMap<String, String>,
    pub oauth: Option<OAuthConfig>,
    pub projects: Projects,
    pub timeout_seconds: Option<u64>,
    /// Believes the server when it says that a tool is read-only or idempotent, so that such a call may run again.
    pub trust_hints: bool,
}

/// `[mcp.NAME.oauth]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthConfig {
    /// Deskhand is a customer in its own right, so nobody signs in.
    pub client_credentials: bool,
    /// Without one, Deskhand registers itself.
    pub client_id: Option<String>,
    pub client_secret_env: Option<String>,
    /// The default is those that the server lists.
    pub scopes: Option<Vec<String>>,
}

/// `[shell]`
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShellConfig {
    pub timeout_seconds: Option<u64>,
    /// For all of a command's processes together.
    pub memory_mib: Option<NonZeroU32>,
    /// For what a command adds to its copy of the project, with its task's `scratch/` and `/tmp`.
    pub disk_mib: Option<NonZeroU32>,
    /// Threads count as processes.
    pub processes: Option<NonZeroU32>,
    /// Folders that commands may read besides the system's own.
    pub read_only: Vec<PathBuf>,
    /// The `PATH` that commands get.
    pub path: Option<String>,
}

pub(super) fn time_limit(timeout_seconds: Option<u64>, section: &str) -> Result<Duration, String> {
    match timeout_seconds.unwrap_or(120) {
        seconds @ 1..=86_400 => Ok(Duration::from_secs(seconds)),
        _ => Err(format!("{section}.timeout_seconds must be from 1 to 86400.")),
    }
}

/// Reads the secret that the setting `wanted_by` names.
pub(super) fn secret_from(variable: &str, wanted_by: &str) -> Result<SecretString, String> {
    match std::env::var(variable) {
        Ok(value) if !value.trim().is_empty() => Ok(value.trim().into()),
        _ => Err(format!("{wanted_by} names the environment variable {variable}, which is not set. Set it.")),
    }
}
