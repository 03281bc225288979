//! Renders a conversation's system prompt.

use deskhand_events::{
    Kind, Name,
    agent::ChannelDefinition,
    fill,
    task::{Facts, Mode, PUBLISH, Purpose, Spec},
    templates,
};
use deskhand_tools::Menu;

use super::Result;
use crate::Node;

pub(super) fn render(node: &Node, spec: &Spec, facts: &Facts, tools: &Menu) -> Result<String> {
    let Some((agent, definition)) = &facts.agent else { return Ok(String::new()) };
    let channel = facts.channel.as_ref().filter(|_| matches!(spec.purpose, Purpose::Lead | Purpose::Chat));
    let members = channel.map(|channel| roster(node, &spec.host.project, channel)).transpose()?.unwrap_or_default();
    let (template, tool) = match &spec.purpose {
        Purpose::Goal | Purpose::Container => (templates::GOAL, ""),
        Purpose::Child(_) => (templates::CHILD, ""),
        Purpose::Lead => (templates::LEAD, ""),
        Purpose::Chat if channel.is_some() => (templates::CHANNEL_CHAT, ""),
        Purpose::Chat => (templates::CHAT, ""),
        Purpose::Query { answer, .. } => (templates::QUERY, answer.name.as_str()),
    };
    let role = fill(template, &[("agent", agent), ("channel", &spec.host.key), ("members", &members), ("tool", &tool)]);
    let mode = match spec.mode {
        Mode::Goal => "",
        Mode::Complex => templates::COMPLEX,
        Mode::Simple => templates::SIMPLE,
    };
    let given = |name: &str, advice| if tools.lists(name) { advice } else { "" };
    let (research, publishing) = (given("calculate", templates::RESEARCH), given(PUBLISH, templates::PUBLISHING));
    let house_style = match facts.project.instructions.trim() {
        // The inbox's router only picks a session.
        instructions if instructions.is_empty() || spec.host.kind == Kind::Inbox => String::new(),
        instructions => fill(templates::HOUSE_STYLE, &[("instructions", &instructions)]),
    };
    let parts = [role.as_str(), mode, templates::RULES, research, publishing, &house_style, &definition.instructions];
    Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

/// Names and descriptions only: an agent's instructions are its own.
fn roster(node: &Node, project: &Name, channel: &ChannelDefinition) -> Result<String> {
    let mut lines = Vec::new();
    for name in &channel.members {
        lines.extend(node.views().agent(project, name)?.map(|agent| match &agent.description {
            Some(description) => format!("- {name}: {description}"),
            None => format!("- {name}"),
        }));
    }
    Ok(lines.join("\n"))
}
