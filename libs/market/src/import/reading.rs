//! Tells what a file holds from its content, and reads it.

use std::{fmt, io::Read, path::Path, sync::Arc};

use chrono::NaiveDate;
use chrono_tz::Tz;
use deskhand_documents::text::{Decoded, declared_in_markup, decode};
use deskhand_events::{
    Time,
    market::{MarketEvent, Ticker},
    shorten,
};
use serde::Serialize;

use super::{
    columns::Field, companies::Companies, delimited, json, numbers::DecimalMark, syndication, times::DateOrder,
    workbook,
};

const MAX_FILE_BYTES: u64 = 512 << 20;
const COMPANIES_FILE: &str = "company_tickers.json";
/// Beyond a few rows of units and totals, a file that is mostly unreadable has been misunderstood.
const FEW_ROWS: usize = 3;

/// What a file may leave unsaid.
#[derive(Clone, Default)]
pub struct Hints {
    pub file_name: String,
    pub ticker: Option<Ticker>,
    pub zone: Option<Tz>,
    pub date_order: Option<DateOrder>,
    pub decimal_mark: Option<DecimalMark>,
    /// For a file that has only times of day.
    pub date: Option<NaiveDate>,
    /// Each with a heading, or a number counted from 1.
    pub columns: Vec<(Field, String)>,
    pub companies: Option<Arc<Companies>>,
    /// The time to give a story that has none.
    pub undated: Option<Time>,
}

#[derive(Debug, Default)]
pub struct Reading {
    /// In order of their own time.
    pub events: Vec<MarketEvent>,
    pub skipped: Vec<BadRow>,
    /// Rows that were read without some optional value.
    pub incomplete: Vec<BadRow>,
    /// What was assumed, and what deserves a second look.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Line(u64),
    /// Counted from 1, in JSON and XML, which are often one long line.
    Record(u64),
}

#[derive(Debug, Serialize)]
pub struct BadRow {
    #[serde(flatten)]
    pub place: Place,
    pub cause: String,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line}"),
            Self::Record(record) => write!(formatter, "record {record}"),
        }
    }
}

impl fmt::Display for BadRow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.place, self.cause)
    }
}

impl Reading {
    /// Keeps a sound event, or says why its row was skipped.
    pub(crate) fn add(&mut self, place: Place, event: Result<MarketEvent, String>) {
        match event.and_then(|event| event.check().map(|()| event).map_err(|refusal| refusal.detail)) {
            Ok(event) => self.events.push(event),
            Err(cause) => self.skip(place, cause),
        }
    }

    pub(super) fn skip(&mut self, place: Place, cause: impl Into<String>) {
        self.skipped.push(BadRow { place, cause: shorten(&cause.into(), 400) });
    }

    pub(super) fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// A split or a dividend comes before the prices of its moment. Rows of one moment otherwise keep their order.
    pub(crate) fn sorted(mut self) -> Self {
        self.events.sort_by_key(|event| (event.at(), !event.kind().adjusts_close()));
        self.skipped.sort_by_key(|row| row.place);
        self
    }

    fn keep_only(&mut self, ticker: Ticker) -> Result<(), String> {
        let other = self.events.iter().flat_map(MarketEvent::tickers).copied().find(|&other| other != ticker);
        let all = self.events.len();
        self.events.retain(|event| event.tickers().contains(&ticker));
        match (all - self.events.len(), other) {
            (0, _) => {}
            (_, Some(other)) if self.events.is_empty() => {
                return Err(format!(
                    "it names its own tickers, such as {other}, and not {ticker}. Leave out --ticker."
                ));
            }
            (others, _) => self.note(format!("{others} events of tickers other than {ticker} were left out.")),
        }
        Ok(())
    }
}

/// The error completes the sentence "The file cannot be read: …", with the remedy.
pub fn read_file(path: &Path, mut hints: Hints) -> Result<Reading, String> {
    hints.file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let bytes = load(path)?;
    let beside = path.with_file_name(COMPANIES_FILE);
    let is_markup = bytes.iter().take(16).any(|&byte| byte == b'<');
    let uses_list = hints.companies.is_none() && is_markup && beside.is_file();
    if uses_list {
        hints.companies = Some(read_companies(&beside)?);
    }
    let mut reading = read(bytes, &hints)?;
    if uses_list {
        reading.note(format!("Tickers were looked up in the {COMPANIES_FILE} beside the file."));
    }
    Ok(reading)
}

/// The same, and of a workbook the first sheet that holds market data.
pub async fn read_file_or_workbook(path: &Path, hints: Hints) -> Result<Reading, String> {
    let mut start = [0; 4];
    // A pipe can be read only once.
    if path.is_file() {
        drop(std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)));
    }
    if !workbook::is_one(&start) {
        return read_file(path, hints);
    }
    let (mut reading, note) = workbook::first_readable(load(path)?, |text| read(text.into(), &hints)).await?;
    reading.notes.extend(note);
    Ok(reading)
}

/// Reads the SEC's list of companies and their tickers.
pub fn read_companies(path: &Path) -> Result<Arc<Companies>, String> {
    let text = text_of(load(path)?)?.text;
    Companies::parse(text.as_bytes()).map(Arc::new)
}

pub fn load(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("{error}."))? as u64 > MAX_FILE_BYTES {
        return Err(format!("it is larger than {} MiB. Split it into several files.", MAX_FILE_BYTES >> 20));
    }
    Ok(bytes)
}

/// Gives at least one event, or an error.
pub fn read(bytes: Vec<u8>, hints: &Hints) -> Result<Reading, String> {
    let Decoded { text, doubt } = text_of(bytes)?;
    let mut reading = match text.trim_start().as_bytes() {
        [] => return Err("it is empty. Export it again.".into()),
        [b'{' | b'[', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_alphabetic) => json::read(&text, hints)?,
        [b'/', b'/' | b'*', ..] => return Err("it starts with a comment, which JSON does not allow. Remove it.".into()),
        markup if syndication::is_markup(markup) => syndication::read_text(&text, hints)?,
        _ => delimited::read(&text, hints)?,
    };
    let (good, bad) = (reading.events.len(), reading.skipped.len());
    match reading.skipped.first() {
        Some(first) if good == 0 || bad > good.max(FEW_ROWS) => {
            return Err(format!("{bad} of its {} rows are unreadable, the first at {first}", good + bad));
        }
        None if good == 0 => {
            return Err("it holds no prices, splits, dividends, news, ratings, 8-K filings or guidance.".into());
        }
        _ => {}
    }
    if let Some(ticker) = hints.ticker {
        reading.keep_only(ticker)?;
    }
    if let Some(doubt) = doubt {
        reading.note(doubt);
    }
    Ok(reading)
}

/// In any usual encoding and with any line ending. A code fence around the data is blanked, so lines keep their numbers.
pub(super) fn text_of(bytes: Vec<u8>) -> Result<Decoded, String> {
    let binary = "it is not text. Unpack an archive first, and save UTF-16 text as UTF-8.";
    let Decoded { mut text, doubt } = decode(&bytes, declared_in_markup(&bytes)).ok_or(binary)?;
    drop(bytes);
    if text.contains(['\r', '\u{feff}']) {
        text = text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n");
    }
    if text.trim_start().starts_with("```") {
        text = text
            .lines()
            .map(|line| if line.trim().starts_with("```") { "" } else { line })
            .collect::<Vec<_>>()
            .join("\n");
    }
    Ok(Decoded { text, doubt })
}
