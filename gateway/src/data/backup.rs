//! The backup file: JSON Lines with a heading, every record, every blob, the market batches that do not expire, and an
//! ending. An export is the records alone.
//!
//! Each of those carries its own hash, and the heading and ending say how many there are, so the file needs no checksum
//! of its own.

use std::{
    borrow::Cow,
    collections::BTreeSet,
    fmt,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use deskhand_client::{Failure, OrFail};
use deskhand_events::{BlobId, Name, Record, Time};
use deskhand_log::{BlobCheck, Chain, Form, Log, LogError, MAX_BLOB_BYTES, Stored, StoredBlob};
use deskhand_market::Market;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};
use tempfile::NamedTempFile;

use super::{Data, key};

/// Format 1 had no recipes, and 2 no market data and no key.
const FORMAT: u32 = 3;
const PAGE: usize = 500;
const MAX_HEADING_BYTES: u64 = 1 << 16;
const MAX_LINE_BYTES: u64 = MAX_BLOB_BYTES as u64 * 3 / 2;
/// Far past any real log, and low enough that no position overflows.
const MAX_SEQUENCE: u64 = 1 << 48;

#[derive(Clone, Serialize, Deserialize)]
pub struct Heading {
    deskhand_backup: u32,
    pub taken_at: Time,
    epoch_start: u64,
    pub last_sequence: u64,
    /// The server's key, and its hash.
    pub(super) key: Option<(String, BlobId)>,
    /// The variables that held the server's secrets.
    #[serde(default)]
    pub(super) variables: BTreeSet<String>,
}

/// The records after `after` and up to `last`, of one project or of all.
pub fn export(
    log: Arc<dyn Log>,
    after: u64,
    last: u64,
    project: Option<Name>,
) -> impl Stream<Item = Result<Bytes, LogError>> {
    let pages = stream::try_unfold(after.max(log.epoch_start()), move |after| {
        let (log, project) = (log.clone(), project.clone());
        async move {
            if after >= last {
                return Ok(None);
            }
            let page = log.read_all(after, PAGE).await?;
            let reached = page.last().ok_or_else(|| LogError::Damaged(format!("it ends at record {after}")))?.sequence;
            let is_wanted = |record: &&Arc<Record>| {
                record.sequence <= last && project.as_ref().is_none_or(|name| *name == record.header.stream.project)
            };
            let mut lines = Vec::new();
            page.iter().filter(is_wanted).for_each(|record| write_record(record, &mut lines));
            Ok(Some((Bytes::from(lines), reached)))
        }
    });
    pages.try_filter(|lines| std::future::ready(!lines.is_empty()))
}

fn write_record(record: &Record, lines: &mut Vec<u8>) {
    let bytes = record.bytes();
    if bytes.contains(&b'\n') || bytes.contains(&b'\r') {
        // A provider's own JSON is stored as it came, line breaks included, and the hash covers them.
        lines.extend(line(&json!({"sequence": record.sequence, "record_text": String::from_utf8_lossy(bytes)})));
    } else {
        lines.extend(format!(r#"{{"sequence":{},"record":"#, record.sequence).bytes());
        lines.extend_from_slice(bytes);
        lines.extend(b"}\n");
    }
}

fn line(value: &impl Serialize) -> Bytes {
    format!("{}\n", json!(value)).into()
}

/// The log as of `last`, which must be readable. Appends go on meanwhile.
pub async fn write(
    data: &Data,
    market: &Market,
    last: u64,
    now: Time,
) -> Result<impl Stream<Item = Result<Bytes, LogError>> + use<>, LogError> {
    let (log, (count, blobs)) = (data.log(), data.store.blobs().await?);
    let heading = Heading {
        deskhand_backup: FORMAT,
        taken_at: now,
        epoch_start: log.epoch_start(),
        last_sequence: last,
        key: data.store.value(key::NAME).await?.map(|key| (key.clone(), BlobId::of(key.as_bytes()))),
        variables: data.variables.clone(),
    };
    let written = Arc::new(AtomicU64::new(0));
    let batches = market.lasting_batches().map_ok({
        let written = written.clone();
        move |bytes| {
            written.fetch_add(1, Ordering::Relaxed);
            line(&json!({"market": BlobId::of(&bytes), "base64": BASE64_STANDARD.encode(&bytes)}))
        }
    });
    let ending = async move { Ok(line(&json!({"end": {"blobs": count, "market": written.load(Ordering::Relaxed)}}))) };
    let records = export(log.clone(), 0, last, None);
    let blobs = blobs.map_ok(|StoredBlob { form, id, bytes }| {
        let key = if form == Form::Whole { "blob" } else { "recipe" };
        let mut line = format!(r#"{{"{key}":"{id}","base64":""#);
        BASE64_STANDARD.encode_string(bytes, &mut line);
        Bytes::from(line + "\"}\n")
    });
    Ok(stream::iter([Ok(line(&heading))]).chain(records).chain(blobs).chain(batches).chain(stream::once(ending)))
}

/// Gives a draft its name, or replaces an older backup, only once it has been read back and found sound.
pub fn keep(draft: NamedTempFile, file: &Path) -> Result<Contents, Failure> {
    let unwritable = format!("{} cannot be written", file.display());
    let contents = Reader::open(draft.path()).and_then(|reader| reader.check(|_| ()));
    let contents = contents.or_fail("No backup was saved, as the log is damaged")?;
    let folder = File::open(draft.path().with_file_name(".")).or_fail(&unwritable)?;
    draft.as_file().sync_all().or_fail(&unwritable)?;
    draft.persist(file).or_fail(&unwritable)?;
    folder.sync_all().or_fail(&unwritable).map(|()| contents)
}

pub enum Item {
    Record(Box<Record>),
    Blob(StoredBlob),
    MarketBatch(Bytes),
}

/// What a sound backup holds.
#[derive(Serialize)]
pub struct Contents {
    pub taken_at: Time,
    pub records: u64,
    pub blobs: u64,
    pub market_batches: u64,
}

impl fmt::Display for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, blobs, market_batches, .. } = self;
        write!(formatter, "{records} records, {blobs} blobs and {market_batches} batches of market data")
    }
}

/// Checks everything as it reads. Its errors say what is wrong with the file.
pub struct Reader {
    pub heading: Heading,
    lines: Lines,
    chain: Chain,
    blob_check: BlobCheck,
    blobs: u64,
    market_batches: u64,
}

#[derive(Deserialize)]
struct Line<'a> {
    sequence: Option<u64>,
    #[serde(borrow)]
    record: Option<&'a RawValue>,
    record_text: Option<String>,
    blob: Option<BlobId>,
    recipe: Option<BlobId>,
    market: Option<BlobId>,
    #[serde(borrow, default)]
    base64: Cow<'a, str>,
    end: Option<Ending>,
}

#[derive(Deserialize)]
struct Ending {
    blobs: u64,
    #[serde(default)]
    market: u64,
}

impl Reader {
    pub fn open(file: &Path) -> Result<Self, String> {
        let file = BufReader::new(File::open(file).map_err(|error| error.to_string())?);
        let mut lines = Lines { file, line: Vec::new(), number: 0 };
        let first = lines.next(MAX_HEADING_BYTES)?.unwrap_or_default();
        let heading = serde_json::from_slice::<Heading>(first.strip_prefix("\u{feff}".as_bytes()).unwrap_or(first));
        let is_plausible = |heading: &Heading| (heading.epoch_start..MAX_SEQUENCE).contains(&heading.last_sequence);
        let heading = heading.ok().filter(is_plausible).ok_or(
            "it is not a file as `deskhand backup` writes it. If it was compressed, or saved in an encoding other than \
             UTF-8 or with other line endings, undo that first",
        )?;
        if !(1..=FORMAT).contains(&heading.deskhand_backup) {
            return Err(format!("it has backup format {}. Use a newer Deskhand", heading.deskhand_backup));
        }
        if heading.key.as_ref().is_some_and(|(key, hash)| BlobId::of(key.as_bytes()) != *hash) {
            return Err("line 1: the server's key is damaged".into());
        }
        Ok(Self {
            chain: Chain::new(heading.epoch_start, None),
            heading,
            lines,
            blob_check: BlobCheck::default(),
            blobs: 0,
            market_batches: 0,
        })
    }

    /// `None` once the whole file has proved sound.
    pub fn next(&mut self) -> Result<Option<Item>, String> {
        self.read_item().map_err(|problem| format!("line {}: {problem}", self.lines.number))
    }

    /// Reads the rest, and shows each record to `visit`.
    pub fn check(mut self, mut visit: impl FnMut(&Record)) -> Result<Contents, String> {
        while let Some(item) = self.next()? {
            if let Item::Record(record) = item {
                visit(&record);
            }
        }
        let Heading { taken_at, epoch_start, .. } = self.heading;
        Ok(Contents {
            taken_at,
            records: self.chain.last_sequence() - epoch_start,
            blobs: self.blobs,
            market_batches: self.market_batches,
        })
    }

    fn read_item(&mut self) -> Result<Option<Item>, String> {
        let text = self.lines.next(MAX_LINE_BYTES)?.ok_or("the file was cut short")?;
        let line: Line<'_> = serde_json::from_slice(text).map_err(|_| "it is damaged, or the file was cut short")?;
        let record = line.record.map(|record| record.get().to_owned()).or(line.record_text);
        let blob = line.blob.map(|id| (Form::Whole, id)).or(line.recipe.map(|id| (Form::Recipe, id)));
        let item = if let Some((sequence, text)) = line.sequence.zip(record) {
            let record = self.chain.check(Stored { sequence, previous_sequence: None, bytes: text.into() });
            record.map(|record| Item::Record(record.into()))
        } else if let Some((form, id)) = blob {
            let bytes = BASE64_STANDARD.decode(&*line.base64).map_err(|_| format!("blob {id} is damaged"))?;
            let blob = StoredBlob { form, id, bytes: bytes.into() };
            self.blob_check.check(&blob)?;
            self.blobs += 1;
            Some(Item::Blob(blob))
        } else if let Some(hash) = line.market {
            let bytes = BASE64_STANDARD.decode(&*line.base64).ok().filter(|bytes| BlobId::of(bytes) == hash);
            self.market_batches += 1;
            Some(Item::MarketBatch(bytes.ok_or("its market data is damaged")?.into()))
        } else {
            let Ending { blobs, market } = line.end.ok_or("it is neither a record nor a blob")?;
            if market != self.market_batches {
                return Err(format!("the file holds {} of its {market} market batches", self.market_batches));
            }
            if blobs != self.blobs {
                return Err(format!("the file holds {} of its {blobs} blobs", self.blobs));
            }
            if self.lines.next(MAX_HEADING_BYTES)?.is_some() {
                return Err("there is more after the end of the backup".into());
            }
            self.chain.finish(self.heading.last_sequence);
            None
        };
        self.chain.damage().map_or(Ok(item), |damage| Err(damage.detail.clone()))
    }
}

struct Lines {
    file: BufReader<File>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// The next line that is not blank, cut at `most` bytes.
    fn next(&mut self, most: u64) -> Result<Option<&[u8]>, String> {
        loop {
            self.line.clear();
            if (&mut self.file).take(most).read_until(b'\n', &mut self.line).map_err(|error| error.to_string())? == 0 {
                return Ok(None);
            }
            self.number += 1;
            if !self.line.trim_ascii().is_empty() {
                return Ok(Some(&self.line));
            }
        }
    }
}
