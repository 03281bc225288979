//! Why a call failed, and whether trying again can help.

use std::{ops::RangeInclusive, time::Duration};

use chrono::{DateTime, Utc};
use deskhand_events::{parse_duration, task::FailureKind};
use deskhand_io::Secrets;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// Providers and compatible servers agree on no code for these causes, so their words are matched too.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "context window",
    "context limit",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "request_too_large",
    "input is too long",
    "input tokens exceeded",
    "reduce the length of the messages",
    "exceeded max context length",
    "longer than the model's context length",
    "number of tokens allowed",
];
const OUT_OF_MONEY: &[&str] = &[
    "insufficient_quota",
    "exceeded_current_quota",
    "servicequotaexceeded",
    "credit_balance",
    "credit balance is too low",
    "insufficient balance",
    "spend_limit",
    "usage_limit_",
    "specified api usage limits",
    "billing_error",
    "billing_hard_limit",
    // The ids of Gemini's daily quotas, which alone tell them from its rate limits.
    "perdayper",
];
/// Z.ai's codes for a balance or a plan that is used up. It sends them as texts, under 429.
const OUT_OF_MONEY_CODES: [RangeInclusive<u64>; 3] = [1113..=1113, 1308..=1311, 1313..=1321];
/// What comes before a wait that is given only in words.
const WAIT_PHRASES: &[&str] = &["try again in ", "retry in ", "retry after ", "\"retrydelay\":"];
const BUSY: &[&str] = &["rate_limit", "rate limit", "too_many_requests", "slow_down", "overloaded", "unavailable"];
const BAD_REQUEST: &[&str] = &[
    "invalid_request",
    "invalid_prompt",
    "authentication_error",
    "permission_error",
    "_not_found",
    "not_found_error",
    "invalid_api_key",
    "_policy",
];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// Quotes the provider. It is bounded, and never holds a key.
    pub message: String,
    pub kind: FailureKind,
    pub retry_after: Option<Duration>,
    /// False when the provider was never reached, or refused or failed before its output had begun.
    pub may_be_billed: bool,
}

impl ModelError {
    /// The provider took the request, and no usable reply came.
    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: FailureKind::Transient, retry_after: None, may_be_billed: true }
    }

    pub(super) fn stalled(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Stalled, ..Self::broken(message) }
    }

    /// A reply whose status is not success.
    pub(super) fn refused(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let parsed = serde_json::from_str(&body).unwrap_or_default();
        let remedy = match status.as_u16() {
            300..=399 => " (redirects are not followed: check base_url)",
            400 if body.contains("anthropic-workspace-id") => " (set ANTHROPIC_WORKSPACE_ID to the key's workspace)",
            401 => " (check api_key_env and its key)",
            404 => " (check base_url, api and model)",
            _ => "",
        };
        let quoted = explanation(&parsed).unwrap_or_else(|| body.trim().into());
        let message = format!("The provider answered {}{remedy}: {quoted}", status.as_u16());
        // A proxy that gave up waiting is no refusal: the model behind it may have run, and billed.
        if matches!(status.as_u16(), 504 | 524) {
            return Self::stalled(message);
        }
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let asked_wait = wait_in_headers(header("retry-after-ms"), header("retry-after"));
        let kind = match (kind(Some(status.as_u16().into()), &parsed["error"], &body), header("x-should-retry")) {
            (FailureKind::Transient | FailureKind::Busy, Some("false")) => FailureKind::Permanent,
            (FailureKind::Permanent, Some("true")) => FailureKind::Transient,
            (_, None) if status == StatusCode::PAYMENT_REQUIRED && asked_wait.is_some() => FailureKind::Busy,
            (kind, _) => kind,
        };
        Self { message, kind, retry_after: asked_wait.or_else(|| wait_in_words(&body)), may_be_billed: false }
    }

    /// An error that came under status 200. It is a refusal, unless output had begun.
    pub(super) fn reported(error: &str) -> Self {
        let parsed: Value = serde_json::from_str(error).unwrap_or_default();
        let status = code(&parsed).filter(|code| (400..600).contains(code));
        let message = format!("The provider reported an error: {}", explanation(&parsed).as_deref().unwrap_or(error));
        Self { message, kind: kind(status, &parsed, error), retry_after: wait_in_words(error), may_be_billed: false }
    }
}

/// A provider's words on one line. Secrets go before it is shortened, so that no part of one is left at the cut.
pub(super) fn quotable(words: String, secrets: &Secrets, most_characters: usize) -> String {
    let words = secrets.redact(words);
    let mut characters = words.chars().map(|each| if each.is_control() { ' ' } else { each });
    let mut quote: String = characters.by_ref().take(most_characters).collect();
    quote.extend(characters.next().map(|_| '…'));
    quote
}

impl From<serde_json::Error> for ModelError {
    fn from(error: serde_json::Error) -> Self {
        Self::broken(format!("The provider's reply could not be read (check api and base_url): {error}"))
    }
}

fn kind(status: Option<u64>, error: &Value, text: &str) -> FailureKind {
    let text = text.to_ascii_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let has_quota_code = code(error).is_some_and(|code| OUT_OF_MONEY_CODES.iter().any(|codes| codes.contains(&code)));
    match status {
        _ if mentions(OUT_OF_MONEY) => FailureKind::Quota,
        Some(429) | None if has_quota_code => FailureKind::Quota,
        Some(402) => FailureKind::Quota,
        Some(429) => FailureKind::Busy,
        None if mentions(BUSY) => FailureKind::Busy,
        Some(413) => FailureKind::ContextOverflow,
        _ if mentions(OVERFLOW) => FailureKind::ContextOverflow,
        Some(502 | 503 | 529) => FailureKind::Busy,
        Some(408 | 409 | 500..) => FailureKind::Transient,
        Some(_) => FailureKind::Permanent,
        None if mentions(BAD_REQUEST) => FailureKind::Permanent,
        None => FailureKind::Transient,
    }
}

fn code(error: &Value) -> Option<u64> {
    error["code"].as_u64().or_else(|| error["code"].as_str()?.parse().ok())
}

fn explanation(error: &Value) -> Option<String> {
    let first = |pointers: &[&str]| pointers.iter().find_map(|pointer| error.pointer(pointer)?.as_str());
    let message = first(&["/error/message", "/message", "/error", "/detail", "/0/error/message", ""])?;
    // OpenRouter passes on the cause as its own provider wrote it.
    let Some(raw) = first(&["/error/metadata/raw", "/metadata/raw"]) else { return Some(message.into()) };
    let cause = explanation(&serde_json::from_str(raw).unwrap_or_default());
    Some(format!("{message}: {}", cause.as_deref().unwrap_or(raw)))
}

fn wait_in_headers(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let number = |text: Option<&str>, unit: f64| Duration::try_from_secs_f64(text?.parse::<f64>().ok()? * unit).ok();
    let until_date = || (DateTime::parse_from_rfc2822(seconds_or_date?).ok()?.to_utc() - Utc::now()).to_std().ok();
    let wait = number(milliseconds, 0.001).or_else(|| number(seconds_or_date, 1.0)).or_else(until_date)?;
    Some(wait.min(MAX_RETRY_AFTER))
}

/// As in "Please try again in 11.054s" or "retry after 6 seconds".
fn wait_in_words(error: &str) -> Option<Duration> {
    let error = error.to_ascii_lowercase();
    WAIT_PHRASES.iter().find_map(|phrase| {
        let words = error.split_once(phrase)?.1.split(|each: char| !each.is_ascii_alphanumeric() && each != '.');
        let mut words = words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty());
        let (amount, unit) = (words.next()?, words.next().unwrap_or_default());
        let wait = parse_duration(amount).or_else(|_| parse_duration(&format!("{amount}{unit}")));
        Some(wait.ok()?.min(MAX_RETRY_AFTER))
    })
}
