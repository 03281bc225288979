//! What a conversation opens with besides its task: the desk, its skills, and what was said before.

use deskhand_events::{
    Kind, as_data,
    erasure::quotes::EARLIER_CHAT,
    fill,
    market::Ticker,
    shorten,
    task::{Facts, Purpose, READ_NOTES, Spec},
    templates,
};
use deskhand_projections::notes::NoteFilter;
use deskhand_tools::{Menu, READ_SKILL};

use super::Result;
use crate::Node;

const EARLIER_MESSAGES: usize = 12;
const EARLIER_MESSAGE_CHARACTERS: usize = 600;
const WATCHLISTS_LISTED: usize = 10;
const TICKERS_LISTED: usize = 40;
const FILES_LISTED: usize = 20;
const PATH_CHARACTERS: usize = 120;
const TICKERS_WITH_NOTES: usize = 5;
const NOTES_FOR_EACH: usize = 3;

/// It names nothing that the agent has no tool to look at.
pub(super) async fn describe(node: &Node, spec: &Spec, facts: &Facts, tools: &Menu) -> Result<Option<String>> {
    let mut desk = if tools.lists("quote") { watchlists(spec, facts) } else { Vec::new() };
    if tools.lists("list_files") {
        desk.extend(files(node, spec).await?);
    }
    if tools.lists(READ_NOTES) {
        desk.extend(notes(node, spec).await?);
    }
    let desk = (!desk.is_empty()).then(|| fill(templates::DESK, &[("desk", &as_data("desk", &desk.join("\n")))]));
    let skills = if tools.lists(READ_SKILL) { skills(node, spec).await? } else { None };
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
    let files = node.views().files_within(&spec.host.project, "", spec.file_sight(), FILES_LISTED + 1).await?;
    let paths = Vec::from_iter(files.iter().take(FILES_LISTED).map(|file| shorten(&file.path, PATH_CHARACTERS)));
    let others = if files.len() > FILES_LISTED { ", and more that list_files shows" } else { "" };
    Ok((!paths.is_empty()).then(|| format!("Files: {}{others}", paths.join(", "))))
}

/// The latest on the ticker that fired the task, and on those that its goal names in capitals.
async fn notes(node: &Node, spec: &Spec) -> Result<Vec<String>> {
    let (views, project, known_by) = (node.views(), &spec.host.project, spec.file_sight().as_of);
    let words = spec.goal.split(|it: char| !it.is_alphanumeric() && it != '.').map(|word| word.trim_matches('.'));
    let named =
        words.filter(|word| word.len() > 1 && !word.contains(char::is_lowercase) && word.contains(char::is_uppercase));
    let tickers = spec.firing().and_then(|firing| firing.ticker.as_deref()).into_iter().chain(named);
    let mut lines = Vec::new();
    for ticker in tickers.filter_map(|word| word.parse::<Ticker>().ok()).take(TICKERS_WITH_NOTES) {
        let filter = NoteFilter { ticker: Some(ticker), known_by, ..NoteFilter::default() };
        for listed in views.notes(project, filter, None, NOTES_FOR_EACH).await?.items {
            let note = views.note(project, listed.id, None).await?;
            let edition = &note.published(listed.id)?.edition;
            let line = format!("Note {} of {}: {}", listed.id, edition.as_of.date_naive(), edition.title);
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
    }
    Ok(lines)
}

async fn skills(node: &Node, spec: &Spec) -> Result<Option<String>> {
    let skills = node.toolbox().skills().of(&spec.host.project, spec.file_sight()).await?;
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
    Ok((!messages.is_empty()).then(|| as_data(EARLIER_CHAT, &Vec::from_iter(lines).join("\n"))))
}
