//! The body of one call.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use bytes::Bytes;
use http_body::{Frame, SizeHint};

/// It shares the prompt's bytes, and is sent in their two parts, under one `Content-Length`.
pub struct Request([Bytes; 2]);

impl Request {
    pub(super) fn new(preamble: Bytes, conversation: Bytes) -> Self {
        Self([preamble, conversation])
    }

    pub fn to_vec(&self) -> Vec<u8> {
        self.0.concat()
    }
}

impl http_body::Body for Request {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let unsent = self.0.iter_mut().find(|part| !part.is_empty());
        Poll::Ready(unsent.map(|part| Ok(Frame::data(std::mem::take(part)))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.iter().all(Bytes::is_empty)
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|part| part.len() as u64).sum())
    }
}

impl From<Request> for reqwest::Body {
    fn from(request: Request) -> Self {
        Self::wrap(request)
    }
}
