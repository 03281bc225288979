//! The tools by which an agent says where it is.

use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Done, Tried, check_text, parse};
use crate::task::{
    Card, CardKind, Doubts, Event, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Notification, Progress, ProgressPhase,
    rules::Deciding,
};

const SAME: &str = "%SAME%";

/// Show people where you are. Put it first in a batch of calls. %SAME% keeps a text's last value.
#[derive(Deserialize, ToSchema)]
pub(super) struct TaskBoundary {
    name: String,
    #[schema(value_type = ProgressPhase)]
    phase: Value,
    /// What is done so far.
    summary: String,
    next: String,
    /// How many tool calls you expect this stage to take.
    predicted_calls: u64,
}

/// Tell people something, or with blocking ask them. Confidence is 0.8 to 1 with no doubt, 0.5 to 0.7 with one or two,
/// and at most 0.4 with more.
#[derive(Deserialize, ToSchema)]
pub(super) struct NotifyUser {
    /// Markdown.
    message: String,
    /// Files to review.
    #[serde(default)]
    paths: Vec<String>,
    #[serde(default)]
    blocking: bool,
    confidence: f64,
    doubts: Doubts,
}

pub(super) fn task_boundary(task: &mut Deciding<'_>, said: TaskBoundary) -> Tried {
    let last =
        |field| task.progress.as_ref().ok_or_else(|| format!("{field} has no earlier value for {SAME} to keep."));
    let progress = Progress {
        name: if said.name == SAME { last("name")?.name.clone() } else { said.name },
        phase: if said.phase == SAME { last("phase")?.phase } else { parse(said.phase)? },
        summary: if said.summary == SAME { last("summary")?.summary.clone() } else { said.summary },
        next: if said.next == SAME { last("next")?.next.clone() } else { said.next },
        predicted_calls: said.predicted_calls,
        calls_made: 0,
    };
    check_text("name", &progress.name, 200)?;
    for (field, text) in [("summary", &progress.summary), ("next", &progress.next)] {
        crate::Refusal::check_length(field, text, MAX_GOAL_CHARACTERS).map_err(|refusal| refusal.detail)?;
    }
    task.emit(Event::ProgressSet(Box::new(progress)));
    Ok(Done::Said("The progress is shown.".into()))
}

pub(super) fn notify_user(task: &mut Deciding<'_>, said: NotifyUser) -> Tried {
    check_text("message", &said.message, MAX_TEXT_CHARACTERS)?;
    if !(0.0..=1.0).contains(&said.confidence) {
        return Err("confidence must be from 0 to 1.".into());
    }
    let (lowest, highest) = said.doubts.band();
    let confidence = said.confidence.clamp(lowest, highest);
    let adjusted_from = Some(said.confidence).filter(|given| !(lowest..=highest).contains(given));
    let NotifyUser { message, paths, blocking, doubts, .. } = said;
    let summary = Some(message.clone());
    let notification = Notification { message, paths: paths.clone(), blocking, confidence, doubts, adjusted_from };
    task.emit(Event::UserNotified(Box::new(notification)));
    Ok(match (blocking, adjusted_from) {
        (true, _) => Done::Asks(Card { summary, paths, ..Card::new(task.new_id(), CardKind::Question, task.now()) }),
        (false, Some(_)) => {
            Done::Said(format!("Sent. Your confidence did not fit your doubts, and is now {confidence}."))
        }
        (false, None) => Done::Said("Sent.".into()),
    })
}
