//! Deskhand's own events: one, an array or JSON Lines, each bare or as a CloudEvent.

use std::collections::BTreeMap;

use deskhand_events::{
    Refusal,
    market::{EventKind, MarketEvent},
};
use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};

use super::reading::{Place, Reading};

/// What a CloudEvent says about its data. Its other attributes and extensions are ignored.
#[derive(Default, Deserialize)]
pub struct Envelope {
    pub id: Option<String>,
    pub source: Option<String>,
    pub r#type: Option<String>,
    pub time: Option<String>,
}

impl Envelope {
    /// The envelope fills in what the data leaves out: the id, the time, and the type from the end of its own.
    pub fn open(&self, data: &str) -> Result<MarketEvent, Refusal> {
        let not_an_event = |_| Refusal::invalid("A CloudEvent's data must be one market event, as a JSON object.");
        let mut fields: BTreeMap<String, Box<RawValue>> = serde_json::from_str(data).map_err(not_an_event)?;
        let id = self.id.as_ref().map(|id| format!("{}#{id}", self.source.as_deref().unwrap_or_default()));
        let kind = self.r#type.as_deref().and_then(|kind| kind.rsplit('.').next());
        for (name, value) in [("id", id.as_deref()), ("type", kind), ("at", self.time.as_deref())] {
            if let Some(value) = value {
                fields.entry(name.into()).or_insert(to_raw_value(value).map_err(not_an_event)?);
            }
        }
        MarketEvent::from_json(&serde_json::to_string(&fields).map_err(not_an_event)?)
    }
}

fn event(json: &str) -> Result<MarketEvent, Refusal> {
    MarketEvent::from_json(json).or_else(|refusal| {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
        if !fields.contains_key("specversion") {
            return Err(refusal);
        }
        let envelope: Envelope =
            serde_json::from_str(json).map_err(|error| Refusal::invalid(format!("Not a CloudEvent: {error}.")))?;
        envelope.open(fields.get("data").map_or("", |data| data.get()))
    })
}

/// The JSON of each event, in order, until a syntax error ends them.
fn each(text: &str) -> impl Iterator<Item = serde_json::Result<&RawValue>> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    values.flat_map(|value| {
        let items = value
            .as_ref()
            .ok()
            .filter(|value| value.get().starts_with('['))
            .map(|array| serde_json::from_str::<Vec<_>>(array.get()));
        let (one, many) = match items {
            Some(Ok(items)) => (None, items),
            Some(Err(error)) => (Some(Err(error)), Vec::new()),
            None => (Some(value), Vec::new()),
        };
        one.into_iter().chain(many.into_iter().map(Ok))
    })
}

/// All of a request's events, or the first that is wrong.
pub fn parse_events(body: &[u8]) -> Result<Vec<MarketEvent>, Refusal> {
    let text =
        std::str::from_utf8(body).map_err(|_| Refusal::invalid("The body is not UTF-8. Send JSON or JSON Lines."))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(Refusal::invalid("The body is empty. Send one market event, an array of them, or JSON Lines."));
    }
    let parse = |(index, json): (usize, serde_json::Result<&RawValue>)| {
        let json = json.map_err(|error| Refusal::invalid(format!("Not valid JSON: {error}.")));
        let nothing = |refusal| Refusal::invalid(format!("Event {}: {refusal} Nothing was stored.", index + 1));
        json.and_then(|json| event(json.get())).map_err(nothing)
    };
    each(text).enumerate().map(parse).collect()
}

pub(super) fn is_native(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Marks {
        r#type: Option<serde_json::Value>,
        at: Option<serde::de::IgnoredAny>,
        specversion: Option<serde::de::IgnoredAny>,
    }
    let first =
        each(text).next().and_then(Result::ok).and_then(|first| serde_json::from_str::<Marks>(first.get()).ok());
    first.is_some_and(|first| {
        let is_known = |kind| EventKind::deserialize(kind).is_ok();
        first.specversion.is_some() || (first.at.is_some() && first.r#type.is_some_and(is_known))
    })
}

pub(super) fn read(text: &str) -> Result<Reading, String> {
    let mut reading = Reading::default();
    let lines = || (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    let is_one_a_line = lines()
        .next()
        .is_some_and(|(_, line)| line.trim().starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok());
    if is_one_a_line {
        lines()
            .for_each(|(number, line)| reading.add(Place::Line(number), event(line).map_err(|refusal| refusal.detail)));
    } else {
        for (number, json) in (1..).zip(each(text)) {
            let json = json.map_err(|error| format!("it is not valid JSON: {error}."))?;
            reading.add(Place::Record(number), event(json.get()).map_err(|refusal| refusal.detail));
        }
    }
    Ok(reading.sorted())
}
