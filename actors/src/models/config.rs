//! The `[models.NAME]` table, and the model that environment variables describe when there is no file.

use std::{collections::BTreeMap, fmt};

use deskhand_events::{Credits, Name, Prices};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

const DEFAULT_ANTHROPIC_MODEL: &str = "claude-sonnet-5-6";
const DEFAULT_OPENAI_MODEL: &str = "gpt-6.1-terra";
const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 4096;
/// A credit is then about a US cent on a mid-priced hosted model.
const DEFAULT_PRICES: CreditsPerMillion =
    CreditsPerMillion { input: 300.0, output: 1500.0, cached: Some(30.0), cache_write: None };
const MAX_TOKENS: u64 = 100_000_000;

/// Looks up an environment variable.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A variable that is blank counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

#[derive(Debug, thiserror::Error)]
#[error("[models.{model}]: {problem}")]
pub struct ConfigError {
    pub model: Name,
    pub problem: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub api: Api,
    /// The provider's own address if left out.
    pub base_url: Option<String>,
    pub model: String,
    pub api_key_env: Option<String>,
    pub max_output_tokens: Option<u64>,
    #[serde(default = "default_context_tokens")]
    pub context_tokens: u64,
    pub credits_per_million: Option<CreditsPerMillion>,
    pub fallback: Option<Name>,
    #[serde(default = "default_max_concurrent_calls")]
    pub max_concurrent_calls: u32,
    #[serde(default = "default_retry_delay_ms")]
    pub retry_delay_ms: u64,
    /// How long the provider may send nothing at all.
    #[serde(default = "default_stall_timeout_ms")]
    pub stall_timeout_ms: u64,
    pub output_limit_field: Option<OutputLimitField>,
    /// Passed on as it is, because each provider has its own levels.
    pub reasoning_effort: Option<String>,
}

fn default_context_tokens() -> u64 {
    128_000
}

fn default_max_concurrent_calls() -> u32 {
    256
}

fn default_retry_delay_ms() -> u64 {
    250
}

fn default_stall_timeout_ms() -> u64 {
    300_000
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Chat Completions, which most other servers speak too.
    Openai,
    OpenaiResponses,
    Anthropic,
}

impl fmt::Display for Api {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        serde::Serialize::serialize(self, formatter)
    }
}

/// The name under which a Chat Completions server takes the output limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputLimitField {
    MaxTokens,
    MaxCompletionTokens,
}

impl OutputLimitField {
    /// OpenAI's reasoning models refuse the old name. Some other servers ignore the new one, which would unbind budgets.
    pub(super) fn usual_at(url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        let is_openai = host.ends_with(".openai.com") || host.ends_with(".azure.com");
        if is_openai { Self::MaxCompletionTokens } else { Self::MaxTokens }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CreditsPerMillion {
    pub input: f64,
    pub output: f64,
    pub cached: Option<f64>,
    pub cache_write: Option<f64>,
}

impl ModelConfig {
    /// A model with every optional setting at its default.
    pub fn new(api: Api, base_url: Option<String>, model: impl Into<String>) -> Self {
        Self {
            api,
            base_url,
            model: model.into(),
            api_key_env: None,
            max_output_tokens: None,
            context_tokens: default_context_tokens(),
            credits_per_million: None,
            fallback: None,
            max_concurrent_calls: default_max_concurrent_calls(),
            retry_delay_ms: default_retry_delay_ms(),
            stall_timeout_ms: default_stall_timeout_ms(),
            output_limit_field: None,
            reasoning_effort: None,
        }
    }

    /// The model that `ANTHROPIC_API_KEY`, or `OPENAI_API_KEY` and `OPENAI_BASE_URL`, and `DESKHAND_MODEL` describe.
    pub fn from_environment() -> Option<Self> {
        Self::from_variables(&variable)
    }

    pub(super) fn from_variables(variable: Variables) -> Option<Self> {
        let key = |name: &str| variable(name).map(|_| name.to_owned());
        let (api, base_url, api_key_env, model) =
            match (key("ANTHROPIC_API_KEY"), key("OPENAI_API_KEY"), variable("OPENAI_BASE_URL")) {
                (key @ Some(_), ..) => (Api::Anthropic, variable("ANTHROPIC_BASE_URL"), key, DEFAULT_ANTHROPIC_MODEL),
                (None, key, Some(url)) if !url.starts_with("https://api.openai.com/") => {
                    (Api::Openai, Some(url), key, DEFAULT_OPENAI_MODEL)
                }
                // OpenAI's newer models refuse tools with reasoning on Chat Completions.
                (None, key @ Some(_), url) => (Api::OpenaiResponses, url, key, DEFAULT_OPENAI_MODEL),
                (None, None, _) => return None,
            };
        let model = variable("DESKHAND_MODEL").unwrap_or_else(|| model.to_owned());
        Some(Self { api_key_env, ..Self::new(api, base_url, model) })
    }

    pub(super) fn check(&self, name: &Name, all: &BTreeMap<Name, Self>) -> Result<(), String> {
        if self.model.trim().is_empty() {
            return Err("model is empty. Give the provider's name for the model.".into());
        }
        for (field, value, range) in [
            ("context_tokens", self.context_tokens, 256..=MAX_TOKENS),
            ("max_output_tokens", self.output_limit(), 1..=MAX_TOKENS),
            ("max_concurrent_calls", self.max_concurrent_calls.into(), 1..=1_000_000),
            ("retry_delay_ms", self.retry_delay_ms, 0..=600_000),
            ("stall_timeout_ms", self.stall_timeout_ms, 1..=3_600_000),
        ] {
            if !range.contains(&value) {
                return Err(format!("{field} is {value}, but must be from {} to {}.", range.start(), range.end()));
            }
        }
        if self.output_limit() >= self.context_tokens {
            return Err("max_output_tokens leaves no room for a prompt. Set it below context_tokens.".into());
        }
        if self.output_limit_field.is_some() && self.api != Api::Openai {
            return Err("output_limit_field applies only to api = \"openai\". Remove it.".into());
        }
        match &self.fallback {
            Some(fallback) if fallback == name => Err("fallback names the model itself. Name another.".into()),
            Some(fallback) if !all.contains_key(fallback) => {
                Err(format!("fallback is \"{fallback}\", but there is no [models.{fallback}]. Add it."))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn output_limit(&self) -> u64 {
        self.max_output_tokens.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS.min(self.context_tokens / 4))
    }

    /// Where calls are posted.
    pub(super) fn url(&self) -> Result<Url, String> {
        let (usual, route) = match self.api {
            Api::Openai => ("https://api.openai.com/v1", "/chat/completions"),
            Api::OpenaiResponses => ("https://api.openai.com/v1", "/responses"),
            Api::Anthropic => ("https://api.anthropic.com/v1", "/messages"),
        };
        let url = Url::parse(self.base_url.as_deref().unwrap_or(usual)).ok();
        let mut url = url
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| format!("base_url is not an http or https address. Write it in full, as in \"{usual}\"."))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("base_url holds a credential. Put the key in a variable, and name it in api_key_env.".into());
        }
        let base = url.path().trim_end_matches('/').trim_end_matches(route);
        // Anthropic's own clients take the address without its version.
        let version = if self.api == Api::Anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
        url.set_path(&format!("{base}{version}{route}"));
        Ok(url)
    }

    pub(super) fn key(&self, variable: Variables) -> Result<Option<SecretString>, String> {
        let Some(name) = &self.api_key_env else {
            return match self.base_url {
                Some(_) => Ok(None),
                None => Err("the provider needs a key. Name the variable that holds it in api_key_env.".into()),
            };
        };
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            // Not quoted, as it may well be the key itself.
            return Err("api_key_env must be the name of an environment variable, not the key.".into());
        }
        let key = variable(name).ok_or_else(|| {
            format!("the environment variable {name} is not set. Set it to the API key, or remove api_key_env.")
        })?;
        Ok(Some(key.into()))
    }

    pub(super) fn prices(&self) -> Result<Prices, String> {
        let given = self.credits_per_million.unwrap_or(DEFAULT_PRICES);
        let write_premium = if self.api == Api::Anthropic { 1.25 } else { 1.0 };
        Ok(Prices {
            input: per_token("input", given.input)?,
            output: per_token("output", given.output)?,
            cached: per_token("cached", given.cached.unwrap_or(given.input))?,
            cache_write: per_token("cache_write", given.cache_write.unwrap_or(given.input * write_premium))?,
        })
    }
}

/// Exact to a thousandth of a credit per million tokens. A finer price is rounded up, so it never becomes free.
fn per_token(field: &str, per_million: f64) -> Result<Credits, String> {
    if !(0.0..=1e12).contains(&per_million) {
        return Err(format!("credits_per_million.{field} is {per_million}, but must be from 0 to 1e12."));
    }
    let parts = per_million * (Credits::whole(1).0 / 1_000_000) as f64;
    let is_whole = (parts - parts.round()).abs() <= parts * 1e-12;
    Ok(Credits(if is_whole { parts.round() } else { parts.ceil() } as u64))
}
