//! The outbox's events, and the state that they fold into.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Notice, NoticeKind, Terms};
use crate::{Id, Kind, Name, Stamp, StreamId, Time, Wait};

const FINISHED_KEPT: usize = 20;
/// How long one notice of a series stands for those that follow.
const QUIET: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    /// A new subscription hears of the records that follow `log_end`.
    SubscriptionSaved {
        subscription: Id,
        project: Name,
        person: Name,
        terms: Terms,
        log_end: u64,
    },
    SubscriptionRemoved {
        subscription: Id,
    },
    /// Its endpoint wants no more, so what was waiting has failed.
    SubscriptionGone {
        subscription: Id,
    },
    SubscriptionRested {
        subscription: Id,
        until: Time,
    },
    /// Every record up to this one has had its notices queued. A restore leaves it below the log's new epoch.
    LogFollowed {
        sequence: u64,
    },
    NoticeQueued {
        notice: Arc<Notice>,
        to: Vec<Recipient>,
    },
    NoticeAttempted {
        subscription: Id,
        delivery: Id,
        error: Option<String>,
        retry_at: Option<Time>,
    },
    NoticeFinished {
        subscription: Id,
        delivery: Id,
        fate: Fate,
    },
    RemindersWithdrawn {
        card: Id,
    },
    AlarmCleared {
        subscription: Id,
        series: Id,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipient {
    pub subscription: Id,
    pub delivery: Id,
    /// `None` if the queue was full, and the notice is dropped.
    pub due: Option<Time>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outbox {
    /// Each is shared, so that a change copies only the one that it touches.
    pub subscriptions: BTreeMap<Id, Arc<Subscription>>,
    /// The sequence of the last record whose notices are queued.
    pub followed: u64,
    /// Of the last event, so that a watcher can wait for any change.
    pub revision: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscription {
    pub project: Name,
    /// Whoever last saved it, and whose access it acts with.
    pub person: Name,
    pub terms: Terms,
    /// The sequence of the last record from before it was made.
    pub hears_after: u64,
    pub is_gone: bool,
    /// Of the latest attempt.
    pub last_error: Option<String>,
    /// Oldest first.
    pub waiting: VecDeque<Delivery>,
    /// The latest few, without their text.
    pub finished: VecDeque<Delivery>,
    /// The series of the alarms that it was told of, and that still stand.
    pub alarms: BTreeSet<Id>,
    /// Until when each other series is kept quiet.
    quiet: BTreeMap<Id, Time>,
    rest: Wait,
}

/// One notice on its way to one subscriber.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    /// The same in every attempt.
    pub id: Id,
    /// Of the event that queued it.
    pub revision: u64,
    pub notice: Arc<Notice>,
    pub queued_at: Time,
    wait: Wait,
    pub attempts: usize,
    pub error: Option<String>,
    pub fate: Fate,
    pub finished_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = NoticeFate)]
pub enum Fate {
    Waiting,
    Sent,
    Failed,
    /// The subscriber has lost access.
    Withheld,
    /// The queue was full.
    Dropped,
}

impl Outbox {
    pub fn stream() -> StreamId {
        StreamId::new(&StreamId::workspace_scope(), Kind::Outbox, Name::fixed("main"))
    }

    pub(super) fn fold(&mut self, event: &Event, stamp: &Stamp<'_>) {
        self.revision = stamp.revision;
        match event {
            Event::SubscriptionSaved { subscription, project, person, terms, log_end } => {
                if self.subscriptions.is_empty() {
                    self.followed = self.followed.max(*log_end);
                }
                let new = || Arc::new(Subscription::new(project, person, terms, *log_end));
                let saved = Arc::make_mut(self.subscriptions.entry(*subscription).or_insert_with(new));
                (saved.person, saved.terms) = (person.clone(), terms.clone());
                (saved.is_gone, saved.last_error, saved.rest) = (false, None, Wait::default());
            }
            Event::SubscriptionRemoved { subscription } => drop(self.subscriptions.remove(subscription)),
            Event::SubscriptionGone { subscription } => self.change(subscription, |subscription| {
                subscription.is_gone = true;
                while let Some(delivery) = subscription.waiting.pop_front() {
                    subscription.finish(delivery, Fate::Failed, stamp.at);
                }
            }),
            Event::SubscriptionRested { subscription, until } => {
                self.change(subscription, |subscription| subscription.rest = Wait { since: stamp.at, until: *until });
            }
            Event::LogFollowed { sequence } => self.followed = *sequence,
            Event::NoticeQueued { notice, to } => {
                for recipient in to {
                    self.change(&recipient.subscription, |subscription| subscription.queue(notice, recipient, stamp));
                }
            }
            Event::NoticeAttempted { subscription, delivery, error, retry_at } => {
                self.change(subscription, |subscription| {
                    subscription.last_error.clone_from(error);
                    if let Some(delivery) = subscription.waiting.iter_mut().find(|waiting| waiting.id == *delivery) {
                        delivery.attempts += 1;
                        delivery.error.clone_from(error);
                        delivery.wait = retry_at.map_or(delivery.wait, |until| Wait { since: stamp.at, until });
                    }
                });
            }
            Event::NoticeFinished { subscription, delivery, fate } => self.change(subscription, |subscription| {
                if let Some(delivery) = subscription.take(*delivery) {
                    subscription.finish(delivery, *fate, stamp.at);
                }
            }),
            Event::RemindersWithdrawn { card } => {
                for subscription in self.subscriptions.values_mut().filter(|each| each.will_remind_of(*card)) {
                    Arc::make_mut(subscription).waiting.retain(|delivery| !delivery.reminds_of(*card));
                }
            }
            Event::AlarmCleared { subscription, series } => self.change(subscription, |subscription| {
                subscription.alarms.remove(series);
            }),
        }
    }

    fn change(&mut self, subscription: &Id, change: impl FnOnce(&mut Subscription)) {
        if let Some(subscription) = self.subscriptions.get_mut(subscription) {
            change(Arc::make_mut(subscription));
        }
    }
}

impl Delivery {
    fn reminds_of(&self, card: Id) -> bool {
        self.notice.kind == NoticeKind::CardReminder && self.notice.card == Some(card)
    }
}

impl Subscription {
    fn new(project: &Name, person: &Name, terms: &Terms, hears_after: u64) -> Self {
        Self {
            project: project.clone(),
            person: person.clone(),
            terms: terms.clone(),
            hears_after,
            is_gone: false,
            last_error: None,
            waiting: VecDeque::new(),
            finished: VecDeque::new(),
            alarms: BTreeSet::new(),
            quiet: BTreeMap::new(),
            rest: Wait::default(),
        }
    }

    /// When the delivery may be attempted. A test does not wait for a rest to end, as a person is waiting for it.
    pub fn due(&self, delivery: &Delivery, now: Time) -> Time {
        let own = delivery.wait.end(now);
        if delivery.notice.kind == NoticeKind::Test { own } else { own.max(self.rest.end(now)) }
    }

    /// The delivery whose turn comes first.
    pub fn next(&self, now: Time) -> Option<&Delivery> {
        self.waiting.iter().min_by_key(|delivery| (delivery.notice.kind != NoticeKind::Test, self.due(delivery, now)))
    }

    pub fn deliveries(&self) -> impl Iterator<Item = &Delivery> {
        self.waiting.iter().chain(&self.finished)
    }

    pub(super) fn will_remind_of(&self, card: Id) -> bool {
        self.waiting.iter().any(|delivery| delivery.reminds_of(card))
    }

    /// Whether it has had a notice that stands for this one.
    pub fn knows(&self, notice: &Notice) -> bool {
        let is_quiet = |series: &Id| self.quiet.get(series).is_some_and(|until| notice.at < *until);
        notice.series.is_some_and(|series| self.alarms.contains(&series) || is_quiet(&series))
    }

    fn queue(&mut self, notice: &Arc<Notice>, recipient: &Recipient, stamp: &Stamp<'_>) {
        match notice.series {
            Some(series) if notice.is_alarm() => self.alarms.extend([series]),
            Some(series) => {
                self.quiet.retain(|_, until| *until > notice.at);
                self.quiet.insert(series, notice.at + QUIET);
            }
            None => {}
        }
        let delivery = Delivery {
            id: recipient.delivery,
            revision: stamp.revision,
            notice: notice.clone(),
            queued_at: stamp.at,
            wait: Wait { since: stamp.at, until: recipient.due.unwrap_or(stamp.at) },
            attempts: 0,
            error: None,
            fate: Fate::Waiting,
            finished_at: None,
        };
        match recipient.due {
            Some(_) => self.waiting.push_back(delivery),
            None => self.finish(delivery, Fate::Dropped, stamp.at),
        }
    }

    fn take(&mut self, id: Id) -> Option<Delivery> {
        self.waiting.remove(self.waiting.iter().position(|delivery| delivery.id == id)?)
    }

    fn finish(&mut self, mut delivery: Delivery, fate: Fate, at: Time) {
        Arc::make_mut(&mut delivery.notice).text = String::new();
        self.finished.push_back(Delivery { fate, finished_at: Some(at), ..delivery });
        if self.finished.len() > FINISHED_KEPT {
            self.finished.pop_front();
        }
    }
}
