//! `[feeds]` in the configuration file.

use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use deskhand_events::{Name, Refusal, market::Ticker};
use deskhand_io::settings::{duration, from_environment};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeedsConfig {
    /// How long a feed may give nothing before the alarm is raised.
    #[serde(deserialize_with = "duration")]
    pub(super) silent_after: Duration,
    /// What stories call each company.
    pub(super) names: BTreeMap<Ticker, Vec<String>>,
    pub(crate) edgar: Option<EdgarConfig>,
    pub(super) rss: BTreeMap<Name, RssConfig>,
    pub(super) massive: Option<MassiveConfig>,
    pub(super) alpaca: Option<AlpacaConfig>,
}

impl FeedsConfig {
    /// How often a company's list of filings is looked at.
    pub fn filings_every(&self) -> Duration {
        self.edgar.as_ref().map_or_else(a_minute, |edgar| edgar.every)
    }
}

impl Default for FeedsConfig {
    fn default() -> Self {
        let silent_after = Duration::from_secs(20 * 60);
        Self { silent_after, names: BTreeMap::new(), edgar: None, rss: BTreeMap::new(), massive: None, alpaca: None }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EdgarConfig {
    /// The SEC wants the operator's name and e-mail address.
    pub user_agent: String,
    /// Stands in for both of the SEC's hosts.
    pub base_url: Option<Url>,
    #[serde(default = "a_minute", deserialize_with = "duration")]
    pub every: Duration,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RssConfig {
    pub url: Url,
    /// For a feed that is all about one company.
    pub ticker: Option<Ticker>,
    /// For a server that asks who is reading, as the SEC's does.
    pub user_agent: Option<String>,
    #[serde(default = "a_minute", deserialize_with = "duration")]
    pub every: Duration,
}

/// What a vendor can be asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Topic {
    Closes,
    Splits,
    Dividends,
    Prices,
    News,
    BenzingaNews,
    Ratings,
    Guidance,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct MassiveConfig {
    pub api_key_env: String,
    pub base_url: Url,
    /// Without it, prices are polled.
    pub socket_url: Option<Url>,
    pub data: Vec<Topic>,
    #[serde(deserialize_with = "duration")]
    pub every: Duration,
    pub requests_per_minute: NonZeroU32,
}

impl Default for MassiveConfig {
    fn default() -> Self {
        Self {
            api_key_env: "MASSIVE_API_KEY".into(),
            base_url: fixed_url("https://api.massive.com"),
            socket_url: None,
            data: vec![Topic::Prices, Topic::Splits, Topic::Dividends, Topic::News],
            every: a_minute(),
            requests_per_minute: const { NonZeroU32::new(600).unwrap() },
        }
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AlpacaConfig {
    pub key_id_env: String,
    pub secret_env: String,
    pub base_url: Url,
    /// Without it, prices and news are polled.
    pub socket_url: Option<Url>,
    /// Whose trades: `iex`, `sip` or `delayed_sip`.
    pub feed: Name,
    pub data: Vec<Topic>,
    #[serde(deserialize_with = "duration")]
    pub every: Duration,
    pub requests_per_minute: NonZeroU32,
}

impl Default for AlpacaConfig {
    fn default() -> Self {
        Self {
            key_id_env: "APCA_API_KEY_ID".into(),
            secret_env: "APCA_API_SECRET_KEY".into(),
            base_url: fixed_url("https://data.alpaca.markets"),
            socket_url: None,
            feed: Name::fixed("iex"),
            data: vec![Topic::Prices, Topic::News],
            every: a_minute(),
            requests_per_minute: const { NonZeroU32::new(180).unwrap() },
        }
    }
}

fn a_minute() -> Duration {
    Duration::from_secs(60)
}

pub(crate) fn fixed_url(url: &'static str) -> Url {
    url.parse().expect("a URL in the source is valid")
}

pub(super) fn secret(section: &str, variable: &str) -> Result<SecretString, Refusal> {
    // The setting's value stays out of the message, in case it is the key itself.
    let unset =
        || Refusal::invalid(format!("[feeds.{section}] needs its key. Set the environment variable that it names."));
    from_environment(variable).map(Into::into).ok_or_else(unset)
}
