//! Gathers what a task's rules need to know, from the state that this node holds in memory.

use std::sync::Arc;

use deskhand_events::{
    Id, Kind, Name, StreamId,
    agent::AgentDefinition,
    allowance::PoolId,
    meter::{Cap, Meter},
    notebook::Notebook,
    session::Session,
    task::{Facts, ModelTerms, Purpose, Spec, Task},
};

use super::{Result, kit::Kit};
use crate::{Node, models::Model};

pub(super) const DEFAULT_MODEL: &str = "default";

pub(super) fn gather(node: &Node, task: &Task) -> Result<Facts> {
    let (views, spec) = (node.views(), &task.spec);
    let project = views.state(&StreamId::project(&spec.host.project))?;
    let host = views.state::<Session>(&spec.host)?;
    let channel = host.channel().cloned();
    let name = match (&spec.purpose, &channel) {
        (Purpose::Lead, channel) => channel.as_ref().and_then(|channel| channel.lead.clone()),
        _ => spec.agent.clone(),
    };
    let (agent, defined_at) = match name {
        // The inbox's router is nobody's agent, so that it sees nobody's instructions.
        Some(name) if spec.host.kind == Kind::Inbox && spec.lineage().is_none() => {
            (Some((name, Arc::<AgentDefinition>::default())), 0)
        }
        Some(name) => {
            let stream = StreamId::agent(&spec.host.project, &name);
            let session = if stream == spec.host { host.clone() } else { views.state::<Session>(&stream)? };
            (session.agent().map(|definition| (name, definition.clone())), session.defined_at)
        }
        None => (None, 0),
    };

    // A member's prompt says nothing of its channel, so a change there need not open a new conversation.
    let host_defined_at = if spec.lineage().is_some() { 0 } else { host.defined_at };
    let tools = node.toolbox().digest(&spec.host.project);
    let terms = |model: &Arc<Model>| ModelTerms {
        name: model.name.clone(),
        setup: Id::derive(format_args!("{}/{}/{tools}/{defined_at}/{host_defined_at}", model.name, model.fingerprint)),
        prices: model.prices,
        max_output_tokens: model.max_output_tokens,
        context_tokens: model.context_tokens,
        retry_delay_ms: model.retry_delay_ms,
    };
    let model =
        agent.as_ref().and_then(|(_, agent)| node.models().get(agent.model.as_deref().unwrap_or(DEFAULT_MODEL)));
    let fallback = model.and_then(|model| node.models().get(model.fallback.as_deref()?));
    let has_session = spec.lineage().is_none() && spec.session.kind != Kind::Inbox;
    let notebook = has_session.then(|| views.state::<Notebook>(&spec.session.notebook())).transpose()?;
    let ticker = spec.firing().filter(|firing| firing.lapse_percent.is_some()).and_then(|it| it.ticker.as_ref());
    Ok(Facts {
        workspace: views.state(&StreamId::workspace())?,
        project,
        channel,
        model: model.map(terms),
        fallback: fallback.map(terms),
        free_slot: None,
        caps: caps(node, spec)?,
        decisions: notebook.and_then(|notebook| notebook.pinned_decisions()),
        price: ticker.and_then(|ticker| node.market().last_price(ticker.parse().ok()?)).map(|quote| quote.price),
        world: Box::new(Kit::new(node, spec, agent.as_ref().map(|(_, definition)| definition))),
        agent,
    })
}

fn caps(node: &Node, spec: &Spec) -> Result<Vec<(PoolId, u64)>> {
    let project: &Name = &spec.host.project;
    let of_automation = spec
        .firing()
        .map(|firing| Cap::AutomationMonth { project: project.clone(), automation: firing.automation.clone() });
    let always = [Cap::DailyRequests, Cap::WorkspaceMonth, Cap::ProjectMonth { project: project.clone() }];
    let mut caps = Vec::new();
    for cap in always.into_iter().chain(of_automation) {
        let meter = node.views().state::<Meter>(&cap.stream())?;
        if meter.limit.is_some() {
            let pool = cap.pool(node.clock().now());
            caps.extend(meter.left(&pool).map(|left| (pool, left)));
        }
    }
    Ok(caps)
}
