//! The configuration file.

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZero,
    path::Path,
    time::Duration,
};

use deskhand_client::{Failure, OrFail, local::OWNER_TOKEN_VARIABLE};
use deskhand_documents::text::decode_strictly;
use deskhand_events::Name;
use deskhand_io::settings::{duration, from_environment};
use deskhand_log::Store;
use deskhand_models::ModelConfig;
use deskhand_research::search::web::{TAVILY_KEY_VARIABLE, WebSearchConfig};
use deskhand_tools::{HttpConfig, McpConfig, ShellConfig, ToolsConfig};
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use crate::{backups, data, esdb, market, notices, slack, sso, traces};

const DEFAULT_FILE: &str = "deskhand.toml";
const DEFAULT_SECRET_VARIABLES: [&str; 8] = [
    "APCA_API_KEY_ID",
    "APCA_API_SECRET_KEY",
    "DESKHAND_NOTICES_KEY",
    "MASSIVE_API_KEY",
    "SLACK_APP_TOKEN",
    "SLACK_BOT_TOKEN",
    "SLACK_SIGNING_SECRET",
    TAVILY_KEY_VARIABLE,
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub server: ServerConfig,
    pub log: data::LogConfig,
    pub cluster: data::ClusterConfig,
    pub models: BTreeMap<Name, ModelConfig>,
    pub http: HttpConfig,
    pub mcp: BTreeMap<Name, McpConfig>,
    pub shell: ShellConfig,
    pub market: market::MarketConfig,
    pub feeds: deskhand_market::feeds::FeedsConfig,
    pub web_search: Option<WebSearchConfig>,
    pub automations: market::AutomationsConfig,
    pub slack: Option<slack::SlackConfig>,
    pub notices: notices::NoticesConfig,
    pub esdb: esdb::EsdbConfig,
    pub sso: Option<sso::SsoConfig>,
    pub backups: Option<backups::BackupsConfig>,
    #[serde(skip)]
    pub traces: Option<traces::Collector>,
    /// The value of each `…_env` key, wherever it stands.
    #[serde(skip)]
    pub secret_variables: Vec<String>,
}

/// `[server]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// Where people reach the server, if a proxy stands in front of it. Links are made from it.
    #[serde(deserialize_with = "origin")]
    pub public_url: Option<String>,
    /// How long the steps in flight get to settle after SIGTERM.
    #[serde(deserialize_with = "duration")]
    pub grace: Duration,
    pub max_requests: NonZero<u32>,
    /// The most event streams and waits that are open at once.
    pub max_watchers: NonZero<u32>,
    /// For each token, on each node.
    pub requests_per_second: NonZero<u32>,
    /// For each address, on each node.
    pub sign_ins_per_minute: NonZero<u32>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            public_url: None,
            grace: Duration::from_secs(20),
            max_requests: const { NonZero::new(8192).unwrap() },
            max_watchers: const { NonZero::new(4096).unwrap() },
            requests_per_second: const { NonZero::new(1000).unwrap() },
            sign_ins_per_minute: const { NonZero::new(120).unwrap() },
        }
    }
}

impl Config {
    /// Reads `file`, or else `deskhand.toml` if there is one. The environment fills in a model if that leaves none.
    pub fn load(file: Option<&Path>) -> Result<Self, Failure> {
        let mut config = match file.or(Some(Path::new(DEFAULT_FILE)).filter(|file| file.exists())) {
            Some(file) => {
                let what = format!("The configuration {} cannot be used", file.display());
                Self::parse(&std::fs::read(file).or_fail(&what)?).or_fail(&what)?
            }
            None => Self::default(),
        };
        if config.models.is_empty() {
            config.models.extend(ModelConfig::from_environment().map(|model| (Name::fixed("default"), model)));
        }
        config.traces = traces::Collector::from_environment();
        Ok(config)
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = decode_strictly(bytes)?;
        // The parser's own message quotes the line, which may hold a secret that was pasted in by mistake.
        let explain = |error: &toml::de::Error, key: String| {
            let line =
                error.span().map_or(1, |span| text.as_bytes()[..span.start].split(|byte| *byte == b'\n').count());
            format!("line {line}{key}: {}", error.message().trim_end())
        };
        let deserializer = toml::Deserializer::parse(&text).map_err(|error| explain(&error, String::new()))?;
        let config: Self = serde_path_to_error::deserialize(deserializer)
            .map_err(|error| explain(error.inner(), format!(", at {}", error.path())))?;
        Ok(Self { secret_variables: variables_named_in(&text.parse().unwrap_or_default()), ..config })
    }

    /// The keys of every outside link, which are taken out of all that a tool gives a model.
    pub fn secrets(&self) -> impl Iterator<Item = String> {
        self.variables().filter_map(from_environment)
    }

    /// The names of the variables that hold a secret on this machine.
    pub fn variables_in_use(&self) -> BTreeSet<String> {
        let all = self.variables().chain(["ANTHROPIC_API_KEY", "OPENAI_API_KEY", OWNER_TOKEN_VARIABLE]);
        all.filter(|variable| from_environment(variable).is_some()).map(String::from).collect()
    }

    fn variables(&self) -> impl Iterator<Item = &str> {
        self.secret_variables.iter().map(String::as_str).chain(DEFAULT_SECRET_VARIABLES)
    }

    pub fn tools(&self, store: &Store) -> ToolsConfig {
        let (http, mcp, shell) = (self.http.clone(), self.mcp.clone(), self.shell.clone());
        ToolsConfig { store: Some(store.clone()), http, mcp, shell }
    }
}

fn variables_named_in(table: &toml::Table) -> Vec<String> {
    let in_entry = |(key, value): (&String, &toml::Value)| match value {
        toml::Value::String(variable) if key.ends_with("_env") => vec![variable.clone()],
        toml::Value::Table(inner) => variables_named_in(inner),
        _ => Vec::new(),
    };
    table.iter().flat_map(in_entry).collect()
}

fn origin<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let url = Url::deserialize(deserializer)?;
    if !matches!(url.scheme(), "http" | "https") || url.path() != "/" {
        return Err(D::Error::custom(
            "expected an http or https address with no path, such as \"https://desk.example\"",
        ));
    }
    Ok(Some(url.origin().ascii_serialization()))
}
