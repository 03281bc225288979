//! Why a call failed, and whether trying again can help.

use std::time::Duration;

use chrono::{DateTime, Utc};
use http::{HeaderMap, StatusCode};
use serde_json::Value;

const MAX_MESSAGE_CHARACTERS: usize = 600;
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
];
const OUT_OF_MONEY: &[&str] =
    &["insufficient_quota", "credit_balance", "spend_limit", "usage_limit_exceeded", "billing_error"];
const BAD_REQUEST: &[&str] =
    &["invalid_request", "invalid_prompt", "authentication_error", "permission_error", "not_found_error", "_policy"];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    /// Quotes the provider. It is bounded, and never holds the key.
    pub message: String,
    pub kind: ModelErrorKind,
    pub retry_after: Option<Duration>,
    /// False when the provider refused the request or was never reached.
    pub may_be_billed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelErrorKind {
    Transient,
    Permanent,
    /// The prompt does not fit the model's window.
    ContextOverflow,
    /// The provider sent nothing for the stall time-out, or had not finished after two hours.
    Stalled,
    /// The account is out of money or quota. No retry helps, though another model may.
    Quota,
}

impl ModelError {
    /// The provider took the request, and no usable reply came.
    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self { message: message.into(), kind: ModelErrorKind::Transient, retry_after: None, may_be_billed: true }
    }

    /// A reply whose status is not success.
    pub(super) fn refused(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        let body = String::from_utf8_lossy(body);
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let retry_after = retry_after(header("retry-after-ms"), header("retry-after"));
        let kind = match (kind(Some(status.as_u16().into()), &body), header("x-should-retry")) {
            (ModelErrorKind::Transient, Some("false")) => ModelErrorKind::Permanent,
            (ModelErrorKind::Permanent, Some("true")) => ModelErrorKind::Transient,
            (_, None) if status == StatusCode::PAYMENT_REQUIRED && retry_after.is_some() => ModelErrorKind::Transient,
            (kind, _) => kind,
        };
        let remedy = match status.as_u16() {
            300..=399 => " (redirects are not followed: check base_url)",
            401 => " (check api_key_env and its key)",
            404 => " (check base_url, api and model)",
            _ => "",
        };
        let parsed = serde_json::from_str(&body).unwrap_or_default();
        let quoted = explanation(&parsed).unwrap_or(body.trim());
        let message = format!("The provider answered {}{remedy}: {quoted}", status.as_u16());
        // A proxy that gave up waiting says nothing about what the model behind it did.
        Self { message, kind, retry_after, may_be_billed: matches!(status.as_u16(), 504 | 524) }
    }

    /// An error that came under status 200. It is a refusal, unless the reply had begun.
    pub(super) fn reported(error: &str) -> Self {
        let parsed: Value = serde_json::from_str(error).unwrap_or_default();
        let status = parsed["code"].as_u64().filter(|code| (400..600).contains(code));
        let message = format!("The provider reported an error: {}", explanation(&parsed).unwrap_or(error));
        Self { message, kind: kind(status, error), retry_after: None, may_be_billed: false }
    }

    /// Removes the key before shortening, so that no part of it is left at the cut.
    pub(super) fn cleaned(mut self, key: Option<&str>) -> Self {
        if let Some(key) = key {
            self.message = self.message.replace(key, "[key]");
        }
        let mut characters = self.message.chars().map(|each| if each.is_control() { ' ' } else { each });
        let mut message: String = characters.by_ref().take(MAX_MESSAGE_CHARACTERS).collect();
        message.extend(characters.next().map(|_| '…'));
        Self { message, ..self }
    }
}

impl From<serde_json::Error> for ModelError {
    fn from(error: serde_json::Error) -> Self {
        Self::broken(format!("The provider's reply could not be read (check api and base_url): {error}"))
    }
}

fn kind(status: Option<u64>, error: &str) -> ModelErrorKind {
    let error = error.to_ascii_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| error.contains(word));
    match status {
        _ if mentions(OUT_OF_MONEY) => ModelErrorKind::Permanent,
        Some(429) => ModelErrorKind::Transient,
        Some(413) => ModelErrorKind::ContextOverflow,
        _ if mentions(OVERFLOW) => ModelErrorKind::ContextOverflow,
        Some(408 | 409 | 500..) => ModelErrorKind::Transient,
        Some(_) => ModelErrorKind::Permanent,
        None if mentions(BAD_REQUEST) => ModelErrorKind::Permanent,
        None => ModelErrorKind::Transient,
    }
}

fn explanation(error: &Value) -> Option<&str> {
    ["/error/message", "/message", "/error", "/detail", "/0/error/message", ""]
        .into_iter()
        .find_map(|pointer| error.pointer(pointer)?.as_str())
}

fn retry_after(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let number = |text: Option<&str>, unit: f64| Duration::try_from_secs_f64(text?.parse::<f64>().ok()? * unit).ok();
    let until_date = || (DateTime::parse_from_rfc2822(seconds_or_date?).ok()?.to_utc() - Utc::now()).to_std().ok();
    let wait = number(milliseconds, 0.001).or_else(|| number(seconds_or_date, 1.0)).or_else(until_date)?;
    Some(wait.min(MAX_RETRY_AFTER))
}
