//! Which of a task's events show in its session, and in what words.

use deskhand_events::{
    Id, Name,
    task::{
        Author, CallOutcome, CallPurpose, Card, CardKind, Event, Judgement, Outcome, PauseReason, Purpose, Role, Task,
        ToolStatus, Verdict,
    },
};

use super::MessageKind;

/// A message that an event stands for. [`text`] gives its words.
pub(super) struct Said {
    pub kind: MessageKind,
    /// Set if people already know the message by an id.
    pub id: Option<Id>,
    pub author: Author,
    pub to: Option<Name>,
    /// The task that a reply to it goes to.
    pub task: Id,
}

pub(super) fn said(task: &Task, event: &Event) -> Vec<Said> {
    let spec = &task.spec;
    let agent = || spec.agent.clone().map_or(Author::Runtime, Author::Agent);
    let by = |author, kind| Said { kind, id: None, author, to: None, task: spec.id };
    let speaks_here =
        matches!(spec.purpose, Purpose::Goal | Purpose::Lead | Purpose::Chat | Purpose::Query { may_look: true, .. });
    let is_member = |child| task.children.all.get(child).is_some_and(|child| child.request.role == Role::Member);
    let only = match event {
        Event::TaskStarted(first) if spec.takes_slot() => {
            Said { id: Some(spec.id), ..by(Author::Person(first.runner.clone()), MessageKind::Task) }
        }
        Event::CallSettled(call) if speaks_here && call.purpose == CallPurpose::Step => match &call.outcome {
            CallOutcome::Replied(reply) if !reply.text.trim().is_empty() => {
                by(Author::Agent(call.agent.clone()), MessageKind::Reply)
            }
            _ => return Vec::new(),
        },
        Event::TaskEnded(ending) if spec.takes_slot() && !ending.summary.is_empty() => {
            by(if ending.outcome == Outcome::Stopped { Author::Runtime } else { agent() }, MessageKind::Summary)
        }
        Event::UserNotified(_) => by(agent(), MessageKind::Notification),
        Event::CardOpened { card, .. } => Said { id: Some(card.id), ..by(agent(), MessageKind::Card) },
        Event::ChildAssigned(request) if request.role == Role::Member => {
            Said { to: Some(request.agent.clone()), ..by(agent(), MessageKind::Brief) }
        }
        Event::ChildReported { child, agent, .. } if is_member(child) => {
            by(Author::Agent(agent.clone()), MessageKind::Report)
        }
        Event::ReportsReviewed { verdicts } => {
            let to = |judgement: &Judgement| Some(judgement.member.clone());
            return verdicts
                .iter()
                .map(|judgement| Said { to: to(judgement), ..by(agent(), MessageKind::Verdict) })
                .collect();
        }
        Event::TurnEnded { detail: Some(_), .. } if speaks_here => by(Author::Runtime, MessageKind::Notice),
        Event::TaskPaused(pause) if speaks_here && pause.reason != PauseReason::Person => {
            by(Author::Runtime, MessageKind::Notice)
        }
        Event::ToolFinished(outcome) if outcome.status == ToolStatus::Unknown => {
            by(Author::Runtime, MessageKind::Notice)
        }
        _ => return Vec::new(),
    };
    vec![only]
}

/// The words of the event's message number `part`.
pub(super) fn text(event: Event, part: usize) -> Option<String> {
    Some(match event {
        Event::TaskStarted(spec) => spec.goal,
        Event::NoteQueued(note) => note.text,
        Event::CallSettled(call) => match call.outcome {
            CallOutcome::Replied(reply) if reply.truncated => format!("{}… [cut off]", reply.text.trim_end()),
            CallOutcome::Replied(reply) => reply.text,
            _ => return None,
        },
        Event::TaskEnded(ending) => ending.summary,
        Event::UserNotified(notification) => notification.message,
        Event::CardOpened { card, .. } => question(*card),
        Event::ChildAssigned(request) => request.brief,
        Event::ChildReported { report, .. } if report.outcome == Outcome::Done => report.summary,
        Event::ChildReported { report, .. } => format!("{}: {}", report.outcome.state().label(), report.summary),
        Event::ReportsReviewed { verdicts } => ruling(verdicts.get(part)?),
        Event::TurnEnded { detail, .. } => detail?,
        Event::TaskPaused(pause) => pause.detail,
        Event::ToolFinished(outcome) => {
            format!(
                "The outcome of {} is unknown: it was started, and may have taken effect. It will not run again.",
                outcome.tool
            )
        }
        _ => return None,
    })
}

fn question(card: Card) -> String {
    match (card.kind, card.tool) {
        (CardKind::Tool, Some(tool)) => format!("May I run {tool}?"),
        _ => card.summary.or(card.title).unwrap_or_else(|| "This needs your answer.".to_owned()),
    }
}

fn ruling(Judgement { member, verdict, feedback, .. }: &Judgement) -> String {
    let ruling = match verdict {
        Verdict::Accept => format!("Accepted the report of {member}."),
        Verdict::Revise => format!("Sent the report of {member} back."),
        Verdict::Drop => format!("Dropped the report of {member}."),
    };
    feedback.iter().fold(ruling, |ruling, feedback| format!("{ruling} {feedback}"))
}
