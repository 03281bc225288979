//! Choosing a model's prices.

use deskhand_events::{Prices, Usage};

use super::*;
use crate::{CreditsPerMillion, PriceSource, address::Address, catalogue};

/// In credits per million tokens.
fn rates(prices: Prices) -> [f64; 4] {
    [prices.input, prices.output, prices.cached, prices.cache_write].map(|rate| rate.times(1_000_000).as_f64())
}

#[test]
fn a_model_is_priced_by_its_name_and_its_address() {
    let (sonnet, regional) = ([200.0, 1000.0, 10.0, 250.0], [220.0, 1100.0, 11.0, 275.0]);
    for (base_url, name, provider, expected) in [
        ("https://api.anthropic.com", "claude-sonnet-5-6", "anthropic", sonnet),
        ("https://api.anthropic.com", "claude-sonnet-5-6-20261221", "anthropic", sonnet),
        ("https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5.6", "anthropic", sonnet),
        ("http://10.0.0.7", "claude-sonnet-5-6", "anthropic", sonnet),
        ("https://bedrock-runtime.us-east-1.amazonaws.com", "us.anthropic.claude-sonnet-5-6-v1:0", "aws", regional),
        ("https://gateway.example", "claude-sonnet-5-6", "aws", regional),
        ("https://api.openai.com/v1", "gpt-6.1-terra", "openai", [100.0, 500.0, 5.0, 125.0]),
        ("https://desk.openai.azure.com/openai/v1", "gpt-6-astra", "openai", [1000.0, 5000.0, 100.0, 1250.0]),
        ("https://api.openai.com/v1", "gpt-4o-2024-05-13", "openai", [500.0, 1500.0, 500.0, 500.0]),
        ("https://api.groq.com/openai/v1", "openai/gpt-oss-120b", "groq", [33.0, 71.0, 17.0, 33.0]),
        ("https://api.cerebras.ai/v1", "gpt-oss-120b", "cerebras", [35.0, 75.0, 35.0, 35.0]),
    ] {
        let model = model_at(Api::Openai, base_url, name);
        assert_eq!((model.price_source, rates(model.prices)), (PriceSource::Catalogue(provider), expected), "{name}");
    }
}

#[test]
fn an_unknown_model_is_charged_by_whether_its_address_is_public() {
    for host in ["localhost", "127.0.0.1", "[::1]", "192.168.1.9", "ollama", "gpu.lan", "host.docker.internal"] {
        let model = model_at(Api::Openai, &format!("http://{host}"), "mine");
        assert_eq!((model.price_source, rates(model.prices)), (PriceSource::Nominal, [300.0, 1500.0, 30.0, 300.0]));
    }
    // A longer name may be a dearer model.
    for (host, name) in [("api.openai.com", "gpt-6.1-terra-pro"), ("models.example", "mine"), ("1.2.3.4", "mine")] {
        assert_eq!(model_at(Api::Openai, &format!("https://{host}"), name).price_source, PriceSource::Dearest);
    }
}

#[test]
fn no_current_model_costs_more_than_an_unknown_one() {
    let dearest = catalogue::dearest();
    for row in catalogue::rows().filter(|row| row.role != "old") {
        let above = row.prices.tier().map_or(0, |(above, _)| above);
        for tokens in [1, above + 1, 2_000_000] {
            for [input, cached, cache_write] in [[tokens, 0, 0], [0, tokens, 0], [0, 0, tokens]] {
                for output in [0, 1_000_000] {
                    let usage = Usage { input, output, cached, cache_write };
                    assert!(row.prices.cost(&usage) <= dearest.cost(&usage), "{}", row.names);
                }
            }
        }
    }
}

#[test]
fn every_provider_in_the_table_has_a_host() {
    let hosts = "api.anthropic.com api.cerebras.ai api.deepseek.com api.fireworks.ai api.groq.com api.minimax.io \
        api.mistral.ai api.moonshot.ai api.openai.com api.together.xyz api.x.ai api.z.ai openrouter.ai \
        bedrock-mantle.us-east-1.api.aws generativelanguage.googleapis.com desk.services.ai.azure.com";
    let provider = |host| Address::new(Api::Openai, Some(&format!("https://{host}"))).unwrap().provider().unwrap();
    let providers = std::collections::BTreeSet::from_iter(hosts.split(' ').map(provider));
    assert_eq!(providers, catalogue::rows().map(|row| row.provider).collect());
}

#[test]
fn configured_prices_win_and_count_the_premium_on_cache_writes() {
    let priced = |name: &str| {
        let credits_per_million = Some(CreditsPerMillion::new(80.0, 400.0));
        model(&ModelConfig { model: name.into(), credits_per_million, ..config(Api::Openai, "https://api.openai.com") })
    };
    let terra = priced("gpt-6.1-terra");
    assert_eq!((rates(terra.prices), terra.prices.tier()), ([80.0, 400.0, 80.0, 100.0], None));
    assert_eq!(terra.price_source, PriceSource::Configured { omitted_tier: None });
    assert_eq!(priced("claude-haiku-5-5").price_source, PriceSource::Configured { omitted_tier: Some(100_000) });
}
