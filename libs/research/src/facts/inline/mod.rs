//! Inline XBRL, read in one pass and with no tree. Names are matched in any case, because a browser that saves a
//! filing writes them all small.

mod numbers;
mod resources;
mod rows;

use std::{collections::HashMap, sync::LazyLock};

use chrono::Datelike;
pub(super) use numbers::bounded;
use quick_xml::{
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};
use regex::Regex;
use resources::Resources;
use rows::Rows;

use super::{Fact, Facts, NoFigure, Report, Shown, refuse};

/// The longest number, or item of the cover page.
const TEXT_BYTES: usize = 200;
/// How deep tags can nest. Filings use two or three levels, to tag one number twice.
const DEPTH: usize = 64;

static TAGGED: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u):nonfraction").expect("a valid pattern"));
static FISCAL_YEAR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)fiscal(?:\s|&#160;|&nbsp;)(?:year(?:\s|&#160;|&nbsp;))?(\d{4})").expect("a valid pattern")
});

#[derive(Default)]
struct Reader {
    resources: Resources,
    rows: Rows,
    open: Vec<Tag>,
    numbers: Vec<Tag>,
    cover: HashMap<String, Tag>,
    has_ended: bool,
}

#[derive(Default)]
struct Tag {
    concept: String,
    context: String,
    unit: String,
    format: String,
    scale: String,
    decimals: String,
    is_negative: bool,
    is_nil: bool,
    text: String,
    shown: Option<Box<Shown>>,
}

pub(super) fn read(text: &str) -> Result<Facts, NoFigure> {
    if !TAGGED.is_match(text) {
        return Ok(Facts::default());
    }
    let mut xml = quick_xml::Reader::from_str(text);
    let config = xml.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    (config.allow_dangling_amp, config.expand_empty_elements) = (true, true);

    let (mut reader, mut name) = (Reader::default(), String::new());
    while reader.open.len() <= DEPTH {
        let at = xml.buffer_position() as usize;
        match xml.read_event() {
            Ok(Event::Start(tag)) => reader.open(small(&mut name, tag.name().0), &tag, at),
            Ok(Event::End(tag)) => reader.close(small(&mut name, tag.name().0), xml.buffer_position() as usize),
            Ok(Event::Text(words)) => reader.text(&words),
            Ok(Event::GeneralRef(reference)) => reader.text(character(&reference).encode_utf8(&mut [0; 4])),
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    if !reader.has_ended {
        return refuse("It is cut short or damaged, so its tags cannot be trusted. Get the whole filing again.");
    }
    Ok(reader.finish(text))
}

fn small<'a>(buffer: &'a mut String, name: &str) -> &'a str {
    buffer.clear();
    buffer.push_str(name.rsplit(':').next().unwrap_or(name));
    buffer.make_ascii_lowercase();
    buffer
}

fn character(reference: &BytesRef) -> char {
    let named =
        || if &**reference == "nbsp" { Some(' ') } else { resolve_predefined_entity(reference)?.chars().next() };
    reference.resolve_char_ref().ok().flatten().or_else(named).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    let mut attributes = tag.html_attributes();
    let found = attributes.with_checks(false).flatten().find(|attribute| attribute.key.0.eq_ignore_ascii_case(name));
    found.map(|attribute| attribute.value.trim().into()).unwrap_or_default()
}

impl Reader {
    fn open(&mut self, name: &str, element: &BytesStart, at: usize) {
        if !matches!(name, "nonfraction" | "nonnumeric") {
            self.resources.open(name, element);
            return self.rows.open(name);
        }
        let mut tag =
            Tag { shown: Some(Box::new(Shown { place: at..at, row: self.rows.current() })), ..Tag::default() };
        for attribute in element.html_attributes().with_checks(false).flatten() {
            let value = attribute.value.trim();
            match small(&mut String::new(), attribute.key.0) {
                "name" => tag.concept = value.into(),
                "contextref" => tag.context = value.into(),
                "unitref" => tag.unit = value.into(),
                "format" => tag.format = value.into(),
                "scale" => tag.scale = value.into(),
                "decimals" => tag.decimals = value.into(),
                "sign" => tag.is_negative = value == "-",
                "nil" => tag.is_nil = matches!(value, "true" | "1"),
                _ => {}
            }
        }
        self.open.push(tag);
    }

    fn text(&mut self, text: &str) {
        self.resources.text(text);
        self.rows.text(text);
        for tag in self.open.iter_mut().filter(|tag| tag.text.len() <= TEXT_BYTES) {
            let text = if tag.text.is_empty() { text.trim_start() } else { text };
            tag.text.push_str(&text[..text.ceil_char_boundary(TEXT_BYTES + 1)]);
        }
    }

    fn close(&mut self, name: &str, at: usize) {
        match name {
            "nonfraction" => self.numbers.extend(self.open.pop().map(|mut tag| {
                tag.shown.iter_mut().for_each(|shown| shown.place.end = at);
                tag
            })),
            "nonnumeric" => {
                if let Some(tag) = self.open.pop().filter(|tag| tag.concept.starts_with("dei:")) {
                    self.cover.entry(tag.concept.clone()).or_insert(tag);
                }
            }
            "html" => self.has_ended = true,
            _ => {
                self.resources.close(name);
                self.rows.close(name);
            }
        }
    }

    fn finish(self, text: &str) -> Facts {
        let cover = |concept: &str| self.cover.get(concept).map_or("", |tag| tag.text.trim());
        let mut report = Report { form: cover("dei:DocumentType").into(), ..Report::default() };
        for mut tag in self.numbers {
            if let Some(fact) = tag.fact(&self.resources) {
                report.add(&tag.concept, fact);
            }
        }
        let context = self.cover.get("dei:DocumentType").and_then(|tag| self.resources.contexts.get(&tag.context));
        let mut report = report.finish(context.map(|(span, _)| span.end));
        report.year = cover("dei:DocumentFiscalYearFocus").parse().ok();
        report.year = year_in_prose(&report, text).or(report.year);
        Facts { company: cover("dei:EntityRegistrantName").into(), reports: vec![report] }
    }
}

impl Tag {
    fn fact(&mut self, resources: &Resources) -> Option<Fact> {
        if self.is_nil || self.text.len() > TEXT_BYTES {
            return None;
        }
        let scale = if self.scale.is_empty() { 0 } else { self.scale.parse::<i8>().ok()? };
        let (span, members) = resources.contexts.get(&self.context)?.clone();
        Some(Fact {
            span,
            members,
            value: numbers::read(&self.text, &self.format, scale.into(), self.is_negative)?,
            unit: resources.units.get(&self.unit)?.clone(),
            decimals: if self.decimals == "INF" { Some(i8::MAX) } else { self.decimals.parse().ok() },
            shown: self.shown.take(),
        })
    }
}

/// A year that ends early in the calendar is named for its start or for its end, and the tag is sometimes the wrong
/// one. An annual report's own words settle it: they seldom speak of the year to come.
fn year_in_prose(report: &Report, text: &str) -> Option<i32> {
    let end = report.own.filter(|own| report.is_annual() && (15..=100).contains(&own.end.ordinal()))?.end.year();
    let years: Vec<i32> = FISCAL_YEAR.captures_iter(text).filter_map(|found| found[1].parse().ok()).collect();
    let [by_start, by_end] = [end - 1, end].map(|name| years.iter().filter(|year| **year == name).count());
    match by_start + by_end {
        ..20 => None,
        _ if by_end > by_start * 2 => Some(end),
        _ => (by_start > by_end * 5).then_some(end - 1),
    }
}
