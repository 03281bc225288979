//! Gathers what a task's rules need to know, from the state that this node holds in memory.

use std::sync::Arc;

use deskhand_events::{
    Kind, StreamId,
    agent::AgentDefinition,
    allowance::Headroom,
    as_data,
    erasure::quotes::LAST_TASK,
    fill,
    meter::{Cap, Meter},
    notebook::Notebook,
    project::Project,
    session::Session,
    shorten,
    task::{Facts, Purpose, Spec, Task},
    templates,
};

use super::{
    Result,
    derived::{Definitions, Derived},
    files::ProjectFiles,
    offer::Offer,
};
use crate::Node;

const LAST_TASK_CHARACTERS: usize = 4000;

pub(super) fn gather(node: &Node, task: &Task, kept: &mut Option<Box<Derived>>) -> Result<Facts> {
    let (views, spec) = (node.views(), &task.spec);
    let project = views.state::<Project>(&StreamId::project(&spec.host.project))?;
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
            (session.agent().map(|definition| (name, as_tried(spec, definition))), session.defined_at)
        }
        None => (None, 0),
    };

    // A member's prompt says nothing of its channel, so a change there need not open a new conversation.
    let host_defined_at = if spec.lineage().is_some() { 0 } else { host.defined_at };
    let definition = agent.as_ref().map(|(_, definition)| definition);
    let definitions = Definitions {
        spec: spec.clone(),
        agent: definition.cloned(),
        tools: node.toolbox().tools(&spec.host.project),
        revisions: (defined_at, host_defined_at, project.instructed_at),
    };
    let derived = Derived::of(node, definitions, kept);
    let ticker = spec.firing().filter(|firing| firing.lapse_percent.is_some()).and_then(|it| it.ticker.as_ref());
    Ok(Facts {
        workspace: views.state(&derived.workspace)?,
        project,
        channel,
        model: derived.model.clone(),
        fallback: derived.fallback.clone(),
        free_slot: None,
        has_disk_space: !node.log().disk().is_full(),
        caps: caps(node, &derived.caps)?,
        funders: funders(node, spec),
        decisions: pinned(node, spec, &host, &derived.notebook)?,
        price: ticker.and_then(|ticker| node.market().last_price(ticker.parse().ok()?)).map(|quote| quote.price),
        world: Box::new(Offer::new(node, spec, definition)),
        files: Box::new(ProjectFiles { node: node.clone(), task: spec.stream() }),
        agent,
    })
}

/// With what a rerun changes.
fn as_tried(spec: &Spec, agent: &Arc<AgentDefinition>) -> Arc<AgentDefinition> {
    let Some(rerun) = &spec.rerun else { return agent.clone() };
    let instructions =
        rerun.instructions.as_ref().filter(|_| spec.lineage().is_none()).unwrap_or(&agent.instructions).clone();
    let model = rerun.model.clone().or_else(|| agent.model.clone());
    Arc::new(AgentDefinition { instructions, model, ..AgentDefinition::clone(agent) })
}

fn caps(node: &Node, possible: &[(Cap, StreamId)]) -> Result<Vec<Headroom>> {
    let mut caps = Vec::new();
    for (cap, stream) in possible {
        let meter = node.views().state::<Meter>(stream)?;
        if meter.limit.is_some() {
            caps.extend(meter.headroom(cap.pool(node.clock().now())));
        }
    }
    Ok(caps)
}

fn funders(node: &Node, spec: &Spec) -> Vec<Headroom> {
    let funders = spec.lineage().into_iter().flat_map(|lineage| &lineage.funders);
    // A child must still take its Stop when an ancestor cannot be read. It can draw nothing more from that one.
    let readable = funders.filter_map(|id| node.views().state::<Task>(&StreamId::task(&spec.host.project, *id)).ok());
    readable.filter_map(|funder| funder.headroom()).collect()
}

/// The decisions of the session hold for every member and child that works there. A chat also hears how the last task
/// ended, since that is what people ask it about.
fn pinned(node: &Node, spec: &Spec, host: &Session, notebook: &StreamId) -> Result<Option<String>> {
    if spec.session.kind == Kind::Inbox {
        return Ok(None);
    }
    let decisions = node.views().state::<Notebook>(notebook)?.pinned_decisions();
    let holder = host.slot.holder.filter(|_| spec.purpose == Purpose::Chat);
    let last = holder.and_then(|id| node.views().state::<Task>(&StreamId::task(&spec.host.project, id)).ok());
    let last = last.filter(|last| last.spec.session == spec.session && !last.is_erased).and_then(|last| {
        let ending = last.ending()?;
        let text = format!("Goal: {}\nSummary: {}", last.spec.goal, shorten(&ending.summary, LAST_TASK_CHARACTERS));
        let (state, task) = (ending.outcome.state().label(), as_data(LAST_TASK, &text));
        Some(fill(templates::LAST_TASK, &[("state", &state), ("task", &task)]))
    });
    Ok([last, decisions].into_iter().flatten().reduce(|last, decisions| format!("{last}\n\n{decisions}")))
}
