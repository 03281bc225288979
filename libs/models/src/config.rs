//! The `[models.NAME]` table.

use std::{collections::BTreeMap, fmt};

use deskhand_events::Name;
use serde::{Deserialize, Deserializer, de};

use super::CreditsPerMillion;

/// Also where a model has more, as every step pays for the whole history.
const DEFAULT_CONTEXT_TOKENS: u64 = 128_000;
/// For a model whose own limit is not known. Every server accepts it.
const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 4096;
const MAX_TOKENS: u64 = 100_000_000;

#[derive(Debug, thiserror::Error)]
#[error("[models.{model}]: {problem}")]
pub struct ConfigError {
    pub model: Name,
    pub problem: String,
}

/// It has no `Debug`, as the address and the headers may hold keys.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    pub api: Api,
    /// The provider's own address if left out.
    pub base_url: Option<String>,
    pub model: String,
    pub api_key_env: Option<String>,
    /// Values by the header's name.
    #[serde(default, deserialize_with = "header_table")]
    pub headers: BTreeMap<String, String>,
    /// The variables that hold values, by the header's name.
    #[serde(default, deserialize_with = "header_table")]
    pub headers_env: BTreeMap<String, String>,
    pub max_output_tokens: Option<u64>,
    pub context_tokens: Option<u64>,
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

/// Serde's own message would quote the value.
fn header_table<'de, D: Deserializer<'de>>(table: D) -> Result<BTreeMap<String, String>, D::Error> {
    BTreeMap::deserialize(table).map_err(|_| de::Error::custom(r#"give a table of texts, as in { x-name = "…" }"#))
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

/// In tokens.
pub(super) struct Limits {
    pub window: u64,
    pub output: u64,
}

impl ModelConfig {
    /// A model with every optional setting at its default.
    pub fn new(api: Api, base_url: Option<String>, model: impl Into<String>) -> Self {
        Self {
            api,
            base_url,
            model: model.into(),
            api_key_env: None,
            headers: BTreeMap::new(),
            headers_env: BTreeMap::new(),
            max_output_tokens: None,
            context_tokens: None,
            credits_per_million: None,
            fallback: None,
            max_concurrent_calls: default_max_concurrent_calls(),
            retry_delay_ms: default_retry_delay_ms(),
            stall_timeout_ms: default_stall_timeout_ms(),
            output_limit_field: None,
            reasoning_effort: None,
        }
    }

    pub(super) fn check(&self, name: &Name, all: &BTreeMap<Name, Self>) -> Result<(), String> {
        if self.model.trim().is_empty() {
            return Err("model is empty. Give the provider's name for the model.".into());
        }
        for (field, value, range) in [
            (
                "context_tokens (or DESKHAND_CONTEXT_TOKENS)",
                self.context_tokens.unwrap_or(MAX_TOKENS),
                256..=MAX_TOKENS,
            ),
            ("max_output_tokens", self.max_output_tokens.unwrap_or(MAX_TOKENS), 1..=MAX_TOKENS),
            ("max_concurrent_calls", self.max_concurrent_calls.into(), 1..=1_000_000),
            ("retry_delay_ms", self.retry_delay_ms, 0..=600_000),
            ("stall_timeout_ms", self.stall_timeout_ms, 1..=3_600_000),
        ] {
            if !range.contains(&value) {
                return Err(format!("{field} is {value}, but must be from {} to {}.", range.start(), range.end()));
            }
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

    /// What is configured, or else as much of the defaults as the model is known to take.
    pub(super) fn limits(&self, known_window: Option<u64>, known_output: Option<u64>) -> Result<Limits, String> {
        let window = self.context_tokens.unwrap_or(known_window.unwrap_or(u64::MAX).min(DEFAULT_CONTEXT_TOKENS));
        let output =
            self.max_output_tokens.unwrap_or(known_output.unwrap_or(DEFAULT_MAX_OUTPUT_TOKENS).min(window / 4));
        if output >= window {
            return Err(format!(
                "max_output_tokens leaves no room for a prompt. Set it below context_tokens, {window}."
            ));
        }
        Ok(Limits { window, output })
    }
}
