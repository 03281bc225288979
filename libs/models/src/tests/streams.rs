//! Reading replies.

use deskhand_events::{Message, Usage, task::FailureKind};

use super::*;
use crate::{CallOptions, MAX_REPLY_BYTES};

#[track_caller]
fn assert_is_sample((completion, streamed): (Completion, String)) {
    assert_eq!((completion.reply.text.as_str(), streamed.as_str()), ("Héllo ✓", "Héllo ✓"));
    assert_eq!(completion.reply.calls, [call("a", "read", r#"{"path":"x"}"#), call("b", "list", "{}")]);
    assert!(!completion.reply.truncated && completion.reply.refusal.is_none());
    assert_eq!(completion.model.as_deref(), Some("answerer"));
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
        "model": "answerer",
        "choices": [{"message": {"content": "Héllo ✓", "tool_calls": calls}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 120, "prompt_tokens_details": details},
    });
    let anthropic = json!({
        "model": "answerer",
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
                Err(error) => assert!(error.kind == FailureKind::Transient && error.may_be_billed, "{error}"),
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
            serde_json::from_slice::<Value>(&request.to_vec()).unwrap();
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
        assert!(completion.reply.truncated && completion.reply.refusal.is_none() && completion.usage.is_some());
    }
}

#[test]
fn a_refused_or_filtered_reply_says_why() {
    let stopped = |details| {
        let delta = json!({"stop_reason": "refusal", "stop_details": details});
        json!({"type": "message_delta", "delta": delta})
    };
    let ended = |status: &str, details, content| {
        let output = json!([{"type": "message", "content": content}]);
        let response = json!({"status": status, "incomplete_details": details, "output": output});
        json!({"type": format!("response.{status}"), "response": response})
    };
    for (api, event, why) in [
        (Api::Anthropic, stopped(json!({"category": "cyber", "explanation": "Not this."})), "Not this."),
        (Api::Anthropic, stopped(json!({"category": "cyber", "explanation": null})), "cyber"),
        (Api::Anthropic, stopped(Value::Null), "no reason"),
        (Api::Openai, chunk(json!({"refusal": "Not this."}), Some("content_filter")), "Not this."),
        (Api::Openai, chunk(json!({"refusal": "Not this."}), Some("stop")), "Not this."),
        (Api::Openai, chunk(json!({}), Some("content_filter: SAFETY")), "content filter"),
        (Api::OpenaiResponses, ended("completed", Value::Null, json!([{"refusal": "Not this."}])), "Not this."),
        (Api::OpenaiResponses, ended("incomplete", json!({"reason": "content_filter"}), json!([])), "content filter"),
    ] {
        let reply = read(api, &events(&[event])).unwrap().reply;
        assert!(reply.truncated && reply.text.is_empty() && reply.refusal.as_ref().unwrap().contains(why), "{reply:?}");
    }
}

#[test]
fn an_error_under_status_200_is_free_until_output_has_begun() {
    let error = events(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})]);
    let thinking = json!({"type": "thinking", "thinking": ""});
    for (api, opening, output) in [
        (
            Api::Openai,
            chunk(json!({"role": "assistant", "content": ""}), None),
            chunk(json!({"reasoning": "Hm"}), None),
        ),
        (
            Api::OpenaiResponses,
            json!({"type": "response.created", "response": {"output": []}}),
            json!({"type": "response.output_item.added", "item": {"type": "reasoning"}}),
        ),
        (
            Api::Anthropic,
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 9}}}),
            json!({"type": "content_block_start", "content_block": thinking}),
        ),
    ] {
        let opening = events(&[opening]);
        let refused = read(api, &format!("{opening}{error}")).unwrap_err();
        assert!(refused.message.ends_with("Overloaded") && !refused.may_be_billed);
        let midway = read(api, &format!("{opening}{}{error}", events(&[output]))).unwrap_err();
        assert!(midway.kind == FailureKind::Busy && midway.may_be_billed);
    }
    assert!(!read(Api::Openai, &events(&[chunk(json!({}), Some("error"))])).unwrap_err().may_be_billed);
}

#[test]
fn calls_without_ids_under_one_index_are_neither_merged_nor_doubled() {
    let (first, second) = (r#"{"path":"a"}"#, r#"{"path":"b"}"#);
    for (deltas, expected) in [
        (vec![("write", first), ("write", second)], vec![("write", first), ("write", second)]),
        (vec![("write", ""), ("", first), ("write", ""), ("", second)], vec![("write", first), ("write", second)]),
        (vec![("list", ""), ("read", first)], vec![("list", "{}"), ("read", first)]),
        (
            vec![("write", r#"{"path":"#), ("write", r#"{}"#), ("write", "}"), ("write", "")],
            vec![("write", r#"{"path":{}}"#)],
        ),
        (vec![("write", first), ("write", first)], vec![("write", first)]),
        (vec![("write", "{}"), ("", first)], vec![("write", first)]),
    ] {
        let delta = |(name, text)| json!([{"index": 0, "id": "", "function": {"name": name, "arguments": text}}]);
        let chunks = Vec::from_iter(deltas.into_iter().map(|it| chunk(json!({"tool_calls": delta(it)}), Some("stop"))));
        let calls = read(Api::Openai, &events(&chunks)).unwrap().reply.calls;
        assert_eq!(Vec::from_iter(calls.iter().map(|call| (&*call.name, &*call.arguments))), expected);
    }
}

/// The reply's text, and what was streamed of it.
fn hear(model: &Model, text: &str, piece_length: usize, finish_reason: &str) -> (String, String) {
    let characters = Vec::from_iter(text.chars());
    let pieces = characters.chunks(piece_length).map(|piece| chunk(json!({"content": String::from_iter(piece)}), None));
    let body = events(&Vec::from_iter(pieces.chain([chunk(json!({}), Some(finish_reason))])));
    let (completion, streamed) = read_from(model, [body.as_bytes()]).unwrap();
    (completion.reply.text, streamed)
}

#[test]
fn thoughts_in_the_text_are_neither_kept_nor_streamed_however_they_are_split() {
    let model = model(&config(Api::Openai, "http://localhost"));
    for (text, spoken) in [
        ("<think>Gué<ss.</think>\n\nMargins rose.", "Margins rose."),
        ("\n<think>\n</think> <thought>Or not.</thought>Up.", "Up."),
        ("<thinking>Never closed", ""),
        ("<thin air", "<thin air"),
        ("Use <think> and </think>\nas tags.", "Use <think> and </think>\nas tags."),
        ("It ends at `</think>`.", "It ends at `</think>`."),
    ] {
        for length in 1..=text.len() {
            assert_eq!(hear(&model, text, length, "stop"), (spoken.into(), spoken.into()));
        }
    }
}

#[test]
fn a_thought_without_an_opening_tag_is_expected_by_name_or_from_the_last_reply() {
    let (unopened, answer) = ("I could guess.\n</think>\n\nUp.", ("Up.".to_owned(), "Up.".to_owned()));
    let named = model_at(Api::Openai, "http://localhost", "deepseek-r1:32b");
    assert_eq!(hear(&named, unopened, 3, "stop"), answer);
    assert_eq!(hear(&named, "I could gue", 3, "length"), Default::default());
    assert_eq!(hear(&named, "Up.", 3, "stop").0, "Up.");
    assert_eq!(hear(&named, "Up.", 3, "stop"), answer);

    let unnamed = model(&config(Api::Openai, "http://localhost"));
    assert_eq!(hear(&unnamed, unopened, 3, "stop").0, "Up.");
    assert_eq!(hear(&unnamed, unopened, 3, "stop"), answer);
}

#[test]
fn a_reply_of_the_default_output_limit_is_whole() {
    let model = model_at(Api::Openai, "http://localhost", "gpt-6.1-terra");
    let text = "profit ".repeat(model.max_output_tokens as usize);
    let reply = read(Api::Openai, &events(&[chunk(json!({"content": text}), Some("stop"))])).unwrap().reply;
    assert!(!reply.truncated && reply.text == text);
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
        chunk(json!({"reasoning": "One, ", "reasoning_details": [detail("One, ", "")]}), None),
        chunk(json!({"reasoning_details": [detail("two.", "signed")]}), None),
        chunk(json!({"tool_calls": [signed_call]}), Some("stop")),
    ]);
    let sent = prompts::encode(Api::Openai, &[Message::Assistant(read(Api::Openai, &body).unwrap().reply)]);
    assert_eq!(sent["messages"][1].get("reasoning"), None);
    assert_eq!(sent["messages"][1]["reasoning_details"], json!([detail("One, two.", "signed")]));
    assert_eq!(sent["messages"][1]["tool_calls"][0]["extra_content"], json!({"google": "signed"}));
}

#[test]
fn reasoning_goes_back_under_the_name_that_it_came_by() {
    let body = events(&[chunk(json!({"reasoning": "Hm"}), None), chunk(json!({"content": "Up."}), Some("stop"))]);
    let sent = prompts::encode(Api::Openai, &[Message::Assistant(read(Api::Openai, &body).unwrap().reply)]);
    assert_eq!(sent["messages"][1], json!({"role": "assistant", "reasoning": "Hm", "content": "Up."}));
}

#[test]
fn blocks_too_deep_for_the_log_are_not_kept() {
    for (levels, is_kept) in [(50, true), (120, false)] {
        let deep = (0..levels).fold(Value::Null, |inner, _| json!([inner]));
        let chat = chunk(json!({"tool_calls": [{"id": "a", "extra_content": deep}]}), Some("stop"));
        let item = json!({"type": "reasoning", "summary": deep, "encrypted_content": "signed"});
        let responses = json!({"type": "response.completed", "response": {"output": [item]}});
        for (api, event) in [(Api::Openai, chat), (Api::OpenaiResponses, responses)] {
            let reply = read(api, &events(&[event])).unwrap().reply;
            assert_eq!((reply.opaque.is_some(), reply.truncated), (is_kept, !is_kept));
        }
    }
}

#[test]
fn a_wait_too_long_to_count_is_ignored() {
    let error = read(Api::Openai, &events(&[json!({"error": "retry in 18446744073709551615s1000ms"})])).unwrap_err();
    assert_eq!(error.retry_after, None);
}
