//! Keeps one Slack channel in step with the channel that it is bound to.
//!
//! Each pass compares the views with the ledger and makes up the difference, so it can be cut short at any point.

use std::{collections::VecDeque, convert::Infallible, rc::Rc, time::Duration};

use deskhand_actors::Committed;
use deskhand_events::{
    Id, Refusal, StreamId,
    project::Role,
    session::Session,
    task::{Action, Task},
};
use deskhand_io::BackOff;
use deskhand_projections::{
    sessions::{Message, MessageFilter, MessageKind, SpeakerKind},
    tasks::{Bar, BarCard},
};
use tokio::{sync::Notify, time::sleep};

use super::{
    bindings::Binding,
    blocks::{self, Content},
    ledger::{Attempt, Ledger, Mark, Shown, ShownCard, Store, Via},
    web::{Posted, SlackError, Web},
};
use crate::access::Desk;

/// After a long outage, older messages are left to the console.
const MAX_BACKLOG: usize = 500;
const PAGE: usize = 20;
/// Cards and bars get their turn after this many.
const MESSAGES_IN_A_PASS: usize = 5;
const MAX_TASKS_SHOWN: usize = 20;
/// Lets a burst of records make one pass.
const REST: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(60);

struct Mirror<'a> {
    desk: &'a Desk,
    web: &'a Web,
    binding: &'a Binding,
    store: Store<'a>,
    ledger: Ledger,
    saved: Ledger,
    revision: u64,
    backlog: VecDeque<Message>,
}

pub(super) async fn run(desk: &Desk, web: &Web, binding: Binding, wake: Rc<Notify>) {
    let mut back_off = BackOff::new(FIRST_RETRY, LAST_RETRY);
    loop {
        let Err(refusal) = keep_up(desk, web, &binding, &wake, &mut back_off).await;
        tracing::warn!("Slack channel {} is behind: {refusal}", binding.slack_channel);
        sleep(back_off.pause()).await;
    }
}

/// After a failure it starts again from what is stored, just as after a crash.
async fn keep_up(
    desk: &Desk,
    web: &Web,
    binding: &Binding,
    wake: &Notify,
    back_off: &mut BackOff,
) -> Result<Infallible, Refusal> {
    let store = Store { desk, channel: &binding.slack_channel };
    let (saved, revision) = store.ledger().await?;
    // The views must have every message that the ledger knows of.
    desk.node.views().caught_up().await?;
    let mut mirror =
        Mirror { desk, web, binding, store, ledger: saved.clone(), saved, revision, backlog: VecDeque::new() };
    loop {
        mirror.pass().await?;
        back_off.reset();
        if mirror.backlog.is_empty() {
            wake.notified().await;
            sleep(REST).await;
        }
    }
}

impl Mirror<'_> {
    async fn pass(&mut self) -> Result<(), Refusal> {
        if self.backlog.is_empty() {
            self.backlog = self.unseen_messages().await?;
        }
        for _ in 0..MESSAGES_IN_A_PASS {
            let Some(message) = self.backlog.pop_front() else { break };
            self.pass_on(&message).await?;
            self.ledger.last = Some(Mark { id: message.id, at: message.at });
        }
        // A task can be live with no new message: it was revived, or was running before the binding.
        let holder = self.desk.node.views().state::<Session>(&self.binding.session)?.slot.holder;
        if let Some(holder) = holder.filter(|_| self.backlog.is_empty())
            && self.task(holder)?.is_live()
        {
            self.show_bar(holder).await?;
        }
        self.save().await?;

        let mut index = 0;
        while index < self.ledger.shown.len() {
            if self.refresh(index).await? {
                index += 1;
            } else {
                self.ledger.shown.remove(index);
            }
        }
        if self.backlog.is_empty() {
            // All that is owed has been posted, so what is still in doubt is no longer wanted.
            self.ledger.in_doubt.clear();
        }
        self.save().await
    }

    async fn unseen_messages(&self) -> Result<VecDeque<Message>, Refusal> {
        let (views, filter) =
            (self.desk.node.views(), MessageFilter { newest_first: true, ..MessageFilter::default() });
        let (last, mut unseen, mut cursor) = (self.ledger.last, VecDeque::new(), None);
        'search: loop {
            // Most passes find nothing new, and one message is enough to tell.
            let limit = if cursor.is_none() { 1 } else { PAGE };
            let page = views.messages(&self.binding.session, filter, cursor, limit).await?;
            for message in page.items {
                if last.is_some_and(|last| message.id == last.id) {
                    return Ok(unseen);
                } else if message.position < self.binding.since || unseen.len() == MAX_BACKLOG {
                    break 'search;
                }
                unseen.push_front(message);
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        // Times count only if the last message cannot be found, since a clock may have been wrong.
        if let Some(last) = last
            && views.message(&self.binding.session.project, last.id).await?.is_none()
        {
            unseen.retain(|message| message.at > last.at);
        }
        Ok(unseen)
    }

    async fn pass_on(&mut self, message: &Message) -> Result<(), Refusal> {
        let via = message.post.as_ref().and_then(|post| Via::parse(post.via.as_deref()?));
        let via = via.filter(|via| via.channel == self.binding.slack_channel);
        let is_from_person = message.from.author_kind == SpeakerKind::Person;
        if is_from_person && message.kind != MessageKind::Task && (via.is_some() || message.task.is_none()) {
            self.ledger.asked_at = via.clone();
        }
        if is_from_person && via.is_some() {
            return Ok(());
        }

        let root = message.task.or(message.chat).map(|task| self.task(self.task(task)?.spec.root())).transpose()?;
        let has_bar = |task: &&Committed<Task>| task.exists() && (task.spec.takes_slot() || task.spec.is_container());
        let thread = match root.as_ref().filter(has_bar) {
            Some(task) => self.show_bar(task.spec.id).await?,
            // An answer goes back to where the question was typed, and only there.
            None => match via.or_else(|| self.ledger.asked_at.clone().filter(|_| root.is_some())) {
                Some(asked_at) => asked_at.thread,
                None => return Ok(()),
            },
        };
        match (message.kind, root) {
            (MessageKind::Task, _) => {}
            (MessageKind::Card, Some(root)) if self.shown(root.spec.id).is_none() => {
                let shown = Shown { task: root.spec.id, thread, has_bar: false, digest: None, cards: Vec::new() };
                self.ledger.shown.push(shown);
            }
            (MessageKind::Card, _) => {}
            _ => _ = self.post_or_skip(message.id, thread.as_deref(), &blocks::message(message)).await?,
        }
        Ok(())
    }

    /// Posts the task's bar unless it has one, and gives its thread.
    async fn show_bar(&mut self, task: Id) -> Result<Option<String>, Refusal> {
        if let Some(shown) = self.shown(task) {
            return Ok(shown.thread.clone());
        }
        let (mut thread, mut digest) = (self.store.bar_of(task).await?, None);
        if thread.is_none() {
            let content = blocks::bar(&self.bar(task)?, &[], &self.desk.url);
            // An earlier attempt may have posted it, as it was then.
            digest = (!self.ledger.in_doubt.contains_key(&task)).then(|| content.digest());
            let ts = self.post_in_channel(task, &content).await?.ts;
            self.store.save_bar(task, &ts).await?;
            thread = Some(ts);
        }
        self.ledger.shown.push(Shown { task, thread: thread.clone(), has_bar: true, digest, cards: Vec::new() });
        Ok(thread)
    }

    /// The task waits for a card, so one that its thread does not take goes to the channel itself.
    async fn show_card(&mut self, bar: &Bar, open: &BarCard, thread: Option<&str>) -> Result<ShownCard, Refusal> {
        let (content, is_approvable) = blocks::card(open, &blocks::task_page(&self.desk.url, &bar.project, bar.id));
        let (id, title) = (open.card.id, blocks::card_title(open));
        let Posted { ts, is_whole } = match self.post_or_skip(id, thread, &content).await? {
            Some(posted) => posted,
            None => self.post_in_channel(Id::derive(format_args!("{id} outside its thread")), &content).await?,
        };
        Ok(ShownCard { id, task: open.task, ts, title, is_approvable: is_approvable && is_whole })
    }

    /// Brings a task's cards and bar up to date, and says whether to go on following it.
    async fn refresh(&mut self, index: usize) -> Result<bool, Refusal> {
        let (binding, before) = (self.binding, self.ledger.shown[index].clone());
        let task = self.task(before.task)?;
        if !task.exists() || task.spec.session != binding.session {
            return Ok(false);
        }
        let mut bar = self.bar(before.task)?;
        for open in bar.cards.iter().filter(|open| before.cards.iter().all(|card| card.id != open.card.id)) {
            let card = self.show_card(&bar, open, before.thread.as_deref()).await?;
            self.ledger.shown[index].cards.push(card);
        }
        let closed: Vec<_> =
            before.cards.iter().filter(|card| bar.cards.iter().all(|open| open.card.id != card.id)).collect();

        if before.has_bar
            && let Some(ts) = &before.thread
            && Some(self.render(index, &bar).digest()) != before.digest
        {
            self.web.turn_to_update().await;
            self.ledger.shown[index].digest = None;
            self.save().await?;
            bar = self.bar(before.task)?;
            let content = self.render(index, &bar);
            self.web.update(&binding.slack_channel, ts, &content).await?;
            self.ledger.shown[index].digest = Some(content.digest());
        }
        for card in closed {
            self.web.turn_to_update().await;
            let content = blocks::closed_card(&card.title, self.task(card.task)?.answer_to(card.id));
            self.web.update(&binding.slack_channel, &card.ts, &content).await?;
            self.ledger.shown[index].cards.retain(|other| other.id != card.id);
        }
        let has_buttons = bar.actions.iter().any(|action| *action != Action::Summary);
        let has_room = bar.state.is_live() || self.ledger.shown.len() <= MAX_TASKS_SHOWN;
        Ok(!self.ledger.shown[index].cards.is_empty() || before.has_bar && has_buttons && has_room)
    }

    fn render(&self, index: usize, bar: &Bar) -> Content {
        let is_open = |card: &&ShownCard| bar.cards.iter().any(|open| open.card.id == card.id);
        let approvable = self.ledger.shown[index].cards.iter().filter(|card| card.is_approvable);
        blocks::bar(bar, &approvable.filter(is_open).collect::<Vec<_>>(), &self.desk.url)
    }

    async fn post_in_channel(&mut self, key: Id, content: &Content) -> Result<Posted, Refusal> {
        Ok(self.post_once(key, None, content).await??)
    }

    /// `None` if Slack refuses it for good, as in a thread that is locked or deleted.
    async fn post_or_skip(
        &mut self,
        key: Id,
        thread: Option<&str>,
        content: &Content,
    ) -> Result<Option<Posted>, Refusal> {
        match self.post_once(key, thread, content).await? {
            Err(error) if error.is_local() => {
                self.ledger.in_doubt.remove(&key);
                tracing::warn!("a post in Slack channel {} is left out: {}", self.store.channel, Refusal::from(error));
                Ok(None)
            }
            posted => Ok(Some(posted?)),
        }
    }

    /// Slack has no idempotency key. So the attempt is stored first, and a second one looks for the first one's post.
    ///
    /// The inner result is Slack's answer to the post itself.
    async fn post_once(
        &mut self,
        key: Id,
        thread: Option<&str>,
        content: &Content,
    ) -> Result<Result<Posted, SlackError>, Refusal> {
        let channel = self.store.channel;
        if let Some(attempt) = self.ledger.in_doubt.get(&key)
            && let Some(posted) = self.web.find(channel, thread, key, attempt.after.as_deref()).await?
        {
            self.ledger.in_doubt.remove(&key);
            return Ok(Ok(posted));
        }
        self.web.turn_to_post(channel).await;
        // The first attempt's place stays, since a search that was refused has not ruled that attempt out.
        self.ledger
            .in_doubt
            .entry(key)
            .or_insert(Attempt { after: self.ledger.posted.clone(), starts_thread: thread.is_none() });
        self.save().await?;
        let posted = self.web.post(channel, thread, content, Some(key)).await;
        if let Ok(Posted { ts, .. }) = &posted {
            self.ledger.posted = Some(ts.clone());
            // The caller notes the post before the next save, which so stores both changes or neither.
            self.ledger.in_doubt.remove(&key);
        }
        Ok(posted)
    }

    async fn save(&mut self) -> Result<(), Refusal> {
        if self.ledger != self.saved {
            self.revision = self.store.save_ledger(&self.ledger, self.revision).await?;
            self.saved = self.ledger.clone();
        }
        Ok(())
    }

    fn shown(&self, task: Id) -> Option<&Shown> {
        self.ledger.shown.iter().find(|shown| shown.task == task)
    }

    fn task(&self, task: Id) -> Result<Committed<Task>, Refusal> {
        Ok(self.desk.node.views().state(&StreamId::task(&self.binding.session.project, task))?)
    }

    /// Everyone in Slack sees the same buttons. A press is checked when it arrives.
    fn bar(&self, task: Id) -> Result<Bar, Refusal> {
        let task = self.task(task)?;
        Ok(self.desk.node.views().bar(&task, Role::Editor, self.desk.node.clock().now())?)
    }
}
