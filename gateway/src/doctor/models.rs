//! Whether each model answers, and what it is counted as costing.

use std::time::{Duration, Instant};

use deskhand_events::{Credits, Prices};
use deskhand_models::{Model, PriceSource, catalogue_edition};
use futures_util::future::join_all;
use tokio::time::timeout;

use super::{Check, CheckStatus, found};
use crate::access::Desk;

const TIMEOUT: Duration = Duration::from_secs(120);

pub(super) async fn check(desk: &Desk) -> Vec<Check> {
    let checks = join_all(desk.node.models().iter().map(|model| check_model(model))).await;
    let advice =
        "none is configured. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or add [models.default] to deskhand.toml";
    if checks.is_empty() {
        return vec![found("model", (CheckStatus::Failed, advice.into()))];
    }
    checks.into_iter().flatten().collect()
}

async fn check_model(model: &Model) -> Vec<Check> {
    let name = &model.name;
    let mut checks =
        vec![found(format!("model {name}"), answer(model).await), found(format!("price {name}"), price(model))];
    if model.needs_a_stated_window() {
        let advice = "Ollama drops old messages silently, often at 4,096 tokens. \
                      Set context_tokens, or DESKHAND_CONTEXT_TOKENS, to the window that `ollama ps` shows";
        checks.push(found(format!("window {name}"), (CheckStatus::Warning, advice.into())));
    }
    checks
}

async fn answer(model: &Model) -> (CheckStatus, String) {
    let started = Instant::now();
    match timeout(TIMEOUT, model.check()).await {
        Ok(Ok(answer)) if answer.usage.is_none() => {
            (CheckStatus::Warning, "it answers, but reports no usage, so its spend cannot be counted exactly".into())
        }
        Ok(Ok(answer)) => {
            let (name, origin) = (answer.model.as_ref().unwrap_or(&model.config().model), model.origin());
            (CheckStatus::Ok, format!("{name} answered in {} ms from {origin}", started.elapsed().as_millis()))
        }
        Ok(Err(error)) => (CheckStatus::Failed, error.to_string()),
        Err(_) => (CheckStatus::Failed, format!("no answer in {} s. Check its base_url", TIMEOUT.as_secs())),
    }
}

fn price(model: &Model) -> (CheckStatus, String) {
    let (name, edition) = (&model.config().model, catalogue_edition());
    let remedy =
        format!("set credits_per_million = {{ input = …, output = … }} in [models.{}], in US cents", model.name);
    let (status, source) = match model.price_source {
        PriceSource::Configured { omitted_tier: None } => (CheckStatus::Ok, "As configured".into()),
        PriceSource::Configured { omitted_tier: Some(above) } => (
            CheckStatus::Warning,
            format!(
                "As configured, but {name} costs more above {above} prompt tokens. \
                 Add long_context to credits_per_million, or remove that setting to use the catalogue"
            ),
        ),
        PriceSource::Catalogue(provider) => {
            (CheckStatus::Ok, format!("From the catalogue ({edition}), as at {provider}"))
        }
        PriceSource::Dearest => (
            CheckStatus::Warning,
            format!(
                "{name} is not in the catalogue ({edition}), so it is charged the dearest current rate. \
                 To give its own price, {remedy}"
            ),
        ),
        PriceSource::Nominal => (
            CheckStatus::Ok,
            format!("A nominal price for an unknown model at a private address. If it is billed, {remedy}"),
        ),
    };
    let tier = model.prices.tier().map(|(above, long)| format!("; above {above} prompt tokens, {}", rates(&long)));
    (status, format!("a million tokens cost {}{}. {source}", rates(&model.prices), tier.unwrap_or_default()))
}

fn rates(prices: &Prices) -> String {
    let rates = [prices.input, prices.output, prices.cached, prices.cache_write];
    let [input, output, cached, cache_write] = rates.map(|rate| rate.times(1_000_000)).map(Credits::dollars);
    format!("{input} in, {output} out, {cached} read from the cache and {cache_write} written to it")
}
