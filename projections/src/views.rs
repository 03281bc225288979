//! The handle through which everything reads what the log has said so far.

use std::{any::Any, path::Path, sync::Arc};

use deskhand_events::{
    Aggregate, BlobId, CommandId, Folded, Id, Kind, Name, Position, Refusal, StreamId, Wake, agent::AgentDefinition,
    session::Session,
};
use deskhand_log::{Follower, Log, Records};
use rusqlite::Connection;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot, watch};

use crate::{
    ViewError,
    projector::{self, Published, Request, Threads},
    sql::{Columns, Statements},
    store::{QUERY_CONNECTIONS, Store},
};

/// This node's read models. Cheap to clone.
#[derive(Clone)]
pub struct Views(Arc<Inner>);

struct Inner {
    log: Arc<dyn Log>,
    published: Arc<Published>,
    /// Each caller has at most one request in it.
    requests: mpsc::UnboundedSender<Request>,
    query_slots: Semaphore,
    threads: Threads,
}

impl Views {
    /// Goes on from where the file at `path` ends, or rebuilds it. Await [`Views::caught_up`] before trusting a state.
    pub async fn open(path: impl AsRef<Path>, log: Arc<dyn Log>) -> Result<Self, ViewError> {
        Self::open_on(path, log, Threads::Own).await
    }

    pub async fn open_on(path: impl AsRef<Path>, log: Arc<dyn Log>, threads: Threads) -> Result<Self, ViewError> {
        let (requests, receiver) = mpsc::unbounded_channel();
        let published = projector::start(path.as_ref().to_owned(), log.clone(), receiver, threads).await?;
        Ok(Self(Arc::new(Inner { log, published, requests, query_slots: Semaphore::new(QUERY_CONNECTIONS), threads })))
    }

    pub fn log(&self) -> &Arc<dyn Log> {
        &self.0.log
    }

    /// The stream's state, or the default state if it has no record.
    pub fn state<A: Aggregate>(&self, stream: &StreamId) -> Result<Arc<Folded<A>>, ViewError> {
        let Some(entry) = self.checked(self.store().entry(stream))? else { return Ok(Arc::default()) };
        let state: Arc<dyn Any + Send + Sync> = entry.state.map_err(|reason| ViewError::unreadable(stream, reason))?;
        state.downcast().map_err(|_| ViewError::unreadable(stream, "it holds another kind of aggregate"))
    }

    /// The agent's definition, if the project has an agent of this name.
    pub fn agent(&self, project: &Name, name: &Name) -> Result<Option<Arc<AgentDefinition>>, ViewError> {
        Ok(self.state::<Session>(&StreamId::agent(project, name))?.agent().cloned())
    }

    /// Resolves once the stream's state satisfies `is_ready`. A state that lasts only briefly may be missed.
    pub async fn watch<A: Aggregate>(
        &self,
        stream: &StreamId,
        mut is_ready: impl FnMut(&A) -> bool,
    ) -> Result<Arc<Folded<A>>, ViewError> {
        let watcher = Watcher::new(&self.0.published, stream);
        loop {
            let changed = watcher.changes.notified();
            // The state is let go before waiting, so that the next record is folded without a copy.
            if let Some(state) = Some(self.state::<A>(stream)?).filter(|state| is_ready(state)) {
                return Ok(state);
            }
            changed.await;
        }
    }

    /// Resolves once every read shows the event at `position`.
    pub async fn applied(&self, position: Position) {
        self.reach(position.sequence()).await;
    }

    /// Resolves once every read shows all that any node had appended at the time of the call.
    pub async fn caught_up(&self) -> Result<(), ViewError> {
        let end = self.0.log.last_sequence().await?;
        tokio::select! {
            biased;
            () = self.reach(end) => Ok(()),
            () = self.0.requests.closed() => Err(ViewError::Closed),
        }
    }

    async fn reach(&self, sequence: u64) {
        loop {
            let advanced = self.0.published.advanced.notified();
            if *self.0.published.applied.borrow() >= sequence {
                return;
            }
            advanced.await;
        }
    }

    /// The sequence of the last record applied, as it rises.
    pub fn progress(&self) -> watch::Receiver<u64> {
        self.0.published.applied.subscribe()
    }

    /// A cursor after every event applied so far, and before every other.
    pub fn position(&self) -> Position {
        Position::end_of(*self.0.published.applied.borrow())
    }

    /// Gives each record after `sequence` once every read shows it.
    pub fn follow(&self, sequence: u64) -> Follower {
        Follower::new(Records(self.0.log.clone()), self.progress(), sequence)
    }

    /// How many records this node can read and has not applied yet.
    pub fn lag(&self) -> u64 {
        let readable = *self.0.log.readable().borrow();
        readable.saturating_sub(*self.0.published.applied.borrow())
    }

    /// The `content` of the command with this `key`, if the stream has carried it out.
    pub fn command(&self, stream: &StreamId, key: Id) -> Result<Option<Id>, ViewError> {
        self.checked(self.store().command(stream, key))
    }

    /// Whether the stream has carried out a command under this one's key.
    pub fn is_repeat(&self, stream: &StreamId, command: Option<CommandId>) -> Result<bool, ViewError> {
        command.map_or(Ok(false), |command| Ok(self.command(stream, command.key)?.is_some()))
    }

    /// The file's present content, without waiting for a commit. A change to it wakes the project's watchers.
    pub fn file_content(&self, project: &Name, path: &str) -> Result<Option<BlobId>, ViewError> {
        self.checked(self.store().file_content(project, path))
    }

    /// Finds a task in whichever project holds it.
    pub fn task_stream(&self, task: Id) -> Result<Option<StreamId>, ViewError> {
        self.checked(self.store().task_stream(task))
    }

    /// The project's streams that have something to do, now or later, oldest first.
    pub async fn wakes(&self, project: &Name) -> Result<Vec<(StreamId, Wake)>, ViewError> {
        let project = project.clone();
        self.read(move |db| {
            db.all(
                "SELECT kind, key, wake FROM wakes JOIN streams ON number = stream WHERE wakes.project = ?",
                [project.as_str()],
                |row| {
                    let kind = Kind::parse(row.get_ref(0)?.as_str()?).ok_or(rusqlite::Error::InvalidQuery)?;
                    Ok((StreamId::new(&project, kind, row.text::<Name>(1)?), row.json(2)?))
                },
            )
        })
        .await
    }

    /// Runs `query` on a thread of its own, over tables that hold everything applied so far.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, ViewError> {
        let applied = *self.0.published.applied.borrow();
        self.read_up_to(applied, query).await
    }

    /// For a query whose rows no record after `sequence` has changed. It forces no commit for those.
    pub(crate) async fn read_up_to<T: Send + 'static>(
        &self,
        sequence: u64,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, ViewError> {
        if *self.0.published.saved.borrow() < sequence {
            self.ask(Request::Save).await?;
        }
        let _slot = self.0.query_slots.acquire().await.map_err(|_| ViewError::Closed)?;
        let store = self.store();
        if self.0.threads == Threads::Callers {
            return self.checked(store.query(query));
        }
        self.checked(tokio::task::spawn_blocking(move || store.query(query)).await.map_err(|_| ViewError::Closed)?)
    }

    /// Folds the whole log into a new file, and then switches to it. Reads and writes go on meanwhile.
    pub async fn rebuild(&self) -> Result<(), ViewError> {
        self.log().disk().check()?;
        self.ask(|reply| Request::Rebuild(Some(reply))).await
    }

    /// Saves what was applied and stops following the log, so that the next start has nothing to fold.
    pub async fn close(&self) {
        let (reply, closed) = oneshot::channel();
        self.0.requests.send(Request::Close(reply)).ok();
        closed.await.ok();
    }

    async fn ask(
        &self,
        request: impl FnOnce(oneshot::Sender<Result<(), Refusal>>) -> Request,
    ) -> Result<(), ViewError> {
        let (reply, outcome) = oneshot::channel();
        self.0.requests.send(request(reply)).map_err(|_| ViewError::Closed)?;
        Ok(outcome.await.map_err(|_| ViewError::Closed)??)
    }

    pub(crate) fn store(&self) -> Arc<Store> {
        self.0.published.store.read().clone()
    }

    /// Starts a rebuild when a reader meets damage.
    fn checked<T>(&self, outcome: Result<T, ViewError>) -> Result<T, ViewError> {
        if outcome.as_ref().is_err_and(ViewError::is_damage) {
            self.0.requests.send(Request::Rebuild(None)).ok();
        }
        outcome
    }
}

/// An interest in one stream. The last one to go takes the stream out of the map.
struct Watcher<'a> {
    published: &'a Published,
    stream: &'a StreamId,
    changes: Arc<Notify>,
}

impl<'a> Watcher<'a> {
    fn new(published: &'a Published, stream: &'a StreamId) -> Self {
        let changes = published.watchers.entry(stream.clone()).or_default().clone();
        Self { published, stream, changes }
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        drop(std::mem::take(&mut self.changes));
        self.published.watchers.remove_if(self.stream, |_, changes| Arc::strong_count(changes) == 1);
    }
}
