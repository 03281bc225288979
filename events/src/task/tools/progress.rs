//! The tools by which an agent says where it is.

use serde_json::Value;

use super::{Done, Tried, check_text, parse};
use crate::task::{
    Card, CardKind, Event, MAX_GOAL_CHARACTERS, MAX_TEXT_CHARACTERS, Notification, Progress, rules::Deciding,
};

const SAME: &str = "%SAME%";

pub(super) fn task_boundary(task: &mut Deciding<'_>, mut arguments: Value) -> Tried {
    let last = serde_json::json!(task.progress);
    for field in ["name", "phase", "summary", "next"] {
        if arguments[field] == SAME {
            let kept = last.get(field).ok_or_else(|| format!("{field} has no earlier value for {SAME} to keep."))?;
            arguments[field] = kept.clone();
        }
    }
    let progress = Progress { calls_made: 0, ..parse(arguments)? };
    check_text("name", &progress.name, 200)?;
    for (field, text) in [("summary", &progress.summary), ("next", &progress.next)] {
        crate::Refusal::check_length(field, text, MAX_GOAL_CHARACTERS).map_err(|refusal| refusal.detail)?;
    }
    task.emit(Event::ProgressSet(Box::new(progress)));
    Ok(Done::Said("The progress is shown.".into()))
}

pub(super) fn notify_user(task: &mut Deciding<'_>, said: Notification) -> Tried {
    check_text("message", &said.message, MAX_TEXT_CHARACTERS)?;
    if !(0.0..=1.0).contains(&said.confidence) {
        return Err("confidence must be from 0 to 1.".into());
    }
    let (lowest, highest) = said.doubts.band();
    let confidence = said.confidence.clamp(lowest, highest);
    let adjusted_from = Some(said.confidence).filter(|given| !(lowest..=highest).contains(given));
    let (summary, paths, blocking) = (Some(said.message.clone()), said.paths.clone(), said.blocking);
    task.emit(Event::UserNotified(Box::new(Notification { confidence, adjusted_from, ..said })));
    Ok(match (blocking, adjusted_from) {
        (true, _) => Done::Asks(Card { summary, paths, ..Card::new(task.new_id(), CardKind::Question, task.now()) }),
        (false, Some(_)) => {
            Done::Said(format!("Sent. Your confidence did not fit your doubts, and is now {confidence}."))
        }
        (false, None) => Done::Said("Sent.".into()),
    })
}
