//! Agents, channels, side sessions and caps.

use std::sync::Arc;

use deskhand_events::{
    Id, Kind, Name, Origin, Refusal, StreamId,
    agent::{AgentDefinition, ChannelDefinition},
    meter::{self, Cap, Meter},
    session::{Command, Definition, Session},
    task::is_own_tool,
};

use super::messages::follow_through;
use crate::{Committed, Node};

pub async fn define_agent(
    node: &Node,
    project: &Name,
    name: &Name,
    agent: AgentDefinition,
    origin: Origin,
) -> Result<Committed<Session>, Refusal> {
    check_agent(node, project, &agent)?;
    define(node, &StreamId::agent(project, name), Definition::Agent(Arc::new(agent)), origin).await
}

/// Against this server's models and tools.
pub fn check_agent(node: &Node, project: &Name, agent: &AgentDefinition) -> Result<(), Refusal> {
    if let Some(model) = agent.model.as_ref().filter(|model| node.models().get(model).is_none()) {
        let known: Vec<_> = node.models().iter().map(|model| model.name.as_str()).collect();
        return Err(Refusal::invalid(format!(
            "No model named {model} is configured. There are: {}.",
            known.join(", ")
        )));
    }
    node.toolbox().check_access(project, agent)?;
    let tools = node.toolbox().tools(project);
    let names = || tools.iter().map(|tool| tool.name());
    // An MCP server may be down just now, so its tools are taken on trust.
    let is_known = |tool: &str| tool.contains("__") || is_own_tool(tool) || names().any(|it| it == tool);
    if let Some(unknown) = agent.tools.keys().find(|tool| !is_known(tool)) {
        let known = names().take(40).collect::<Vec<_>>().join(", ");
        return Err(Refusal::invalid(format!("tools names {unknown:?}, which is not a tool. There are: {known}.")));
    }
    agent.check()
}

pub async fn define_channel(
    node: &Node,
    project: &Name,
    name: &Name,
    channel: ChannelDefinition,
    origin: Origin,
) -> Result<Committed<Session>, Refusal> {
    channel.check()?;
    for agent in channel.lead.iter().chain(&channel.members) {
        if node.views().agent(project, agent)?.is_none() {
            return Err(Refusal::invalid(format!("Project {project} has no agent {agent}. Create it first.")));
        }
    }
    define(node, &StreamId::channel(project, name), Definition::Channel(Arc::new(channel)), origin).await
}

pub async fn open_side(node: &Node, project: &Name, agent: &Name, id: Id, origin: Origin) -> Result<StreamId, Refusal> {
    if node.views().agent(project, agent)?.is_none() {
        return Err(Refusal::not_found(format!("Project {project} has no agent {agent}.")));
    }
    let side = StreamId::new(project, Kind::Side, id);
    define(node, &side, Definition::Side { agent: agent.clone() }, origin).await.map(|_| side)
}

async fn define(
    node: &Node,
    session: &StreamId,
    definition: Definition,
    origin: Origin,
) -> Result<Committed<Session>, Refusal> {
    change(node, session, Command::Define(definition), origin).await
}

pub async fn remove(node: &Node, session: &StreamId, origin: Origin) -> Result<(), Refusal> {
    change(node, session, Command::Remove, origin).await.map(drop)
}

/// Resolves once the session's live tasks have seen the change.
async fn change(
    node: &Node,
    session: &StreamId,
    command: Command,
    origin: Origin,
) -> Result<Committed<Session>, Refusal> {
    let changed = node.send::<Session>(session, command, origin).await?;
    follow_through(node, session, |now| now.unseen_change.is_none_or(|change| change > changed.defined_at)).await;
    Ok(changed)
}

/// `limit` is in requests or whole credits. Resolves once the cap counts what the present day or month has used, with
/// the calls in flight, and binds every call that starts.
pub async fn set_cap(node: &Node, cap: Cap, limit: Option<u64>, origin: Origin) -> Result<Committed<Meter>, Refusal> {
    let stream = cap.stream();
    node.send::<Meter>(&stream, meter::Command::SetLimit { cap, limit }, origin).await?;
    Ok(node.views().watch(&stream, |meter: &Meter| meter.count.is_none()).await?)
}
