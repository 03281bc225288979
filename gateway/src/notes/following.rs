//! Follows the log, the market and the clock, and checks just the notes that rest on what has changed.
//!
//! A follower's place is saved only once its checks are recorded. So a crash loses none, and a check that is repeated
//! finds nothing new.

use std::{
    collections::{BTreeMap, HashMap, hash_map::Entry},
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use chrono::TimeDelta;
use deskhand_events::{
    Id, Kind, Name, Record, Refusal, Time,
    market::{Batch, MarketEvent, Mode, Venue},
    note::{self, Note, Subject},
    project,
};
use deskhand_log::{Followed, Follower, Lanes};
use deskhand_research::sources::{Viewpoint, kept_for};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::{Press, check, triggers};
use crate::access::background::RESTART_DELAY;

/// Lets changes gather, so that a busy log wakes the follower rarely, and an import is seen whole.
const BREATH: Duration = Duration::from_millis(200);
/// With no note anywhere, nothing is read.
const IDLE: Duration = Duration::from_secs(1);
const SAVE_EVERY: Duration = Duration::from_secs(5);
const MAX_BACKLOG: usize = 10_000;
const LOOK_EVERY: TimeDelta = TimeDelta::seconds(15);
/// The second is for feeds that are delayed.
const AFTER_THE_BELL: [TimeDelta; 2] = [TimeDelta::seconds(30), TimeDelta::minutes(30)];

#[derive(Default, Serialize, Deserialize)]
struct Place {
    log: String,
    sequence: u64,
}

/// The work that one follower has set going.
struct Checks {
    press: Press,
    lanes: Lanes,
    /// Where a follower that starts over would come to the present entries again.
    after: u64,
    /// The changes whose checks have not begun.
    waiting: Arc<Mutex<HashMap<(Name, Subject), Change>>>,
}

#[derive(Clone, Copy)]
struct Change {
    at: Time,
    /// A note of an earlier moment cannot have cited what changed, unless it asks for the latest.
    reaches: Time,
}

impl Change {
    fn to_everything(at: Time) -> Self {
        Self { at, reaches: Time::MIN_UTC }
    }

    /// A day's close is no reason to check years of notes on the days before it.
    fn by(event: &MarketEvent, at: Time) -> Self {
        match event {
            MarketEvent::DailyBar(bar) if !bar.adjusted => {
                Self { at, reaches: bar.ticker.venue().day_of(bar.at).start }
            }
            _ => Self::to_everything(at),
        }
    }

    fn and(self, later: Self) -> Self {
        Self { at: later.at, reaches: self.reaches.min(later.reaches) }
    }
}

impl Checks {
    fn changed(&mut self, project: &Name, subject: Subject, change: Change) {
        let key = (project.clone(), subject);
        match self.waiting.lock().entry(key.clone()) {
            Entry::Occupied(mut earlier) => return *earlier.get_mut() = earlier.get().and(change),
            Entry::Vacant(place) => place.insert(change),
        };
        let (press, waiting) = (self.press.clone(), self.waiting.clone());
        self.lanes.push(project.clone(), self.after, 1, async move {
            let change = waiting.lock().remove(&key).unwrap_or(change);
            insist(|| check_subject(&press, &key.0, &key.1, change)).await;
        });
    }
}

async fn insist<F: Future<Output = Result<(), Refusal>>>(work: impl Fn() -> F) {
    while let Err(refusal) = work().await {
        if !refusal.will_pass() {
            return tracing::error!("some notes were not checked: {refusal}");
        }
        sleep(RESTART_DELAY).await;
    }
}

async fn check_subject(press: &Press, project: &Name, subject: &Subject, change: Change) -> Result<(), Refusal> {
    let notes = press.node.views().notes_on(project, subject, change.at, change.reaches).await?;
    // The change may have been seen through another node, and this one's cache be older.
    let afresh = matches!(subject, Subject::Filings(_));
    check::notes(press, Viewpoint::checking(project, afresh), &notes).await
}

async fn follow<L: Followed>(
    press: &Press,
    (name, log, end): (&str, String, impl Fn() -> u64),
    follower: impl FnOnce(u64) -> Follower<L>,
    mut read: impl AsyncFnMut(&mut Checks, Vec<L::Entry>) -> Result<(), Refusal>,
) -> Result<Infallible, Refusal> {
    let (views, market) = (press.node.views(), press.node.market());
    let saved: Place = market.feed_cursor(name).await?;
    let mut checks = Checks { press: press.clone(), lanes: Lanes::default(), after: 0, waiting: Arc::default() };
    // With no place saved it starts at the beginning, since the first note may have come just before a crash.
    let is_restored = if saved.log.is_empty() { press.node.log().epoch_start() > 0 } else { saved.log != log };
    let mut follower = follower(if is_restored { end() } else { saved.sequence });
    let (mut kept, mut kept_at) = ((saved.log == log).then_some(saved.sequence), Instant::now());
    loop {
        let passed = end();
        if views.has_notes().await? {
            break;
        }
        follower.seek(passed);
        sleep(IDLE).await;
    }
    // Anything may have changed meanwhile.
    if is_restored {
        let now = press.node.clock().now();
        views
            .followed_subjects(now)
            .await?
            .into_iter()
            .for_each(|(subject, project)| checks.changed(&project, subject, Change::to_everything(now)));
    }
    loop {
        let done = checks.lanes.done_through(follower.reached());
        if done > 0 && kept.is_none_or(|kept| kept != done && kept_at.elapsed() >= SAVE_EVERY) {
            market.save_feed_cursor(name, &Place { log: log.clone(), sequence: done }).await?;
            (kept, kept_at) = (Some(done), Instant::now());
        }
        let has_room = checks.lanes.backlog() < MAX_BACKLOG;
        let has_more = tokio::select! {
            ended = checks.lanes.advance() => ended.map(|()| false)?,
            ready = follower.ready(), if has_room => ready.map(|()| true)?,
            () = sleep(SAVE_EVERY) => false,
        };
        if has_more {
            sleep(BREATH).await;
            let last = end();
            while follower.reached() < last && checks.lanes.backlog() < MAX_BACKLOG {
                checks.after = follower.reached();
                read(&mut checks, follower.read_up_to(last).await?).await?;
            }
        }
    }
}

/// For new filings, replaced files, and notes that have changed.
pub async fn log(press: &Press) -> Result<Infallible, Refusal> {
    let (log, views) = (press.node.log(), press.node.views());
    let identity = format!("{}/{}", log.identity(), log.epoch_start());
    let read = async |checks: &mut Checks, records: Vec<Arc<Record>>| {
        records.into_iter().for_each(|record| read_record(checks, record));
        Ok(())
    };
    follow(press, ("notes.log", identity, || views.position().sequence()), |after| views.follow(after), read).await
}

fn read_record(checks: &mut Checks, record: Arc<Record>) {
    let (project, at) = (record.header.stream.project.clone(), record.header.at);
    match record.header.stream.kind {
        Kind::Project => {
            let subjects = record.events().unwrap_or_default().into_iter().filter_map(|event| match event {
                project::Event::SourceKept(kept) => kept_for(&kept.source).map(Subject::Filings),
                project::Event::FileUploaded { path, .. } | project::Event::FileRemoved { path } => {
                    Some(Subject::File(path))
                }
                _ => None,
            });
            subjects.for_each(|subject| checks.changed(&project, subject, Change::to_everything(at)));
        }
        Kind::Note => {
            if let Some(state) = record.events().unwrap_or_default().iter().find_map(note::Event::news) {
                let press = checks.press.clone();
                checks.lanes.push(project, checks.after, 1, async move {
                    insist(|| triggers::tell(&press, &record, state)).await
                });
            }
        }
        _ => {}
    }
}

/// For closes, corrections and splits. Live prices count only at the bell.
pub async fn market(press: &Press) -> Result<Infallible, Refusal> {
    let market = press.node.market();
    let read = async |checks: &mut Checks, batches: Vec<Arc<Batch>>| {
        let mut changed = HashMap::<_, Change>::new();
        for batch in &batches {
            let counts = |event: &&MarketEvent| match event {
                MarketEvent::Price(_) => batch.mode != Mode::Live,
                event => matches!(event, MarketEvent::DailyBar(_) | MarketEvent::Split(_)),
            };
            for event in batch.events.iter().filter(counts) {
                let change = Change::by(event, batch.arrived);
                changed.entry(event.tickers()[0]).and_modify(|all| *all = all.and(change)).or_insert(change);
            }
        }
        if !changed.is_empty() {
            for (subject, project) in press.node.views().followed_subjects(press.node.clock().now()).await? {
                if let Subject::Prices(ticker) = subject
                    && let Some(change) = changed.get(&ticker)
                {
                    checks.changed(&project, subject, *change);
                }
            }
        }
        Ok(())
    };
    let place = ("notes.market", market.identity().into(), || *market.readable().borrow());
    follow(press, place, |after| market.follow(after), read).await
}

/// For first checks, retries, and watches on prices at each close.
pub async fn clock(press: &Press) -> Result<Infallible, Refusal> {
    let (views, clock, mut last_look) = (press.node.views(), press.node.clock(), Time::MIN_UTC);
    loop {
        let now = clock.now();
        let mut by_project = BTreeMap::<Name, Vec<Id>>::new();
        for (project, id) in [views.notes_due(now).await?, just_closed(press, last_look, now).await?].concat() {
            by_project.entry(project).or_default().push(id);
        }
        let checks =
            by_project.iter().map(|(project, notes)| check::notes(press, Viewpoint::checking(project, false), notes));
        futures_util::future::join_all(checks).await.into_iter().collect::<Result<(), _>>()?;
        last_look = now;
        clock.wait_out(now, LOOK_EVERY).await;
    }
}

/// The notes that the next close can change, of the exchanges whose bell has rung since `last_look`.
async fn just_closed(press: &Press, last_look: Time, now: Time) -> Result<Vec<(Name, Id)>, Refusal> {
    let views = press.node.views();
    let has_closed =
        |subject: &Subject| matches!(subject, Subject::Prices(ticker) if bell_before(ticker.venue(), now) > last_look);
    if !views.followed_subjects(now).await?.iter().any(|(subject, _)| has_closed(subject)) {
        return Ok(Vec::new());
    }
    let mut notes = views.notes_on_closes(now).await?;
    notes.retain(|(project, id)| {
        let latest = views.state::<Note>(&Note::stream(project, *id)).ok().and_then(|note| note.latest.clone());
        latest.is_some_and(|latest| latest.edition.subjects().into_iter().any(has_closed))
    });
    Ok(notes)
}

/// The last moment at which the venue's closes were to be looked at.
fn bell_before(venue: Venue, now: Time) -> Time {
    let today = venue.day_of(now);
    let earlier = venue.day_on(venue.previous_trading_day(today.date));
    let moments = [earlier, today].into_iter().flat_map(|day| AFTER_THE_BELL.map(|after| day.bell() + after));
    moments.filter(|moment| *moment <= now).max().unwrap_or(Time::MIN_UTC)
}
