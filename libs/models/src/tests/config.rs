//! Reading the configuration.

use std::collections::BTreeSet;

use deskhand_events::Credits;

use super::*;
use crate::Models;

fn load(changes: Value) -> Result<Models, String> {
    let mut table = json!({"api": "openai", "base_url": "http://localhost/v1", "model": "some-model"});
    table.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let configs = serde_json::from_value(json!({"default": table})).map_err(|error| error.to_string())?;
    Models::with_variables(&configs, &|name| (name == "KEY").then(|| KEY.into())).map_err(|error| error.to_string())
}

#[test]
fn bad_configuration_is_refused_with_its_cause() {
    let bad_tier = json!({"input": 1, "output": 1, "long_context": {"above": 9, "input": 1, "output": -1}});
    for (changes, cause) in [
        (json!({"modle": "x"}), "unknown field `modle`"),
        (json!({"api": "gemini"}), "openai-responses"),
        (json!({"model": " "}), "[models.default]: model is empty"),
        (json!({"base_url": "localhost:8080"}), "base_url is not"),
        (json!({"base_url": "http://user:sk-pasted@localhost"}), "holds a credential"),
        (json!({"base_url": null}), "needs a key"),
        (json!({"api_key_env": "UNSET_KEY"}), "UNSET_KEY is not set"),
        (json!({"api_key_env": "sk-pasted"}), "not the key"),
        (json!({"headers": "Bearer sk-pasted"}), "a table of texts"),
        (json!({"headers": {"x-key: sk-pasted": ""}}), "a header's name"),
        (json!({"headers": {"x-key": "sk-pasted\nmore"}}), "x-key holds a line break"),
        (json!({"headers": {"Content-Length": "1"}}), "depends on each request"),
        (json!({"headers_env": {"x-key": "sk-pasted"}}), "not the key"),
        (json!({"headers_env": {"x-key": "gsk_0123456789abcdefghij"}}), "not the key"),
        (json!({"api": "anthropic", "model": "claude-haiku-4-5", "reasoning_effort": "low"}), "no levels of effort"),
        (json!({"max_concurrent_calls": 0}), "max_concurrent_calls is 0"),
        (json!({"max_output_tokens": 8192, "context_tokens": 8192}), "no room for a prompt"),
        (json!({"credits_per_million": {"input": -1, "output": 1}}), "credits_per_million.input"),
        (json!({"credits_per_million": bad_tier}), "credits_per_million.long_context.output"),
        (json!({"fallback": "default"}), "itself"),
        (json!({"fallback": "spare"}), "no [models.spare]"),
    ] {
        let message = load(changes).err().unwrap();
        assert!(message.contains(cause) && !message.contains("sk-pasted"), "{message}");
    }
}

#[test]
fn fractional_prices_are_exact_and_never_round_to_free() {
    let prices = json!({"input": 1.1, "output": 0.07, "cached": 0.0001});
    let models = load(json!({"api": "anthropic", "api_key_env": "KEY", "credits_per_million": prices})).unwrap();
    let prices = models.get("default").unwrap().prices;
    assert_eq!([prices.input, prices.output, prices.cached, prices.cache_write], [1100, 70, 1, 1375].map(Credits));
    assert_eq!(Vec::from_iter(models.secrets()), [KEY]);
}

#[test]
fn keys_among_headers_and_in_the_query_are_secrets_but_plain_words_are_not() {
    let models = load(json!({
        "base_url": "http://localhost/v1?api-version=2025-04-01-preview&key=in%2Fquery&0123456789abcdefghijk",
        "headers": {"x-title": "Research desk", "authorization": "Basic in-header"},
        "headers_env": {"x-gateway": "KEY"},
    }));
    let models = models.unwrap();
    let expected = [KEY, "in/query", "in%2Fquery", "0123456789abcdefghijk", "Basic in-header", "in-header"];
    assert_eq!(BTreeSet::from_iter(models.secrets()), expected.into());
}

#[test]
fn azure_gets_its_key_in_its_own_header_too() {
    let header = |base_url| model(&config(Api::Openai, base_url)).credentials.headers.remove("api-key");
    assert_eq!(header("https://desk.openai.azure.com/openai/v1").unwrap(), KEY);
    assert_eq!(header("https://api.openai.com/v1"), None);
}

#[test]
fn the_default_limits_are_what_the_model_is_known_to_take() {
    for (base_url, name, window, output) in [
        ("http://localhost", "claude-sonnet-5-6", 128_000, 32_000),
        ("http://localhost", "us.anthropic.claude-opus-4-1-20250805-v1:0", 128_000, 32_000),
        ("http://localhost", "claude-opus-7", 128_000, 32_000),
        ("http://localhost", "claude-3-haiku-20240307", 128_000, 4096),
        ("http://localhost", "gpt-6.1-terra", 128_000, 32_000),
        ("http://localhost", "gpt-4o-mini", 128_000, 16_000),
        ("http://localhost", "gpt-5.2-chat-latest", 128_000, 16_000),
        ("http://localhost", "gpt-4-1106-preview", 128_000, 4096),
        ("http://localhost", "gpt-35-turbo", 128_000, 4096),
        ("http://localhost", "gpt-oss-20b", 128_000, 4096),
        ("http://localhost", "gemini-3.8-flash", 128_000, 32_000),
        ("http://localhost", "deepseek-v4-pro", 128_000, 4096),
        ("https://api.deepseek.com", "deepseek-v4-pro", 128_000, 32_000),
        ("https://api.deepseek.com", "deepseek-reasoner", 64_000, 16_000),
        ("https://api.deepseek.com", "deepseek-chat", 64_000, 4096),
        ("http://localhost", "ü-ünknown", 128_000, 4096),
    ] {
        let model = model_at(Api::Openai, base_url, name);
        assert_eq!((model.context_tokens, model.max_output_tokens), (window, output), "{name}");
    }
}

#[test]
fn addresses_are_taken_as_people_write_them() {
    for (api, base_url, posted) in [
        (Api::Openai, "http://host/v1/", "http://host/v1/chat/completions"),
        (Api::Openai, "http://host/v1/chat/completions?version=2", "http://host/v1/chat/completions?version=2"),
        (Api::Anthropic, "http://host", "http://host/v1/messages"),
        (Api::Anthropic, "http://host/v1", "http://host/v1/messages"),
    ] {
        assert_eq!(model(&config(api, base_url)).address.0.as_str(), posted);
    }
}

#[test]
fn the_environment_describes_a_model_when_there_is_no_file() {
    let describe = |set: &[&str]| {
        let config = ModelConfig::from_variables(&|name| set.contains(&name).then(|| format!("<{name}>")))?;
        Some((config.api, config.api_key_env, config.model == "<DESKHAND_MODEL>"))
    };
    let key = |name: &str| Some(name.to_owned());
    assert_eq!(describe(&["DESKHAND_MODEL"]), None);
    assert_eq!(describe(&["ANTHROPIC_API_KEY"]), Some((Api::Anthropic, key("ANTHROPIC_API_KEY"), false)));
    assert_eq!(describe(&["OPENAI_API_KEY"]), Some((Api::OpenaiResponses, key("OPENAI_API_KEY"), false)));
    assert_eq!(describe(&["OPENAI_BASE_URL", "DESKHAND_MODEL"]), Some((Api::Openai, None, true)));
}

fn described_by(variables: &[(&str, &str)]) -> ModelConfig {
    let variable = |name: &str| variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string());
    ModelConfig::from_variables(&variable).unwrap()
}

#[test]
fn openais_own_hosts_and_azure_get_responses() {
    for (base_url, api) in [
        ("https://eu.api.openai.com/v1", Api::OpenaiResponses),
        ("https://desk.openai.azure.com/openai/v1", Api::OpenaiResponses),
        ("https://desk.openai.azure.com/openai/deployments/big?api-version=1", Api::Openai),
        ("https://desk.westeurope.cloudapp.azure.com/v1", Api::Openai),
        ("https://api.openai.com.example/v1", Api::Openai),
    ] {
        assert_eq!(described_by(&[("OPENAI_BASE_URL", base_url)]).api, api, "{base_url}");
    }
}

#[test]
fn an_exported_anthropic_key_does_not_take_a_model_that_is_meant_for_another_server() {
    for (other, name, api) in [
        ("OPENAI_BASE_URL", "local", Api::Openai),
        ("OPENAI_API_KEY", "gpt-6-sol", Api::OpenaiResponses),
        ("OPENAI_BASE_URL", "claude-opus-5-6", Api::Anthropic),
        ("ANTHROPIC_BASE_URL", "deepseek-v4-pro", Api::Anthropic),
    ] {
        let set = [("ANTHROPIC_API_KEY", KEY), (other, "http://localhost"), ("DESKHAND_MODEL", name)];
        assert_eq!(described_by(&set).api, api, "{name}");
    }
}
