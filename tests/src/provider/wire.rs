//! A reply as each provider streams it.

use serde_json::{Value, json};

use super::{Dialect, Reply, Request, reply::Tokens};

/// The events up to the end of the text, and the rest.
pub(super) fn stream(reply: &Reply, request: &Request, tokens: Tokens) -> [String; 2] {
    let calls = reply.calls.iter().enumerate();
    let calls: Vec<_> = calls
        .map(|(index, (name, arguments))| Call { id: format!("call_{}_{index}", request.number), name, arguments })
        .collect();
    let events = match request.dialect {
        Dialect::Chat => chat(reply, &calls, tokens, request.is_for_gemini()),
        Dialect::Responses => responses(reply, &calls, tokens),
        Dialect::Anthropic => anthropic(reply, &calls, tokens),
    };
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(text), _) => format!("data: {text}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    events.map(|events| events.iter().map(frame).collect())
}

struct Call<'a> {
    id: String,
    name: &'a str,
    arguments: &'a str,
}

fn halves(text: &str) -> impl Iterator<Item = &str> {
    <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2)))
        .into_iter()
        .filter(|half| !half.is_empty())
}

fn chat(reply: &Reply, calls: &[Call], tokens: Tokens, signs_calls: bool) -> [Vec<Value>; 2] {
    let chunk = |delta: Value, reason: Option<&str>| {
        let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
        json!({"object": "chat.completion.chunk", "choices": [choice]})
    };
    let mut start = vec![chunk(json!({"role": "assistant", "content": null}), None)];
    let reasoning = reply.signature.iter().filter(|_| !signs_calls);
    start.extend(reasoning.map(|signature| chunk(json!({"reasoning_content": signature}), None)));
    start.extend(halves(&reply.text).map(|text| chunk(json!({"content": text}), None)));

    let mut end = Vec::from_iter(reply.refusal.iter().map(|why| chunk(json!({"refusal": why}), None)));
    for (index, Call { id, name, arguments }) in calls.iter().enumerate() {
        let mut opening =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}});
        if let Some(signature) = reply.signature.as_ref().filter(|_| signs_calls && index == 0) {
            opening["extra_content"] = json!({"google": {"thought_signature": signature}});
        }
        let pieces = halves(arguments).map(|piece| json!({"index": index, "function": {"arguments": piece}}));
        end.extend([opening].into_iter().chain(pieces).map(|call| chunk(json!({"tool_calls": [call]}), None)));
    }
    end.push(chunk(json!({}), Some(reason(reply, ["length", "tool_calls", "stop"]))));
    if !reply.omits_usage {
        let usage = json!({
            "prompt_tokens": tokens.input, "completion_tokens": tokens.output, "prompt_tokens_details": details(tokens),
        });
        end.push(json!({"choices": [], "usage": usage}));
    }
    end.push("[DONE]".into());
    [start, end]
}

fn responses(reply: &Reply, calls: &[Call], tokens: Tokens) -> [Vec<Value>; 2] {
    let mut start = vec![json!({"type": "response.created", "response": {"status": "in_progress", "output": []}})];
    let (mut end, mut output) = (Vec::new(), Vec::new());
    let mut add = |events: &mut Vec<Value>, opening: Value, delta: &str, text: &str, (field, whole): (&str, Value)| {
        let (index, mut item) = (output.len(), opening);
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": item}));
        events.extend(halves(text).map(|piece| json!({"type": delta, "output_index": index, "delta": piece})));
        item[field] = whole;
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
        output.push(item);
    };
    if let Some(signature) = &reply.signature {
        let opening = json!({"type": "reasoning", "id": "rs_1", "summary": []});
        add(&mut start, opening, "", "", ("encrypted_content", json!(signature)));
    }
    if !reply.text.is_empty() {
        let opening = json!({"type": "message", "id": "msg_1", "role": "assistant", "content": []});
        let content = json!([{"type": "output_text", "text": reply.text, "annotations": []}]);
        add(&mut start, opening, "response.output_text.delta", &reply.text, ("content", content));
    }
    for Call { id, name, arguments } in calls {
        let opening = json!({"type": "function_call", "call_id": id, "name": name, "arguments": ""});
        add(&mut end, opening, "response.function_call_arguments.delta", arguments, ("arguments", json!(arguments)));
    }
    output.extend(
        reply.refusal.iter().map(|why| json!({"type": "message", "content": [{"type": "refusal", "refusal": why}]})),
    );
    let status = reason(reply, ["incomplete", "completed", "completed"]);
    let usage =
        json!({"input_tokens": tokens.input, "output_tokens": tokens.output, "input_tokens_details": details(tokens)});
    let usage = (!reply.omits_usage).then_some(usage);
    let response = json!({"status": status, "output": output, "usage": usage});
    end.push(json!({"type": format!("response.{status}"), "response": response}));
    [start, end]
}

fn anthropic(reply: &Reply, calls: &[Call], tokens: Tokens) -> [Vec<Value>; 2] {
    let usage = |counts: Value| (!reply.omits_usage).then_some(counts);
    let [read, written] = tokens.cache;
    let opening_usage = usage(json!({
        "input_tokens": tokens.input - read - written, "output_tokens": 1,
        "cache_read_input_tokens": read, "cache_creation_input_tokens": written,
    }));
    let message = json!({"type": "message", "role": "assistant", "content": [], "usage": opening_usage});
    let mut start = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    let (mut end, mut index) = (Vec::new(), 0);
    let mut add = |events: &mut Vec<Value>, block: Value, kind: &str, field: &str, text: &str| {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let deltas = halves(text).map(|piece| json!({"type": kind, field: piece}));
        events.extend(deltas.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
        index += 1;
    };
    if let Some(signature) = &reply.signature {
        let block = json!({"type": "thinking", "thinking": "", "signature": ""});
        add(&mut start, block, "signature_delta", "signature", signature);
    }
    if !reply.text.is_empty() {
        add(&mut start, json!({"type": "text", "text": ""}), "text_delta", "text", &reply.text);
    }
    for Call { id, name, arguments } in calls {
        let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        add(&mut end, block, "input_json_delta", "partial_json", arguments);
    }
    let delta = match &reply.refusal {
        Some(why) => json!({"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": why}}),
        None => json!({"stop_reason": reason(reply, ["max_tokens", "tool_use", "end_turn"])}),
    };
    end.push(json!({"type": "message_delta", "delta": delta, "usage": usage(json!({"output_tokens": tokens.output}))}));
    end.push(json!({"type": "message_stop"}));
    [start, end]
}

fn details(Tokens { cache: [read, written], .. }: Tokens) -> Value {
    json!({"cached_tokens": read, "cache_write_tokens": written})
}

fn reason(reply: &Reply, [truncated, called, answered]: [&'static str; 3]) -> &'static str {
    match (reply.is_truncated, reply.calls.is_empty()) {
        (true, _) => truncated,
        (false, false) => called,
        (false, true) => answered,
    }
}
