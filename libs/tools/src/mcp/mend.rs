//! Deals with a server's bad JSON before rmcp sees it. rmcp would skip it, and leave the call to wait out its time.

use std::fmt::Display;

use rmcp::model::{ErrorCode, ErrorData, RequestId, ServerJsonRpcMessage};
use serde_json::json;

/// Marks the error that stands in for a reply that cannot be read. JSON-RPC gives it no meaning.
pub(super) const UNREADABLE: ErrorCode = ErrorCode(-31_415);
pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;

/// Gives the message repaired, or an error in place of a reply that is beyond repair. Other text, such as a stray
/// log line, stays as it is. `awaited` is the request that a reply must be for, where the transport can tell.
///
/// `None` is a broken reply that does not say which request it is for.
pub(super) fn mend(text: &str, awaited: Option<&RequestId>) -> Option<String> {
    let Some(start) = text.find('{') else { return Some(text.into()) };
    let follows_other_text = !text[..start].trim_start_matches('\u{feff}').trim().is_empty();
    let Scan { repaired, keys, id } = scan(&text[start..]);
    let has = |key| keys.contains(&key);
    let error = match serde_json::from_str::<ServerJsonRpcMessage>(&repaired) {
        Ok(_) if follows_other_text && has("method") => return Some(text.into()),
        Ok(_) => return Some(repaired),
        Err(error) => error,
    };
    let is_reply = !follows_other_text && !has("method") && (has("jsonrpc") || (has("result") && !error.is_data()));
    match awaited.cloned().or(id) {
        Some(id) if is_reply => Some(json!(unreadable(id, error)).to_string()),
        None if is_reply && !error.is_data() => None,
        _ => Some(text.into()),
    }
}

pub(super) fn unreadable(id: RequestId, cause: impl Display) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(ErrorData::new(UNREADABLE, cause.to_string(), None), Some(id))
}

#[derive(Default)]
struct Scan<'a> {
    repaired: String,
    /// Those of the outermost object.
    keys: Vec<&'a str>,
    id: Option<RequestId>,
}

/// Makes only the repairs that cannot change a meaning. Numbers that JSON lacks become strings.
fn scan(mut rest: &str) -> Scan<'_> {
    let (mut scan, mut depth) = (Scan::default(), 0);
    while let Some(character) = rest.chars().next() {
        if character == '"' {
            let (string, after) = rest.split_at(copy_string(rest, &mut scan.repaired));
            if let Some(value) = after.trim_start().strip_prefix(':').filter(|_| depth == 1) {
                scan.keys.push(string.trim_matches('"'));
                if string == r#""id""# {
                    let digits = value.split_once([',', '}']).map(|(id, _)| id.trim().trim_matches('"'));
                    scan.id = digits.and_then(|digits| digits.parse().ok()).map(RequestId::Number);
                }
            }
            rest = after;
        } else if let Some(word) = ["NaN", "Infinity", "-Infinity"].into_iter().find(|word| rest.starts_with(word)) {
            scan.repaired.extend(["\"", word, "\""]);
            rest = &rest[word.len()..];
        } else {
            depth += i64::from(matches!(character, '{' | '[')) - i64::from(matches!(character, '}' | ']'));
            scan.repaired.push(character);
            rest = &rest[character.len_utf8()..];
        }
    }
    scan
}

/// Copies the string that `text` opens with, and gives its length. Half of a surrogate pair becomes U+FFFD, and a
/// control character is escaped.
fn copy_string(text: &str, copy: &mut String) -> usize {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut at = 1;
    copy.push('"');
    while let Some(character) = text[at..].chars().next() {
        let (length, replacement) = match character {
            '\\' => match (unit(at), unit(at + 6)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
                (Some(0xD800..=0xDFFF), _) => (6, Some(char::REPLACEMENT_CHARACTER.to_string())),
                _ => (text.ceil_char_boundary(at + 2) - at, None),
            },
            ..' ' => (1, Some(format!("\\u{:04x}", u32::from(character)))),
            _ => (character.len_utf8(), None),
        };
        copy.push_str(replacement.as_deref().unwrap_or(&text[at..at + length]));
        at += length;
        if character == '"' {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::Value;

    use super::*;

    fn reply(result: &str) -> String {
        format!(r#"{{"result": {result}, "jsonrpc": "2.0", "id": 7}}"#)
    }

    fn mended(text: &str) -> Value {
        mend(text, None).unwrap().parse().unwrap()
    }

    #[test]
    fn a_repair_changes_nothing_but_the_fault() {
        let result = concat!(r#"{"a": "\ud83d\ud83d\ude00\ude00 \\ud83d \"NaN"#, "\t", r#"", "b": [NaN, -Infinity]}"#);
        let expected = json!({ "a": "\u{fffd}😀\u{fffd} \\ud83d \"NaN\t", "b": ["NaN", "-Infinity"] });
        assert_eq!(mended(&reply(result))["result"], expected);
        assert_eq!(mended(&format!("Loading...{}", reply("{}")))["id"], 7);
    }

    #[test]
    fn a_reply_beyond_repair_fails_its_own_request() {
        let deep = "[".repeat(200) + &"]".repeat(200);
        for result in [r#"{"id": 3, "price": 41,37}"#, r#"{"path": "C:\data"}"#, "1e999", &deep] {
            let error = mended(&reply(result));
            assert_eq!((&error["id"], &error["error"]["code"]), (&json!(7), &json!(UNREADABLE)), "{result}");
        }
        assert_eq!(mend(r#"{"result": {"content": [{"te"#, None), None);
    }

    #[test]
    fn what_is_no_reply_is_left_alone() {
        let echo = r#"Got {"jsonrpc": "2.0", "id": 7, "method": "ping"}"#;
        for text in ["Ready", "{'id': 7}", r#"{"id": 7, "result": "ok"}"#, r#"{"jsonrpc": "2.0", "result": {}}"#, echo]
        {
            assert_eq!(mend(text, None).as_deref(), Some(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_panics_and_good_json_is_unchanged(text in r#"(\\u|d83d|dc00|NaN|"id":|[{}"\\,é😀\n7]){0,12}"#) {
            mend(&text, None);
            mend(&format!("{{\"{text}"), None);
            let good = reply(&json!({ "text": text }).to_string());
            prop_assert_eq!(mend(&good, None), Some(good));
        }
    }
}
