//! A conversation, kept as the start of a request's body so that history is encoded only once.

use std::{borrow::Cow, collections::HashSet, sync::Arc};

use bytes::Bytes;
use deskhand_events::{Message, Name, Reply, ToolSpec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    Api, anthropic, chat,
    dialect::Dialect,
    draft::{Layout, Part},
    request::Request,
    responses,
};

/// Stands in for text that is blank, which providers refuse.
const BLANK: &str = "(empty)";
const MAX_NAME_LENGTH: usize = 64;
/// Room for what [`Prompt::request`] adds.
const ENDING_BYTES: usize = 96;
pub(super) const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

#[derive(Clone, Copy, Debug)]
pub struct CallOptions {
    pub max_output_tokens: u64,
    /// When false the tools stay listed, which keeps signatures valid, but none may be called.
    pub allow_tools: bool,
}

/// A request's settings and tools. They are most of a short conversation, so all that start alike share one copy.
#[derive(Clone)]
pub struct Preamble {
    dialect: Arc<Dialect>,
    bytes: Bytes,
    has_tools: bool,
}

impl Preamble {
    pub(super) fn new(dialect: Arc<Dialect>, tools: &[ToolSpec]) -> Self {
        let mut body = Body::default();
        body.raw(r#"{"model":"#).json(&dialect.model).raw(r#","stream":true"#);
        match dialect.api {
            Api::Openai => chat::preamble(&mut body, &dialect, tools),
            Api::OpenaiResponses => responses::preamble(&mut body, &dialect, tools),
            Api::Anthropic => anthropic::preamble(&mut body, &dialect, tools),
        }
        Self { dialect, bytes: body.bytes.into(), has_tools: !tools.is_empty() }
    }

    /// Opens a conversation.
    pub fn prompt(self, system: &str) -> Prompt {
        let mut body = Body::default();
        let system = Some(system).filter(|system| !system.trim().is_empty());
        match self.dialect.api {
            Api::Openai => chat::open(&mut body, system),
            Api::OpenaiResponses => responses::open(&mut body, system),
            Api::Anthropic => anthropic::open(&mut body, system),
        }
        Prompt { preamble: self, body: Arc::new(body), ending_bytes: 0, call_ids: HashSet::new(), renamed: Vec::new() }
    }
}

#[derive(Clone)]
pub struct Prompt {
    preamble: Preamble,
    /// What follows the preamble. It is copied only if it changes while a request is still being sent.
    body: Arc<Body>,
    /// How much of `body` is the last request's ending.
    ending_bytes: usize,
    /// Every call id so far, for the APIs that refuse one used twice in a conversation.
    call_ids: HashSet<String>,
    /// The last reply's calls whose ids had to change: from, and to.
    renamed: Vec<(String, String)>,
}

impl Prompt {
    /// Appends a message, at the cost of that message alone.
    pub fn push(&mut self, message: &Message) {
        let entry = match message {
            Message::User(text) => Entry::User(or_blank(text)),
            Message::Assistant(reply) => {
                self.rename_calls(reply);
                Entry::Assistant(blocks(reply, &self.preamble.dialect, &self.renamed))
            }
            Message::ToolResult(result) => Entry::Result {
                call_id: current_id(&result.call_id, &self.renamed),
                text: or_blank(&result.text),
                is_error: result.is_error,
            },
        };
        let body = without_ending(&mut self.body, &mut self.ending_bytes);
        match self.preamble.dialect.api {
            Api::Openai => chat::push(body, &entry, self.preamble.dialect.stand_in),
            Api::OpenaiResponses => responses::push(body, &entry),
            Api::Anthropic => anthropic::push(body, &entry),
        }
    }

    /// In bytes. No request made from the prompt as it stands is longer.
    pub fn len(&self) -> usize {
        self.preamble.bytes.len() + self.body.bytes.len() - self.ending_bytes + ENDING_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.body.bytes.is_empty()
    }

    pub fn request(&mut self, options: CallOptions) -> Request {
        let body = without_ending(&mut self.body, &mut self.ending_bytes);
        let open_bytes = body.bytes.len();
        body.raw("],").json(self.preamble.dialect.limit_field).raw(":").json(&options.max_output_tokens);
        if self.preamble.has_tools && !options.allow_tools {
            let none = if self.preamble.dialect.api == Api::Anthropic { r#"{"type":"none"}"# } else { r#""none""# };
            body.raw(r#","tool_choice":"#).raw(none);
        } else if self.preamble.dialect.asks_for_caching {
            // This marks the last block. Messages are cached apart for each `tool_choice`, so under `none` a mark
            // would pay to write a copy that no call reads.
            body.raw(CACHE_MARK);
        }
        self.ending_bytes = body.raw("}").bytes.len() - open_bytes;
        Request::new(self.preamble.bytes.clone(), Bytes::from_owner(Lent(self.body.clone())))
    }

    /// Some servers number the calls of each reply from zero, and another provider's ids may not suit this one.
    fn rename_calls(&mut self, reply: &Reply) {
        self.renamed.clear();
        if self.preamble.dialect.api == Api::Openai {
            return;
        }
        for call in &reply.calls {
            let mut id = identifier(&call.id).into_owned();
            let mut number = self.call_ids.len();
            while self.call_ids.contains(&id) {
                id = format!("call_{number}_renamed");
                number += 1;
            }
            if id != call.id {
                self.renamed.push((call.id.clone(), id.clone()));
            }
            self.call_ids.insert(id);
        }
    }
}

fn without_ending<'a>(body: &'a mut Arc<Body>, ending_bytes: &mut usize) -> &'a mut Body {
    let body = Arc::make_mut(body);
    body.bytes.truncate(body.bytes.len() - std::mem::take(ending_bytes));
    body
}

struct Lent(Arc<Body>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0.bytes
    }
}

/// JSON text whose last array, the messages, is still open.
#[derive(Clone, Default)]
pub(super) struct Body {
    bytes: Vec<u8>,
    /// The last message is the user's, so more of the user's words join it: some servers insist that roles alternate.
    pub ends_with_user: bool,
}

impl Body {
    pub fn raw(&mut self, json: &str) -> &mut Self {
        self.bytes.extend_from_slice(json.as_bytes());
        self
    }

    pub fn json(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.bytes, value).expect("strings, numbers and values always serialise");
        self
    }

    /// Starts the next element of the open array.
    pub fn element(&mut self) -> &mut Self {
        if self.bytes.ends_with(b"[") { self } else { self.raw(",") }
    }

    /// Takes back `closing`, to add to what it closed.
    pub fn reopen(&mut self, closing: &str) -> &mut Self {
        debug_assert!(self.bytes.ends_with(closing.as_bytes()));
        self.bytes.truncate(self.bytes.len() - closing.len());
        self
    }

    /// Adds to the open string, and closes it.
    pub fn rest_of_string(&mut self, text: &str) -> &mut Self {
        let opening_quote = self.bytes.len();
        self.json(text).bytes.remove(opening_quote);
        self
    }

    /// Adds an object's fields to the open object.
    pub fn fields(&mut self, object: Option<&Value>) -> &mut Self {
        for (name, value) in object.and_then(Value::as_object).into_iter().flatten() {
            self.raw(",").json(name).raw(":").json(value);
        }
        self
    }

    /// Writes the list of tools, if there are any. A schema goes under `schema_field`, between the two wrappers.
    pub fn tools(&mut self, tools: &[ToolSpec], before: &str, schema_field: &str, after: &str) {
        if tools.is_empty() {
            return;
        }
        self.raw(r#","tools":["#);
        for tool in tools {
            self.element().raw(before).raw(r#""name":"#).json(&tool.name);
            self.raw(r#","description":"#).json(&tool.description);
            self.raw(",").json(schema_field).raw(":").json(&tool.parameters).raw(after);
        }
        self.raw("]");
    }
}

/// A message that any provider accepts.
pub(super) enum Entry<'a> {
    User(&'a str),
    /// Ends with text or a call.
    Assistant(Vec<Block<'a>>),
    Result {
        call_id: &'a str,
        text: &'a str,
        is_error: bool,
    },
}

pub(super) enum Block<'a> {
    Text {
        text: &'a str,
        extra: Option<Value>,
    },
    /// `arguments` is a JSON object.
    Call {
        id: &'a str,
        name: Cow<'a, str>,
        arguments: &'a str,
        extra: Option<Value>,
    },
    Opaque(Value),
}

/// A reply's parts in the order that they came. Blocks that this model would refuse are left out.
fn blocks<'a>(reply: &'a Reply, dialect: &Dialect, renamed: &'a [(String, String)]) -> Vec<Block<'a>> {
    let layout = reply.opaque.as_ref().and_then(|opaque| Layout::deserialize(opaque).ok());
    let is_valid = |layout: &Layout| match reply.is_carried_over {
        true => dialect.carries_blocks_over && layout.maker == dialect.fingerprint,
        false => layout.api == dialect.api,
    };
    let parts = layout.filter(is_valid).map(|layout| layout.parts).unwrap_or_default();
    // These take whatever the layout does not place, which is everything if there is none.
    let rest = reply.calls.iter().map(|_| Part::Call { extra: None });
    let rest = std::iter::once(Part::Text { bytes: usize::MAX, extra: None }).chain(rest);

    let (mut unplaced, mut calls, mut blocks) = (reply.text.as_str(), reply.calls.iter(), Vec::new());
    for part in parts.into_iter().chain(rest) {
        match part {
            Part::Text { bytes, extra } => {
                let text;
                (text, unplaced) = unplaced.split_at(unplaced.floor_char_boundary(bytes));
                if !text.trim().is_empty() {
                    blocks.push(Block::Text { text, extra });
                }
            }
            Part::Call { extra } => blocks.extend(calls.next().map(|call| {
                let is_object = serde_json::from_str::<Map<_, _>>(&call.arguments).is_ok();
                let arguments = if is_object { &call.arguments } else { "{}" };
                Block::Call { id: current_id(&call.id, renamed), name: identifier(&call.name), arguments, extra }
            })),
            Part::Opaque { block } => blocks.push(Block::Opaque(block)),
        }
    }
    // Reasoning that led to nothing is refused.
    while blocks.pop_if(|block| matches!(block, Block::Opaque(_))).is_some() {}
    if blocks.is_empty() {
        blocks.push(Block::Text { text: BLANK, extra: None });
    }
    blocks
}

fn current_id<'a>(id: &'a str, renamed: &'a [(String, String)]) -> &'a str {
    renamed.iter().find(|(from, _)| from == id).map_or(id, |(_, to)| to)
}

fn or_blank(text: &str) -> &str {
    if text.trim().is_empty() { BLANK } else { text }
}

/// Providers check the names and ids in a history, even those that a model made up.
fn identifier(text: &str) -> Cow<'_, str> {
    if text.is_empty() {
        return "unnamed".into();
    }
    if text.len() <= MAX_NAME_LENGTH && text.chars().all(Name::allows) {
        return text.into();
    }
    text.chars().take(MAX_NAME_LENGTH).map(|each| if Name::allows(each) { each } else { '_' }).collect()
}
