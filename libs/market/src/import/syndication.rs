//! RSS and Atom.

use deskhand_documents::html;
use deskhand_events::{
    Id,
    market::{News, calendar},
    shorten,
};
use feed_rs::model::{Entry, Text};
use quick_xml::events::Event;

use super::{
    edgar,
    reading::{Hints, Place, Reading, text_of},
    stories::finish_story,
    times::{DateOrder, Stamp},
};

/// The parser recurses into nested media, and would run out of stack.
const MAX_DEPTH: usize = 100;
/// Each story has a copy of its feed's title.
const MAX_OUTLET_CHARACTERS: usize = 500;

/// Some price exports put their headings in angle brackets too.
pub(super) fn is_markup(text: &[u8]) -> bool {
    let starts = ["<?xml", "<rss", "<feed", "<rdf", "<!", "<html"];
    starts.iter().any(|start| text.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start.as_bytes())))
}

/// A feed with no entries gives no events, and no error.
pub fn read_feed(bytes: Vec<u8>, hints: &Hints) -> Result<Reading, String> {
    read_text(&text_of(bytes)?.text, hints)
}

pub(super) fn read_text(text: &str, hints: &Hints) -> Result<Reading, String> {
    // The text is decoded already, so the parser must not act on its declaration.
    let text = text.trim();
    let text = text.strip_prefix("<?xml").and_then(|rest| rest.split_once("?>")).map_or(text, |(_, rest)| rest);
    if is_too_deep(text) {
        return Err(format!("its elements are nested more than {MAX_DEPTH} levels deep."));
    }
    let (zone, order) = (hints.zone.unwrap_or(calendar::ZONE), hints.date_order.unwrap_or(DateOrder::Ymd));
    let parser = feed_rs::parser::Builder::new()
        .sanitize_content(false)
        .id_generator(|_, _, _| String::new())
        .timestamp_parser(move |text| Stamp::parse(text, order).map(|stamp| stamp.in_zone(zone)));
    let feed = parser.build().parse(text.trim_start().as_bytes());
    let feed = feed.map_err(|error| format!("it is not a whole RSS or Atom feed ({:.200}).", error.to_string()))?;
    let mut reading = Reading::default();
    if feed.entries.iter().any(|entry| edgar::accession(entry).is_some()) {
        edgar::read_entries(&feed.entries, hints, &mut reading)?;
        return Ok(reading.sorted());
    }
    let outlet = feed.title.map(|title| html::unescape(&shorten(title.content.trim(), MAX_OUTLET_CHARACTERS)));
    for (number, entry) in (1..).zip(feed.entries) {
        let story = story(entry, outlet.clone(), hints).map(|news| finish_story(news, hints, &mut reading));
        reading.add(Place::Record(number), story);
    }
    Ok(reading.sorted())
}

fn is_too_deep(xml: &str) -> bool {
    let (mut reader, mut depth) = (quick_xml::Reader::from_str(xml), 0_usize);
    while depth <= MAX_DEPTH {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::Eof) => return false,
            _ => {}
        }
    }
    true
}

fn story(entry: Entry, outlet: Option<String>, hints: &Hints) -> Result<News, String> {
    let is_page = |link: &&feed_rs::model::Link| link.rel.as_deref().is_none_or(|rel| rel == "alternate");
    let url = entry.links.iter().find(is_page).map(|link| link.href.clone());
    let text = |text: Text| {
        if text.content_type.to_string().contains("html") { html::story(&text.content) } else { text.content }
    };
    let headline = entry.title.map(text).ok_or("It has no title.")?;
    // Two outlets can number their stories alike.
    let name = Some(&entry.id).filter(|id| !id.is_empty()).or(url.as_ref());
    let at = entry.published.or(entry.updated).or(hints.undated).ok_or("It has no readable date.")?;
    let name = name.cloned().unwrap_or_else(|| format!("{headline} {:?}", entry.published));
    let id = Id::derive(format_args!("{} {name}", outlet.as_deref().unwrap_or_default()));
    let body = entry.content.and_then(|content| content.body).or(entry.summary.map(|summary| summary.content));
    Ok(News { id: Some(id.to_string()), tickers: hints.ticker.into_iter().collect(), at, headline, body, url, outlet })
}
