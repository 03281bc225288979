//! Writing requests.

use deskhand_events::{Message, Reply, ToolResult, ToolSpec};

use super::*;
use crate::CallOptions;

pub(super) fn encode(api: Api, messages: &[Message]) -> Value {
    let tool = ToolSpec { name: "read".into(), description: "Reads.".into(), parameters: json!({"type": "object"}) };
    let mut prompt = model(&config(api, "http://localhost")).prompt("Be brief.", &[tool]);
    for (index, message) in messages.iter().enumerate() {
        // An earlier request leaves no trace and is not changed, whether or not it is still held.
        let held =
            Some(prompt.request(CallOptions { max_output_tokens: 7, allow_tools: false })).filter(|_| index % 2 == 0);
        prompt.push(message);
        assert!(held.is_none_or(|held| serde_json::from_slice::<Value>(&held.to_vec()).is_ok()));
    }
    let longest = prompt.request(CallOptions { max_output_tokens: u64::MAX, allow_tools: false });
    assert!(longest.to_vec().len() <= prompt.len());
    serde_json::from_slice(&prompt.request(CallOptions { max_output_tokens: 50, allow_tools: false }).to_vec()).unwrap()
}

fn user(text: &str) -> Message {
    Message::User(text.into())
}

fn result(call_id: &str, text: &str, is_error: bool) -> Message {
    Message::ToolResult(ToolResult { call_id: call_id.into(), text: text.into(), is_error })
}

fn conversation(api: Api) -> Vec<Message> {
    let reply = Message::Assistant(read(api, &sample(api)).unwrap().reply);
    let rest = [result("b", "", false), result("a", "No.", true), user("A \"note\"")];
    [user("Go."), user("[Now]"), reply].into_iter().chain(rest).collect()
}

#[test]
fn a_conversation_is_written_as_chat_completions() {
    let call = |id, name, text| json!({"id": id, "type": "function", "function": {"name": name, "arguments": text}});
    let function = json!({"name": "read", "description": "Reads.", "parameters": {"type": "object"}});
    let calls = [call("a", "read", r#"{"path":"x"}"#), call("b", "list", "{}")];
    let expected = json!({
        "model": "some-model", "stream": true, "stream_options": {"include_usage": true},
        "max_tokens": 50, "tool_choice": "none",
        "tools": [{"type": "function", "function": function}],
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Go.\n\n[Now]"},
            {"role": "assistant", "reasoning_content": "Hm", "content": "Héllo ✓", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "b", "content": "(empty)"},
            {"role": "tool", "tool_call_id": "a", "content": "No."},
            {"role": "user", "content": "A \"note\""},
        ],
    });
    assert_eq!(encode(Api::Openai, &conversation(Api::Openai)), expected);
}

#[test]
fn a_conversation_is_written_as_responses() {
    let parameters = json!({"type": "object"});
    let expected = json!({
        "model": "some-model", "stream": true, "store": false, "include": ["reasoning.encrypted_content"],
        "max_output_tokens": 50, "tool_choice": "none", "instructions": "Be brief.",
        "tools": [{"type": "function", "strict": false, "name": "read", "description": "Reads.", "parameters": parameters}],
        "input": [
            {"type": "message", "role": "user", "content": "Go."},
            {"type": "message", "role": "user", "content": "[Now]"},
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"},
            {"type": "message", "role": "assistant", "phase": "commentary", "content": "Héllo ✓"},
            {"type": "function_call", "call_id": "a", "name": "read", "arguments": r#"{"path":"x"}"#},
            {"type": "function_call", "call_id": "b", "name": "list", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "b", "output": "(empty)"},
            {"type": "function_call_output", "call_id": "a", "output": "No."},
            {"type": "message", "role": "user", "content": "A \"note\""},
        ],
    });
    assert_eq!(encode(Api::OpenaiResponses, &conversation(Api::OpenaiResponses)), expected);
}

#[test]
fn a_conversation_is_written_as_anthropic_messages_with_thinking_in_its_place() {
    let expected = json!({
        "model": "some-model", "stream": true,
        "max_tokens": 50, "tool_choice": {"type": "none"},
        "tools": [{"name": "read", "description": "Reads.", "input_schema": {"type": "object"}}],
        "system": [{"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": [{"type": "text", "text": "Go."}, {"type": "text", "text": "[Now]"}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "signed"},
                {"type": "text", "text": "Héllo ✓"},
                {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "x"}},
                {"type": "redacted_thinking", "data": "hidden"},
                {"type": "tool_use", "id": "b", "name": "list", "input": {}},
            ]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "b", "content": "(empty)"},
                {"type": "tool_result", "tool_use_id": "a", "content": "No.", "is_error": true},
                {"type": "text", "text": "A \"note\""},
            ]},
        ],
    });
    assert_eq!(encode(Api::Anthropic, &conversation(Api::Anthropic)), expected);
}

#[test]
fn reasoning_never_goes_to_another_api() {
    let sent = encode(Api::OpenaiResponses, &conversation(Api::Anthropic)).to_string();
    assert!(sent.contains("Héllo ✓") && !sent.contains("signed"), "{sent}");
}

#[test]
fn a_history_that_a_provider_would_refuse_is_mended() {
    let reply = |call| Message::Assistant(Reply { calls: vec![call], text: " \n".into(), ..Reply::default() });
    let sent = encode(
        Api::Anthropic,
        &[
            reply(call("read:0", "read file", "{")),
            result("read:0", "1", false),
            reply(call("read:0", "", "[]")),
            result("read:0", "2", false),
            Message::Assistant(Reply::default()),
        ],
    );
    let contents = Vec::from_iter(sent["messages"].as_array().unwrap().iter().map(|message| &message["content"]));
    let expected = json!([
        [{"type": "tool_use", "id": "read_0", "name": "read_file", "input": {}}],
        [{"type": "tool_result", "tool_use_id": "read_0", "content": "1"}],
        [{"type": "tool_use", "id": "call_1_renamed", "name": "unnamed", "input": {}}],
        [{"type": "tool_result", "tool_use_id": "call_1_renamed", "content": "2"}],
        [{"type": "text", "text": "(empty)"}],
    ]);
    assert_eq!(json!(contents), expected);
}

#[test]
fn the_output_limit_and_the_effort_go_by_each_providers_names() {
    for (api, limit, effort) in [
        (Api::Openai, "max_completion_tokens", "/reasoning_effort"),
        (Api::OpenaiResponses, "max_output_tokens", "/reasoning/effort"),
        (Api::Anthropic, "max_tokens", "/output_config/effort"),
    ] {
        let config = ModelConfig { reasoning_effort: Some("low".into()), ..config(api, "https://api.openai.com/v1") };
        let request = model(&config).prompt("", &[]).request(CallOptions { max_output_tokens: 50, allow_tools: false });
        let sent: Value = serde_json::from_slice(&request.to_vec()).unwrap();
        assert_eq!((&sent[limit], sent.pointer(effort)), (&json!(50), Some(&json!("low"))));
        assert_eq!((sent.get("tools"), sent.get("tool_choice")), (None, None));
    }
}

fn first_request(model: &Model, messages: &[Message]) -> Value {
    let mut prompt = model.prompt("", &[]);
    messages.iter().for_each(|message| prompt.push(message));
    let request = prompt.request(CallOptions { max_output_tokens: u64::MAX, allow_tools: true });
    assert!(request.to_vec().len() <= prompt.len());
    serde_json::from_slice(&request.to_vec()).unwrap()
}

#[test]
fn caching_is_asked_for_where_claude_needs_it() {
    for (api, base_url, name, asks) in [
        (Api::Anthropic, "https://api.anthropic.com", "claude-sonnet-5-6", true),
        (Api::Openai, "https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5.6", true),
        (Api::Openai, "https://openrouter.ai/api/v1", "openai/gpt-6-sol", false),
    ] {
        assert_eq!(first_request(&model_at(api, base_url, name), &[])["cache_control"].is_object(), asks, "{name}");
    }
}

#[test]
fn each_claude_gets_the_thinking_settings_that_it_takes() {
    for (name, asked, thinking, effort) in [
        ("claude-sonnet-5-6", "none", Some("adaptive"), Some("low")),
        ("claude-opus-5-5", "none", Some("adaptive"), Some("low")),
        ("claude-fable-5", "none", Some("adaptive"), Some("low")),
        ("claude-sonnet-5-5", "none", Some("between_tools"), None),
        ("claude-haiku-5-5", "none", Some("disabled"), None),
        ("claude-haiku-4-5-20251001", "none", Some("disabled"), None),
        ("claude-opus-4-5", "high", None, Some("high")),
        ("claude-sonnet-4-6", "high", Some("adaptive"), Some("high")),
    ] {
        let config = config(Api::Anthropic, "http://localhost");
        let model = model(&ModelConfig { model: name.into(), reasoning_effort: Some(asked.into()), ..config });
        let sent = first_request(&model, &[]);
        assert_eq!(
            (sent["thinking"]["type"].as_str(), sent["output_config"]["effort"].as_str()),
            (thinking, effort),
            "{name}"
        );
    }
}

#[test]
fn a_new_conversation_gets_only_the_reasoning_or_stand_in_that_its_model_takes() {
    let at = |base_url, name| model_at(Api::Openai, base_url, name);
    let reasoning_sent = |maker: &Model, taker: &Model| {
        let reply = read_from(maker, [sample(Api::Openai).as_bytes()]).unwrap().0.reply;
        let sent = first_request(taker, &[Message::Assistant(Reply { is_carried_over: true, ..reply })]);
        sent["messages"][0]["reasoning_content"].clone()
    };
    let (other, deepseek) = (at("http://localhost", "other"), at("https://api.deepseek.com", "deepseek-v4-pro"));
    let claude = at("https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5.6");
    assert_eq!(reasoning_sent(&deepseek, &deepseek), "Hm");
    assert_eq!(reasoning_sent(&other, &deepseek), " ");
    assert_eq!(reasoning_sent(&deepseek, &other), Value::Null);
    assert_eq!(reasoning_sent(&claude, &claude), Value::Null);
    assert_eq!(
        reasoning_sent(&other, &at("https://api.groq.com/openai/v1", "deepseek-r1-distill-llama-70b")),
        Value::Null
    );
}
