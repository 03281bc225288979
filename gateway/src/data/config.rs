//! The settings for the log and the cluster.

use std::{path::PathBuf, time::Duration};

use deskhand_client::Failure;
use deskhand_log::NatsOptions;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

/// Says which log and configuration to use.
#[derive(Clone, Default, clap::Args)]
pub struct Sources {
    /// The configuration file [default: deskhand.toml, if there is one]
    #[arg(long, value_name = "FILE", env = "DESKHAND_CONFIG")]
    pub config: Option<PathBuf>,
    /// Keep the log in NATS JetStream, and not in the data folder
    #[arg(long, value_name = "nats://HOST:PORT")]
    pub log: Option<String>,
}

/// `[log]`
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogConfig {
    /// `--log` overrides it. With neither, the log is embedded.
    url: Option<String>,
    user: Option<String>,
    password_env: Option<String>,
    token_env: Option<String>,
    credentials_file: Option<PathBuf>,
    tls_ca: Option<PathBuf>,
    tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    replicas: Option<usize>,
    max_bytes: Option<u64>,
    /// The NATS server's HTTP monitor, which shows its sync setting. The default is port 8222 of the server's host.
    pub monitor_url: Option<Url>,
    /// The operator's word that NATS syncs every write. It counts only where the monitor cannot tell.
    pub vouch_for_sync: bool,
}

impl LogConfig {
    /// `None` for the embedded log.
    pub fn nats(&self, sources: &Sources) -> Result<Option<NatsOptions>, Failure> {
        let Some(url) = sources.log.as_ref().or(self.url.as_ref()) else { return Ok(None) };
        Ok(Some(NatsOptions {
            url: url.clone(),
            user: self.user.clone(),
            password: secret("password_env", self.password_env.as_deref())?,
            token: secret("token_env", self.token_env.as_deref())?,
            credentials_file: self.credentials_file.clone(),
            tls_ca: self.tls_ca.clone(),
            tls_cert: self.tls_cert.clone(),
            tls_key: self.tls_key.clone(),
            replicas: self.replicas,
            max_bytes: self.max_bytes,
        }))
    }
}

fn secret(setting: &str, variable: Option<&str>) -> Result<Option<String>, Failure> {
    // The variable is not named, in case the secret itself was written in its place.
    let unset = || Failure::new(format!("The variable that log.{setting} names is not set. Set it, and start again."));
    variable.map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or_else(unset)).transpose()
}

/// `[cluster]`
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterConfig {
    /// What people see this node as. The default is its address.
    pub name: Option<String>,
    #[serde(deserialize_with = "take_over")]
    pub take_over: Duration,
}

impl Default for ClusterConfig {
    fn default() -> Self {
        Self { name: None, take_over: Duration::from_secs(10) }
    }
}

fn take_over<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(600);
    let time = Some(deskhand_io::settings::duration(deserializer)?).filter(|time| allowed.contains(time));
    time.ok_or_else(|| D::Error::custom("expected a time from \"1s\" to \"10m\""))
}
