//! Turns files and replies into text: plain text in any usual encoding, web pages, PDFs, workbooks and Word files.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod cells;
mod formats;
pub mod html;
mod office;
mod pages;
mod pdf;
mod prose;
mod reader;
mod style;
mod submission;
mod table;
pub mod text;

pub use cells::{Cells, sheets};
use formats::Format;
pub use reader::run_as_reader;
use text::{Decoded, Encoding, head};

/// Text past this is cut off.
pub const MAX_TEXT_BYTES: usize = 16 << 20;
const BINARY: &str = "it is not a PDF, a workbook, a Word file or text. If it is UTF-16 text, save it as UTF-8";

/// With `raw`, a web page is left as its source.
pub async fn file_text(path: &str, bytes: Vec<u8>, raw: bool) -> Result<String, String> {
    let named = named_format(path, &bytes).filter(|named| !raw || *named == Format::Pdf);
    read(bytes, named, None).await
}

/// Whether the file's text is other than its source: it is a web page or a filing.
pub fn is_marked_up(path: &str, bytes: &[u8]) -> bool {
    named_format(path, bytes).is_some_and(|named| named != Format::Pdf)
}

fn named_format(path: &str, bytes: &[u8]) -> Option<Format> {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    match extension.as_deref() {
        _ if submission::is_one(bytes) => Some(Format::Submission),
        Some("pdf") => Some(Format::Pdf),
        Some("html" | "htm" | "xhtml") => Some(Format::WebPage),
        // Banks and brokers export web pages under the name of a workbook or a Word file.
        Some("xls" | "doc") if is_markup(bytes) => Some(Format::WebPage),
        Some("txt") | None if is_markup(bytes) && head(bytes).to_lowercase().contains("<html") => Some(Format::WebPage),
        _ => None,
    }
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
    let decoded = tokio::task::spawn_blocking(move || {
        text::decode(&bytes, declared.or_else(|| text::declared_in_markup(&bytes)))
    })
    .await;
    let Decoded { mut text, doubt } = decoded.map_err(|error| error.to_string())?.ok_or(BINARY)?;
    if let Some(format) = markup.filter(|_| !text.is_empty()) {
        text = reader::read(format, text.into()).await?;
    }
    if let Some(doubt) = doubt {
        text.insert_str(0, &format!("[{doubt}]\n"));
    }
    Ok(text)
}
