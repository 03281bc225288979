//! Follows the log, and queues the notices that its records call for.
//!
//! Notices are stored in one record with the cursor, so none is lost and none is queued twice.

use std::{convert::Infallible, time::Duration};

use deskhand_events::{
    Id, Kind, Name, Record, RecordError, Refusal, StoredEvent,
    automation::{self, Automation},
    market::Ticker,
    note::{self, Note, State},
    outbox::{CHECKPOINT_RECORDS, Command, MAX_NEWS, News, Notice, NoticeKind, Outbox, Subscription, Topic},
    project::Role,
    task::{Event, PauseReason, Purpose, Task},
};

use super::{has_access, outbox_when, record, wording};
use crate::access::Desk;

/// Reading stops after the record that reaches this much news, until it is queued.
const NEWS_AT_ONCE: usize = 64;
/// Lets records gather, so that a busy log wakes the follower rarely.
const BREATH: Duration = Duration::from_millis(25);
const TELLING_EVENTS: [&str; 6] =
    ["card_opened", "card_answered", "card_withdrawn", "task_ended", "task_paused", "firing_decided"];

pub async fn run(desk: &Desk, log_at_start: u64) -> Result<Infallible, Refusal> {
    let mut follower = desk.node.views().follow(0);
    loop {
        let followed = outbox_when(desk, |outbox| !outbox.subscriptions.is_empty()).await?.followed;
        // A restore renumbers the records, so an older cursor points at nothing.
        let saved = if followed < desk.node.log().epoch_start() { log_at_start } else { followed };
        follower.seek(follower.reached().max(saved));
        let records = follower.next().await?;

        let outbox = super::outbox(desk)?;
        let mut news = Vec::new();
        for record in &records {
            let mut reader = Reader { desk, outbox: &outbox, record, news: &mut news };
            match reader.read().await {
                Err(refusal) if !refusal.will_pass() => {
                    tracing::error!(stream = %record.header.stream, "a record gives no notices: {refusal}");
                }
                outcome => outcome?,
            }
            if news.len() >= NEWS_AT_ONCE {
                follower.seek(record.sequence);
                break;
            }
        }
        news.truncate(MAX_NEWS);
        if !news.is_empty() || follower.reached().saturating_sub(outbox.followed) >= CHECKPOINT_RECORDS {
            record(desk, Command::Follow { through: follower.reached(), news }).await?;
        }
        if follower.is_caught_up() {
            tokio::time::sleep(BREATH).await;
        }
    }
}

/// Adds one record's news.
struct Reader<'a> {
    desk: &'a Desk,
    outbox: &'a Outbox,
    record: &'a Record,
    news: &'a mut Vec<(u64, News)>,
}

impl Reader<'_> {
    async fn read(&mut self) -> Result<(), Refusal> {
        let (record, outbox) = (self.record, self.outbox);
        let stream = &record.header.stream;
        let is_heard = matches!(stream.kind, Kind::Task | Kind::Automation | Kind::Note)
            && outbox.subscriptions.values().any(|subscription| subscription.project == stream.project);
        if is_heard && stream.kind == Kind::Note {
            return self.read_note().await;
        }
        let is_telling = |event: &StoredEvent| TELLING_EVENTS.contains(&event.kind);
        if !is_heard || !record.stored_events().map_err(unreadable)?.iter().any(is_telling) {
            return Ok(());
        }
        if stream.kind == Kind::Task { self.read_task() } else { self.read_automation() }
    }

    fn read_task(&mut self) -> Result<(), Refusal> {
        let (desk, record) = (self.desk, self.record);
        let (task, at) = (desk.node.views().state::<Task>(&record.header.stream)?, record.header.at);
        let spec = &*task.spec;
        if spec.rerun.is_some() || task.is_erased {
            return Ok(());
        }
        let tickers = Vec::from_iter(spec.firing().and_then(|firing| firing.ticker.as_ref()?.parse().ok()));
        let about =
            &About { person: Some(&spec.runner), automation: spec.firing().map(|firing| &firing.automation), tickers };
        let has_bar = matches!(spec.purpose, Purpose::Goal | Purpose::Lead | Purpose::Container);
        let with_spend = |notice| {
            let bar = desk.node.views().bar(&task, Role::Viewer, desk.node.clock().now());
            bar.map(|bar| wording::with_spend(notice, &bar.credits))
        };
        for event in record.events::<Event>().map_err(unreadable)? {
            match event {
                Event::CardOpened { card, .. } => {
                    let [opened, reminder] = wording::card_and_reminder(spec, &card, at);
                    self.tell(Topic::CardOpened, about, opened)?;
                    if task.cards.iter().any(|open| open.id == card.id) {
                        self.tell(Topic::CardOpened, about, reminder)?;
                    }
                }
                // The reminder may be among the news that is not queued yet.
                Event::CardAnswered { card, .. } | Event::CardWithdrawn { card }
                    if !self.news.is_empty() || self.outbox.will_remind_of(card) =>
                {
                    self.news.push((record.sequence, News::CardClosed(card)));
                }
                Event::TaskEnded(ending) if has_bar => {
                    self.tell(Topic::TaskEnded, about, with_spend(wording::ending(spec, &ending, at))?)?;
                }
                Event::TaskPaused(pause) if has_bar && pause.reason != PauseReason::Person => {
                    self.tell(Topic::TaskPaused, about, with_spend(wording::pause(spec, &pause, at))?)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_automation(&mut self) -> Result<(), Refusal> {
        let record = self.record;
        let (stream, at) = (&record.header.stream, record.header.at);
        let (state, mut told) = (self.desk.node.views().state::<Automation>(stream)?, Vec::new());
        for event in record.events::<automation::Event>().map_err(unreadable)? {
            if let automation::Event::FiringDecided(receipt) = event
                && !told.contains(&receipt.outcome)
                && let Some(notice) = wording::skipped_firing(stream, &receipt, at)
            {
                told.push(receipt.outcome);
                let tickers = Vec::from_iter(receipt.reason.ticker());
                let about = About { person: state.runner.as_ref(), automation: Some(&stream.key), tickers };
                self.tell(Topic::FiringSkipped, &about, notice)?;
            }
        }
        Ok(())
    }

    async fn read_note(&mut self) -> Result<(), Refusal> {
        let (views, header) = (self.desk.node.views(), &self.record.header);
        let id: Id = header.stream.key.parse().unwrap_or_default();
        for event in self.record.events::<note::Event>().map_err(unreadable)? {
            let version = match event {
                note::Event::NotePublished { version, .. } | note::Event::NoteRetracted { version, .. } => version,
                note::Event::NoteChecked { version, .. } if event.news() > Some(State::Outdated) => version,
                note::Event::NoteChecked { .. } | note::Event::NoteTried { .. } => continue,
            };
            let (note, news) = (views.note(&header.stream.project, id, Some(version)).await?, event.news());
            let readers = if version == 1 && news.is_none() { Vec::new() } else { self.readers(id).await? };
            self.tell_of_note(id, &note, news, &readers)?;
        }
        Ok(())
    }

    /// Those who were sent the note, or are about to be.
    async fn readers(&self, note: Id) -> Result<Vec<Id>, Refusal> {
        let mut readers = self.desk.node.views().note_readers(note).await?;
        for (_, news) in self.news.iter() {
            if let News::Notice { notice, subscriptions } = news
                && notice.note.is_some_and(|sent| sent.id == note)
            {
                readers.extend(subscriptions);
            }
        }
        Ok(readers)
    }

    /// Whoever has the note hears of its changes, whatever their terms are by now. `news` is `None` for a new version.
    fn tell_of_note(&mut self, id: Id, note: &Note, news: Option<State>, readers: &[Id]) -> Result<(), Refusal> {
        let latest = note.published(id)?;
        let (byline, tickers) = (&latest.byline, latest.edition.tickers());
        let about = About { person: byline.person.as_ref(), automation: byline.automation.as_ref(), tickers };
        let (mut new, mut told) = (Vec::new(), Vec::new());
        for (each, subscription) in &self.outbox.subscriptions {
            let wants = |topic| {
                Ok::<_, Refusal>(
                    self.wants(subscription, topic, &about)? && (subscription.terms.replays || !byline.is_replay),
                )
            };
            if readers.contains(each) {
                told.push(*each);
            } else if subscription.terms.topics.contains(&Topic::NotePublished) {
                new.extend((news.is_none() && wants(Topic::NotePublished)?).then_some(*each));
            } else if (news.is_some() || note.version > 1) && wants(Topic::NoteChanged)? {
                told.push(*each);
            }
        }
        for (kind, subscriptions) in [(NoticeKind::NotePublished, new), (NoticeKind::NoteChanged, told)] {
            self.add(wording::note(kind, id, note, latest, news, self.record.header.at), subscriptions);
        }
        Ok(())
    }

    fn wants(&self, subscription: &Subscription, topic: Topic, about: &About<'_>) -> Result<bool, Refusal> {
        let (terms, project) = (&subscription.terms, &subscription.project);
        let wants = *project == self.record.header.stream.project
            && subscription.hears_after < self.record.sequence
            && terms.topics.contains(&topic)
            && (!terms.only_mine || about.person == Some(&subscription.person))
            && terms.automation.as_ref().is_none_or(|automation| about.automation == Some(automation));
        if let Some(name) = terms.watchlist.as_ref().filter(|_| wants) {
            let project = self.desk.project(project)?;
            let is_listed =
                |ticker: &Ticker| project.watchlists.get(name).is_some_and(|list| list.contains(ticker.as_str()));
            if !about.tickers.iter().any(is_listed) {
                return Ok(false);
            }
        }
        Ok(wants && has_access(self.desk, subscription)?)
    }

    fn tell(&mut self, topic: Topic, about: &About<'_>, notice: Notice) -> Result<(), Refusal> {
        let mut subscriptions = Vec::new();
        for (id, subscription) in &self.outbox.subscriptions {
            if self.wants(subscription, topic, about)? && !subscription.knows(&notice) {
                subscriptions.push(*id);
            }
        }
        self.add(notice, subscriptions);
        Ok(())
    }

    fn add(&mut self, notice: Notice, subscriptions: Vec<Id>) {
        if !subscriptions.is_empty() {
            self.news.push((self.record.sequence, News::Notice { notice: notice.into(), subscriptions }));
        }
    }
}

/// What a subscription can be narrowed by.
struct About<'a> {
    person: Option<&'a Name>,
    automation: Option<&'a Name>,
    tickers: Vec<Ticker>,
}

fn unreadable(error: RecordError) -> Refusal {
    Refusal::invalid(error.to_string())
}
