//! Anthropic Messages, with prompt caching and signed thinking.

use deskhand_events::ToolSpec;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    ModelError,
    dialect::Dialect,
    draft::{Draft, Ending, Piece, Text, field},
    name::PlainName,
    prompt::{Block, Body, CACHE_MARK, Entry},
};

/// The type of thinking and the effort that stand for `effort` on this model. "none" is as little as it allows.
pub(super) fn thinking<'a>(
    name: &PlainName,
    effort: &'a str,
) -> Result<(Option<&'static str>, Option<&'a str>), String> {
    let is_claude = name.family() == "claude";
    let generation = name.generation().filter(|_| is_claude);
    let is = |size: &str| name.as_str().contains(size);
    let always_thinks =
        is("fable") || is("mythos") || generation.is_some_and(|it| it > (5, 5) || (it == (5, 5) && is("opus")));
    Ok(match (effort, generation) {
        ("none", _) if is_claude && always_thinks => (Some("adaptive"), Some("low")),
        ("none", Some((5, 5))) if is("sonnet") => (Some("between_tools"), None),
        ("none", _) => (Some("disabled"), None),
        (_, Some((4, 5))) if is("opus") => (None, Some(effort)),
        (_, Some(generation)) if generation < (4, 6) => {
            return Err("this model has no levels of effort. Remove reasoning_effort.".into());
        }
        _ => (Some("adaptive"), Some(effort)),
    })
}

pub(super) fn preamble(body: &mut Body, dialect: &Dialect, tools: &[ToolSpec]) {
    if let Some(kind) = dialect.thinking {
        body.raw(r#","thinking":{"type":"#).json(kind).raw("}");
    }
    if let Some(effort) = &dialect.effort {
        body.raw(r#","output_config":{"effort":"#).json(effort).raw("}");
    }
    body.tools(tools, "{", "input_schema", "}");
}

pub(super) fn open(body: &mut Body, system: Option<&str>) {
    if let Some(system) = system {
        // A mark of its own lets an agent's tasks share the tools and the system prompt.
        body.raw(r#","system":[{"type":"text","text":"#).json(system).raw(CACHE_MARK).raw("}]");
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
    model: Option<Text<'a>>,
    stop_reason: Option<Text<'a>>,
    stop_details: Option<StopDetails>,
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
}

#[derive(Default, Deserialize)]
struct StopDetails {
    explanation: Option<String>,
    category: Option<String>,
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
    draft.name_model(message.model);
    count(draft, message.usage);
    stop(draft, message.stop_reason, message.stop_details);
    Ok(())
}

pub(super) fn read_event(data: &str, draft: &mut Draft, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
    let event: Event = serde_json::from_str(data)?;
    if let Some(error) = event.error {
        return Err(ModelError::reported(error.get()));
    }
    let index = event.index.unwrap_or(0);
    match &*event.kind {
        "message_start" => {
            let message: Message = field(event.message)?;
            draft.name_model(message.model);
            count(draft, message.usage);
        }
        "content_block_start" => add(draft, index, field(event.content_block)?, on_text),
        "content_block_delta" => add(draft, index, field(event.delta)?, on_text),
        "message_delta" => {
            count(draft, event.usage);
            let delta: Message = field(event.delta)?;
            stop(draft, delta.stop_reason, delta.stop_details);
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

fn stop(draft: &mut Draft, reason: Option<Text>, details: Option<StopDetails>) {
    if reason.as_deref() == Some("refusal") {
        let StopDetails { explanation, category } = details.unwrap_or_default();
        let category = category.map(|category| format!("The provider's filter found: {category}."));
        draft.refuse(&explanation.filter(|it| !it.is_empty()).or(category).unwrap_or_default());
    }
    draft.ending = match reason.as_deref() {
        None => draft.ending,
        Some("end_turn" | "tool_use" | "stop_sequence" | "pause_turn") => Some(Ending::Whole),
        Some(_) => Some(Ending::Truncated),
    };
}
