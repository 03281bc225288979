//! What Slack's own SDK does for the tests: it signs the requests and validates the blocks.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::LazyLock,
};

use deskhand_tests::{
    slack::{SECRET, Slack, body},
    *,
};
use parking_lot::Mutex;

/// Asks Slack's SDK. Its process ends with the tests, when its input closes.
pub fn sdk(question: Value) -> Value {
    static JUDGE: LazyLock<Mutex<Child>> = LazyLock::new(|| {
        let mut python = crate::tools::python("slack_judge.py");
        Mutex::new(python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap())
    });
    let (mut judge, mut answer) = (JUDGE.lock(), String::new());
    writeln!(judge.stdin.as_mut().unwrap(), "{question}").unwrap();
    BufReader::new(judge.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    serde_json::from_str(&answer).expect("slack_sdk is missing: run tests/setup/slack.sh")
}

/// Checks every message that was ever sent: the SDK accepts it, and it can neither ping nor unfurl.
pub fn check_all(slack: &Slack) {
    let calls = slack.seen.lock().calls.clone();
    for (method, sent) in calls.iter().filter(|(method, _)| method.starts_with("chat.")) {
        let blocks = sent["blocks"].as_array().unwrap();
        assert!((1..=50).contains(&blocks.len()), "{sent}");
        assert_eq!(sdk(json!({"blocks": blocks})), Value::Null);
        let whole = sent.to_string();
        let is_bare_link = |rest: &str| rest.starts_with("http") && !rest.split('>').next().unwrap().contains('|');
        assert!(whole.split('<').skip(1).all(is_bare_link), "{sent}");
        assert!(sent["parse"] == "none" && sent["link_names"].is_null(), "{sent}");
        assert_eq!(whole.matches(r#""mrkdwn""#).count(), whole.matches(r#""verbatim":true"#).count());
        assert!(method != "chat.postMessage" || sent["unfurl_links"] == "false", "{sent}");
    }
}

pub async fn send_signed(server: &Api, secret: &str, age_seconds: i64, signed: &str, sent: &str) -> Answer {
    let timestamp = (chrono::Utc::now().timestamp() - age_seconds).to_string();
    let signature = sdk(json!({"secret": secret, "timestamp": timestamp, "body": signed}));
    let request = server.with_token("").request(Method::POST, "/v1/slack").body(sent.to_owned());
    let request = request.header("X-Slack-Request-Timestamp", timestamp);
    Answer::to(request.header("X-Slack-Signature", signature.as_str().unwrap())).await
}

/// Sends it again until it is acknowledged, as Slack does with an event, and gives the answer's JSON.
pub async fn send(server: &Api, request: &Value) -> Value {
    let body = body(request);
    let attempt = async || Some(send_signed(server, SECRET, 0, &body, &body).await).filter(|it| it.status != 503);
    let answer = eventually("an acknowledgement", attempt).await;
    assert_eq!(answer.status, 200, "{}", answer.text);
    answer.json
}
