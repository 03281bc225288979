//! What a conversation opens with besides its task: the desk, its skills, and what was said before.

use deskhand_events::{
    Kind, ToolSpec, as_data, fill, shorten,
    task::{Facts, Purpose, Spec},
    templates,
};
use deskhand_tools::READ_SKILL;

use super::Result;
use crate::Node;

const EARLIER_MESSAGES: usize = 12;
const EARLIER_MESSAGE_CHARACTERS: usize = 600;
const WATCHLISTS_LISTED: usize = 10;
const TICKERS_LISTED: usize = 40;
const FILES_LISTED: usize = 20;
const PATH_CHARACTERS: usize = 120;

/// It names nothing that the agent has no tool to look at.
pub(super) async fn describe(node: &Node, spec: &Spec, facts: &Facts, tools: &[ToolSpec]) -> Result<Option<String>> {
    let has = |name: &str| tools.iter().any(|tool| tool.name == name);
    let mut desk = if has("quote") { watchlists(spec, facts) } else { Vec::new() };
    if has("list_files") {
        desk.extend(files(node, spec).await?);
    }
    let desk = (!desk.is_empty()).then(|| fill(templates::DESK, &[("desk", &as_data("desk", &desk.join("\n")))]));
    let skills = if has(READ_SKILL) { skills(node, spec).await? } else { None };
    let parts = [desk, skills, earlier(node, spec).await?];
    Ok(parts.into_iter().flatten().reduce(|before, part| format!("{before}\n\n{part}")))
}

/// A replay gets none, since today's lists show which companies came to matter.
fn watchlists(spec: &Spec, facts: &Facts) -> Vec<String> {
    let lists = facts.project.watchlists.iter().filter(|_| spec.replayed_at().is_none());
    let lines = lists.take(WATCHLISTS_LISTED).map(|(name, tickers)| {
        let listed = Vec::from_iter(tickers.iter().take(TICKERS_LISTED).map(String::as_str));
        let others = Some(tickers.len() - listed.len()).filter(|count| *count > 0);
        let others = others.map(|count| format!(" and {count} more")).unwrap_or_default();
        format!("Watchlist {name}: {}{others}", listed.join(", "))
    });
    lines.collect()
}

async fn files(node: &Node, spec: &Spec) -> Result<Option<String>> {
    let files = node.views().files_within(&spec.host.project, "", spec.replayed_at(), FILES_LISTED + 1).await?;
    let paths = Vec::from_iter(files.iter().take(FILES_LISTED).map(|file| shorten(&file.path, PATH_CHARACTERS)));
    let others = if files.len() > FILES_LISTED { ", and more that list_files shows" } else { "" };
    Ok((!paths.is_empty()).then(|| format!("Files: {}{others}", paths.join(", "))))
}

async fn skills(node: &Node, spec: &Spec) -> Result<Option<String>> {
    let skills = node.toolbox().skills().of(&spec.host.project, spec.replayed_at()).await?;
    let usable = skills.iter().filter(|skill| skill.problem.is_none());
    let lines = Vec::from_iter(usable.map(|skill| format!("{}: {}", skill.name, skill.description)));
    Ok((!lines.is_empty()).then(|| fill(templates::SKILLS, &[("skills", &as_data("skills", &lines.join("\n")))])))
}

/// The session's latest ordinary messages, so that a goal can refer to them. A firing starts afresh.
async fn earlier(node: &Node, spec: &Spec) -> Result<Option<String>> {
    let wants_them = match spec.purpose {
        Purpose::Goal | Purpose::Lead => spec.firing().is_none(),
        Purpose::Chat => spec.session.kind == Kind::Channel,
        Purpose::Query { may_look, .. } => may_look,
        Purpose::Child(_) | Purpose::Container => false,
    };
    let messages =
        if wants_them { node.views().recent_chat(&spec.session, EARLIER_MESSAGES).await? } else { Vec::new() };
    let lines =
        messages.iter().map(|(author, text)| format!("{author}: {}", shorten(text, EARLIER_MESSAGE_CHARACTERS)));
    Ok((!messages.is_empty()).then(|| as_data("earlier in this session", &Vec::from_iter(lines).join("\n"))))
}
