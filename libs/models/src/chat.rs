//! OpenAI Chat Completions, and the servers that imitate it.

use deskhand_events::{ToolCall, ToolSpec, Usage};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};

use super::{
    ModelError,
    dialect::{Dialect, StandIn},
    draft::{Draft, Ending, FILTERED, Piece, Text, arguments},
    prompt::{Block, Body, Entry},
};

/// A draft's indexes for what is not a call.
const TEXT: u64 = u64::MAX;
const REASONING: u64 = u64::MAX - 1;
/// What Gemini documents for a call that it did not make itself.
const NO_SIGNATURE: &str = r#","extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

pub(super) fn preamble(body: &mut Body, dialect: &Dialect, tools: &[ToolSpec]) {
    body.raw(r#","stream_options":{"include_usage":true}"#);
    if let Some(effort) = &dialect.effort {
        body.raw(r#","reasoning_effort":"#).json(effort);
    }
    body.tools(tools, r#"{"type":"function","function":{"#, "parameters", "}}");
}

pub(super) fn open(body: &mut Body, system: Option<&str>) {
    body.raw(r#","messages":["#);
    if let Some(system) = system {
        body.raw(r#"{"role":"system","content":"#).json(system).raw("}");
    }
}

pub(super) fn push(body: &mut Body, entry: &Entry, stand_in: Option<StandIn>) {
    match entry {
        Entry::User(text) if body.ends_with_user => body.reopen(r#""}"#).raw(r"\n\n").rest_of_string(text),
        Entry::User(text) => body.element().raw(r#"{"role":"user","content":"#).json(text),
        Entry::Result { call_id, text, .. } => {
            body.element().raw(r#"{"role":"tool","tool_call_id":"#).json(call_id).raw(r#","content":"#).json(text)
        }
        Entry::Assistant(blocks) => push_reply(body, blocks, stand_in),
    }
    .raw("}");
    body.ends_with_user = matches!(entry, Entry::User(_));
}

fn push_reply<'a>(body: &'a mut Body, blocks: &[Block], stand_in: Option<StandIn>) -> &'a mut Body {
    body.element().raw(r#"{"role":"assistant""#);
    let mut content = None::<String>;
    for block in blocks {
        match block {
            Block::Text { text, .. } => content.get_or_insert_default().push_str(text),
            Block::Opaque(fields) => _ = body.fields(Some(fields)),
            Block::Call { .. } => {}
        }
    }
    let has_reasoning = |block: &Block| matches!(block, Block::Opaque(it) if it.get("reasoning_content").is_some());
    if stand_in == Some(StandIn::ReasoningContent) && !blocks.iter().any(has_reasoning) {
        body.raw(r#","reasoning_content":" ""#);
    }
    body.raw(r#","content":"#).json(&content);
    if !blocks.iter().any(|block| matches!(block, Block::Call { .. })) {
        return body;
    }
    body.raw(r#","tool_calls":["#);
    // Gemini signs, and checks, only a reply's first call.
    let mut needs_signature = stand_in == Some(StandIn::ThoughtSignature);
    for block in blocks {
        if let Block::Call { id, name, arguments, extra } = block {
            body.element().raw(r#"{"id":"#).json(id).fields(extra.as_ref());
            if std::mem::take(&mut needs_signature) && extra.is_none() {
                body.raw(NO_SIGNATURE);
            }
            body.raw(r#","type":"function","function":{"name":"#).json(name);
            body.raw(r#","arguments":"#).json(arguments).raw("}}");
        }
    }
    body.raw("]")
}

/// A streamed chunk, or a whole reply.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    model: Option<Text<'a>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    finish_reason: Option<Text<'a>>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<Text<'a>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
    reasoning_content: Option<Text<'a>>,
    reasoning: Option<Value>,
    reasoning_details: Option<Vec<Value>>,
}

/// Some servers give the content as a list of these.
#[derive(Deserialize)]
struct ContentPart<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<u32>,
    #[serde(borrow)]
    id: Option<Text<'a>>,
    function: Option<Function<'a>>,
    /// Gemini's signature, which it wants back.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
    arguments: Option<&'a RawValue>,
}

/// Usage as both of OpenAI's APIs report it: the input includes what was cached.
#[derive(Deserialize)]
pub(super) struct Tokens {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CachedTokens>,
    input_tokens_details: Option<CachedTokens>,
}

#[derive(Default, Deserialize)]
struct CachedTokens {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl Tokens {
    pub fn usage(self) -> Option<Usage> {
        let prompt = self.prompt_tokens.or(self.input_tokens)?;
        let details = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let cached = details.cached_tokens.unwrap_or(0).min(prompt);
        let cache_write = details.cache_write_tokens.unwrap_or(0).min(prompt - cached);
        // Some servers count reasoning in the total alone.
        let beyond_prompt = self.total_tokens.and_then(|total| total.checked_sub(prompt));
        let output = self.completion_tokens.or(self.output_tokens).max(beyond_prompt)?;
        Some(Usage { input: prompt - cached - cache_write, output, cached, cache_write })
    }
}

pub(super) fn read_document(document: &str, draft: &mut Draft) -> Result<(), ModelError> {
    read_event(document, draft, &mut |_| {})
}

pub(super) fn read_event(data: &str, draft: &mut Draft, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
    let chunk: Chunk = serde_json::from_str(data)?;
    let choice = chunk.choices.into_iter().flatten().next();
    if let Some(error) = chunk.error.or(choice.as_ref().and_then(|choice| choice.error)) {
        return Err(ModelError::reported(error.get()));
    }
    draft.name_model(chunk.model);
    draft.usage = chunk.usage.and_then(Tokens::usage).or(draft.usage);
    let Some(choice) = choice else { return Ok(()) };
    let is_whole = choice.delta.is_none() && choice.message.is_some();
    let reason = choice.finish_reason.unwrap_or_default();
    match &*reason {
        "" if !is_whole => {}
        "error" | "network_error" | "insufficient_system_resource" => {
            return Err(ModelError::reported(&format!("its reply ended with \"{}\"", &*reason)));
        }
        "length" | "model_length" | "model_context_window_exceeded" => draft.ending = Some(Ending::Truncated),
        _ => draft.ending = Some(Ending::Whole),
    }
    if let Some(delta) = choice.delta.or(choice.message) {
        add_delta(draft, delta, is_whole, on_text)?;
    }
    // Gemini adds the filter's name.
    if reason.starts_with("content_filter") || &*reason == "sensitive" {
        draft.refuse(FILTERED);
    }
    Ok(())
}

fn add_delta(draft: &mut Draft, delta: Delta, is_whole: bool, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
    let (content, details) = (delta.reasoning_content.unwrap_or_default(), delta.reasoning_details.unwrap_or_default());
    // Ollama has only `reasoning`. Where it comes beside another form, it is a copy.
    match delta.reasoning.as_ref().and_then(Value::as_str) {
        Some(text) if content.is_empty() && details.is_empty() => add_reasoning(draft, "reasoning", text, details),
        _ => add_reasoning(draft, "reasoning_content", &content, details),
    }
    match delta.content.map(RawValue::get) {
        Some(parts) if parts.starts_with('[') => {
            for part in serde_json::from_str::<Vec<ContentPart>>(parts)? {
                draft.add_text(TEXT, &part.text.unwrap_or_default(), on_text);
            }
        }
        Some(text) => draft.add_text(TEXT, &serde_json::from_str::<Text>(text)?, on_text),
        None => {}
    }
    draft.add_refusal(&delta.refusal.unwrap_or_default());
    for (position, call) in (0..).zip(delta.tool_calls.into_iter().flatten()) {
        let index = call.index.filter(|_| !is_whole).map_or(position, u64::from);
        add_call(draft, index, call);
    }
    Ok(())
}

fn add_call(draft: &mut Draft, index: u64, delta: CallDelta) {
    let function = delta.function.unwrap_or_default();
    let (id, name) = (delta.id.unwrap_or_default(), function.name.unwrap_or_default());
    let arguments = arguments(function.arguments);
    let (mut more, mut reread) = (&*arguments, draft.reread);
    match draft.get(index) {
        Some(Piece::Call { call, .. }) if !names_another(call, &id, &name, &mut reread) => {
            // An object that follows a whole one is another call's, unless it repeats it or fills in a blank.
            if more.trim_start().starts_with('{') && is_whole_object(&call.arguments, &mut reread) {
                if more == call.arguments {
                    more = "";
                } else if call.arguments == "{}" && name.is_empty() {
                    call.arguments.clear();
                } else {
                    let next = Piece::call("", &call.name, "");
                    draft.open(index, next);
                }
            }
        }
        _ => draft.open(index, Piece::call("", "", "")),
    }
    if let Some(Piece::Call { call, extra }) = draft.get(index) {
        let mut added = 0;
        for (field, value) in [(&mut call.id, &*id), (&mut call.name, &*name)] {
            if field.is_empty() {
                field.push_str(value);
                added += value.len();
            }
        }
        if let Some(content) = delta.extra_content {
            added += content.to_string().len();
            *extra = Some(json!({"extra_content": content}));
        }
        draft.grow(added);
    }
    draft.reread = reread;
    draft.add_arguments(index, more);
}

/// Some servers give every call the same index, or none, and some give no ids either.
fn names_another(call: &ToolCall, id: &str, name: &str, reread: &mut usize) -> bool {
    let differ = |one: &str, other: &str| !one.is_empty() && !other.is_empty() && one != other;
    !name.is_empty()
        && (differ(&call.id, id)
            || (differ(&call.name, name) && (call.id == id || is_whole_object(&call.arguments, reread))))
}

/// Each delta can ask this anew, so a reply has only so much of its arguments parsed again.
fn is_whole_object(arguments: &str, reread: &mut usize) -> bool {
    const MAX_REREAD_BYTES: usize = 64 << 20;

    if *reread > MAX_REREAD_BYTES || !arguments.trim_end().ends_with('}') {
        return false;
    }
    *reread += arguments.len();
    serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

/// Keeps the reasoning that DeepSeek, OpenRouter and others want back.
fn add_reasoning(draft: &mut Draft, field: &str, text: &str, details: Vec<Value>) {
    if text.is_empty() && details.is_empty() {
        return;
    }
    if draft.get(REASONING).is_none() {
        draft.open(REASONING, Piece::Opaque(json!({})));
        // It goes first, as reasoning at the end of a reply is not sent back.
        draft.pieces.rotate_right(1);
    }
    let Some(Piece::Opaque(fields)) = draft.get(REASONING) else { return };
    let mut added = text.len();
    match &mut fields.get_mut(field) {
        Some(Value::String(so_far)) => so_far.push_str(text),
        _ if text.is_empty() => {}
        _ => fields[field] = text.into(),
    }
    for detail in details {
        added += match fields.get_mut("reasoning_details") {
            Some(Value::Array(so_far)) => add_detail(so_far, detail),
            _ => {
                fields["reasoning_details"] = json!([detail]);
                0
            }
        };
    }
    draft.grow(added);
}

/// Joins the pieces of one text, whose signature comes last. Returns the bytes added.
fn add_detail(details: &mut Vec<Value>, detail: Value) -> usize {
    if let Some(last) = details.last_mut()
        && detail["type"] == "reasoning.text"
        && (&last["type"], &last["index"]) == (&detail["type"], &detail["index"])
        && let Some(Value::String(text)) = last.get_mut("text")
    {
        let more = detail["text"].as_str().unwrap_or_default();
        text.push_str(more);
        if let Some(signature) = detail["signature"].as_str().filter(|signature| !signature.is_empty()) {
            last["signature"] = signature.into();
        }
        return more.len();
    }
    let bytes = detail.to_string().len();
    details.push(detail);
    bytes
}
