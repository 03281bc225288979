//! Routes that list the models and tools that agents can be given, and try a model.

use std::{collections::BTreeMap, time::Duration};

use deskhand_client::api::sessions::{MillionTokenPrices, ModelCheck, ModelView, Scope, ToolView};
use deskhand_events::{Credits, Effect, Refusal, ToolSpec, agent::Policy, task::optional_tools, word};

use super::operations::projects;
use crate::routing::{Api, Caller, Empty, Json, Owner, Page, Paging, Path, Query, Reply};

const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

pub fn routes(api: &mut Api) {
    api.get("/v1/models", "List the configured models", list_models);
    api.post("/v1/models/{name}/check", "Make one call of a few tokens, which no task pays for", check_model);
    api.get("/v1/tools", "List the tools that an agent's policy can name", list_tools);
}

async fn list_models(caller: Caller, paging: Paging) -> Reply<Page<ModelView>> {
    let million = |price: Credits| price.times(1_000_000).as_f64();
    let page = paging.slice(caller.desk.node.models().iter(), |model| model.name.clone())?;
    Ok(Json(page.map(|model| ModelView {
        name: model.name.clone(),
        api: word(&model.config().api),
        model: model.config().model.clone(),
        context_tokens: model.context_tokens,
        max_output_tokens: model.max_output_tokens,
        credits_per_million: MillionTokenPrices {
            input: million(model.prices.input),
            output: million(model.prices.output),
            cached: million(model.prices.cached),
            cache_write: million(model.prices.cache_write),
        },
        fallback: model.fallback.clone(),
    })))
}

async fn check_model(owner: Owner, path: Path, _: Json<Empty>) -> Reply<ModelCheck> {
    let name = path.name()?;
    let unknown = || Refusal::not_found(format!("No model named {name} is configured."));
    let model = owner.desk.node.models().get(&name).ok_or_else(unknown)?;
    let error = match tokio::time::timeout(CHECK_TIMEOUT, model.check()).await {
        Ok(answer) => answer.err().map(|error| error.to_string()),
        Err(_) => Some(format!("There was no answer in {} seconds. Check its base_url.", CHECK_TIMEOUT.as_secs())),
    };
    Ok(Json(ModelCheck { answered: error.is_none(), error }))
}

async fn list_tools(caller: Caller, Query(scope): Query<Scope>, paging: Paging) -> Reply<Page<ToolView>> {
    let toolbox = caller.desk.node.toolbox();
    let mut offers = vec![toolbox.built_in()];
    offers.extend(projects(&caller, scope.project)?.iter().map(|project| toolbox.tools(project)));
    let by_name = BTreeMap::from_iter(offers.iter().flat_map(|tools| tools.iter()).map(|it| (it.name(), it)));
    let view = |spec: &ToolSpec, default_policy, read_only| {
        let ToolSpec { name, description, parameters } = spec.clone();
        ToolView { name, description: Some(description), parameters: Some(parameters), default_policy, read_only }
    };
    let outside =
        by_name.into_values().map(|it| view(&it.terms.spec, it.terms.policy, it.terms.effect == Effect::ReadOnly));
    let own = optional_tools().map(|spec| view(spec, Policy::Deny, false));
    let mut tools: Vec<_> = outside.chain(own).collect();
    tools.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(Json(paging.slice(tools, |tool| tool.name.clone())?))
}
