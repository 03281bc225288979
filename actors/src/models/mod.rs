//! Clients for language models: OpenAI Chat Completions, OpenAI Responses and Anthropic Messages.
//!
//! A [`Prompt`] holds a conversation in its provider's dialect, and [`Model::call`] makes one attempt with it.
//! Retries, fallback and budgets are the task's rules, not this module's.

mod anthropic;
mod call;
mod chat;
mod config;
mod draft;
mod error;
mod prompt;
mod reader;
mod responses;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc};

use deskhand_events::{Id, Message, Name, Prices, ToolSpec};
use secrecy::ExposeSecret;
use tokio::sync::Semaphore;

use call::Endpoint;
pub use config::{Api, ConfigError, CreditsPerMillion, ModelConfig, OutputLimitField};
pub use draft::{Completion, MAX_REPLY_BYTES};
pub use error::{ModelError, ModelErrorKind};
pub use prompt::{CallOptions, Prompt, Request};

/// Every configured model, by name.
#[derive(Clone, Default)]
pub struct Models(BTreeMap<Name, Arc<Model>>);

impl Models {
    /// Checks the configuration, and reads each key from its environment variable.
    pub fn new(configs: BTreeMap<Name, ModelConfig>) -> Result<Self, ConfigError> {
        Self::with_variables(&configs, &config::variable)
    }

    fn with_variables(configs: &BTreeMap<Name, ModelConfig>, variable: config::Variables) -> Result<Self, ConfigError> {
        let models = configs.iter().map(|(name, config)| {
            let model = config.check(name, configs).and_then(|()| Model::new(name, config, variable));
            let model = model.map_err(|problem| ConfigError { model: name.clone(), problem })?;
            Ok((name.clone(), Arc::new(model)))
        });
        models.collect::<Result<_, _>>().map(Self)
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Model>> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.0.values()
    }

    /// The keys, so that they can be removed from whatever is logged or shown to a model.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.iter().filter_map(|model| model.endpoint.key.as_ref()).map(ExposeSecret::expose_secret)
    }
}

pub struct Model {
    pub name: Name,
    pub prices: Prices,
    pub max_output_tokens: u64,
    pub context_tokens: u64,
    pub fallback: Option<Name>,
    /// The first back-off after a transient error.
    pub retry_delay_ms: u64,
    /// One permit for each call that may be in flight. The caller of [`Model::call`] holds it.
    pub slots: Arc<Semaphore>,
    /// Changes with the API, the address or the provider's model: signed reasoning does not carry over.
    pub fingerprint: Id,
    config: Arc<ModelConfig>,
    endpoint: Endpoint,
}

impl Model {
    fn new(name: &Name, config: &ModelConfig, variable: config::Variables) -> Result<Self, String> {
        let url = config.url()?;
        let mut config = config.clone();
        config.output_limit_field.get_or_insert_with(|| OutputLimitField::usual_at(&url));
        Ok(Self {
            name: name.clone(),
            prices: config.prices()?,
            max_output_tokens: config.output_limit(),
            context_tokens: config.context_tokens,
            fallback: config.fallback.clone(),
            retry_delay_ms: config.retry_delay_ms,
            slots: Arc::new(Semaphore::new(config.max_concurrent_calls as usize)),
            fingerprint: Id::derive(format_args!("{} {url} {}", config.api, config.model)),
            endpoint: Endpoint::new(config.api, url, config.key(variable)?)?,
            config: Arc::new(config),
        })
    }

    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// Opens a conversation.
    pub fn prompt(&self, system: &str, tools: &[ToolSpec]) -> Prompt {
        Prompt::new(self.config.clone(), system, tools)
    }

    /// Proves the address, the key, the model's name and that tools are accepted, with one call of a few tokens.
    pub async fn check(&self) -> Result<Completion, ModelError> {
        let tool = ToolSpec {
            name: "ready".into(),
            description: "Says that you are ready.".into(),
            parameters: serde_json::json!({"type": "object", "properties": {}}),
        };
        let mut prompt = self.prompt("", &[tool]);
        prompt.push(&Message::User("Say OK.".into()));
        self.call(prompt.request(CallOptions { max_output_tokens: 16, allow_tools: true }), |_| {}).await
    }
}
