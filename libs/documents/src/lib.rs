//! Turns files and replies into text: plain text in any usual encoding, web pages, PDFs, workbooks and Word files.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod formats;
pub mod html;
mod office;
mod pdf;
mod prose;
mod reader;
mod submission;
mod table;
pub mod text;

use formats::Format;
pub use reader::run_as_reader;
use text::{Decoded, Encoding, head};

/// Text past this is cut off.
pub const MAX_TEXT_BYTES: usize = 16 << 20;
const BINARY: &str = "it is not a PDF, a workbook, a Word file or text. If it is UTF-16 text, save it as UTF-8";

/// With `raw`, a web page is left as its source.
pub async fn file_text(path: &str, bytes: Vec<u8>, raw: bool) -> Result<String, String> {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    let named = match extension.as_deref() {
        _ if !raw && submission::is_one(&bytes) => Some(Format::Submission),
        Some("pdf") => Some(Format::Pdf),
        Some("html" | "htm" | "xhtml") if !raw => Some(Format::WebPage),
        // Banks and brokers export web pages under the name of a workbook or a Word file.
        Some("xls" | "doc") if !raw && is_markup(&bytes) => Some(Format::WebPage),
        _ => None,
    };
    read(bytes, named, None).await
}

pub async fn reply_text(content_type: &str, bytes: Vec<u8>) -> Result<String, String> {
    let content_type = content_type.to_ascii_lowercase();
    let named = match content_type.split(';').next().map(str::trim) {
        _ if submission::is_one(&bytes) => Some(Format::Submission),
        Some("application/pdf") => Some(Format::Pdf),
        Some("text/html" | "application/xhtml+xml") => Some(Format::WebPage),
        _ => None,
    };
    read(bytes, named, text::named_after("charset", &content_type)).await
}

fn is_markup(bytes: &[u8]) -> bool {
    head(bytes).trim_start_matches(['\u{feff}', char::REPLACEMENT_CHARACTER, '\0']).trim_start().starts_with('<')
}

async fn read(bytes: Vec<u8>, named: Option<Format>, declared: Option<&'static Encoding>) -> Result<String, String> {
    // Viewers look past what a server or a mail program left in front of a PDF.
    let late_pdf = named.filter(|named| *named == Format::Pdf && head(&bytes).contains("%PDF-"));
    if let Some(format) = Format::of(&bytes).or(late_pdf) {
        return reader::read(format, bytes).await;
    }
    let markup = named.filter(|named| *named != Format::Pdf);
    let declared = declared.or_else(|| text::declared_in_markup(&bytes));
    let Decoded { mut text, doubt } = text::decode(&bytes, declared).ok_or(BINARY)?;
    drop(bytes);
    if let Some(format) = markup.filter(|_| !text.is_empty()) {
        text = reader::read(format, text.into()).await?;
    }
    if let Some(doubt) = doubt {
        text.insert_str(0, &format!("[{doubt}]\n"));
    }
    Ok(text)
}
