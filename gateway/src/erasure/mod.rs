//! Erasure and retention.
//!
//! An order goes into the log first. On one node, `shared` then finds all that it touches and erases what the nodes
//! share. After that each node cleans its `own` folder. Every step is safe to repeat, so a crash only delays it.

mod own;
mod retention;
mod routes;
mod shared;
mod survey;
mod tombstones;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use deskhand_events::{
    Origin, Record, RecordError, Refusal,
    erasure::{Command, Erasures},
};
use deskhand_log::Follower;
use deskhand_research::search::Search;
use futures_util::future::join;
use parking_lot::Mutex;
use tokio::sync::watch;

pub use self::routes::routes;
use crate::{
    access::{
        Desk,
        background::{keep_on, on_one_node},
    },
    check::{Check, CheckStatus, Examined},
    folder::Folder,
};

pub struct Eraser {
    desk: Desk,
    search: Arc<Search>,
    folder: PathBuf,
    /// The revision of the erasures up to which this node's folder is clean.
    cleaned: watch::Sender<u64>,
    /// Why the last attempt broke off.
    trouble: Mutex<Option<String>>,
}

pub fn start(desk: &Desk, folder: &Folder, search: Arc<Search>, has_test_clock: bool) -> Arc<Eraser> {
    let cleaned =
        Some(own::cleaned_before(folder.path())).filter(|it| desk.erasures().is_ok_and(|now| *it <= now.finished_at));
    let cleaned = watch::Sender::new(cleaned.unwrap_or(0));
    desk.data.erased_through.send_replace(*cleaned.borrow());
    let eraser = Arc::new(Eraser {
        desk: desk.clone(),
        search,
        folder: folder.path().into(),
        cleaned,
        trouble: Mutex::default(),
    });
    let (on_each, on_one) = (eraser.clone(), eraser.clone());
    actix::spawn(async move {
        let cleaning = keep_on("the cleaning after an erasure", || on_each.noting(own::run(&on_each)));
        let refusing = keep_on("the watch for erasures", || shared::refuse_doomed(&on_each.desk));
        on_each.desk.stopping.run_until_cancelled(join(cleaning, refusing)).await;
    });
    on_one_node(desk, "erasures", async move |desk| {
        tokio::join!(keep_on("an erasure", || on_one.noting(shared::run(desk))), retention::run(desk, has_test_clock),);
    });
    eraser
}

impl Eraser {
    async fn noting<T>(&self, work: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        work.await.inspect_err(|refusal| *self.trouble.lock() = Some(refusal.detail.clone()))
    }
}

#[async_trait(?Send)]
impl Examined for Eraser {
    async fn checks(&self) -> Vec<Check> {
        let is_behind =
            |erasures: &Erasures| !erasures.queue.is_empty() || *self.cleaned.borrow() < erasures.finished_at;
        let (status, detail) = match self.trouble.lock().clone() {
            _ if self.desk.erasures().is_ok_and(|erasures| !is_behind(&erasures)) => return Vec::new(),
            Some(trouble) => (CheckStatus::Failed, format!("one is not finished, and is tried again: {trouble}")),
            None => (CheckStatus::Warning, "one is under way".into()),
        };
        vec![Check { name: "erasures".into(), status, detail }]
    }
}

async fn record(desk: &Desk, command: Command, origin: Origin) -> Result<(), Refusal> {
    desk.node.send::<Erasures>(&Erasures::stream(), command, origin).await.map(drop)
}

/// The whole log, up to where it ended at the start.
struct Scan {
    follower: Follower,
    last: u64,
}

impl Scan {
    async fn begin(desk: &Desk) -> Result<Self, Refusal> {
        let views = desk.node.views();
        views.caught_up().await?;
        Ok(Self { follower: views.follow(views.log().epoch_start()), last: views.position().sequence() })
    }

    async fn next(&mut self) -> Result<Option<Vec<Arc<Record>>>, Refusal> {
        if self.follower.reached() >= self.last {
            Ok(None)
        } else {
            self.follower.read_up_to(self.last).await.map(Some)
        }
    }
}

fn unreadable(error: RecordError) -> Refusal {
    Refusal::unavailable(format!("A record cannot be read: {error}."))
}
