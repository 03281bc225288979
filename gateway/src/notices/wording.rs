//! What each notice says, and where it links to.

use deskhand_events::{
    Id, Name, StreamId, Time,
    automation::{Outcome, Receipt},
    meter::Cap,
    note::{Note, State, Version},
    outbox::{NoteVersion, Notice, NoticeKind},
    shorten,
    task::{Card, CardKind, Ending, Pause, Spec},
};
use deskhand_io::text::{brief, plain};
use deskhand_market::FeedHealth;
use deskhand_notes::page;
use deskhand_projections::{spending, tasks::BarCredits};

const MAX_TITLE_CHARACTERS: usize = 160;
const MAX_TEXT_CHARACTERS: usize = 1000;

/// Every notice is made here, so no title has a line break, and no text a control character.
fn notice(kind: NoticeKind, at: Time, title: &str, text: &str) -> Notice {
    Notice::new(kind, at, brief(title, MAX_TITLE_CHARACTERS), plain(&shorten(text.trim(), MAX_TEXT_CHARACTERS - 1)))
}

fn about_task(kind: NoticeKind, at: Time, label: &str, spec: &Spec, text: &str) -> Notice {
    // A chat has no goal.
    let subject = if spec.goal.trim().is_empty() { spec.host.key.as_str() } else { spec.goal.as_str() };
    Notice { task: Some(spec.id), ..notice(kind, at, &format!("{label}: {subject}"), text) }
}

/// A tool's arguments are left out: they are to be read in full where the card is answered.
pub fn card_and_reminder(spec: &Spec, card: &Card, at: Time) -> [Notice; 2] {
    let who = spec.agent.as_deref().unwrap_or("The task");
    let asks = match card.kind {
        CardKind::Tool => format!("{who} asks to run {}.", card.tool.as_deref().unwrap_or("a tool")),
        CardKind::SignOff => format!("{who} asks for your sign-off."),
        CardKind::Question => format!("{who} has a question."),
        CardKind::Plan => format!("{who} has a plan to approve."),
        CardKind::Review => format!("{who} asks for a review."),
    };
    let lines = [Some(asks.as_str()), card.title.as_deref(), card.summary.as_deref()];
    let text = lines.into_iter().flatten().collect::<Vec<_>>().join("\n");
    [(NoticeKind::CardOpened, "Waiting for you"), (NoticeKind::CardReminder, "Still waiting for you")]
        .map(|(kind, label)| Notice { card: Some(card.id), ..about_task(kind, at, label, spec, &text) })
}

pub fn with_spend(notice: Notice, credits: &BarCredits) -> Notice {
    Notice { spend: Some(spending::against(credits.spent, credits.budget)), ..notice }
}

/// Deskhand's own words, which go above the text.
pub fn heading(notice: &Notice) -> String {
    notice.spend.iter().fold(notice.title.clone(), |title, spend| format!("{title}\nSpent: {spend}"))
}

pub fn ending(spec: &Spec, ending: &Ending, at: Time) -> Notice {
    about_task(NoticeKind::TaskEnded, at, ending.outcome.state().label(), spec, &ending.summary)
}

pub fn pause(spec: &Spec, pause: &Pause, at: Time) -> Notice {
    about_task(NoticeKind::TaskPaused, at, "Paused", spec, &pause.detail)
}

/// `None` unless work that someone expected was left undone.
pub fn skipped_firing(automation: &StreamId, receipt: &Receipt, at: Time) -> Option<Notice> {
    let cause = match receipt.outcome {
        Outcome::Fired | Outcome::Queued | Outcome::Off | Outcome::Duplicate => return None,
        Outcome::Busy => "its target was busy",
        Outcome::DailyCap => "it reached its daily cap",
        Outcome::Late => "it was too late",
        Outcome::AccessLost => "its runner has lost access",
        Outcome::TargetGone => "its target is gone",
    };
    let title = format!("{} skipped a firing: {cause}", automation.key);
    let text = format!("{}\n{}", receipt.reason.describe(), receipt.detail);
    let series = Some(Id::derive(format_args!("{automation} {}", receipt.outcome.as_str())));
    let automation = Some(automation.key.clone());
    Some(Notice { automation, series, ..notice(NoticeKind::FiringSkipped, at, &title, &text) })
}

/// Its text only says what has changed. The note itself is added when it is sent.
pub fn note(kind: NoticeKind, id: Id, note: &Note, latest: &Version, news: Option<State>, at: Time) -> Notice {
    let label = match news {
        _ if kind == NoticeKind::NotePublished => "",
        None => "New version: ",
        Some(State::Withdrawn) => "Withdrawn: ",
        Some(State::Tripped) => "Watch tripped: ",
        Some(_) => "Restated: ",
    };
    let changes =
        page::verdict(note).into_iter().chain(page::changes(note, &latest.edition)).filter(|_| news.is_some());
    let notice = notice(kind, at, &format!("{label}{}", latest.edition.title), &Vec::from_iter(changes).join("\n"));
    let (task, automation) = (latest.byline.task, latest.byline.automation.clone());
    Notice { note: Some(NoteVersion { id, version: note.version }), task, automation, ..notice }
}

pub fn silent_feed(feed: &FeedHealth, at: Time) -> Notice {
    let title = format!("The feed {} is silent", feed.name);
    let text = format!("Triggers that need it cannot fire.\n{}", feed.detail.as_deref().unwrap_or_default());
    let series = Some(Id::derive(format_args!("feed {}", feed.name)));
    Notice { series, ..notice(NoticeKind::FeedSilent, at, &title, &text) }
}

pub fn near_cap(cap: &Cap, used: f64, limit: u64, at: Time) -> Notice {
    let (whose, automation) = match cap {
        Cap::DailyRequests => ("The workspace's daily cap".into(), None),
        Cap::WorkspaceMonth => ("The workspace's monthly cap".into(), None),
        Cap::ProjectMonth { project } => (format!("The monthly cap of project {project}"), None),
        Cap::AutomationMonth { automation, .. } => {
            (format!("The monthly cap of automation {automation}"), Some(automation.clone()))
        }
    };
    let period = cap.measure().period(at);
    let used = match cap {
        Cap::DailyRequests => format!("{used:.0} of {limit} requests"),
        _ => spending::against(used, Some(limit)),
    };
    let text = format!("{used} are used in {period}. Tasks pause at the cap.");
    let series = Some(Id::derive(format_args!("{} {period} {limit}", cap.stream())));
    Notice { automation, series, ..notice(NoticeKind::CapNear, at, &format!("{whose} is near"), &text) }
}

/// The console's page on which to act.
pub fn link(url: &str, project: &Name, notice: &Notice) -> String {
    let page = match notice.kind {
        NoticeKind::CardOpened | NoticeKind::CardReminder | NoticeKind::Test => "inbox".into(),
        NoticeKind::TaskEnded | NoticeKind::TaskPaused => format!("tasks/{}", notice.task.unwrap_or_default()),
        NoticeKind::FiringSkipped => format!("automations/{}", notice.automation.as_deref().unwrap_or_default()),
        NoticeKind::NotePublished | NoticeKind::NoteChanged => {
            format!("notes/{}", notice.note.map(|note| note.id).unwrap_or_default())
        }
        NoticeKind::FeedSilent => "operations".into(),
        NoticeKind::CapNear => "settings/caps".into(),
    };
    format!("{url}/#/{project}/{page}")
}
