//! Upper bounds on what a piece of history adds to a request, in bytes. A token is never less than a byte.

use super::Conversation;
use crate::{Reply, ToolResult};

/// Roles, ids and punctuation around one message, in any provider's dialect or chat template.
const MESSAGE_FRAME: u64 = 96;
/// The request's own fields, and the text that providers add to explain tool use.
const REQUEST_FRAME: u64 = 1024;

fn escaped(text: &str) -> u64 {
    let width = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    text.bytes().map(width).sum()
}

pub(super) fn of_text(text: &str) -> u64 {
    escaped(text) + MESSAGE_FRAME
}

pub(super) fn of_result(result: &ToolResult) -> u64 {
    of_text(&result.text) + escaped(&result.call_id)
}

pub(super) fn of_reply(reply: &Reply) -> u64 {
    let calls = reply.calls.iter().map(|call| of_text(&call.arguments) + escaped(&call.id) + escaped(&call.name));
    let opaque = reply.opaque.as_ref().map_or(0, |opaque| opaque.to_string().len() as u64);
    of_text(&reply.text) + calls.sum::<u64>() + opaque
}

pub(super) fn of_start(conversation: &Conversation) -> u64 {
    // Each tool gets a wrapper, which is small beside its name, description and schema.
    let tools = conversation.tools_bytes + conversation.tools_bytes / 4;
    REQUEST_FRAME + tools + of_text(&conversation.system) + of_text(&conversation.opening)
}
