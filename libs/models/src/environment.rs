//! The model that environment variables describe when no file does.

use super::{Api, ModelConfig, address::Address};

const DEFAULT_ANTHROPIC_MODEL: &str = "claude-sonnet-5-6";
const DEFAULT_OPENAI_MODEL: &str = "gpt-6.1-terra";

/// Looks up an environment variable.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A variable that is blank counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl ModelConfig {
    /// The model that `ANTHROPIC_API_KEY`, or `OPENAI_API_KEY` and `OPENAI_BASE_URL`, and `DESKHAND_MODEL` describe.
    pub fn from_environment() -> Option<Self> {
        Self::from_variables(&variable)
    }

    pub(super) fn from_variables(variable: Variables) -> Option<Self> {
        let key = |name: &str| variable(name).map(|_| name.to_owned());
        let (anthropic_key, anthropic_url) = (key("ANTHROPIC_API_KEY"), variable("ANTHROPIC_BASE_URL"));
        let (openai_key, openai_url) = (key("OPENAI_API_KEY"), variable("OPENAI_BASE_URL"));
        let model = variable("DESKHAND_MODEL");
        // A key that happens to be exported must not draw to Anthropic what was meant for another model.
        let is_meant_for_another = model.as_ref().is_some_and(|model| !model.starts_with("claude"))
            && (openai_url.is_some() || (openai_key.is_some() && anthropic_url.is_none()));
        let (api, base_url, api_key_env, usual_model) = if anthropic_key.is_some() && !is_meant_for_another {
            (Api::Anthropic, anthropic_url, anthropic_key, DEFAULT_ANTHROPIC_MODEL)
        } else if openai_key.is_some() || openai_url.is_some() {
            (openai_api(openai_url.as_deref()), openai_url, openai_key, DEFAULT_OPENAI_MODEL)
        } else {
            return None;
        };
        // What is not a number is out of range, and refused as such.
        let context_tokens = variable("DESKHAND_CONTEXT_TOKENS").map(|tokens| tokens.parse().unwrap_or(0));
        let model = model.unwrap_or_else(|| usual_model.to_owned());
        Some(Self { api_key_env, context_tokens, ..Self::new(api, base_url, model) })
    }
}

/// OpenAI's newer models refuse tools with reasoning on Chat Completions, which is all that most other servers speak.
fn openai_api(base_url: Option<&str>) -> Api {
    let has_responses = |address: Address| {
        let names_the_older_api = ["/deployments/", "/chat/completions"].iter().any(|it| address.0.path().contains(it));
        address.runs_openais_api() && !names_the_older_api
    };
    if Address::new(Api::OpenaiResponses, base_url).is_ok_and(has_responses) {
        Api::OpenaiResponses
    } else {
        Api::Openai
    }
}
