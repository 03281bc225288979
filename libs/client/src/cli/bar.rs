//! A task's bar as text.

use deskhand_events::task::{Card, CardKind, Choice, State};
use deskhand_io::text::brief;
use deskhand_projections::{
    spending::{against, amount},
    tasks::{Bar, Why, WhyCause},
};

use super::output::text;

const MAX_QUOTE: usize = 100;

/// Label, time and spend. `since_ms` is how long ago the bar was read.
pub fn headline(bar: &Bar, since_ms: u64) -> String {
    let is_running = matches!(bar.state, State::Working | State::Waiting);
    let seconds = (bar.elapsed_ms + if is_running { since_ms } else { 0 }) / 1000;
    let time = match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    };
    let label = if bar.pausing { "Pausing after this step" } else { &bar.label };
    format!("{label} · {time} · {}", against(bar.credits.spent, bar.credits.budget))
}

pub fn describe(bar: Bar) -> String {
    let mut lines = vec![headline(&bar, 0)];
    lines.extend(bar.waits_for.map(|waiting| match waiting.until {
        Some(time) => format!("{} The next try is at {}.", waiting.text, text(&time)),
        None => waiting.text,
    }));
    lines.extend(bar.credits.needed.map(|needed| format!("The next step needs {} more.", amount(needed as f64))));
    let (id, goal) = (Some(bar.id.to_string()), Some(bar.goal));
    for (label, field) in [("Task", id), ("Goal", goal), ("Paused", bar.pause_detail), ("Summary", bar.summary)] {
        lines.extend(field.map(|field| format!("{label:9}{}", field.replace('\n', "\n         "))));
    }
    lines.extend(bar.choices.iter().map(choice));
    lines.extend(bar.cards.iter().map(|open| format!("Card     {}\n{}", open.card.id, card(&open.card))));
    let found = bar.receipt.map(|receipt| receipt.found).unwrap_or_default();
    for (label, list) in
        [("Cancelled", found.cancelled), ("Completed", found.completed), ("Outcome unknown", found.unknown)]
    {
        lines.extend(list.iter().map(|item| format!("{label}: {} × {}", item.count, item.name)));
    }
    if !bar.actions.is_empty() {
        lines.push(format!("Actions  {}", text(&bar.actions).replace('_', "-")));
    }
    lines.join("\n")
}

pub fn choice(choice: &Choice) -> String {
    format!("  {}. {}{}", choice.letter, choice.text, if choice.recommended { " (Recommended)" } else { "" })
}

/// The most telling of a card's names.
pub fn subject(card: &Card) -> String {
    card.title.clone().or(card.tool.clone()).unwrap_or_else(|| text(&card.kind))
}

/// Nothing is shortened, because an approval covers exactly what the card holds.
pub fn card(card: &Card) -> String {
    let mut lines = vec![subject(card)];
    lines.extend(card.summary.clone());
    if card.kind == CardKind::Tool || card.summary.is_none() {
        lines.extend(card.arguments.as_ref().map(|arguments| format!("{arguments:#}")));
    }
    for (label, list) in [("Files", &card.paths), ("Options", &card.options)] {
        if !list.is_empty() {
            lines.push(format!("{label}: {}", list.join(", ")));
        }
    }
    lines.join("\n").lines().map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}

/// The chain of causes, and then each task with its calls.
pub fn explain(why: Why) -> String {
    let mut lines: Vec<_> = why.causes.into_iter().map(cause).collect();
    for task in why.tasks {
        let (agent, state, goal) = (text(&task.agent), text(&task.state), brief(&task.goal, MAX_QUOTE));
        lines.push(format!("Task {}, {agent}, {state}, {}: {goal}", task.id, amount(task.credits)));
        lines.extend(task.calls.into_iter().map(|call| {
            let model = call.provider_model.unwrap_or_else(|| call.model.to_string());
            let tools = call.tools.iter().map(|run| format!("{} ({})", run.tool, text(&run.status)));
            let estimated = if call.estimated { " (estimate)" } else { "" };
            let outcome = tools.collect::<Vec<_>>().join(", ") + &brief(&text(&call.error), MAX_QUOTE);
            format!("  {}  {model}  {}{estimated}  {outcome}", text(&call.at), text(&call.credits))
                .trim_end()
                .to_owned()
        }));
    }
    lines.extend(why.next.map(|next| format!("There are more calls. For those, add --cursor {next}")));
    lines.push(format!("In all {}.", amount(why.credits)));
    lines.join("\n")
}

fn cause(cause: WhyCause) -> String {
    match cause {
        WhyCause::Person { person, at } => format!("{person} gave it at {}.", text(&at)),
        WhyCause::Message { message } => format!("{} wrote: {}", message.from.author, brief(&message.text, MAX_QUOTE)),
        WhyCause::Firing { automation, at, evidence, .. } => {
            format!("{automation} fired at {}: {}", text(&at), text(&evidence))
        }
        WhyCause::Task { task, goal, .. } => format!("Task {task}: {}", brief(&goal, MAX_QUOTE)),
        WhyCause::Plan { plan } => format!("The plan {plan}"),
        WhyCause::Workflow { workflow } => format!("The workflow {workflow}"),
    }
}
