//! What a script answers with.

use std::{convert::Infallible, future::pending, sync::Arc};

use actix_web::{HttpResponse, http::StatusCode};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{OpenCall, Request, wire};
use crate::Gate;

const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Default)]
pub struct Reply {
    pub(super) text: String,
    /// Each tool's name and arguments.
    pub(super) calls: Vec<(String, String)>,
    pub(super) signature: Option<String>,
    pub(super) is_truncated: bool,
    pub(super) refusal: Option<String>,
    pub(super) omits_usage: bool,
    raw: Option<(u16, String)>,
    headers: Vec<(String, String)>,
    gate: Option<Gate>,
    midway: Midway,
    is_dearest: bool,
    tokens: Option<Tokens>,
}

/// What happens after the text has streamed, and before the reply is complete.
#[derive(Clone, Default)]
enum Midway {
    #[default]
    GoesOn,
    Waits(Gate),
    Stalls,
    Ends,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    pub input: u64,
    pub output: u64,
    /// Of the input, those read from the cache and those written to it.
    pub cache: [u64; 2],
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

/// Arguments that are a JSON string are sent as that very text, so they can be malformed.
pub fn call(tool: &str, arguments: Value) -> Reply {
    Reply::default().and_call(tool, arguments)
}

pub fn finish(summary: &str) -> Reply {
    call("finish", json!({"summary": summary}))
}

/// A refusal, which is not billed.
pub fn fail(status: u16, message: &str) -> Reply {
    let error = json!({"type": "error", "error": {"type": "scripted_error", "message": message}});
    raw(status, error.to_string()).header("content-type", "application/json")
}

/// Exactly this status and body, not billed.
pub fn raw(status: u16, body: impl Into<String>) -> Reply {
    Reply { raw: Some((status, body.into())), ..Reply::default() }
}

/// Starts a stream, and never ends it.
pub fn stall() -> Reply {
    Reply { midway: Midway::Stalls, ..Reply::default() }
}

impl Reply {
    pub fn and_call(mut self, tool: &str, arguments: Value) -> Self {
        self.calls.push((tool.into(), arguments.as_str().map_or_else(|| arguments.to_string(), Into::into)));
        self
    }

    /// Sends nothing until the gate is open.
    pub fn after(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Streams the text, and the rest once the gate is open.
    pub fn ending_after(self, gate: &Gate) -> Self {
        Self { midway: Midway::Waits(gate.clone()), ..self }
    }

    /// Ends the stream before the reply is complete.
    pub fn cut(self) -> Self {
        Self { midway: Midway::Ends, ..self }
    }

    /// Says that the output limit ended the reply.
    pub fn truncated(self) -> Self {
        Self { is_truncated: true, ..self }
    }

    /// Says that the provider refused to go on, and why.
    pub fn refused(self, explanation: &str) -> Self {
        Self { refusal: Some(explanation.into()), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Opens with reasoning that carries this signature, and should come back.
    pub fn signed(self, signature: &str) -> Self {
        Self { signature: Some(signature.into()), ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { omits_usage: true, ..self }
    }

    /// Bills the most that an honest provider can: a token for each byte sent, and the whole output limit.
    pub fn dearest(self) -> Self {
        Self { is_dearest: true, ..self }
    }

    /// Bills and reports these counts, whatever was sent and allowed.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self { tokens: Some(Tokens { input, output, cache: [0; 2] }), ..self }
    }

    /// Reports that this much of the input given to [`Reply::tokens`] met the cache. The bill takes no notice.
    pub fn cached(self, read: u64, written: u64) -> Self {
        Self { tokens: self.tokens.map(|tokens| Tokens { cache: [read, written], ..tokens }), ..self }
    }

    /// Cuts the reply to the request's output limit, and says what it costs.
    pub(super) fn fit(&mut self, request: &Request) -> Tokens {
        if self.raw.is_some() {
            return Tokens::default();
        }
        let allowed = (request.max_output_tokens as usize).saturating_mul(BYTES_PER_TOKEN);
        let mut written = 0;
        for text in [&mut self.text].into_iter().chain(self.calls.iter_mut().map(|(_, arguments)| arguments)) {
            self.is_truncated |= written + text.len() > allowed;
            text.truncate(text.floor_char_boundary(allowed - written));
            written += text.len();
        }
        let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let (input, output) = match self.is_dearest {
            true => (request.bytes as u64, request.max_output_tokens),
            false => (tokens(request.bytes), tokens(written)),
        };
        self.tokens.unwrap_or(Tokens { input, output, cache: [0; 2] })
    }

    pub(crate) async fn into_raw_response(self) -> HttpResponse {
        if let Some(gate) = &self.gate {
            gate.pass().await;
        }
        let (status, body) = self.raw.expect("only a model can answer with text or calls");
        let mut response = HttpResponse::build(StatusCode::from_u16(status).unwrap());
        for header in self.headers {
            response.insert_header(header);
        }
        response.body(body)
    }

    pub(super) async fn into_response(self, request: Arc<Request>, tokens: Tokens, open: OpenCall) -> HttpResponse {
        if self.raw.is_some() {
            return self.into_raw_response().await;
        }
        if let Some(gate) = &self.gate {
            gate.pass().await;
        }
        let [start, end] = wire::stream(&self, &request, tokens);
        let end = async move {
            let _open = open;
            match self.midway {
                Midway::GoesOn => {}
                Midway::Waits(gate) => gate.pass().await,
                Midway::Stalls => pending().await,
                Midway::Ends => return ": cut\n\n".to_owned(),
            }
            end
        };
        let body = stream::iter([start]).chain(stream::once(end)).map(|text| Ok::<_, Infallible>(Bytes::from(text)));
        HttpResponse::Ok().content_type("text/event-stream").streaming(body)
    }
}
