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
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use deskhand_events::{BlobId, Record, Time};
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

use super::{BlobCheck, Chain, Form, MAX_BLOB_BYTES, Stored, StoredBlob};

/// Format 1 had no recipes, and 2 no market data and no key.
pub const FORMAT: u32 = 3;
const MAX_HEADING_BYTES: u64 = 1 << 16;
const MAX_LINE_BYTES: u64 = MAX_BLOB_BYTES as u64 * 3 / 2;
/// Far past any real log, and low enough that no position overflows.
const MAX_SEQUENCE: u64 = 1 << 48;

#[derive(Clone, Serialize, Deserialize)]
pub struct Heading {
    pub deskhand_backup: u32,
    pub taken_at: Time,
    pub epoch_start: u64,
    pub last_sequence: u64,
    /// The server's key, and its hash.
    pub key: Option<(String, BlobId)>,
    /// The variables that held the server's secrets.
    #[serde(default)]
    pub variables: BTreeSet<String>,
}

pub fn first_line(heading: &Heading) -> Bytes {
    line(heading)
}

pub fn write_record(record: &Record, lines: &mut Vec<u8>) {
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

pub fn blob_line(StoredBlob { form, id, bytes }: StoredBlob) -> Bytes {
    let key = if form == Form::Whole { "blob" } else { "recipe" };
    let mut line = format!(r#"{{"{key}":"{id}","base64":""#);
    BASE64_STANDARD.encode_string(bytes, &mut line);
    Bytes::from(line + "\"}\n")
}

pub fn market_line(batch: &[u8]) -> Bytes {
    line(&json!({"market": BlobId::of(batch), "base64": BASE64_STANDARD.encode(batch)}))
}

pub fn last_line(blobs: u64, market_batches: u64) -> Bytes {
    line(&json!({"end": {"blobs": blobs, "market": market_batches}}))
}

fn line(value: &impl Serialize) -> Bytes {
    format!("{}\n", json!(value)).into()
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
pub struct Reader<F = BufReader<File>> {
    pub heading: Heading,
    lines: Lines<F>,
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
        Self::new(BufReader::new(File::open(file).map_err(|error| error.to_string())?))
    }
}

impl<F: BufRead> Reader<F> {
    pub fn new(file: F) -> Result<Self, String> {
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
    pub fn next_item(&mut self) -> Result<Option<Item>, String> {
        self.read_item().map_err(|problem| format!("line {}: {problem}", self.lines.number))
    }

    /// Reads the rest, and shows each record to `visit`.
    pub fn check(mut self, mut visit: impl FnMut(&Record)) -> Result<Contents, String> {
        while let Some(item) = self.next_item()? {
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
            if sequence > self.heading.last_sequence {
                return Err(format!("record {sequence} is past the last that line 1 names"));
            }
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

struct Lines<F> {
    file: F,
    line: Vec<u8>,
    number: u64,
}

impl<F: BufRead> Lines<F> {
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

#[cfg(test)]
mod tests {
    use deskhand_events::{Head, StreamId, testing};

    use super::*;

    #[test]
    fn a_backup_holds_just_the_records_that_its_heading_names() {
        let header = testing::header(&StreamId::workspace(), &Head::default());
        let mut record = Record::seal(header, &[json!({"type": "noted"})]).unwrap();
        record.sequence = 1;
        for (last, verdict) in [(0, "past the last"), (1, "1 records"), (2, "was removed")] {
            let heading =
                json!({"deskhand_backup": FORMAT, "epoch_start": 0, "last_sequence": last, "taken_at": testing::START});
            let mut file = Vec::from(line(&heading));
            write_record(&record, &mut file);
            file.extend(last_line(0, 0));
            let found = Reader::new(&file[..]).unwrap().check(|_| ()).map_or_else(|why| why, |it| it.to_string());
            assert!(found.contains(verdict), "{found}");
        }
    }
}
