//! The outbox: who has subscribed to notices, and what is on its way to them. The workspace has one.

mod state;
mod terms;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::Code;

pub use self::{
    state::{Delivery, Event, Fate, Outbox, Recipient, Subscription},
    terms::{Destination, NoteVersion, Notice, NoticeKind, Scope, Terms, Topic, every_topic},
};
use crate::{Aggregate, Decision, Id, Name, Record, Refusal, Stamp, Time, shorten};

const MAX_SUBSCRIPTIONS: usize = 500;
/// The most news in one command. Each piece makes one event at most, and the cursor one more.
pub const MAX_NEWS: usize = Record::MAX_EVENTS - 1;
/// With nothing to queue, the cursor is stored only once it is this many records behind.
pub const CHECKPOINT_RECORDS: u64 = 10_000;
const MAX_SUBSCRIPTIONS_EACH: usize = 20;
const MAX_WAITING_EACH: usize = 1000;
const MAX_WAITING: usize = 5000;
/// The room that a subscription keeps, however many notices wait for the others.
const RESERVED_EACH: usize = 10;
/// Any further alarms are taken up by the next look.
const MAX_ALARMS_AT_ONCE: usize = 400;
const MAX_ERROR_CHARACTERS: usize = 300;
const HOUR: i64 = 3600;
const BACK_OFF_SECONDS: [i64; 10] = [5, 60, 300, 1800, 2 * HOUR, 5 * HOUR, 10 * HOUR, 14 * HOUR, 20 * HOUR, 24 * HOUR];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Subscribe {
        subscription: Id,
        project: Name,
        person: Name,
        terms: Terms,
        log_end: u64,
    },
    Amend {
        subscription: Id,
        person: Name,
        terms: Terms,
    },
    Unsubscribe {
        subscription: Id,
    },
    Test {
        subscription: Id,
        delivery: Id,
    },
    /// What the log holds up to the record `through`, each piece with its own record's sequence.
    Follow {
        through: u64,
        news: Vec<(u64, News)>,
    },
    /// Forgets the reminders of a card that has closed.
    Withdraw {
        card: Id,
    },
    /// Every alarm that stands for this subscription now.
    Observe {
        subscription: Id,
        alarms: Vec<Arc<Notice>>,
    },
    /// `attempts` is the number made before this one, which makes a repeat of the command harmless.
    Settle {
        subscription: Id,
        delivery: Id,
        attempts: usize,
        attempt: Attempt,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Notice { notice: Arc<Notice>, subscriptions: Vec<Id> },
    CardClosed(Id),
}

/// What came of trying to send a notice.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attempt {
    Sent,
    /// It may work later.
    Failed(String),
    /// The receiver wants nothing at all for a while.
    Throttled {
        error: String,
        seconds: u32,
    },
    /// This notice will never be taken.
    Refused(String),
    /// No notice will ever be taken.
    Gone(String),
    /// The subscriber has lost access, so nothing was tried.
    Withheld,
}

type Deciding<'a> = Decision<'a, Outbox>;

impl Aggregate for Outbox {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn decide(outbox: &mut Deciding<'_>, command: Command, (): &()) -> Result<(), Refusal> {
        match command {
            Command::Subscribe { subscription, project, person, terms, log_end } => {
                terms.check()?;
                outbox.check_room(&project, &person)?;
                outbox.emit(Event::SubscriptionSaved { subscription, project, person, terms, log_end });
            }
            Command::Amend { subscription, person, terms } => {
                let old = outbox.subscription(subscription)?;
                if old.terms.scope != terms.scope {
                    return Err(Refusal::invalid("scope cannot be changed. Keep it, or make a new subscription."));
                }
                terms.check()?;
                let (project, log_end) = (old.project.clone(), old.hears_after);
                outbox.emit(Event::SubscriptionSaved { subscription, project, person, terms, log_end });
            }
            Command::Unsubscribe { subscription } => {
                if outbox.subscriptions.contains_key(&subscription) {
                    outbox.emit(Event::SubscriptionRemoved { subscription });
                }
            }
            Command::Test { subscription, delivery } => test(outbox, subscription, delivery)?,
            Command::Follow { through, news } => follow(outbox, through, news),
            Command::Withdraw { card } => withdraw(outbox, card),
            Command::Observe { subscription, alarms } => observe(outbox, subscription, alarms),
            Command::Settle { subscription, delivery, attempts, attempt } => {
                settle(outbox, subscription, delivery, attempts, attempt);
            }
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        self.fold(event, stamp);
    }
}

impl Outbox {
    pub fn subscription(&self, id: Id) -> Result<&Subscription, Refusal> {
        self.subscriptions.get(&id).map(Arc::as_ref).ok_or_else(|| Self::unknown(id))
    }

    pub fn unknown(id: Id) -> Refusal {
        Refusal::not_found(format!("There is no subscription {id}. List the subscriptions to see their ids."))
    }

    pub fn will_remind_of(&self, card: Id) -> bool {
        self.subscriptions.values().any(|subscription| subscription.will_remind_of(card))
    }

    fn check_room(&self, project: &Name, person: &Name) -> Result<(), Refusal> {
        let own = self.subscriptions.values().filter(|each| each.project == *project && each.person == *person);
        let limit = if own.count() >= MAX_SUBSCRIPTIONS_EACH {
            format!("A person can have at most {MAX_SUBSCRIPTIONS_EACH} subscriptions in a project")
        } else if self.subscriptions.len() >= MAX_SUBSCRIPTIONS {
            format!("A workspace can have at most {MAX_SUBSCRIPTIONS} subscriptions")
        } else {
            return Ok(());
        };
        Err(Refusal::new(Code::Limit, format!("{limit}. Remove one first.")))
    }
}

fn test(outbox: &mut Deciding<'_>, subscription: Id, delivery: Id) -> Result<(), Refusal> {
    if outbox.subscription(subscription)?.waiting.iter().any(|waiting| waiting.notice.kind == NoticeKind::Test) {
        return Err(Refusal::too_many("A test is already on its way. Wait for it to end."));
    }
    let text = "Notices of this subscription will arrive like this one.";
    let notice = Notice::new(NoticeKind::Test, outbox.now(), "A test from Deskhand".into(), text.into());
    let to = vec![Recipient { subscription, delivery, due: Some(outbox.now()) }];
    outbox.emit(Event::NoticeQueued { notice: notice.into(), to });
    Ok(())
}

fn follow(outbox: &mut Deciding<'_>, through: u64, news: Vec<(u64, News)>) {
    let followed = outbox.followed;
    // Whatever is at or before the cursor was queued already, perhaps by another node.
    for (_, news) in news.into_iter().filter(|(sequence, _)| *sequence > followed) {
        match news {
            News::Notice { notice, subscriptions } => queue(outbox, notice, &subscriptions),
            News::CardClosed(card) => withdraw(outbox, card),
        }
    }
    let is_far_behind = !outbox.subscriptions.is_empty() && through.saturating_sub(followed) >= CHECKPOINT_RECORDS;
    if is_far_behind || !outbox.events().is_empty() {
        outbox.emit(Event::LogFollowed { sequence: through });
    }
}

fn withdraw(outbox: &mut Deciding<'_>, card: Id) {
    if outbox.will_remind_of(card) {
        outbox.emit(Event::RemindersWithdrawn { card });
    }
}

fn observe(outbox: &mut Deciding<'_>, subscription: Id, alarms: Vec<Arc<Notice>>) {
    let Some(before) = outbox.subscriptions.get(&subscription).cloned() else { return };
    let has_cleared = |series: &&Id| !alarms.iter().any(|alarm| alarm.series == Some(**series));
    for series in before.alarms.iter().filter(has_cleared).take(MAX_ALARMS_AT_ONCE) {
        outbox.emit(Event::AlarmCleared { subscription, series: *series });
    }
    for alarm in alarms.into_iter().filter(|alarm| !before.knows(alarm)).take(MAX_ALARMS_AT_ONCE) {
        queue(outbox, alarm, &[subscription]);
    }
}

fn queue(outbox: &mut Deciding<'_>, notice: Arc<Notice>, subscriptions: &[Id]) {
    let waiting: usize = outbox.subscriptions.values().map(|subscription| subscription.waiting.len()).sum();
    let room = if waiting < MAX_WAITING { MAX_WAITING_EACH } else { RESERVED_EACH };
    let recipient = |id: &Id| {
        let subscription = outbox.subscriptions.get(id).filter(|each| !each.is_gone && !each.knows(&notice))?;
        let due = match notice.kind {
            NoticeKind::CardReminder => notice.at + TimeDelta::minutes(subscription.terms.remind_after_minutes?.into()),
            _ => outbox.now(),
        };
        // With the time in it, a restored log that reaches this revision again gives a different id.
        let delivery = Id::derive(format_args!("{}/{}/{id}", outbox.new_id(), outbox.now()));
        Some(Recipient { subscription: *id, delivery, due: (subscription.waiting.len() < room).then_some(due) })
    };
    let to: Vec<_> = subscriptions.iter().filter_map(recipient).collect();
    if !to.is_empty() {
        outbox.emit(Event::NoticeQueued { notice, to });
    }
}

fn settle(outbox: &mut Deciding<'_>, subscription: Id, delivery: Id, attempts: usize, attempt: Attempt) {
    let mut waiting = outbox.subscriptions.get(&subscription).into_iter().flat_map(|each| &each.waiting);
    let Some(found) = waiting.find(|each| each.id == delivery && each.attempts == attempts) else { return };
    let back_off = BACK_OFF_SECONDS.get(attempts).filter(|_| found.notice.kind != NoticeKind::Test);
    let now = outbox.now();
    let again: Option<Time> = back_off.map(|seconds| now + TimeDelta::seconds(*seconds));

    let (error, retry_at, aftermath) = match attempt {
        Attempt::Withheld => {
            return outbox.emit(Event::NoticeFinished { subscription, delivery, fate: Fate::Withheld });
        }
        Attempt::Sent => (None, None, None),
        Attempt::Failed(error) => (Some(error), again, None),
        Attempt::Refused(error) => (Some(error), None, None),
        Attempt::Gone(error) => (Some(error), None, Some(Event::SubscriptionGone { subscription })),
        Attempt::Throttled { error, seconds } => {
            let until = now + TimeDelta::seconds(i64::from(seconds).min(HOUR));
            (Some(error), again, Some(Event::SubscriptionRested { subscription, until }))
        }
    };
    let fate = if error.is_none() { Fate::Sent } else { Fate::Failed };
    let error = error.map(|error| shorten(&error, MAX_ERROR_CHARACTERS));
    outbox.emit(Event::NoticeAttempted { subscription, delivery, error, retry_at });
    if retry_at.is_none() {
        outbox.emit(Event::NoticeFinished { subscription, delivery, fate });
    }
    if let Some(event) = aftermath {
        outbox.emit(event);
    }
}
