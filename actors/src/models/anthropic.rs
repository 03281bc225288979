//! Anthropic Messages, with prompt caching and signed thinking.

use deskhand_events::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    ModelConfig, ModelError,
    draft::{Draft, Ending, Piece, Text, field},
    prompt::{Block, Body, Entry},
};

const CACHE: &str = r#","cache_control":{"type":"ephemeral"}"#;

pub(super) fn open(body: &mut Body, config: &ModelConfig, system: Option<&str>, tools: &[ToolSpec]) {
    // At the top level, this marks the last block of each request.
    body.raw(CACHE);
    match config.reasoning_effort.as_deref() {
        None => &mut *body,
        Some("none") => body.raw(r#","thinking":{"type":"disabled"}"#),
        Some(effort) => body.raw(r#","thinking":{"type":"adaptive"},"output_config":{"effort":"#).json(effort).raw("}"),
    };
    body.tools(tools, "{", "input_schema", "}");
    if let Some(system) = system {
        // A mark of its own lets an agent's tasks share the tools and the system prompt.
        body.raw(r#","system":[{"type":"text","text":"#).json(system).raw(CACHE).raw("}]");
    }
    body.raw(r#","messages":["#);
}

pub(super) fn push(body: &mut Body, entry: &Entry) {
    let is_user = !matches!(entry, Entry::Assistant(_));
    match (is_user, body.ends_with_user) {
        (true, true) => body.reopen("]}"),
        (true, false) => body.element().raw(r#"{"role":"user","content":["#),
        (false, _) => body.element().raw(r#"{"role":"assistant","content":["#),
    };
    match entry {
        Entry::User(text) => push_text(body, text),
        Entry::Result { call_id, text, is_error } => {
            body.element().raw(r#"{"type":"tool_result","tool_use_id":"#).json(call_id);
            body.raw(r#","content":"#).json(text).raw(if *is_error { r#","is_error":true}"# } else { "}" });
        }
        Entry::Assistant(blocks) => {
            for block in blocks {
                match block {
                    Block::Text { text, .. } => push_text(body, text),
                    Block::Call { id, name, arguments, .. } => {
                        body.element().raw(r#"{"type":"tool_use","id":"#).json(id).raw(r#","name":"#).json(name);
                        body.raw(r#","input":"#).raw(arguments).raw("}");
                    }
                    Block::Opaque(block) => _ = body.element().json(block),
                }
            }
        }
    }
    body.raw("]}").ends_with_user = is_user;
}

fn push_text(body: &mut Body, text: &str) {
    body.element().raw(r#"{"type":"text","text":"#).json(text).raw("}");
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    index: Option<u64>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    delta: Option<&'a RawValue>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<Vec<Content<'a>>>,
    stop_reason: Option<Text<'a>>,
    usage: Option<Tokens>,
    error: Option<&'a RawValue>,
}

/// A block, the start of one, or a delta.
#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Text<'a>,
    text: Option<Text<'a>>,
    id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input: Option<&'a RawValue>,
    partial_json: Option<Text<'a>>,
    thinking: Option<Text<'a>>,
    signature: Option<Text<'a>>,
    data: Option<Text<'a>>,
    stop_reason: Option<Text<'a>>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

pub(super) fn read_document(document: &str, draft: &mut Draft) -> Result<(), ModelError> {
    let message: Message = serde_json::from_str(document)?;
    if let Some(error) = message.error {
        return Err(ModelError::reported(error.get()));
    }
    for (index, block) in (0..).zip(message.content.into_iter().flatten()) {
        add(draft, index, block, &mut |_| {});
    }
    count(draft, message.usage);
    stop(draft, message.stop_reason);
    Ok(())
}

pub(super) fn read_event(data: &str, draft: &mut Draft, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
    let event: Event = serde_json::from_str(data)?;
    if let Some(error) = event.error {
        return Err(ModelError::reported(error.get()));
    }
    let index = event.index.unwrap_or(0);
    match &*event.kind {
        "message_start" => count(draft, field::<Message>(event.message)?.usage),
        "content_block_start" => add(draft, index, field(event.content_block)?, on_text),
        "content_block_delta" => add(draft, index, field(event.delta)?, on_text),
        "message_delta" => {
            count(draft, event.usage);
            stop(draft, field::<Content>(event.delta)?.stop_reason);
        }
        "message_stop" => draft.is_closed = true,
        _ => {}
    }
    Ok(())
}

fn add(draft: &mut Draft, index: u64, content: Content, on_text: &mut dyn FnMut(&str)) {
    match &*content.kind {
        "text" | "text_delta" => draft.add_text(index, &content.text.unwrap_or_default(), on_text),
        "tool_use" => {
            let (id, name) = (content.id.unwrap_or_default(), content.name.unwrap_or_default());
            draft.grow(id.len() + name.len());
            draft.open(index, Piece::call(&id, &name, ""));
            // A streamed call opens with an empty object, which its deltas replace.
            let input = content.input.map_or("", RawValue::get);
            if !input.bytes().all(|byte| b"{} \r\n".contains(&byte)) {
                draft.add_arguments(index, input);
            }
        }
        "input_json_delta" => draft.add_arguments(index, &content.partial_json.unwrap_or_default()),
        "redacted_thinking" => {
            let data = content.data.unwrap_or_default();
            draft.grow(data.len());
            draft.open(index, Piece::Opaque(json!({"type": "redacted_thinking", "data": *data})));
        }
        kind @ ("thinking" | "thinking_delta" | "signature_delta") => {
            if kind == "thinking" {
                draft.open(index, Piece::Opaque(json!({"type": "thinking", "thinking": "", "signature": ""})));
            }
            for (name, more) in [("thinking", content.thinking), ("signature", content.signature)] {
                if let (Some(more), Some(Piece::Opaque(block))) = (more, draft.get(index))
                    && let Some(Value::String(so_far)) = block.get_mut(name)
                {
                    so_far.push_str(&more);
                    draft.grow(more.len());
                }
            }
        }
        _ => {}
    }
}

/// Counts are running totals, so each replaces the one before.
fn count(draft: &mut Draft, tokens: Option<Tokens>) {
    let Some(tokens) = tokens else { return };
    let usage = draft.usage.get_or_insert_default();
    usage.input = tokens.input_tokens.filter(|input| *input > 0).unwrap_or(usage.input);
    usage.output = tokens.output_tokens.unwrap_or(usage.output);
    usage.cached = tokens.cache_read_input_tokens.unwrap_or(usage.cached);
    usage.cache_write = tokens.cache_creation_input_tokens.unwrap_or(usage.cache_write);
}

fn stop(draft: &mut Draft, reason: Option<Text>) {
    draft.ending = match reason.as_deref() {
        None => draft.ending,
        Some("end_turn" | "tool_use" | "stop_sequence" | "pause_turn") => Some(Ending::Whole),
        Some(_) => Some(Ending::Truncated),
    };
}
