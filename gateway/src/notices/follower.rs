//! Follows the log, and queues the notices that its records call for.
//!
//! Notices are stored in one record with the cursor, so none is lost and none is queued twice.

use std::{convert::Infallible, time::Duration};

use deskhand_events::{
    Kind, Name, Record, RecordError, Refusal, StoredEvent,
    automation::{self, Automation},
    outbox::{CHECKPOINT_RECORDS, Command, MAX_NEWS, News, Notice, Outbox, Topic},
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
            match reader.read() {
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
    fn read(&mut self) -> Result<(), Refusal> {
        let (record, outbox) = (self.record, self.outbox);
        let stream = &record.header.stream;
        let is_heard = matches!(stream.kind, Kind::Task | Kind::Automation)
            && outbox.subscriptions.values().any(|subscription| subscription.project == stream.project);
        let is_telling = |event: &StoredEvent| TELLING_EVENTS.contains(&event.kind);
        if !is_heard || !record.stored_events().map_err(unreadable)?.iter().any(is_telling) {
            return Ok(());
        }
        if stream.kind == Kind::Task { self.read_task() } else { self.read_automation() }
    }

    fn read_task(&mut self) -> Result<(), Refusal> {
        let (desk, record) = (self.desk, self.record);
        let (task, at) = (desk.node.views().state::<Task>(&record.header.stream)?, record.header.at);
        let (spec, runner) = (&*task.spec, Some(&task.spec.runner));
        let has_bar = matches!(spec.purpose, Purpose::Goal | Purpose::Lead | Purpose::Container);
        let with_spend = |notice| {
            let bar = desk.node.views().bar(&task, Role::Viewer, desk.node.clock().now());
            bar.map(|bar| wording::with_spend(notice, &bar.credits))
        };
        for event in record.events::<Event>().map_err(unreadable)? {
            match event {
                Event::CardOpened { card, .. } => {
                    let [opened, reminder] = wording::card_and_reminder(spec, &card, at);
                    self.tell(Topic::CardOpened, runner, opened)?;
                    if task.cards.iter().any(|open| open.id == card.id) {
                        self.tell(Topic::CardOpened, runner, reminder)?;
                    }
                }
                // The reminder may be among the news that is not queued yet.
                Event::CardAnswered { card, .. } | Event::CardWithdrawn { card }
                    if !self.news.is_empty() || self.outbox.will_remind_of(card) =>
                {
                    self.news.push((record.sequence, News::CardClosed(card)));
                }
                Event::TaskEnded(ending) if has_bar => {
                    self.tell(Topic::TaskEnded, runner, with_spend(wording::ending(spec, &ending, at))?)?;
                }
                Event::TaskPaused(pause) if has_bar && pause.reason != PauseReason::Person => {
                    self.tell(Topic::TaskPaused, runner, with_spend(wording::pause(spec, &pause, at))?)?;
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
                self.tell(Topic::FiringSkipped, state.runner.as_ref(), notice)?;
            }
        }
        Ok(())
    }

    fn tell(&mut self, topic: Topic, runner: Option<&Name>, notice: Notice) -> Result<(), Refusal> {
        let mut subscriptions = Vec::new();
        for (id, subscription) in &self.outbox.subscriptions {
            let wants = subscription.project == self.record.header.stream.project
                && subscription.hears_after < self.record.sequence
                && subscription.terms.topics.contains(&topic)
                && (!subscription.terms.only_mine || runner == Some(&subscription.person));
            if wants && !subscription.knows(&notice) && has_access(self.desk, subscription)? {
                subscriptions.push(*id);
            }
        }
        if !subscriptions.is_empty() {
            self.news.push((self.record.sequence, News::Notice { notice: notice.into(), subscriptions }));
        }
        Ok(())
    }
}

fn unreadable(error: RecordError) -> Refusal {
    Refusal::invalid(error.to_string())
}
