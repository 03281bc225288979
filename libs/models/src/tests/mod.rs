//! The clients, against bytes written in each provider's format.

mod calls;
mod config;
mod prices;
mod prompts;
mod streams;

use std::sync::LazyLock;

use deskhand_events::{Name, ToolCall};
use serde_json::{Value, json};

use super::{Api, Completion, Model, ModelConfig, ModelError};

const APIS: [Api; 3] = [Api::Openai, Api::OpenaiResponses, Api::Anthropic];
const KEY: &str = "sk-secret-key";

fn config(api: Api, base_url: &str) -> ModelConfig {
    ModelConfig { api_key_env: Some("KEY".into()), ..ModelConfig::new(api, Some(base_url.into()), "some-model") }
}

fn model(config: &ModelConfig) -> Model {
    Model::new(&Name::fixed("default"), config, &|name| (name == "KEY").then(|| KEY.into())).unwrap()
}

/// No test calls it, so the address can be a real provider's.
fn model_at(api: Api, base_url: &str, name: &str) -> Model {
    model(&ModelConfig { model: name.into(), ..config(api, base_url) })
}

fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect()
}

fn chunk(delta: Value, finish_reason: Option<&str>) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}], "usage": null})
}

type Read = Result<(Completion, String), ModelError>;

fn read_pieces<'a>(api: Api, pieces: impl IntoIterator<Item = &'a [u8]>) -> Read {
    static MODELS: LazyLock<[Model; 3]> = LazyLock::new(|| APIS.map(|api| model(&config(api, "http://localhost"))));
    read_from(MODELS.iter().find(|model| model.config().api == api).unwrap(), pieces)
}

/// Returns the text that was streamed too.
fn read_from<'a>(model: &Model, pieces: impl IntoIterator<Item = &'a [u8]>) -> Read {
    let (mut reader, mut streamed) = (model.reader(), String::new());
    let mut on_text = |text: &str| streamed.push_str(text);
    for piece in pieces {
        reader.read(piece, &mut on_text)?;
        if !reader.wants_more() {
            break;
        }
    }
    Ok((reader.finish(&mut on_text)?, streamed))
}

fn read(api: Api, body: &str) -> Result<Completion, ModelError> {
    read_pieces(api, [body.as_bytes()]).map(|(completion, _)| completion)
}

/// Reasoning, the text "Héllo ✓", and two calls, the second without arguments.
fn sample(api: Api) -> String {
    match api {
        Api::Openai => {
            let calls = |call: Value| chunk(json!({"content": null, "tool_calls": [call]}), None);
            let details = json!({"cached_tokens": 60, "cache_write_tokens": 10});
            let usage = json!({"prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": details});
            let body = events(&[
                chunk(json!({"role": "assistant", "reasoning_content": "Hm"}), None),
                chunk(json!({"content": "Héllo"}), None),
                chunk(json!({"content": " ✓"}), None),
                calls(json!({"index": 0, "id": "a", "function": {"name": "read", "arguments": "{\"path\""}})),
                calls(json!({"index": 1, "id": "b", "function": {"name": "list"}})),
                calls(json!({"index": 0, "function": {"arguments": ":\"x\"}"}})),
                chunk(json!({}), Some("tool_calls")),
                json!({"choices": [], "model": "answerer", "usage": usage}),
            ]);
            format!(": PROCESSING\n\n{body}data: [DONE]\n\n")
        }
        Api::OpenaiResponses => {
            let delta = |text| json!({"type": "response.output_text.delta", "output_index": 1, "delta": text});
            events(&[
                json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
                json!({"type": "response.future", "delta": {"unknown": 1}}),
                delta("Héllo"),
                delta(" ✓"),
                json!({"type": "response.completed", "response": sample_response()}),
            ])
        }
        Api::Anthropic => {
            let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
            let delta = |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
            let usage = json!({
                "input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10, "output_tokens": 1,
            });
            events(&[
                json!({"type": "message_start", "message": {"model": "answerer", "content": [], "usage": usage}}),
                start(0, json!({"type": "thinking", "thinking": ""})),
                delta(0, json!({"type": "thinking_delta", "thinking": "Hm"})),
                delta(0, json!({"type": "signature_delta", "signature": "signed"})),
                json!({"type": "ping"}),
                start(1, json!({"type": "text", "text": ""})),
                delta(1, json!({"type": "text_delta", "text": "Héllo"})),
                delta(1, json!({"type": "text_delta", "text": " ✓"})),
                start(2, json!({"type": "tool_use", "id": "a", "name": "read", "input": {}})),
                delta(2, json!({"type": "input_json_delta", "partial_json": "{\"path\""})),
                delta(2, json!({"type": "input_json_delta", "partial_json": ":\"x\"}"})),
                start(3, json!({"type": "redacted_thinking", "data": "hidden"})),
                start(4, json!({"type": "tool_use", "id": "b", "name": "list"})),
                json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 20}}),
                json!({"type": "message_stop"}),
            ])
        }
    }
}

fn sample_response() -> Value {
    json!({
        "status": "completed",
        "model": "answerer",
        "error": null,
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"},
            {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Héllo ✓"}]},
            {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "read", "arguments": "{\"path\":\"x\"}"},
            {"type": "function_call", "id": "fc_2", "call_id": "b", "name": "list", "arguments": ""},
        ],
        "usage": {
            "input_tokens": 100,
            "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
            "output_tokens": 20,
            "total_tokens": 120,
        },
    })
}
