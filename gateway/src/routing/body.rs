//! Request bodies, bounded in size, depth and time.

use std::{sync::Arc, time::Duration};

use actix_web::{
    HttpRequest,
    http::{Method, header},
    web::Payload,
};
use bytes::{Bytes, BytesMut};
use deskhand_events::{Code, Refusal, shorten};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::error::Category;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use utoipa::ToSchema;

use super::{Description, Extract, Given, Incoming, OpenApi, Problem};

/// Well under the parser's own limit, so that a value can still be read back once it is nested in a record.
const MAX_DEPTH: usize = 64;
/// How long a sender may fall silent in the middle of a body.
const MAX_SILENCE: Duration = Duration::from_secs(30);
/// The parser quotes what it could not use, which may be most of the body.
const MAX_CAUSE: usize = 600;
const WHOLE_NUMBER: &str = "expected a whole number, with no sign or point";
/// The parser's words, and a person's.
const PLAIN_WORDS: [(&str, &str); 9] = [
    ("expected u64", WHOLE_NUMBER),
    ("expected u32", WHOLE_NUMBER),
    ("expected usize", WHOLE_NUMBER),
    ("expected f64", "expected a number"),
    ("expected a sequence", "expected a list"),
    ("floating point `", "number `"),
    ("invalid type: ", "got "),
    ("invalid value: ", "got "),
    ("unknown variant ", "there is no choice "),
];

/// A body that is read when it is first asked for.
pub(super) struct Body {
    payload: Payload,
    declared: usize,
    limit: usize,
    /// The bytes that all requests together may still hold.
    room: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
    /// Kept, because both the `Idempotency-Key` and the handler need it.
    whole: Option<Bytes>,
}

impl Body {
    pub fn new(request: &HttpRequest, payload: Payload, limit: usize, room: Arc<Semaphore>) -> Self {
        let declared = request.headers().get(header::CONTENT_LENGTH);
        let declared = declared.and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0);
        Self { payload, declared, limit, room, held: None, whole: None }
    }

    pub async fn whole(&mut self) -> Result<Bytes, Problem> {
        if let Some(whole) = &self.whole {
            return Ok(whole.clone());
        }
        self.check_size(self.declared)?;
        let silent = |_| Problem::new(http::StatusCode::REQUEST_TIMEOUT, "timeout", "The body stopped arriving.");
        let mut whole = BytesMut::new();
        while let Some(piece) = tokio::time::timeout(MAX_SILENCE, self.payload.next()).await.map_err(silent)? {
            let piece = piece.map_err(|error| Problem::malformed(format!("The body broke off: {error}.")))?;
            self.check_size(whole.len() + piece.len())?;
            self.make_room(piece.len())?;
            whole.extend_from_slice(&piece);
        }
        Ok(self.whole.insert(whole.freeze()).clone())
    }

    fn check_size(&self, bytes: usize) -> Result<(), Refusal> {
        if bytes > self.limit {
            let detail = format!("The body is too large. This route takes at most {} bytes.", self.limit);
            return Err(Refusal::new(Code::TooLarge, detail));
        }
        Ok(())
    }

    fn make_room(&mut self, bytes: usize) -> Result<(), Refusal> {
        let room = self.room.clone().try_acquire_many_owned(u32::try_from(bytes).unwrap_or(u32::MAX));
        let room = room.map_err(|_| Refusal::too_many("Too many large requests are in flight. Try again."))?;
        match &mut self.held {
            Some(held) => held.merge(room),
            None => self.held = Some(room),
        }
        Ok(())
    }
}

/// The body's bytes, whatever they are.
pub struct RawBody(pub Bytes);

impl Extract for RawBody {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        incoming.body.whole().await.map(Self)
    }

    fn describe(description: &mut Description) {
        description.takes_bytes();
    }
}

/// A JSON object as a request's body, where no body counts as `{}`; or any JSON as an answer.
///
/// A type that is read needs `#[serde(deny_unknown_fields)]`.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned + ToSchema + 'static> Extract for Json<T> {
    async fn extract(incoming: &mut Incoming) -> Result<Self, Problem> {
        let body = incoming.body.whole().await?;
        let body = as_object(&body)?;
        match parse_json(body) {
            Err(problem) if incoming.route.method == Method::PUT => {
                let Given(document) = Given::<OpenApi>::extract(incoming).await?;
                parse_json(&document.without_read_only(&incoming.route, body).ok_or(problem)?).map(Self)
            }
            parsed => parsed.map(Self),
        }
    }

    fn describe(description: &mut Description) {
        description.takes::<T>();
    }
}

fn as_object(body: &[u8]) -> Result<&[u8], Problem> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    match body.trim_ascii_start().first() {
        None => Ok(b"{}"),
        Some(b'{') => Ok(body),
        Some(_) => Err(Problem::malformed("The body must be a JSON object, in UTF-8.")),
    }
}

/// Reads JSON from a caller, and names the field that is wrong.
fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    if depth(bytes) > MAX_DEPTH {
        return Err(Problem::malformed(format!("The JSON is nested too deeply. Use at most {MAX_DEPTH} levels.")));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut deserializer)
        .map_err(|error| explain(&error.path().to_string(), error.inner()))?;
    deserializer.end().map_err(|error| explain(".", &error))?;
    Ok(value)
}

/// `path` leads to the field, and is `.` for the body itself.
fn explain(path: &str, error: &serde_json::Error) -> Problem {
    let cause = error.to_string();
    if error.classify() != Category::Data {
        return Problem::malformed(format!("The body is not valid JSON: {}.", shorten(&cause, MAX_CAUSE)));
    }
    // Whoever filled in a form has seen no lines or columns, and the field's name says where.
    let cause = cause.strip_suffix(&format!(" at line {} column {}", error.line(), error.column())).unwrap_or(&cause);
    let detail = match (cause.strip_prefix("missing field `").map(|name| name.trim_end_matches('`')), path) {
        (Some(name), ".") => format!("{name} is missing. Fill it in"),
        (Some(name), _) => format!("{path} has no {name}. Fill it in"),
        (None, ".") => format!("This cannot be used: {cause}"),
        (None, _) => format!("{path} cannot be used: {cause}"),
    };
    let detail =
        PLAIN_WORDS.iter().fold(shorten(&detail, MAX_CAUSE), |detail, (own, plain)| detail.replace(own, plain));
    Refusal::invalid(format!("{}.", detail.trim_end_matches('.'))).into()
}

fn depth(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut in_string, mut escaped) = (0_usize, 0, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn brackets_in_strings_are_not_nesting() {
        assert_eq!(depth(br#"{"a": "[[\"[[\\", "b": [[1], [2]]}"#), 3);
    }
}
