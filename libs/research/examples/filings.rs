//! Times the reading of filings. `scripts/compare-sections.py` runs it beside edgartools.
//!
//! `filings sections FILE` prints a filing's sections as JSON, with the seconds that they and its facts took.
//! `filings desk COUNT FILE...` uploads the files, over and over until there are COUNT, and times figures and searches.

use std::{
    env,
    error::Error,
    fs,
    process::ExitCode,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use chrono::Utc;
use deskhand_documents::html;
use deskhand_events::files::Sight;
use deskhand_events::{BlobId, Name, Position, Refusal, Time, files::PresentFile, sources::KeptSource};
use deskhand_io::Clock;
use deskhand_log::{Log, SqliteLog};
use deskhand_market::{Market, edgar::Edgar};
use deskhand_research::{
    facts::Facts,
    figures::Figures,
    search::Search,
    sections::Outline,
    sources::{Archive, NoteHit, Sources, Viewpoint},
};
use deskhand_tools::{FileIndex, Files};
use serde_json::{Value, json};

const QUERIES: [&str; 6] = [
    "Greater China",
    "revenue",
    "export controls on data center products",
    "what drove the change in gross margin",
    "66,952",
    "company zebra",
];
/// Of the first file, which must be a tagged 10-K.
const FORMULA: &str = r#"fact("00000.htm", "revenue", "TTM")"#;
const REPEATS: usize = 9;

type Outcome<T> = Result<T, Box<dyn Error>>;

fn main() -> Outcome<ExitCode> {
    if let Some(code) = deskhand_documents::run_as_reader() {
        return Ok(code);
    }
    let report = match &Vec::from_iter(env::args().skip(1))[..] {
        [command, file] if command == "sections" => sections(file)?,
        [command, count, files @ ..] if command == "desk" && !files.is_empty() => {
            tokio::runtime::Runtime::new()?.block_on(desk(count.parse()?, files))?
        }
        _ => return Err("Give `sections FILE`, or `desk COUNT FILE...`.".into()),
    };
    println!("{report}");
    Ok(ExitCode::SUCCESS)
}

fn sections(file: &str) -> Outcome<Value> {
    let (bytes, started) = (fs::read(file)?, Instant::now());
    let outline = Outline::of(html::page(&String::from_utf8_lossy(&bytes)).into());
    let for_sections = started.elapsed();
    let facts = Facts::read(&bytes).map_or(0, |facts| facts.all().count());
    let seconds = json!({ "sections": for_sections.as_secs_f64(), "with_facts": started.elapsed().as_secs_f64() });
    let sections =
        outline.sections.iter().map(|it| json!({ "id": it.id, "title": it.title, "text": outline.text(&it.span) }));
    Ok(json!({ "seconds": seconds, "facts": facts, "sections": Vec::from_iter(sections) }))
}

async fn desk(count: usize, files: &[String]) -> Outcome<Value> {
    let folder = tempfile::tempdir()?;
    let log = Arc::new(SqliteLog::open(folder.path().join("log"))?);
    let mut blobs = Vec::new();
    for file in files {
        blobs.push(log.put_blob(fs::read(file)?.into()).await?);
    }
    let upload = |(number, blob): (usize, &BlobId)| PresentFile {
        path: format!("{number:05}.htm"),
        blob: blob.clone(),
        bytes: None,
        at: Utc::now(),
        by_agent: false,
    };
    let uploads = Uploads(blobs.iter().cycle().take(count).enumerate().map(upload).collect());
    let edgar = Edgar::new(&Default::default(), Clock::default(), || None)?;
    let sources =
        Sources::new(edgar, Files::open(folder.path(), log.clone(), uploads)?, log, NoFilings, Clock::default());
    let (search, view) =
        (Search::new(sources.clone(), folder.path().join("search")), Viewpoint::new(&Name::fixed("desk"), None));

    let started = Instant::now();
    while search.find(&view, QUERIES[0], 1).await?.pending > 0 {}
    let mut report = json!({ "documents": count, "seconds_to_index": started.elapsed().as_secs_f64() });
    for query in QUERIES {
        report["search_ms"][query] = median_ms(async || search.find(&view, query, 20).await).await?.into();
    }
    let figures = Figures::new(sources, Market::open(folder.path(), None).await?, Clock::default());
    report["figure"] = figures.figure(view.clone(), FORMULA).await?.text().into();
    report["cached_figure_ms"] = median_ms(async || figures.figure(view.clone(), FORMULA).await).await?.into();
    Ok(report)
}

async fn median_ms<T>(work: impl AsyncFn() -> Result<T, Refusal>) -> Result<f64, Refusal> {
    let mut times = [Duration::ZERO; REPEATS];
    for time in &mut times {
        let started = Instant::now();
        work().await?;
        *time = started.elapsed();
    }
    times.sort();
    Ok(times[REPEATS / 2].as_secs_f64() * 1000.0)
}

/// Stands in for the server's read models.
struct Uploads(Vec<PresentFile>);

#[async_trait]
impl FileIndex for Uploads {
    async fn caught_up(&self) -> Result<(), Refusal> {
        Ok(())
    }

    async fn applied(&self, _: Position) {}

    fn content(&self, _: &Name, path: &str) -> Result<Option<BlobId>, Refusal> {
        Ok(self.0.iter().find(|file| file.path == path).map(|file| file.blob.clone()))
    }

    async fn within(&self, _: &Name, place: &str, _: Sight, limit: usize) -> Result<Vec<PresentFile>, Refusal> {
        Ok(self.0.iter().filter(|file| file.path.starts_with(place)).take(limit).cloned().collect())
    }
}

struct NoFilings;

#[async_trait]
impl Archive for NoFilings {
    async fn keep(&self, _: &Name, _: KeptSource) -> Result<(), Refusal> {
        Err(Refusal::invalid("Only uploads are timed."))
    }

    async fn latest(&self, _: &Name, _: &str, _: Option<Time>) -> Result<Option<(KeptSource, Time)>, Refusal> {
        Ok(None)
    }

    async fn filings(&self, _: &Name) -> Result<Vec<KeptSource>, Refusal> {
        Ok(Vec::new())
    }

    async fn notes(&self, _: &Name, _: &str, _: Option<Time>, _: usize) -> Result<Vec<NoteHit>, Refusal> {
        Ok(Vec::new())
    }
}
