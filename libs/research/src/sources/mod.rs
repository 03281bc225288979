//! Sources: filings, a project's files and pages that its tasks fetched, each as of a moment.
//!
//! Whatever is handed out is in the log first, under its hash, so that what rests on it can be shown later.

mod companies;
mod filings;
mod texts;

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
pub use deskhand_events::sources::Filing;
use deskhand_events::{
    BlobId, Id, Name, Refusal, Time,
    files::{PresentFile, Sight, project_path},
    market::Ticker,
    note::Subject,
    shorten,
    sources::KeptSource,
};
use deskhand_io::Clock;
use deskhand_log::Log;
use deskhand_market::edgar::{Accession, Edgar, Freshness};
use deskhand_tools::{Files, Invocation};
use quick_cache::sync::Cache;
use url::Url;

pub use self::companies::Company;
use self::texts::Texts;

/// Starts the names of what EDGAR gives besides filings, such as `sec:AAPL/facts`.
const SEC: &str = "sec:";
const MAX_SEARCHED_FILES: usize = 100_000;
const KEPT_REMEMBERED: usize = 1024;

/// Records which sources a project keeps, and answers from that record.
#[async_trait]
pub trait Archive: Send + Sync + 'static {
    /// The blob is in the log already. Once this returns, [`Archive::latest`] shows it.
    async fn keep(&self, project: &Name, source: KeptSource) -> Result<(), Refusal>;

    /// The last version that was known by `as_of`, and since when: a filing since it was filed, all else since it was
    /// read.
    async fn latest(
        &self,
        project: &Name,
        source: &str,
        as_of: Option<Time>,
    ) -> Result<Option<(KeptSource, Time)>, Refusal>;

    /// Every filing that the project keeps.
    async fn filings(&self, project: &Name) -> Result<Vec<KeptSource>, Refusal>;

    /// The newest published notes that have all of these words.
    async fn notes(
        &self,
        project: &Name,
        words: &str,
        as_of: Option<Time>,
        limit: usize,
    ) -> Result<Vec<NoteHit>, Refusal>;
}

pub struct NoteHit {
    pub id: Id,
    pub title: String,
    pub passage: String,
}

/// Who looks, and from when.
#[derive(Clone, Debug)]
pub struct Viewpoint {
    pub project: Name,
    /// Nothing that was filed later is seen.
    pub as_of: Option<Time>,
    /// Asks EDGAR again for what can change.
    pub afresh: bool,
    /// Takes no kept copy in place of what EDGAR cannot give now.
    pub must_reach: bool,
    /// Of files, pages and notes.
    pub files: Sight,
}

impl Viewpoint {
    /// A person's. They name a file or a page on purpose, so they get it as it is now.
    pub fn new(project: &Name, as_of: Option<Time>) -> Self {
        Self { project: project.clone(), as_of, afresh: false, must_reach: false, files: Sight::default() }
    }

    pub fn of(call: &Invocation) -> Self {
        Self { files: call.files, ..Self::new(&call.project, call.as_of) }
    }

    /// For finding out whether something still holds.
    pub fn checking(project: &Name, afresh: bool) -> Self {
        Self { afresh, must_reach: true, ..Self::new(project, None) }
    }

    pub fn knows(&self, filing: &Filing) -> bool {
        self.as_of.is_none_or(|as_of| filing.known_at <= as_of)
    }

    fn freshness(&self) -> Freshness {
        if self.afresh { Freshness::Afresh } else { Freshness::Recent }
    }
}

/// One version of a source, which is in the log.
#[derive(Clone, Debug)]
pub struct Document {
    /// In its one spelling.
    pub source: String,
    pub hash: BlobId,
    pub filing: Option<Filing>,
    /// A file that a model wrote, which proves nothing.
    pub by_agent: bool,
    /// EDGAR cannot be reached, and this copy is from then.
    pub stale_since: Option<Time>,
    /// A project's file has none, and goes by its name.
    media_type: Option<String>,
}

impl Document {
    /// The source, and for a filing what it is.
    pub fn name(&self) -> String {
        self.source.clone() + &self.filing.as_ref().map(|filing| format!(" ({})", filing.title())).unwrap_or_default()
    }
}

impl From<KeptSource> for Document {
    fn from(KeptSource { source, blob, media_type, filing, .. }: KeptSource) -> Self {
        Self { source, hash: blob, filing, by_agent: false, stale_since: None, media_type: Some(media_type) }
    }
}

impl From<PresentFile> for Document {
    fn from(file: PresentFile) -> Self {
        let (source, hash, by_agent) = (file.path, file.blob, file.by_agent);
        Self { source, hash, filing: None, by_agent, stale_since: None, media_type: None }
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Sources(Arc<Inner>);

struct Inner {
    edgar: Arc<Edgar>,
    files: Files,
    log: Arc<dyn Log>,
    archive: Box<dyn Archive>,
    clock: Clock,
    /// Spares a repeated look-up in the archive.
    kept: Cache<(Name, String), KeptSource>,
    texts: Texts,
}

impl Sources {
    pub fn new(edgar: Arc<Edgar>, files: Files, log: Arc<dyn Log>, archive: impl Archive, clock: Clock) -> Self {
        let (archive, kept) = (Box::new(archive), Cache::new(KEPT_REMEMBERED));
        Self(Arc::new(Inner { edgar, files, log, archive, clock, kept, texts: Texts::default() }))
    }

    pub fn edgar(&self) -> &Arc<Edgar> {
        &self.0.edgar
    }

    /// `source` is an accession number, `ACCESSION:name` for an exhibit, a URL that a task fetched, or a file's path.
    pub async fn document(&self, view: &Viewpoint, source: &str) -> Result<Document, Refusal> {
        let source = source.trim();
        let (number, exhibit) = source.split_once(':').map_or((source, None), |(number, name)| (number, Some(name)));
        if let Some(accession) = Accession::parse(number) {
            return self.by_accession(view, accession, exhibit).await;
        }
        if let Some(mut url) = Url::parse(source).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
            url.set_fragment(None);
            return self.page(view, url.as_str()).await;
        }
        if source.starts_with(SEC)
            && let Some((kept, _)) = self.0.archive.latest(&view.project, source, view.as_of).await?
        {
            return Ok(kept.into());
        }
        let path = project_path(source)?;
        let found = self.present(view, &path, 1).await?;
        found.into_iter().find(|file| file.path == path).map(Into::into).ok_or_else(|| {
            Refusal::not_found(format!(
                "There is no source {path:?}. Give a filing's accession number from list_filings, such as \
                 0000320193-24-000123, the path of a project file, or a URL that a task fetched."
            ))
        })
    }

    /// The very content that was once read under this name.
    pub async fn version(&self, project: &Name, source: &str, hash: BlobId) -> Result<Document, Refusal> {
        let file = || Document {
            source: source.into(),
            hash: hash.clone(),
            filing: None,
            by_agent: false,
            stale_since: None,
            media_type: None,
        };
        Ok(self
            .last_kept(project, source)
            .await?
            .map_or_else(file, |kept| Document { hash: hash.clone(), ..kept.into() }))
    }

    pub(crate) async fn notes(&self, view: &Viewpoint, words: &str, limit: usize) -> Result<Vec<NoteHit>, Refusal> {
        self.0.archive.notes(&view.project, words, view.files.as_of.or(view.as_of), limit).await
    }

    async fn page(&self, view: &Viewpoint, url: &str) -> Result<Document, Refusal> {
        if let Some((kept, _)) = self.0.archive.latest(&view.project, url, view.files.as_of).await? {
            return Ok(kept.into());
        }
        let remedy = match Accession::in_url(url) {
            Some((_, accession)) => format!("Give its accession number, {accession}."),
            None => "Fetch it with http_request first.".into(),
        };
        Err(Refusal::not_found(format!("No task of this project has fetched {}. {remedy}", shorten(url, 200))))
    }

    /// All that a search may look in: the filings read so far, oldest first, and the project's files.
    pub(crate) async fn searchable(&self, view: &Viewpoint) -> Result<Vec<Document>, Refusal> {
        let mut filings = self.0.archive.filings(&view.project).await?;
        filings.retain(|kept| kept.filing.as_ref().is_some_and(|filing| view.knows(filing)));
        filings.sort_by_key(|kept| kept.filing.as_ref().map(|filing| filing.known_at));
        let files = self.present(view, "", MAX_SEARCHED_FILES).await?;
        Ok(filings.into_iter().map(Document::from).chain(files.into_iter().map(Document::from)).collect())
    }

    async fn present(&self, view: &Viewpoint, place: &str, limit: usize) -> Result<Vec<PresentFile>, Refusal> {
        self.0.files.present(&view.project, place, view.files, limit).await
    }

    pub async fn bytes(&self, document: &Document) -> Result<Bytes, Refusal> {
        let lost = || Refusal::not_found(format!("The log has no content for {}.", document.source));
        self.0.log.get_blob(&document.hash).await?.ok_or_else(lost)
    }

    /// Records it, unless this very content is the last that the project keeps under the name.
    async fn keep(&self, project: &Name, source: KeptSource, content: Bytes) -> Result<Document, Refusal> {
        if self.last_kept(project, &source.source).await?.is_none_or(|kept| kept.blob != source.blob) {
            self.0.log.put_blob(content).await?;
            self.0.archive.keep(project, source.clone()).await?;
            self.0.kept.insert((project.clone(), source.source.clone()), source.clone());
        }
        Ok(source.into())
    }

    async fn last_kept(&self, project: &Name, source: &str) -> Result<Option<KeptSource>, Refusal> {
        let key = (project.clone(), source.to_owned());
        if let Some(kept) = self.0.kept.get(&key) {
            return Ok(Some(kept));
        }
        let kept = self.0.archive.latest(project, source, None).await?.map(|(kept, _)| kept);
        Ok(kept.inspect(|kept| self.0.kept.insert(key, kept.clone())))
    }
}

/// A ticker has at most a class after its point, as `BRK.B`. A file's extension is longer.
pub(crate) fn is_like_a_ticker(name: &str) -> bool {
    name.len() <= 10 && !name.contains(['/', ':']) && name.rsplit_once('.').is_none_or(|(_, class)| class.len() <= 2)
}

/// What can change the facts that go by this name. Nothing changes one filing.
pub(crate) fn subject(name: &str) -> Option<Subject> {
    if is_like_a_ticker(name) { name.parse().ok().map(Subject::Filings) } else { file_subject(name) }
}

pub(crate) fn file_subject(name: &str) -> Option<Subject> {
    let is_file = !name.contains("://") && name.split(':').next().and_then(Accession::parse).is_none();
    project_path(name).ok().filter(|_| is_file).map(Subject::File)
}

/// The company whose list of filings or whose facts are kept under this name.
pub fn kept_for(source: &str) -> Option<Ticker> {
    let (ticker, what) = source.strip_prefix(SEC)?.rsplit_once('/')?;
    ticker.parse().ok().filter(|_| [companies::LIST, companies::FACTS].contains(&what))
}

/// Runs what takes the processor a while away from the async threads.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Refusal::unavailable(format!("The work failed: {error}.")))
}
