//! Reading replies.

use deskhand_events::{Message, Usage};

use super::*;
use crate::models::{CallOptions, MAX_REPLY_BYTES, ModelErrorKind};

#[track_caller]
fn assert_is_sample((completion, streamed): (Completion, String)) {
    assert_eq!((completion.reply.text.as_str(), streamed.as_str()), ("Héllo ✓", "Héllo ✓"));
    assert_eq!(completion.reply.calls, [call("a", "read", r#"{"path":"x"}"#), call("b", "list", "{}")]);
    assert!(!completion.reply.truncated);
    assert_eq!(completion.usage, Some(Usage { input: 30, output: 20, cached: 60, cache_write: 10 }));
}

fn split<'a>(mut bytes: &'a [u8], random: &mut fastrand::Rng) -> Vec<&'a [u8]> {
    let longest = 1 << random.u32(0..10);
    let next = || bytes.split_off(..random.usize(1..=longest).min(bytes.len())).filter(|piece| !piece.is_empty());
    std::iter::from_fn(next).collect()
}

#[test]
fn a_stream_reads_the_same_however_it_is_split_and_framed() {
    let mut random = fastrand::Rng::with_seed(1);
    for api in APIS {
        let clean = sample(api);
        for body in [
            clean.clone(),
            clean.replace('\n', "\r\n"),
            format!("\u{feff}{}", clean.replace("data: ", "data:").trim_end()),
            clean.replace("data: {", "event: any\nunknown field\ndata: {\ndata: "),
        ] {
            for _ in 0..25 {
                assert_is_sample(read_pieces(api, split(body.as_bytes(), &mut random)).unwrap());
            }
        }
    }
}

#[test]
fn a_reply_that_is_not_streamed_is_read_too() {
    let calls = json!([
        {"id": "a", "function": {"name": "read", "arguments": {"path": "x"}}},
        {"id": "b", "function": {"name": "list", "arguments": null}},
    ]);
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 10});
    let chat = json!({
        "choices": [{"message": {"content": "Héllo ✓", "tool_calls": calls}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 120, "prompt_tokens_details": details},
    });
    let anthropic = json!({
        "content": [
            {"type": "text", "text": "Héllo ✓"},
            {"type": "tool_use", "id": "a", "name": "read", "input": {"path": "x"}},
            {"type": "tool_use", "id": "b", "name": "list", "input": {}},
        ],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10, "output_tokens": 20},
    });
    for (api, document) in APIS.into_iter().zip([chat, sample_response(), anthropic]) {
        assert_is_sample(read_pieces(api, format!("\n \n{document}").as_bytes().chunks(3)).unwrap());
    }
}

#[test]
fn a_stream_cut_anywhere_is_an_error_or_the_whole_reply() {
    for api in APIS {
        let body = sample(api);
        let whole = read(api, &body).unwrap();
        for end in 0..body.len() {
            match read_pieces(api, [&body.as_bytes()[..end]]) {
                Ok((cut, _)) => assert!(cut.reply == whole.reply && [None, whole.usage].contains(&cut.usage)),
                Err(error) => assert!(error.kind == ModelErrorKind::Transient && error.may_be_billed, "{error}"),
            }
        }
    }
}

#[test]
fn garbage_never_panics_and_whatever_is_read_can_be_sent_back() {
    let mut random = fastrand::Rng::with_seed(2);
    let scraps = ["null", "[]", "{}", "-1", "1e99", "\"\"", "\\", "\"", "\n", "\n\n", "data: ", "\\ud83d", "é"];
    let mut readable = 0;
    for api in APIS {
        let (clean, model) = (sample(api).into_bytes(), model(&config(api, "http://localhost")));
        for _ in 0..1000 {
            let mut body = clean.clone();
            for _ in 0..random.usize(1..4) {
                let (at, from) = (random.usize(..body.len()), random.usize(..clean.len()));
                let scrap = match random.u8(..3) {
                    0 => random.choice(scraps).unwrap().into(),
                    1 => vec![random.u8(..)],
                    _ => clean[from..clean.len().min(from + random.usize(..200))].to_vec(),
                };
                body.splice(at..body.len().min(at + random.usize(..6)), scrap);
            }
            let Ok((completion, _)) = read_pieces(api, split(&body, &mut random)) else { continue };
            readable += 1;
            let mut prompt = model.prompt("", &[]);
            prompt.push(&Message::Assistant(completion.reply));
            let request = prompt.request(CallOptions { max_output_tokens: 16, allow_tools: true });
            serde_json::from_slice::<Value>(request.as_ref()).unwrap();
        }
    }
    assert!(readable > 100, "{readable}");
}

#[test]
fn calls_with_one_index_or_one_id_or_none_stay_apart() {
    let opening = |index, id: Option<&str>, name| {
        chunk(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": "{}"}}]}), None)
    };
    let body = events(&[
        opening(0, Some("a"), "first"),
        opening(0, Some("b"), "second"),
        opening(1, Some("a"), "third"),
        opening(2, None, "fourth"),
        chunk(json!({}), Some("stop")),
    ]);
    let Completion { reply, usage, .. } = read(Api::Openai, &body).unwrap();
    assert_eq!(Vec::from_iter(reply.calls.iter().map(|call| &call.name)), ["first", "second", "third", "fourth"]);
    let ids = std::collections::BTreeSet::from_iter(reply.calls.iter().map(|call| call.id.as_str()));
    assert!(ids.len() == 4 && !ids.contains(""), "{ids:?}");
    assert_eq!(usage, None);
}

#[test]
fn a_reply_that_met_a_limit_is_marked_truncated() {
    for (api, whole, cut) in [
        (Api::Openai, r#"reason":"tool_calls"#, r#"reason":"length"#),
        (Api::OpenaiResponses, "completed", "incomplete"),
        (Api::Anthropic, r#"reason":"tool_use"#, r#"reason":"max_tokens"#),
    ] {
        let completion = read(api, &sample(api).replace(whole, cut)).unwrap();
        assert!(completion.reply.truncated && completion.usage.is_some());
    }
}

#[test]
fn an_error_under_status_200_is_free_only_if_nothing_came_before_it() {
    let error = events(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})]);
    for api in APIS {
        let refused = read(api, &error).unwrap_err();
        assert!(refused.message.ends_with("Overloaded") && !refused.may_be_billed);
        let midway = read(api, &(events(&[json!({"type": "ping"})]) + &error)).unwrap_err();
        assert!(midway.kind == ModelErrorKind::Transient && midway.may_be_billed);
    }
}

#[test]
fn endless_output_is_cut_off() {
    for text in ["word ", "\u{1}"] {
        let event = events(&[chunk(json!({"content": text.repeat(1000)}), None)]);
        let (Completion { reply, usage, .. }, _) =
            read_pieces(Api::Openai, std::iter::repeat(event.as_bytes())).unwrap();
        assert!(reply.truncated && !reply.text.is_empty() && usage.is_none());
        assert!(serde_json::to_vec(&reply).unwrap().len() <= MAX_REPLY_BYTES);
    }
    let error = read_pieces(Api::Openai, std::iter::repeat(&[b'x'; 65536][..])).unwrap_err();
    assert!(error.message.contains("cut off"));
}

#[test]
fn signatures_of_compatible_servers_are_kept() {
    let detail = |text, signature| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
    let signed_call = json!({"id": "a", "function": {"name": "list"}, "extra_content": {"google": "signed"}});
    let body = events(&[
        chunk(json!({"reasoning_details": [detail("One, ", "")]}), None),
        chunk(json!({"reasoning_details": [detail("two.", "signed")]}), None),
        chunk(json!({"tool_calls": [signed_call]}), Some("stop")),
    ]);
    let sent = prompts::encode(Api::Openai, &[Message::Assistant(read(Api::Openai, &body).unwrap().reply)]);
    assert_eq!(sent["messages"][1]["reasoning_details"], json!([detail("One, two.", "signed")]));
    assert_eq!(sent["messages"][1]["tool_calls"][0]["extra_content"], json!({"google": "signed"}));
}
