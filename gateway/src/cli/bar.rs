//! A task's bar as text.

use deskhand_projections::spending;
use serde_json::Value;

use super::output::{brief, items, text};

const MAX_QUOTE: usize = 100;

/// Label, time and spend. `since_ms` is how long ago the bar was read.
pub fn headline(bar: &Value, since_ms: u64) -> String {
    let is_running = matches!(bar["state"].as_str(), Some("working" | "waiting"));
    let seconds = (bar["elapsed_ms"].as_u64().unwrap_or(0) + if is_running { since_ms } else { 0 }) / 1000;
    let time = match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    };
    let spent = spending::against(bar["credits"]["spent"].as_f64().unwrap_or(0.0), bar["credits"]["budget"].as_u64());
    let label = if bar["pausing"] == true { "Pausing after this step".into() } else { text(&bar["label"]) };
    format!("{label} · {time} · {spent}")
}

/// As in "182 credits ($1.82)".
pub fn amount(credits: &Value) -> String {
    spending::amount(credits.as_f64().unwrap_or(0.0))
}

/// What the task waits for, and when it tries next.
pub fn waiting(bar: &Value) -> Option<String> {
    let waits_for = bar["waits_for"].as_object()?;
    let next = waits_for.get("until").map_or(String::new(), |time| format!(" The next try is at {}.", text(time)));
    Some(text(waits_for.get("text")) + &next)
}

pub fn describe(bar: &Value) -> String {
    let mut lines = vec![headline(bar, 0)];
    lines.extend(waiting(bar));
    lines.extend(bar["credits"].get("needed").map(|needed| format!("The next step needs {} more.", amount(needed))));
    for (label, field) in [("Task", "id"), ("Goal", "goal"), ("Paused", "pause_detail"), ("Summary", "summary")] {
        if !bar[field].is_null() {
            lines.push(format!("{label:9}{}", text(&bar[field]).replace('\n', "\n         ")));
        }
    }
    lines.extend(items(&bar["choices"]).iter().map(choice));
    lines.extend(items(&bar["cards"]).iter().map(|open| format!("Card     {}\n{}", text(&open["id"]), card(open))));
    for (label, list) in [("Cancelled", "cancelled"), ("Completed", "completed"), ("Outcome unknown", "unknown")] {
        let found = items(&bar["receipt"][list]).iter();
        lines.extend(found.map(|item| format!("{label}: {} × {}", text(&item["count"]), text(&item["name"]))));
    }
    if !items(&bar["actions"]).is_empty() {
        lines.push(format!("Actions  {}", text(&bar["actions"]).replace('_', "-")));
    }
    lines.join("\n")
}

pub fn choice(choice: &Value) -> String {
    let recommended = if choice["recommended"] == true { " (Recommended)" } else { "" };
    format!("  {}. {}{recommended}", text(&choice["letter"]), text(&choice["text"]))
}

/// The most telling of a card's names.
pub fn subject(card: &Value) -> Option<&Value> {
    [&card["title"], &card["tool"], &card["kind"]].into_iter().find(|field| !field.is_null())
}

/// Nothing is shortened, because an approval covers exactly what the card holds.
pub fn card(card: &Value) -> String {
    let mut lines = vec![text(subject(card))];
    lines.extend(card["summary"].as_str().map(str::to_owned));
    if card["kind"] == "tool" || card["summary"].is_null() && !card["arguments"].is_null() {
        lines.push(format!("{:#}", card["arguments"]));
    }
    for (label, list) in [("Files", "paths"), ("Options", "options")] {
        if !items(&card[list]).is_empty() {
            lines.push(format!("{label}: {}", text(&card[list])));
        }
    }
    lines.join("\n").lines().map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}

/// The chain of causes, and then each task with its calls.
pub fn explain(why: &Value) -> String {
    let mut lines: Vec<_> = items(&why["causes"]).iter().map(cause).collect();
    for task in items(&why["tasks"]) {
        let [id, agent, state, goal] = ["id", "agent", "state", "goal"].map(|key| text(&task[key]));
        lines.push(format!("Task {id}, {agent}, {state}, {}: {}", amount(&task["credits"]), brief(&goal, MAX_QUOTE)));
        lines.extend(items(&task["calls"]).iter().map(|call| {
            let [at, credits, error] = ["at", "credits", "error"].map(|key| text(&call[key]));
            let model = text([&call["provider_model"], &call["model"]].into_iter().find(|name| !name.is_null()));
            let tools =
                items(&call["tools"]).iter().map(|run| format!("{} ({})", text(&run["tool"]), text(&run["status"])));
            let estimated = if call["estimated"] == true { " (estimate)" } else { "" };
            let outcome = tools.collect::<Vec<_>>().join(", ") + &brief(&error, MAX_QUOTE);
            format!("  {at}  {model}  {credits}{estimated}  {outcome}").trim_end().to_owned()
        }));
    }
    lines.push(format!("In all {}.", amount(&why["credits"])));
    lines.join("\n")
}

fn cause(cause: &Value) -> String {
    let field = |pointer| text(cause.pointer(pointer));
    match cause["kind"].as_str().unwrap_or_default() {
        "person" => format!("{} gave it at {}.", field("/person"), field("/at")),
        "message" => format!("{} wrote: {}", field("/message/author"), brief(&field("/message/text"), MAX_QUOTE)),
        "firing" => format!("{} fired at {}: {}", field("/automation"), field("/at"), field("/evidence")),
        "task" => format!("Task {}: {}", field("/task"), brief(&field("/goal"), MAX_QUOTE)),
        kind => format!("The {kind} {}", text(&cause[kind])),
    }
}
