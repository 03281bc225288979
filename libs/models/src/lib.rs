//! Clients for language models: OpenAI Chat Completions, OpenAI Responses and Anthropic Messages.
//!
//! A [`Prompt`] holds a conversation in its provider's dialect, and [`Model::call`] makes one attempt with it.
//! Retries, fallback and budgets are the task's rules, not this module's.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod address;
mod anthropic;
mod call;
mod catalogue;
mod chat;
mod config;
mod credentials;
mod dialect;
mod draft;
mod environment;
mod error;
mod name;
mod pricing;
mod prompt;
mod reader;
mod request;
mod responses;
#[cfg(test)]
mod tests;
mod thoughts;

use std::{collections::BTreeMap, sync::Arc};

use address::Address;
pub use call::Script;
pub use catalogue::catalogue_edition;
pub use config::{Api, ConfigError, ModelConfig, OutputLimitField};
use credentials::Credentials;
use deskhand_events::{Id, Message, Name, Prices, ToolSpec};
use dialect::Dialect;
pub use draft::{Completion, MAX_REPLY_BYTES};
use environment::Variables;
pub use error::ModelError;
use name::PlainName;
pub use pricing::{CreditsPerMillion, LongContextCredits, PriceSource};
pub use prompt::{CallOptions, Preamble, Prompt};
pub use reader::Reader;
pub use request::Request;
use secrecy::ExposeSecret;
use tokio::sync::Semaphore;

const OLLAMA_PORT: u16 = 11434;

/// Every configured model, by name.
#[derive(Clone, Default)]
pub struct Models(BTreeMap<Name, Arc<Model>>);

impl Models {
    /// Checks the configuration, and reads each key from its environment variable.
    pub fn new(configs: BTreeMap<Name, ModelConfig>) -> Result<Self, ConfigError> {
        Self::with_variables(&configs, &environment::variable)
    }

    /// One model whose calls go to `script`, and to no provider.
    pub fn scripted(name: Name, config: &ModelConfig, script: Script) -> Result<Self, String> {
        let model = Model { script: Some(script), ..Model::new(&name, config, &environment::variable)? };
        Ok(Self([(name, Arc::new(model))].into()))
    }

    fn with_variables(configs: &BTreeMap<Name, ModelConfig>, variable: Variables) -> Result<Self, ConfigError> {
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
        self.iter().flat_map(|model| &model.credentials.keys).map(ExposeSecret::expose_secret)
    }
}

pub struct Model {
    pub name: Name,
    pub prices: Prices,
    pub price_source: PriceSource,
    pub max_output_tokens: u64,
    pub context_tokens: u64,
    pub fallback: Option<Name>,
    /// The first back-off after a transient error.
    pub retry_delay_ms: u64,
    /// One permit for each call that may be in flight. The caller of [`Model::call`] holds it.
    pub slots: Arc<Semaphore>,
    /// Changes with the API, the address or the provider's model: signed reasoning does not carry over.
    pub fingerprint: Id,
    config: ModelConfig,
    address: Address,
    credentials: Credentials,
    dialect: Arc<Dialect>,
    script: Option<Script>,
}

impl Model {
    fn new(name: &Name, config: &ModelConfig, variable: Variables) -> Result<Self, String> {
        let address = Address::new(config.api, config.base_url.as_deref())?;
        let plain_name = PlainName::new(&config.model);
        let listed = catalogue::find(&plain_name, &address);
        // Another reseller's window says nothing of this one's.
        let known = listed.filter(|row| row.role == "maker" || Some(row.provider) == address.provider());
        let limits = config.limits(known.and_then(|row| row.window), plain_name.usual_output(address.provider()))?;
        let (prices, price_source) = pricing::choose(config, &address, listed, limits.window)?;
        if price_source == PriceSource::Dearest {
            tracing::warn!(model = %name, "its price is unknown, so the dearest is charged: set credits_per_million");
        }
        let dialect = Dialect::new(config, &plain_name, &address)?;
        Ok(Self {
            name: name.clone(),
            prices,
            price_source,
            max_output_tokens: limits.output,
            context_tokens: limits.window,
            fallback: config.fallback.clone(),
            retry_delay_ms: config.retry_delay_ms,
            slots: Arc::new(Semaphore::new(config.max_concurrent_calls as usize)),
            fingerprint: dialect.fingerprint,
            config: config.clone(),
            credentials: Credentials::new(config, &address, variable)?,
            address,
            dialect: Arc::new(dialect),
            script: None,
        })
    }

    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    /// The scheme, host and port: all of the address that may be shown.
    pub fn origin(&self) -> String {
        self.address.origin()
    }

    /// Ollama drops old messages without a word, so a window that is only assumed loses them.
    pub fn needs_a_stated_window(&self) -> bool {
        self.address.0.port() == Some(OLLAMA_PORT) && self.config.context_tokens.is_none()
    }

    pub fn preamble(&self, tools: &[ToolSpec]) -> Preamble {
        Preamble::new(self.dialect.clone(), tools)
    }

    /// Opens a conversation that shares its preamble with no other.
    pub fn prompt(&self, system: &str, tools: &[ToolSpec]) -> Prompt {
        self.preamble(tools).prompt(system)
    }

    /// For the body of one reply.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.dialect)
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
