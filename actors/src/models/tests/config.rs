//! Reading the configuration.

use deskhand_events::Credits;

use super::*;
use crate::models::Models;

fn load(changes: Value) -> Result<Models, String> {
    let mut table = json!({"api": "openai", "base_url": "http://localhost/v1", "model": "some-model"});
    table.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let configs = serde_json::from_value(json!({"default": table})).map_err(|error| error.to_string())?;
    Models::with_variables(&configs, &|name| (name == "KEY").then(|| KEY.into())).map_err(|error| error.to_string())
}

#[test]
fn bad_configuration_is_refused_with_its_cause() {
    for (changes, cause) in [
        (json!({"modle": "x"}), "unknown field `modle`"),
        (json!({"api": "gemini"}), "openai-responses"),
        (json!({"model": " "}), "[models.default]: model is empty"),
        (json!({"base_url": "localhost:8080"}), "base_url is not"),
        (json!({"base_url": "http://user:sk-pasted@localhost"}), "holds a credential"),
        (json!({"base_url": null}), "needs a key"),
        (json!({"api_key_env": "UNSET_KEY"}), "UNSET_KEY is not set"),
        (json!({"api_key_env": "sk-pasted"}), "not the key"),
        (json!({"max_concurrent_calls": 0}), "max_concurrent_calls is 0"),
        (json!({"max_output_tokens": 8192, "context_tokens": 8192}), "no room for a prompt"),
        (json!({"credits_per_million": {"input": -1, "output": 1}}), "credits_per_million.input"),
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
fn a_model_without_prices_still_costs_something() {
    let prices = load(json!({})).unwrap().get("default").unwrap().prices;
    assert_eq!([prices.input, prices.output].map(|price| price.times(1_000_000)), [300, 1500].map(Credits::whole));
}

#[test]
fn addresses_are_taken_as_people_write_them() {
    for (api, base_url, posted) in [
        (Api::Openai, "http://host/v1/", "http://host/v1/chat/completions"),
        (Api::Openai, "http://host/v1/chat/completions?version=2", "http://host/v1/chat/completions?version=2"),
        (Api::Anthropic, "http://host", "http://host/v1/messages"),
        (Api::Anthropic, "http://host/v1", "http://host/v1/messages"),
    ] {
        assert_eq!(config(api, base_url).url().unwrap().as_str(), posted);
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
