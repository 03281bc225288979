//! Calls over HTTP, and what their failures mean.

use std::time::Duration;

use deskhand_events::task::FailureKind::{Busy, ContextOverflow, Permanent, Quota, Stalled, Transient};
use http::{HeaderMap, HeaderName, StatusCode};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    task::JoinHandle,
};

use super::*;

/// Takes one connection, answers on it in order, and returns the requests' heads.
async fn serve(answers: Vec<String>) -> (String, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let server = tokio::spawn(async move {
        let (mut connection, mut heads) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
        drop(listener);
        for answer in answers {
            while connection.read_line(&mut heads).await.unwrap() > 2 {}
            let length = heads.rsplit("content-length: ").next().unwrap().lines().next().unwrap().parse().unwrap();
            connection.read_exact(&mut vec![0; length]).await.unwrap();
            connection.write_all(answer.as_bytes()).await.unwrap();
        }
        heads
    });
    (url, server)
}

fn answer(status_and_headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status_and_headers}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

#[tokio::test]
async fn calls_carry_the_key_and_share_a_connection() {
    for (api, route, header) in [
        (Api::Openai, "chat/completions", "authorization: Bearer "),
        (Api::OpenaiResponses, "responses", "authorization: Bearer "),
        (Api::Anthropic, "messages", "x-api-key: "),
    ] {
        let (url, server) = serve(vec![answer("200 OK", &sample(api)); 2]).await;
        let model = model(&config(api, &url));
        for _ in 0..2 {
            assert_eq!(model.check().await.unwrap().reply.text, "Héllo ✓");
            tokio::task::yield_now().await;
        }
        let heads = server.await.unwrap();
        assert!(heads.starts_with(&format!("POST /v1/{route} ")) && heads.contains(&format!("{header}{KEY}")));
    }
}

#[tokio::test]
async fn a_refusal_quotes_the_provider_briefly_and_without_the_key() {
    let body = json!({"error": {"message": format!("Wrong key:\n{KEY} {}", "é".repeat(5000))}});
    let (url, _) = serve(vec![answer("401 Unauthorized", &body.to_string())]).await;
    let error = model(&config(Api::Openai, &url)).check().await.unwrap_err();
    assert!(error.message.contains("Wrong key: [secret] é") && error.message.chars().count() < 700, "{error}");
    assert_eq!((error.kind, error.may_be_billed), (Permanent, false));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (url, _) = serve(vec![answer("307 Temporary Redirect\r\nlocation: /elsewhere", "")]).await;
    let error = model(&config(Api::Openai, &url)).check().await.unwrap_err();
    assert!(error.message.contains("redirects are not followed") && error.kind == Permanent, "{error}");
}

#[tokio::test]
async fn only_a_provider_that_was_reached_can_have_billed() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = config(Api::Openai, &format!("http://{}", listener.local_addr().unwrap()));
    let silent = model(&ModelConfig { stall_timeout_ms: 20, ..config.clone() }).check().await.unwrap_err();
    assert!(silent.message.contains("stalled") && silent.kind == Stalled && silent.may_be_billed, "{silent}");

    drop(listener);
    let gone = model(&config).check().await.unwrap_err();
    assert!(gone.message.contains("could not be reached") && gone.kind == Busy && !gone.may_be_billed, "{gone}");
}

fn refused(status: u16, headers: &[(&'static str, &str)], body: &str) -> ModelError {
    let headers = headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
    ModelError::refused(StatusCode::from_u16(status).unwrap(), &HeaderMap::from_iter(headers), body.as_bytes())
}

#[test]
fn refusals_are_told_apart_by_what_can_cure_them() {
    for (status, body, kind) in [
        (400, r#"{"error":{"message":"Bad tool"}}"#, Permanent),
        (400, r#"{"error":{"code":"context_length_exceeded"}}"#, ContextOverflow),
        (400, r#"{"error":{"code":400,"type":"exceed_context_size_error"}}"#, ContextOverflow),
        (400, r#"{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}"#, ContextOverflow),
        (400, "Input is too long for requested model.", ContextOverflow),
        (400, "Input tokens exceeded", ContextOverflow),
        (400, "Please reduce the length of the messages or completion.", ContextOverflow),
        (400, "prompt too long; exceeded max context length by 9 tokens", ContextOverflow),
        (400, "The input (9 tokens) is longer than the model's context length (8 tokens).", ContextOverflow),
        (400, r#"{"error":{"message":"Your credit balance is too low to access the API."}}"#, Quota),
        (402, "", Quota),
        (429, r#"[{"error":{"details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}]"#, Quota),
        (429, r#"[{"error":{"details":[{"violations":[{"quotaId":"RequestsPerMinutePerProject"}]}]}}]"#, Busy),
        (429, r#"{"error":{"type":"exceeded_current_quota_error"}}"#, Quota),
        (429, r#"{"error":{"code":"1113"}}"#, Quota),
        (429, r#"{"error":{"code":"1302"}}"#, Busy),
        (504, "", Stalled),
        (408, "", Transient),
        (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, Busy),
        (429, r#"{"error":{"type":"insufficient_quota"}}"#, Quota),
        (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, Quota),
        (502, "<html>Bad Gateway</html>", Busy),
        (529, r#"{"error":{"type":"overloaded_error"}}"#, Busy),
    ] {
        let error = refused(status, &[], body);
        assert_eq!((error.kind, error.may_be_billed), (kind, kind == Stalled), "{status} {body}");
    }
    assert_eq!(refused(500, &[("x-should-retry", "false")], "").kind, Permanent);
    assert_eq!(refused(402, &[("retry-after", "1")], "").kind, Busy);
}

#[test]
fn retry_after_is_read_in_each_of_its_forms() {
    let wait = |headers: &[_]| refused(429, headers, "").retry_after;
    assert_eq!(wait(&[("retry-after", "2")]), Some(Duration::from_secs(2)));
    assert_eq!(wait(&[("retry-after", "2"), ("retry-after-ms", "250")]), Some(Duration::from_millis(250)));
    assert_eq!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]), Some(Duration::from_secs(3600)));
    assert_eq!([wait(&[("retry-after", "-1")]), wait(&[("retry-after", "NaN")]), wait(&[])], [None; 3]);
}

#[test]
fn a_wait_is_read_from_the_providers_words() {
    for (words, milliseconds) in [
        ("Please try again in 11.054s. Visit the page.", Some(11_054)),
        ("Please try again in 1m30.5s.", Some(90_500)),
        ("Please try again in 20ms", Some(20)),
        ("Please retry after 6 seconds.", Some(6000)),
        ("Please retry in 14.523456789s.", Some(14_523)),
        ("Try again in 9 days", Some(3_600_000)),
        ("Try again in a moment", None),
        ("Try again in 99999999999999999999999s", None),
    ] {
        let error =
            json!({"type": "invalid_request_error", "code": "rate_limit_exceeded", "message": words}).to_string();
        for error in [ModelError::reported(&error), refused(429, &[], &error)] {
            assert_eq!((error.kind, error.retry_after.map(|wait| wait.as_millis())), (Busy, milliseconds), "{words}");
        }
    }
    assert_eq!(refused(429, &[], r#"{"retryDelay": "14s"}"#).retry_after, Some(Duration::from_secs(14)));
}

#[test]
fn a_resellers_error_quotes_the_cause_behind_it() {
    let raw = json!({"error": {"message": "Bad tool"}}).to_string();
    let error = json!({"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}});
    for error in [ModelError::reported(&error.to_string()), refused(400, &[], &json!({"error": error}).to_string())] {
        assert!(error.message.ends_with("Provider returned error: Bad tool"), "{error}");
    }
}
