//! Ranked passages from a project's files and the filings that it has read.
//!
//! A search first lists the documents that its viewpoint may see, and only their passages can match. The index is a
//! cache: it takes in a document when a search first needs it.

mod index;
mod passages;
mod tool;
pub mod web;

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use deskhand_events::{Name, Refusal};
use parking_lot::Mutex;
use quick_cache::sync::Cache;

use self::{index::Index, passages::passages};
pub use self::{passages::Passage, tool::kit};
use crate::sources::{Document, NoteHit, Sources, Viewpoint, blocking};

const MAX_QUERY_CHARACTERS: usize = 500;
const OPEN_PROJECTS: usize = 32;
const NOTES_SHOWN: usize = 3;
/// How long a search waits for new documents to be taken in. The work goes on without it.
const PATIENCE: Duration = Duration::from_secs(45);
/// An old version of a file stays this long after a search last saw it, since a replay may want it again.
const UNWANTED_FOR: Duration = Duration::from_secs(3600);
/// The id of every document that has no text, such as a picture. It is tried again only after a restart.
const NO_TEXT: i64 = 0;

pub struct Hit {
    pub document: Document,
    pub passage: Passage,
}

pub struct Hits {
    /// The newest first.
    pub notes: Vec<NoteHit>,
    /// The best first.
    pub items: Vec<Hit>,
    /// How many documents were not searched, because they are still being taken in.
    pub pending: usize,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Search {
    sources: Sources,
    folder: Arc<PathBuf>,
    projects: Arc<Cache<Name, Arc<Shelf>>>,
}

/// One project's index.
struct Shelf {
    /// Those who wait for it hold no thread.
    index: Arc<tokio::sync::Mutex<Index>>,
    /// By key: each document's id in the index, and when a search last wanted it.
    known: Mutex<HashMap<String, (i64, Instant)>>,
    /// One search at a time takes documents in.
    intake: Arc<tokio::sync::Mutex<()>>,
}

impl Search {
    pub fn new(sources: Sources, folder: PathBuf) -> Self {
        Self { sources, folder: folder.into(), projects: Arc::new(Cache::new(OPEN_PROJECTS)) }
    }

    pub async fn find(&self, view: &Viewpoint, query: &str, limit: usize) -> Result<Hits, Refusal> {
        Refusal::check_text("The query", query, MAX_QUERY_CHARACTERS)?;
        let notes = self.sources.notes(view, query, limit.min(NOTES_SHOWN)).await?;
        let limit = limit - notes.len();
        let documents = self.sources.searchable(view).await?;
        let shelf = self.projects.get_or_insert_async(&view.project, self.open(&view.project)).await?;
        let (mut seen, missing) = shelf.sort(documents);
        let mut pending = Vec::new();
        if !missing.is_empty() {
            let intake = async {
                let turn = shelf.intake.clone().lock_owned().await;
                let work = self.clone().take_in(view.project.clone(), shelf.clone(), missing.clone());
                tokio::spawn(async move { (work.await, turn).0 }).await
            };
            if let Ok(Ok(Err(refusal))) = tokio::time::timeout(PATIENCE, intake).await {
                return Err(refusal);
            }
            let added;
            (added, pending) = shelf.sort(missing);
            seen.extend(added);
        }
        let (query, ids) = (query.to_owned(), Vec::from_iter(seen.keys().copied()));
        let found = self.with_index(&view.project, &shelf, move |index| index.find(&query, &ids, limit)).await?;
        let hit = |(id, passage)| Hit { document: seen[&id].clone(), passage };
        Ok(Hits { notes, items: found.into_iter().map(hit).collect(), pending: pending.len() })
    }

    /// Removes the project's index, which the next search makes again from what is left.
    pub async fn forget(&self, project: &Name) {
        let shelf = self.projects.remove(project).map(|(_, shelf)| shelf);
        let _no_intake = match &shelf {
            Some(shelf) => Some(shelf.intake.lock().await),
            None => None,
        };
        Index::discard(&self.path(project));
    }

    fn path(&self, project: &Name) -> PathBuf {
        self.folder.join(format!("{project}.sqlite"))
    }

    async fn open(&self, project: &Name) -> Result<Arc<Shelf>, Refusal> {
        let (folder, path) = (self.folder.clone(), self.path(project));
        let open = move || {
            std::fs::create_dir_all(&*folder).map_err(broken)?;
            let index = Index::open(&path).map_err(broken)?;
            let documents = index.documents().inspect_err(|_| Index::discard(&path)).map_err(broken)?;
            let known = documents.into_iter().map(|(key, id)| (key, (id, Instant::now()))).collect();
            Ok(Arc::new(Shelf { index: Arc::new(index.into()), known: Mutex::new(known), intake: Arc::default() }))
        };
        blocking(open).await?
    }

    async fn take_in(self, project: Name, shelf: Arc<Shelf>, documents: Vec<Document>) -> Result<(), Refusal> {
        let is_unwanted = |_: &String, (_, wanted): &mut (i64, Instant)| wanted.elapsed() > UNWANTED_FOR;
        let unwanted: Vec<_> = shelf.known.lock().extract_if(is_unwanted).map(|(_, (id, _))| id).collect();
        self.with_index(&project, &shelf, |index| unwanted.into_iter().try_for_each(|id| index.remove(id))).await?;
        for document in shelf.sort(documents).1 {
            let title = document.filing.as_ref().map_or(document.source.clone(), |filing| filing.title());
            let id = match self.sources.outline(&document).await {
                Ok(outline) => {
                    let key = key(&document);
                    self.with_index(&project, &shelf, move |index| index.add(&key, &title, passages(&outline))).await?
                }
                Err(refusal) if refusal.will_pass() => return Err(refusal),
                Err(_) => NO_TEXT,
            };
            shelf.known.lock().insert(key(&document), (id, Instant::now()));
        }
        Ok(())
    }

    /// After a failure the file is opened afresh, and made again if it is damaged.
    async fn with_index<T: Send + 'static>(
        &self,
        project: &Name,
        shelf: &Shelf,
        work: impl FnOnce(&mut Index) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let mut index = shelf.index.clone().lock_owned().await;
        blocking(move || work(&mut index)).await?.map_err(|error| {
            if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt) {
                Index::discard(&self.path(project));
            }
            self.projects.remove(project);
            broken(error)
        })
    }
}

impl Shelf {
    /// Those that are in the index, by their ids, and those that are not.
    fn sort(&self, documents: Vec<Document>) -> (HashMap<i64, Document>, Vec<Document>) {
        let (mut known, now) = (self.known.lock(), Instant::now());
        let (mut indexed, mut missing) = (HashMap::new(), Vec::new());
        for document in documents {
            match known.get_mut(&key(&document)) {
                Some((id, wanted)) => {
                    *wanted = now;
                    indexed.insert(*id, document);
                }
                None => missing.push(document),
            }
        }
        (indexed, missing)
    }
}

fn key(document: &Document) -> String {
    format!("{} {}", document.hash, document.source)
}

fn broken(error: impl std::fmt::Display) -> Refusal {
    Refusal::unavailable(format!("The search index cannot be used: {error}. Try again."))
}
