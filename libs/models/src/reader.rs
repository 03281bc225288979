//! Reads a reply's body, in pieces of any size, as server-sent events or as one JSON document.
//!
//! The framing is done here because `sse-stream` fails on unknown fields and drops a last event that no blank line
//! follows, and compatible servers send both.

use std::io::BufRead;

use super::{Api, Completion, ModelError, anthropic, chat, dialect::Dialect, draft::Draft, responses};

/// The most for one event, or for a reply that is not streamed.
const MAX_EVENT_BYTES: usize = 8 << 20;
/// The most for a whole stream, framing included.
const MAX_STREAM_BYTES: usize = 128 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Reader<'a> {
    dialect: &'a Dialect,
    draft: Draft,
    /// Told from the first byte, as not every server labels its reply truly.
    is_document: Option<bool>,
    /// The line being read, or the whole document.
    line: Vec<u8>,
    /// The data of the event being read.
    data: Vec<u8>,
    bytes_read: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(dialect: &'a Dialect) -> Self {
        let (draft, line, data) = (Draft::new(dialect), Vec::new(), Vec::new());
        Self { dialect, draft, is_document: None, line, data, bytes_read: 0 }
    }

    /// The provider has said that nothing more follows.
    pub fn is_closed(&self) -> bool {
        self.draft.is_closed
    }

    pub fn wants_more(&self) -> bool {
        !self.draft.is_closed && !self.draft.is_too_long()
    }

    pub fn read(&mut self, mut bytes: &[u8], on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
        self.bytes_read += bytes.len();
        if self.is_document.is_none() {
            let start = bytes.iter().position(|byte| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte));
            bytes = &bytes[start.unwrap_or(bytes.len())..];
            self.is_document = bytes.first().map(|first| matches!(first, b'{' | b'[' | b'<'));
        }
        if self.is_document == Some(true) {
            self.line.extend_from_slice(bytes);
        } else {
            while self.wants_more() && bytes.read_until(b'\n', &mut self.line).is_ok() && self.line.ends_with(b"\n") {
                self.end_line(on_text)?;
            }
        }
        if self.line.len() + self.data.len() > MAX_EVENT_BYTES || self.bytes_read > MAX_STREAM_BYTES {
            return Err(ModelError::broken("The provider sent more than any reply can hold, and was cut off."));
        }
        Ok(())
    }

    pub fn finish(mut self, on_text: &mut dyn FnMut(&str)) -> Result<Completion, ModelError> {
        if self.is_document == Some(true) {
            let document = String::from_utf8_lossy(&self.line);
            match self.dialect.api {
                Api::Openai => chat::read_document(&document, &mut self.draft),
                Api::OpenaiResponses => responses::read_document(&document, &mut self.draft),
                Api::Anthropic => anthropic::read_document(&document, &mut self.draft),
            }?;
            let completion = self.draft.finish(self.dialect)?;
            if !completion.reply.text.is_empty() {
                on_text(&completion.reply.text);
            }
            return Ok(completion);
        }
        if self.wants_more() {
            let last = self.end_line(on_text).and_then(|()| self.end_event(on_text));
            // Half an event is a cut stream, which the draft reports unless the reply was whole by then.
            if serde_json::from_slice::<serde::de::IgnoredAny>(&self.data).is_ok() {
                last?;
            }
        }
        self.draft.finish(self.dialect)
    }

    fn end_line(&mut self, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
        let line = self.line.trim_ascii_end();
        let is_blank = line.is_empty();
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        }
        self.line.clear();
        if is_blank { self.end_event(on_text) } else { Ok(()) }
    }

    fn end_event(&mut self, on_text: &mut dyn FnMut(&str)) -> Result<(), ModelError> {
        let data = self.data.trim_ascii();
        if data == b"[DONE]" {
            self.draft.is_closed = true;
        } else if !data.is_empty() {
            let data = str::from_utf8(data).map_or_else(|_| String::from_utf8_lossy(data), Into::into);
            match self.dialect.api {
                Api::Openai => chat::read_event(&data, &mut self.draft, on_text),
                Api::OpenaiResponses => responses::read_event(&data, &mut self.draft, on_text),
                Api::Anthropic => anthropic::read_event(&data, &mut self.draft, on_text),
            }
            .map_err(|error| ModelError { may_be_billed: error.may_be_billed || self.draft.has_begun, ..error })?;
        }
        self.data.clear();
        Ok(())
    }
}
