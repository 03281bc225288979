//! Replies that are not good JSON. A call that waited for its time-out of a day would fail these tests.

use deskhand_tests::*;

use super::{
    offered,
    stand_in::{StandIn, tool},
};
use crate::tools::{Workbench, has};

#[tokio::test]
async fn a_bad_reply_is_repaired_or_reported_at_once_on_every_transport() {
    let raw = StandIn::with([tool("say")]);
    let (_process, url) = raw.on_http().await;
    let over_http = |name| format!("[mcp.{name}]\nurl = '{url}/{name}'\n");
    let config = [raw.on_stdio("stdio"), over_http("json"), over_http("sse"), String::new()];
    let agent = json!({"tools": {"stdio__*": "allow", "json__*": "allow", "sse__*": "allow"}});
    let bench = Workbench::start(agent, |setup| setup.config(config.join("timeout_seconds = 86400\n"))).await;

    for tool in ["stdio__say", "json__say", "sse__say"] {
        offered(&bench, tool).await;
        let gets = async |reply: &str| bench.call(tool, json!({"reply": reply})).await;
        let result =
            async |result: &str| gets(&format!(r#"{{"result": {result}, "jsonrpc": "2.0", "id": $id}}"#)).await;
        let text =
            async |text: &str| result(&format!(r#"{{"content": [{{"type": "text", "text": "{text}"}}]}}"#)).await;

        has(&text(r"41.37, cut off at \ud83d").await, "41.37, cut off at \u{fffd}");
        has(&text("a\tb").await, "a\tb");
        has(&text("Société").await, if tool == "sse__say" { "cannot be read" } else { "Soci\u{fffd}t\u{fffd}" });
        has(&result(r#"{"content": [], "structuredContent": {"pe": NaN}}"#).await, r#"{"pe":"NaN"}"#);
        let unreadable = text(r"C:\data").await;
        has(&unreadable, "cannot be read (invalid escape");
        has(&unreadable, "may have taken effect");
        has(&result(r#"{"content": 5}"#).await, "no tool result");
        has(&gets(r#"{"jsonrpc": "2.0", "id": $id}"#).await, "cannot be read");
        has(&gets(r#"{"result": {"content": [{"ty"#).await, "may have taken effect");
        has(&gets(r#"{"jsonrpc": "2.0", "id": $id, "error": {"code": 1, "message": "No \udc00"}}"#).await, "call: No");
        has(&bench.call(tool, json!({})).await, "Ran say");
    }
}
