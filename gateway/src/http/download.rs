//! Sends a blob at its reader's pace, so that one who stalls holds a single piece.

use actix_web::{HttpResponse, HttpResponseBuilder, body::SizedStream, http::header};
use deskhand_events::Refusal;
use deskhand_log::OpenBlob;
use futures_util::TryStreamExt;

use crate::access::Desk;

/// A longer download counts as an open stream.
const SHORT_BYTES: u64 = 1 << 20;

/// A model may have written the blob, so a browser must never run it as a page of the console's origin.
pub fn send(desk: &Desk, response: &mut HttpResponseBuilder, blob: OpenBlob) -> Result<HttpResponse, Refusal> {
    let place = (blob.length > SHORT_BYTES).then(|| desk.watch()).transpose()?;
    let pieces = blob.pieces.inspect_err(move |error| {
        let _held_to_the_end = &place;
        tracing::warn!("a download ended early: {error}");
    });
    response.insert_header((header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"));
    Ok(response.body(SizedStream::new(blob.length, pieces)))
}
