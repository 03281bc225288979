//! A reply while it arrives, and how the order of its parts is kept for sending it back.

use std::{borrow::Cow, ops::Deref, sync::atomic::Ordering::Relaxed};

use deskhand_events::{Id, Reply, ToolCall, Usage, is_too_deep};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{
    Api, ModelError,
    dialect::Dialect,
    thoughts::{LiveFilter, after_unopened_thought, spoken},
};

/// The most that a reply may take as JSON. It holds the default output limit at seven bytes a token, and a record of
/// 512 KiB holds it twice: as it came, and on a card.
pub const MAX_REPLY_BYTES: usize = 240 * 1024;
pub(super) const FILTERED: &str = "The provider's content filter stopped the reply.";
const UNEXPLAINED_REFUSAL: &str = "The provider gave no reason.";
/// The most blocks and calls in one reply.
const MAX_PIECES: usize = 512;
const MAX_IDENTIFIER_BYTES: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    /// Absent if the provider reported none.
    pub usage: Option<Usage>,
    /// The provider's own name for the model that answered, if its reply gave one.
    pub model: Option<String>,
}

/// A JSON string that is borrowed unless it holds an escape. Serde copies a plain `Option<Cow>`.
#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Reads a field that was left unparsed until the event's type was known.
pub(super) fn field<'a, T: Deserialize<'a>>(raw: Option<&'a RawValue>) -> serde_json::Result<T> {
    serde_json::from_str(raw.map_or("null", RawValue::get))
}

/// Arguments should be a string that holds JSON, but some servers send the JSON itself.
pub(super) fn arguments(raw: Option<&RawValue>) -> Text<'_> {
    raw.map_or_else(Text::default, |raw| serde_json::from_str(raw.get()).unwrap_or(Text(raw.get().into())))
}

/// One block of a reply. `extra` holds fields of the provider's that must go back with it.
pub(super) enum Piece {
    Text { text: String, extra: Option<Value> },
    Call { call: ToolCall, extra: Option<Value> },
    Opaque(Value),
}

impl Piece {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), extra: None }
    }

    pub fn call(id: &str, name: &str, arguments: &str) -> Self {
        Self::Call { call: ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }, extra: None }
    }
}

/// What [`Reply::opaque`] holds: the provider's own blocks, and where the text and the calls stood among them.
#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    pub api: Api,
    /// The fingerprint of the model that made the blocks.
    #[serde(default)]
    pub maker: Id,
    pub parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub(super) enum Part {
    Text {
        bytes: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        extra: Option<Value>,
    },
    Call {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        extra: Option<Value>,
    },
    Opaque {
        block: Value,
    },
}

#[derive(Default)]
pub(super) struct Draft {
    /// In order of arrival, each under the provider's index for it.
    pub pieces: Vec<(u64, Piece)>,
    pub usage: Option<Usage>,
    pub ending: Option<Ending>,
    /// The provider's explanation so far, if it refused or filtered the reply.
    pub refusal: Option<String>,
    pub is_closed: bool,
    /// The model has started on its reasoning, its text or a call, so the provider has something to bill.
    pub has_begun: bool,
    /// The bytes of arguments that were parsed to see whether they are whole.
    pub reread: usize,
    model: Option<String>,
    starts_in_thought: bool,
    live: LiveFilter,
    bytes: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    Truncated,
}

impl Draft {
    pub fn new(dialect: &Dialect) -> Self {
        Self { starts_in_thought: dialect.starts_in_thought.load(Relaxed), ..Self::default() }
    }

    pub fn is_too_long(&self) -> bool {
        self.bytes > MAX_REPLY_BYTES || self.pieces.len() > MAX_PIECES
    }

    /// Counts bytes that were added to a piece.
    pub fn grow(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.has_begun |= bytes > 0;
    }

    pub fn name_model(&mut self, name: Option<Text>) {
        if let Some(name) = name.as_deref().map(str::trim).filter(|name| !name.is_empty())
            && self.model.as_deref() != Some(name)
        {
            self.model = Some(name.into());
        }
    }

    pub fn add_refusal(&mut self, more: &str) {
        if !more.is_empty() {
            self.refusal.get_or_insert_default().push_str(more);
            self.grow(more.len());
        }
    }

    /// Marks the reply as refused, unless the model has said why in its own words.
    pub fn refuse(&mut self, explanation: &str) {
        self.refusal.get_or_insert_with(|| explanation.into());
    }

    /// The latest piece under `index`.
    pub fn get(&mut self, index: u64) -> Option<&mut Piece> {
        self.pieces.iter_mut().rev().find(|(key, _)| *key == index).map(|(_, piece)| piece)
    }

    pub fn open(&mut self, index: u64, piece: Piece) {
        self.has_begun = true;
        match piece {
            Piece::Text { .. } => self.live = LiveFilter::new(self.starts_in_thought),
            // Reasoning that has a place of its own is not in the text.
            Piece::Opaque(_) => self.starts_in_thought = false,
            Piece::Call { .. } => {}
        }
        if self.pieces.len() <= MAX_PIECES {
            self.pieces.push((index, piece));
        }
    }

    pub fn add_text(&mut self, index: u64, more: &str, on_text: &mut dyn FnMut(&str)) {
        if more.is_empty() {
            return;
        }
        match self.get(index) {
            Some(Piece::Text { text, .. }) => text.push_str(more),
            _ => self.open(index, Piece::text(more)),
        }
        self.grow(more.len());
        self.live.feed(more, on_text);
    }

    pub fn add_arguments(&mut self, index: u64, more: &str) {
        if let Some(Piece::Call { call, .. }) = self.get(index) {
            call.arguments.push_str(more);
            self.grow(more.len());
        }
    }

    pub fn finish(self, dialect: &Dialect) -> Result<Completion, ModelError> {
        if self.ending.is_none() && !self.is_too_long() {
            return Err(ModelError::broken("The provider's reply ended before it was complete."));
        }
        let truncated = self.ending != Some(Ending::Whole) || self.is_too_long() || self.refusal.is_some();
        // Usage seen before the ending is partial, and no real call has a prompt of no tokens.
        let usage = self.usage.filter(|usage| self.ending.is_some() && usage.prompt() > 0);
        let mut reply = Reply { truncated, ..Reply::default() };
        let mut parts = Vec::new();
        for (_, piece) in self.pieces {
            parts.push(match piece {
                Piece::Text { text, extra } => {
                    let closes_a_thought = after_unopened_thought(&text).is_some();
                    if !truncated && !text.trim().is_empty() {
                        dialect.starts_in_thought.store(closes_a_thought, Relaxed);
                    }
                    let is_cut_in_thought = self.starts_in_thought && truncated && !closes_a_thought;
                    let text = if is_cut_in_thought { "" } else { spoken(&text) };
                    reply.text.push_str(text);
                    Part::Text { bytes: text.len(), extra }
                }
                Piece::Call { call, extra } => {
                    reply.calls.push(tidy(call, &reply.calls));
                    Part::Call { extra }
                }
                Piece::Opaque(block) => Part::Opaque { block },
            });
        }
        if parts.iter().any(|part| !matches!(part, Part::Text { extra: None, .. } | Part::Call { extra: None })) {
            reply.opaque = Some(serde_json::to_value(Layout { api: dialect.api, maker: dialect.fingerprint, parts })?);
        }
        shorten(&mut reply);
        reply.refusal =
            self.refusal.map(|why| match why.trim_matches(|it: char| it.is_whitespace() || it.is_control()) {
                "" => UNEXPLAINED_REFUSAL.into(),
                why => why.into(),
            });
        Ok(Completion { reply, usage, model: self.model })
    }
}

/// Gives a call an id that no earlier one has, and arguments if it has none.
fn tidy(mut call: ToolCall, earlier: &[ToolCall]) -> ToolCall {
    if call.id.is_empty() || call.id.len() > MAX_IDENTIFIER_BYTES || earlier.iter().any(|other| other.id == call.id) {
        call.id = format!("call_{:016x}", fastrand::u64(..));
    }
    call.name.truncate(call.name.floor_char_boundary(MAX_IDENTIFIER_BYTES));
    if call.arguments.trim().is_empty() {
        call.arguments = "{}".into();
    }
    call
}

fn shorten(reply: &mut Reply) {
    // An escape takes at most six bytes, so most replies need no measuring.
    let calls = reply.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len() + 8);
    if reply.opaque.is_none() && (reply.text.len() + calls.sum::<usize>() + 16) * 6 < MAX_REPLY_BYTES {
        return;
    }
    while reply.opaque.as_ref().is_some_and(is_too_deep)
        || serde_json::to_vec(reply).is_ok_and(|json| json.len() > MAX_REPLY_BYTES)
    {
        reply.truncated = true;
        if reply.opaque.take().is_some() {
            continue;
        }
        reply.text.truncate(reply.text.floor_char_boundary(reply.text.len() / 2));
        reply.calls.truncate(reply.calls.len().div_ceil(2));
        reply.calls.iter_mut().for_each(|call| call.arguments = "{}".into());
    }
}
