//! The thread that follows the log, and decides when to save and when to rebuild.

mod batch;
mod file;
#[cfg(test)]
mod tests;
mod writer;

use std::{io, path::PathBuf, sync::Arc, thread, time::Duration};

use dashmap::DashMap;
use deskhand_events::{Refusal, StreamId};
use deskhand_log::Log;
use parking_lot::RwLock;
use tokio::{
    sync::{Notify, mpsc, oneshot, watch},
    time::{Instant, sleep, sleep_until},
};

use self::{batch::Decoded, writer::Writer};
use crate::{ViewError, store::Store};

/// How long applied records may wait to be saved when no query needs them.
const SAVE_AFTER: Duration = Duration::from_secs(1);
/// After a commit, queries wait this many times its length for the next, so that they cannot starve the fold.
const COMMIT_SPACING: u32 = 3;
const RETRY_AFTER: Duration = Duration::from_millis(500);

type Reply = oneshot::Sender<Result<(), Refusal>>;

pub(crate) enum Request {
    /// Commit soon, and then answer.
    Save(Reply),
    Rebuild(Option<Reply>),
    Close(oneshot::Sender<()>),
}

/// What the projector shows to readers.
pub(crate) struct Published {
    pub store: RwLock<Arc<Store>>,
    pub applied: watch::Sender<u64>,
    pub saved: watch::Sender<u64>,
    /// Follows `applied`. A `Notify` wakes in a fixed order and a `watch` at random, which no seed could replay.
    pub advanced: Notify,
    pub watchers: DashMap<StreamId, Arc<Notify>>,
}

/// Where the projector and the queries run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    Own,
    /// On the caller's `LocalSet`, so that a simulation decides the order of all that happens.
    Callers,
}

struct Projector {
    path: PathBuf,
    log: Arc<dyn Log>,
    published: Arc<Published>,
    awaiting_save: Vec<Reply>,
    awaiting_rebuild: Vec<Reply>,
    /// They asked during a rebuild, which may have read records that were erased since.
    awaiting_another: Vec<Reply>,
    rebuild: Option<oneshot::Receiver<Result<Writer, ViewError>>>,
    last_commit: Instant,
    earliest_commit: Instant,
}

/// Starts the thread. It saves and ends on [`Request::Close`], or when every sender is gone.
pub(crate) async fn start(
    path: PathBuf,
    log: Arc<dyn Log>,
    requests: mpsc::UnboundedReceiver<Request>,
    threads: Threads,
) -> Result<Arc<Published>, ViewError> {
    let writer = Writer::open(&path, &*log).await?;
    let published = Arc::new(Published {
        store: RwLock::new(writer.store.clone()),
        applied: watch::Sender::new(writer.applied()),
        saved: watch::Sender::new(writer.saved()),
        advanced: Notify::new(),
        watchers: DashMap::new(),
    });
    let projector = Projector {
        path,
        log,
        published: published.clone(),
        awaiting_save: Vec::new(),
        awaiting_rebuild: Vec::new(),
        awaiting_another: Vec::new(),
        rebuild: None,
        last_commit: Instant::now(),
        earliest_commit: Instant::now(),
    };
    match threads {
        Threads::Own => spawn("projector", async move || projector.run(writer, requests).await)?,
        Threads::Callers => drop(tokio::task::spawn_local(projector.run(writer, requests))),
    }
    Ok(published)
}

fn spawn(name: &str, work: impl AsyncFnOnce() + Send + 'static) -> io::Result<()> {
    let run = move || match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(work()),
        Err(error) => tracing::error!(%error, "the projector cannot start"),
    };
    thread::Builder::new().name(name.to_owned()).spawn(run).map(drop)
}

impl Projector {
    async fn run(mut self, mut writer: Writer, mut requests: mpsc::UnboundedReceiver<Request>) {
        loop {
            let mut error = match self.serve(&mut writer, &mut requests).await {
                Ok(closer) => {
                    if let Err(error) = writer.commit() {
                        tracing::warn!(%error, "the projections were not saved, so the next start will fold more");
                    }
                    drop((writer, requests));
                    closer.map(|closer| closer.send(()));
                    return;
                }
                Err(error) => error,
            };
            drop(writer);
            writer = loop {
                let is_damaged = error.is_damage();
                // Stop is acknowledged only once the projections show it.
                let has_made_room = error.is_disk_full() && self.log.disk().draw_on_reserve();
                if !has_made_room && !self.pause(error.into(), &mut requests).await {
                    return;
                }
                match self.recover(is_damaged).await {
                    Ok(writer) => break writer,
                    Err(next) => error = next,
                }
            };
        }
    }

    /// Follows the log until told to close, or until the writer can no longer be trusted.
    async fn serve(
        &mut self,
        writer: &mut Writer,
        requests: &mut mpsc::UnboundedReceiver<Request>,
    ) -> Result<Option<oneshot::Sender<()>>, ViewError> {
        let mut readable = self.log.readable();
        let mut timer = std::pin::pin!(sleep_until(self.last_commit));
        loop {
            if !self.awaiting_another.is_empty() {
                self.start_rebuild(None)?;
            }
            let due = self.commit_due(writer);
            match due {
                Some(due) if due <= Instant::now() => {
                    self.commit(writer)?;
                    continue;
                }
                Some(due) if due != timer.deadline() => timer.as_mut().reset(due),
                _ => {}
            }
            let applied = writer.applied();
            let arrival = async { readable.wait_for(|end| *end > applied).await.map(|end| *end) };
            let rebuilt = async { Some(self.rebuild.as_mut()?.await.unwrap_or(Err(ViewError::Closed))) };
            tokio::select! {
                biased;
                request = requests.recv() => match request {
                    Some(Request::Save(reply)) => self.awaiting_save.push(reply),
                    Some(Request::Rebuild(reply)) => self.start_rebuild(reply)?,
                    Some(Request::Close(reply)) => return Ok(Some(reply)),
                    None => return Ok(None),
                },
                Some(rebuilt) = rebuilt => {
                    self.rebuild = None;
                    match rebuilt {
                        Ok(rebuilt) => *writer = self.finish_rebuild(rebuilt).await?,
                        Err(error) => {
                            tracing::error!(%error, "the projections could not be rebuilt");
                            answer(&mut self.awaiting_rebuild, &Err(error.into()));
                        }
                    }
                }
                Ok(end) = arrival => self.follow(writer, end).await?,
                () = &mut timer, if due.is_some() => {}
            }
        }
    }

    fn commit_due(&self, writer: &Writer) -> Option<Instant> {
        let is_saved = writer.applied() == writer.saved();
        match self.awaiting_save.is_empty() {
            true if is_saved => None,
            _ if is_saved || writer.is_full() => Some(self.last_commit),
            true => Some(self.last_commit + SAVE_AFTER),
            false => Some(self.earliest_commit),
        }
    }

    async fn follow(&mut self, writer: &mut Writer, readable: u64) -> Result<(), ViewError> {
        let records = match writer.follow(&self.log, readable).await {
            Err(ViewError::Log(error)) => {
                tracing::warn!(%error, "the projections cannot read the log, and will try again");
                sleep(RETRY_AFTER).await;
                return Ok(());
            }
            other => other?,
        };
        self.published.applied.send_replace(writer.applied());
        self.published.advanced.notify_waiters();
        let projects = Vec::from_iter(writer.changed_files.drain().map(|project| StreamId::project(&project)));
        for stream in records.iter().map(|Decoded { record, .. }| &record.header.stream).chain(&projects) {
            if let Some(watchers) = self.published.watchers.get(stream) {
                watchers.notify_waiters();
            }
        }
        Ok(())
    }

    fn commit(&mut self, writer: &mut Writer) -> Result<(), ViewError> {
        let start = Instant::now();
        writer.commit()?;
        self.last_commit = Instant::now();
        self.earliest_commit = self.last_commit + ((self.last_commit - start) * COMMIT_SPACING).min(SAVE_AFTER);
        self.published.saved.send_replace(writer.saved());
        answer(&mut self.awaiting_save, &Ok(()));
        if !self.path.exists() {
            self.start_rebuild(None)?;
        }
        Ok(())
    }

    /// Builds a new file beside the old one, which goes on serving.
    fn start_rebuild(&mut self, reply: Option<Reply>) -> io::Result<()> {
        self.awaiting_another.extend(reply);
        if self.rebuild.is_some() {
            return Ok(());
        }
        self.awaiting_rebuild.append(&mut self.awaiting_another);
        let (path, log) = (self.path.clone(), self.log.clone());
        let (done, rebuild) = oneshot::channel();
        let build = async move || {
            let mut writer = Writer::draft(&path, &*log)?;
            let end = *log.readable().borrow();
            writer.catch_up(&log, end).await?;
            Ok(writer)
        };
        spawn("rebuild", async move || drop(done.send(build().await)))?;
        self.rebuild = Some(rebuild);
        Ok(())
    }

    async fn finish_rebuild(&mut self, mut rebuilt: Writer) -> Result<Writer, ViewError> {
        rebuilt.catch_up(&self.log, self.shown()).await?;
        let writer = self.publish(rebuilt.move_to(&self.path)?);
        answer(&mut self.awaiting_rebuild, &Ok(()));
        Ok(writer)
    }

    /// Makes a writer that has come as far as the last one, so that no reader ever sees time run backwards.
    async fn recover(&mut self, is_damaged: bool) -> Result<Writer, ViewError> {
        if !is_damaged && let Some(mut writer) = Writer::resume(&self.path, &*self.log).await? {
            writer.catch_up(&self.log, self.shown()).await?;
            return Ok(self.publish(writer));
        }
        self.start_rebuild(None)?;
        let rebuilt = self.rebuild.take().ok_or(ViewError::Closed)?.await.map_err(|_| ViewError::Closed)??;
        self.finish_rebuild(rebuilt).await
    }

    fn shown(&self) -> u64 {
        *self.published.applied.borrow()
    }

    fn publish(&mut self, writer: Writer) -> Writer {
        *self.published.store.write() = writer.store.clone();
        self.published.saved.send_replace(writer.saved());
        self.published.applied.send_replace(writer.applied());
        self.published.advanced.notify_waiters();
        self.published.watchers.iter().for_each(|watchers| watchers.notify_waiters());
        self.last_commit = Instant::now();
        writer
    }

    /// Waits before another try, and refuses requests meanwhile. Gives false when it is time to close.
    async fn pause(&mut self, error: Refusal, requests: &mut mpsc::UnboundedReceiver<Request>) -> bool {
        tracing::error!(%error, "the projections have stopped following the log, and will try again");
        let failure = Err(error);
        answer(&mut self.awaiting_save, &failure);
        answer(&mut self.awaiting_rebuild, &failure);
        answer(&mut self.awaiting_another, &failure);
        let until = Instant::now() + RETRY_AFTER;
        while let Ok(request) = tokio::time::timeout_at(until, requests.recv()).await {
            match request {
                Some(Request::Save(reply)) => drop(reply.send(failure.clone())),
                Some(Request::Rebuild(reply)) => drop(reply.map(|reply| reply.send(failure.clone()))),
                Some(Request::Close(_)) | None => return false,
            }
        }
        true
    }
}

fn answer(waiting: &mut Vec<Reply>, outcome: &Result<(), Refusal>) {
    for reply in waiting.drain(..) {
        reply.send(outcome.clone()).ok();
    }
}
