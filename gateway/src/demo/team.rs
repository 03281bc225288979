//! Tells the team's rounds as they happen, above the task's bar.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use console::{Style, style};
use deskhand_client::{
    Failure,
    cli::{bar::headline, output::text, watch::story},
};
use deskhand_events::{
    Id,
    task::{CallOutcome, CallPurpose, Event, State, Verdict},
};
use deskhand_io::text::brief;
use deskhand_projections::tasks::{Bar, MemberSpend};
use futures_util::StreamExt;

use super::{Stage, cast, display::Display};

const EVENTS_AT_ONCE: usize = 256;
const REDRAW: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const GAUGE_WIDTH: usize = 20;
const MAX_ARGUMENTS: usize = 70;
/// What these do is told by the events that follow them.
const TOLD_OTHERWISE: [&str; 3] = ["assign", "review", "finish"];

/// Gives the bar once the task has stopped working.
pub async fn follow(Stage { client, display, .. }: &Stage, task: Id) -> Result<Bar, Failure> {
    let path = format!("/v1/tasks/{task}");
    let mut events =
        client.events(&format!("/v1/events?task={task}&after=0&text=false")).await?.ready_chunks(EVENTS_AT_ONCE);
    let (mut bar, mut read_at) = (client.read::<Bar>(&path).await?, Instant::now());
    let (mut told, mut rounds, mut redraw) = (0, 0, tokio::time::interval(REDRAW));
    display.heading(&format!("Task for #{}", cast::CHANNEL));
    display.field("Goal", &bar.goal);
    let started = Instant::now();
    while bar.state == State::Working || told < bar.position.0 {
        tokio::select! {
            events = events.next() => {
                for event in events.ok_or_else(|| Failure::new("The event stream ended."))? {
                    told = event.id.and_then(|id| id.parse().ok()).unwrap_or(told);
                    if let Some(Ok(event)) = event.data.as_deref().map(serde_json::from_str) {
                        tell(display, event, &mut rounds);
                    }
                }
                (bar, read_at) = (client.read::<Bar>(&path).await?, Instant::now());
            }
            _ = redraw.tick(), if display.is_live() => {}
        }
        let frame = (started.elapsed().as_millis() / REDRAW.as_millis()) as usize;
        display.show(&panel(&bar, read_at.elapsed(), SPINNER[frame % SPINNER.len()], display.width()));
    }
    display.keep(&panel(&bar, Duration::ZERO, '·', display.width()));
    Ok(bar)
}

fn tell(display: &Display, event: Event, rounds: &mut u32) {
    let (plain, dim) = (Style::new(), Style::new().dim());
    let say = |agent: &str, text: &str, style: &Style| display.entry(agent, &colour_of(agent), text, style);
    match event {
        Event::RoundStarted => {
            *rounds += 1;
            display.heading(&format!("Round {rounds}"));
        }
        Event::ChildAssigned(child) => say(cast::LEAD.name, &format!("→ {}: {}", child.agent, child.brief), &plain),
        Event::ChildReported { agent, report, .. } => say(&agent, &report.summary.replace("\n\n", "\n"), &plain),
        Event::ReportsReviewed { verdicts } => {
            for judged in verdicts {
                let (member, feedback) = (judged.member, judged.feedback.unwrap_or_default());
                let (verdict, style) = match judged.verdict {
                    Verdict::Accept => (format!("✓ accepts the report of {member}"), Style::new().green()),
                    Verdict::Revise => {
                        (format!("↩ sends the report of {member} back: {feedback}"), Style::new().yellow())
                    }
                    Verdict::Drop => (format!("✗ drops the report of {member}"), Style::new().red()),
                };
                say(cast::LEAD.name, &verdict, &style);
            }
        }
        Event::CallSettled(ref settled)
            if let (CallPurpose::Step, CallOutcome::Replied(reply)) = (&settled.purpose, &settled.outcome) =>
        {
            say(&settled.agent, reply.text.trim(), &plain);
            for call in reply.calls.iter().filter(|call| !TOLD_OTHERWISE.contains(&call.name.as_str())) {
                say(&settled.agent, &format!("{} {}", call.name, brief(&call.arguments, MAX_ARGUMENTS)), &dim);
            }
        }
        // The verdict has said why a member goes back to work.
        Event::TaskResumed | Event::NoteQueued(_) => {}
        other => story::lines(other).iter().for_each(|(line, style)| display.entry("", &dim, line.trim_start(), style)),
    }
}

fn colour_of(agent: &str) -> Style {
    match agent {
        _ if agent == cast::LEAD.name => Style::new().magenta(),
        _ if agent == cast::ANALYST.name => Style::new().cyan(),
        _ => Style::new().blue().bright(),
    }
}

/// The bar, and a line for each member.
fn panel(bar: &Bar, since_read: Duration, spinner: char, width: usize) -> Vec<String> {
    let (spent, budget) = (bar.credits.spent, bar.credits.budget.unwrap_or_default() as f64);
    let used = ((spent / budget * GAUGE_WIDTH as f64).ceil() as usize).min(GAUGE_WIDTH);
    let (mark, colour) = match bar.state {
        State::Working => (spinner, Style::new().cyan()),
        State::Done => ('✓', Style::new().green()),
        _ => ('!', Style::new().yellow()),
    };
    let title = colour.clone().bold().apply_to(format!("{mark} {}", headline(bar, since_read.as_millis() as u64)));
    let gauge = format!("{}{}", colour.apply_to("━".repeat(used)), style("─".repeat(GAUGE_WIDTH - used)).dim());
    let mut lines = vec![String::new(), style("─".repeat(width)).dim().to_string(), format!("{title}  {gauge}")];

    let assignments = bar.rounds.iter().flat_map(|round| round.assignments.iter().map(|it| (round.number, it)));
    let latest: BTreeMap<_, _> = assignments.map(|(round, it)| (&it.member, (round, it))).collect();
    for MemberSpend { member, credits } in &bar.spend_by_member {
        let standing = latest.get(member).map_or("leads".into(), |(round, assignment)| {
            let standing = match (assignment.verdict, assignment.state) {
                (_, State::Working) => "working",
                (Some(Verdict::Accept), _) => "accepted",
                (Some(Verdict::Drop), _) => "dropped",
                _ => "reported",
            };
            format!("round {round} · {standing}")
        });
        let credits = style(format!("{} credits", text(credits))).dim();
        lines.push(format!("  {:10}{standing:22}{credits}", colour_of(member).apply_to(member.as_str())));
    }
    lines
}
