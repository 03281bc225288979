//! A note: published once and never changed, only followed by a new version, and told when it stops being true.

mod edition;
mod standing;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use chrono::{Months, TimeDelta};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

pub use self::{edition::*, standing::*};
use crate::{Aggregate, Code, Decision, Id, Kind, Name, Refusal, Stamp, StreamId, Time};

const FOLLOWED_FOR: Months = Months::new(24);
/// A source can change between a note's evaluation and its record, which only this first check would notice.
const FIRST_CHECK_AFTER: TimeDelta = TimeDelta::minutes(1);
const FIRST_RETRY_AFTER: TimeDelta = TimeDelta::minutes(5);
const LONGEST_RETRY_AFTER: TimeDelta = TimeDelta::days(7);
const MAX_REASON: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Note {
    /// Counts from 1.
    pub version: u32,
    pub latest: Option<Arc<Version>>,
    pub published_at: Time,
    /// What a rerun would have published. Nobody is shown it as a note.
    pub is_trial: bool,
    /// By the figure's index.
    pub changes: BTreeMap<usize, Change>,
    pub unchecked: BTreeMap<usize, String>,
    /// When the sources of the last recorded check were read.
    pub checked_at: Option<Time>,
    unchecked_since: Option<Time>,
    pub withdrawal: Option<Withdrawal>,
    /// Each figure's values that readers have been told of.
    told: BTreeSet<(usize, Decimal)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub edition: Edition,
    pub byline: Byline,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = NoteWithdrawal)]
pub struct Withdrawal {
    pub by: Name,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Publish(Arc<Version>),
    /// Publishes the next version, unless `after` names one that is no longer the latest.
    Revise {
        content: Arc<Version>,
        after: Option<u32>,
    },
    Try(Arc<Version>),
    /// `findings` leaves out the figures that are as published.
    Check {
        /// The note's revision before its sources were read. Clocks cannot tell which of two checks read later.
        after: u64,
        as_of: Time,
        findings: Vec<(usize, Finding)>,
    },
    Withdraw {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    NotePublished {
        version: u32,
        content: Arc<Version>,
    },
    NoteTried {
        content: Arc<Version>,
    },
    /// The whole standing from now on. `news` are the changed figures that nobody has been told of.
    NoteChecked {
        version: u32,
        as_of: Time,
        changes: Vec<(usize, Change)>,
        unchecked: Vec<(usize, String)>,
        news: Vec<usize>,
    },
    /// A task's `note_withdrawn` is about a message.
    NoteRetracted {
        version: u32,
        by: Name,
        reason: String,
    },
}

impl Note {
    pub fn stream(project: &Name, id: Id) -> StreamId {
        StreamId::new(project, Kind::Note, id)
    }

    /// Where a rerun keeps what it would have published.
    pub fn trial_of(rerun: Id) -> Id {
        Id::derive(format_args!("trial of {rerun}"))
    }

    pub fn published(&self, id: impl std::fmt::Display) -> Result<&Arc<Version>, Refusal> {
        self.latest.as_ref().filter(|_| !self.is_trial).ok_or_else(|| Self::unknown(id))
    }

    pub fn unknown(id: impl std::fmt::Display) -> Refusal {
        Refusal::not_found(format!("There is no note {id}. List the notes to see their ids."))
    }

    /// What a replay publishes was made from what was known at its clock, and belongs to that time.
    pub fn known_at(&self) -> Time {
        self.latest
            .as_ref()
            .filter(|latest| latest.byline.is_replay)
            .map_or(self.published_at, |latest| latest.edition.as_of)
    }

    pub fn state(&self) -> State {
        let withdrawn = self.withdrawal.iter().map(|_| State::Withdrawn);
        self.changes.values().map(|change| change.state).chain(withdrawn).max().unwrap_or_default()
    }

    pub fn followed_until(&self) -> Option<Time> {
        let is_followed = self.latest.is_some() && !self.is_trial && self.withdrawal.is_none();
        self.published_at.checked_add_months(FOLLOWED_FOR).filter(|_| is_followed)
    }

    /// When it is to be checked even if none of its sources is seen to change. Retries grow further apart.
    pub fn due(&self) -> Option<Time> {
        let due = match (self.checked_at, self.unchecked_since) {
            (None, _) if !self.latest.as_ref()?.edition.subjects().is_empty() => self.published_at + FIRST_CHECK_AFTER,
            (Some(last), Some(since)) => last + (last - since).clamp(FIRST_RETRY_AFTER, LONGEST_RETRY_AFTER),
            _ => return None,
        };
        (due < self.followed_until()?).then_some(due)
    }

    /// The event that these findings call for, if they tell anything.
    pub fn checked(&self, as_of: Time, findings: &[(usize, Finding)], now: Time) -> Option<Event> {
        self.followed_until()?;
        let (mut changes, mut unchecked, mut differs) = (Vec::new(), Vec::new(), false);
        for (figure, finding) in findings {
            let known = self.changes.get(figure);
            match finding {
                Finding::Changed(change) => {
                    let same = known.filter(|known| known.is_like(change));
                    differs |= same.is_none();
                    changes.push((*figure, same.unwrap_or(change).clone()));
                }
                Finding::Unchecked(why) => {
                    changes.extend(known.map(|known| (*figure, known.clone())));
                    unchecked.push((*figure, why.clone()));
                }
            }
        }
        differs |= changes.len() != self.changes.len() || !self.unchecked.keys().eq(unchecked.iter().map(|it| &it.0));
        let is_news = |(figure, change): &&(usize, Change)| !self.told.contains(&told_key(*figure, change));
        let news = changes.iter().filter(is_news).map(|(figure, _)| *figure).collect();
        let is_due = self.due().is_some_and(|due| due <= now);
        (differs || is_due).then_some(Event::NoteChecked { version: self.version, as_of, changes, unchecked, news })
    }
}

/// A figure goes out of date once, however many periods follow. Each new value of a restated one is news.
fn told_key(figure: usize, change: &Change) -> (usize, Decimal) {
    (figure, if change.state == State::Outdated { Decimal::MIN } else { change.value })
}

impl Event {
    /// The gravest state that it newly tells of.
    pub fn news(&self) -> Option<State> {
        match self {
            Self::NoteChecked { changes, news, .. } => {
                changes.iter().filter(|(figure, _)| news.contains(figure)).map(|(_, change)| change.state).max()
            }
            Self::NoteRetracted { .. } => Some(State::Withdrawn),
            Self::NotePublished { .. } | Self::NoteTried { .. } => None,
        }
    }
}

impl Aggregate for Note {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn decide(note: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        let (id, version) = (&note.stream().key, note.version);
        let event = match command {
            Command::Publish(content) => (version == 0).then_some(Event::NotePublished { version: 1, content }),
            Command::Revise { after: Some(after), .. } if after != version => {
                let detail =
                    format!("Version {version} has been published since version {after}. Read it, then publish again.");
                return Err(Refusal::new(Code::StaleRevision, detail));
            }
            Command::Revise { content, .. } => {
                let (old, new) = (&note.published(id)?.edition, &content.edition);
                let is_same = (&old.title, &old.text, &old.body.text) == (&new.title, &new.text, &new.body.text);
                // Sending the same note again tells its readers nothing.
                let is_repeat = is_same && note.state() == State::Current;
                (!is_repeat).then_some(Event::NotePublished { version: version + 1, content })
            }
            Command::Try(content) => Some(Event::NoteTried { content }),
            Command::Check { after, .. } if after + 1 != note.next_revision() => {
                return Err(Refusal::new(Code::StaleRevision, "The note changed during its check. Check it again."));
            }
            Command::Check { as_of, findings, .. } => note.checked(as_of, &findings, note.now()),
            Command::Withdraw { reason } => {
                note.published(id)?;
                Refusal::check_text("reason", &reason, MAX_REASON)?;
                let by = note
                    .by()
                    .person()
                    .cloned()
                    .ok_or_else(|| Refusal::forbidden("Only a person can withdraw a note."))?;
                match &note.withdrawal {
                    None => Some(Event::NoteRetracted { version, by, reason }),
                    Some(earlier) if earlier.reason == reason => None,
                    Some(earlier) => {
                        let detail =
                            format!("{} has withdrawn this note already. Its readers were told why.", earlier.by);
                        return Err(Refusal::new(Code::WrongState, detail));
                    }
                }
            }
        };
        event.into_iter().for_each(|event| note.emit(event));
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        let fresh = |version, content: &Arc<Version>| Self {
            version,
            latest: Some(content.clone()),
            published_at: stamp.at,
            ..Self::default()
        };
        match event {
            Event::NotePublished { version, content } => *self = fresh(*version, content),
            Event::NoteTried { content } => *self = Self { is_trial: true, ..fresh(1, content) },
            Event::NoteChecked { as_of, changes, unchecked, .. } => {
                self.told.extend(changes.iter().map(|(figure, change)| told_key(*figure, change)));
                self.changes = changes.iter().cloned().collect();
                self.unchecked = unchecked.iter().cloned().collect();
                self.unchecked_since = self.unchecked_since.or(Some(*as_of)).filter(|_| !unchecked.is_empty());
                self.checked_at = Some(*as_of);
            }
            Event::NoteRetracted { by, reason, .. } => {
                self.withdrawal = Some(Withdrawal { by: by.clone(), at: stamp.at, reason: reason.clone() });
            }
        }
    }
}
