//! Tells a task's events as lines for people. Bookkeeping gets none.

use console::Style;
use deskhand_events::task::{AfterFailure, Author, CallOutcome, CallPurpose, Event, Settlement, ToolStatus};
use deskhand_io::text::brief;

use crate::cli::output::text;

const MAX_DETAIL: usize = 160;

pub fn lines(event: Event) -> Vec<(String, Style)> {
    let (plain, dim, warning) = (Style::new(), Style::new().dim(), Style::new().yellow());
    let line = match event {
        Event::CallSettled(settlement) => return call(*settlement),
        Event::ToolFinished(outcome) if outcome.status != ToolStatus::Ok => {
            let (status, detail) = (text(&outcome.status), brief(&outcome.result.text, MAX_DETAIL));
            (format!("  {} {status}: {detail}", outcome.tool), warning)
        }
        Event::NoteQueued(note) => match note.author {
            Author::Person(name) | Author::Agent(name) => (format!("{name}: {}", note.text), Style::new().cyan()),
            Author::Runtime => (brief(&note.text, MAX_DETAIL), dim),
        },
        Event::ChildAssigned(child) => (format!("Brief for {}: {}", child.agent, child.brief), plain),
        Event::ChildReported { agent, report, .. } => {
            (format!("Report from {agent} ({}): {}", text(&report.outcome), report.summary), plain)
        }
        Event::ReportsReviewed { verdicts } => {
            let told = verdicts.iter().map(|judged| {
                let feedback = judged.feedback.as_ref().map(|feedback| format!(": {feedback}")).unwrap_or_default();
                format!("Verdict on {}, {}{feedback}", judged.member, text(&judged.verdict))
            });
            (told.collect::<Vec<_>>().join("\n"), plain)
        }
        Event::PauseRequested => ("Pausing after this step.".into(), dim),
        Event::TaskPaused(pause) => (format!("Paused. {}", pause.detail), warning),
        Event::TaskResumed => ("Resumed.".into(), dim),
        Event::CardAnswered { answer, .. } => (format!("  card answered: {}", text(&answer.decision)), dim),
        Event::CardWithdrawn { .. } => ("  card withdrawn".into(), dim),
        _ => return Vec::new(),
    };
    vec![line]
}

fn call(Settlement { agent, purpose, outcome, .. }: Settlement) -> Vec<(String, Style)> {
    match outcome {
        CallOutcome::Replied(reply) if purpose == CallPurpose::Step => {
            let said = Some(reply.text.trim()).filter(|said| !said.is_empty());
            let calls = reply.calls.iter().map(|call| {
                (format!("  {agent} → {} {}", call.name, brief(&call.arguments, MAX_DETAIL)), Style::new().dim())
            });
            said.map(|said| (format!("{agent}: {said}"), Style::new())).into_iter().chain(calls).collect()
        }
        CallOutcome::Failed { error, next, .. } => {
            let next = if let AfterFailure::RetryAt(time) = next {
                format!(" Next try at {}.", text(&time))
            } else {
                String::new()
            };
            vec![(format!("  {agent}'s model failed: {}{next}", brief(&error, MAX_DETAIL)), Style::new().yellow())]
        }
        CallOutcome::Replied(_) | CallOutcome::Aborted | CallOutcome::Lost => Vec::new(),
    }
}
