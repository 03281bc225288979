//! Turns files and replies into text: plain text in any usual encoding, web pages, PDFs and spreadsheets.

mod formats;
mod reader;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use formats::Format;
pub use reader::run_as_reader;

/// How far into a file its kind and encoding are looked for.
const HEAD_BYTES: usize = 1024;

/// With `raw`, a web page is left as its source.
pub(super) async fn file_text(path: &str, bytes: Vec<u8>, raw: bool) -> Result<String, String> {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    // Banks and brokers export HTML tables under the name of a spreadsheet.
    let is_web_page = match extension.as_deref() {
        Some("html" | "htm" | "xhtml") => true,
        Some("xls") => head(&bytes).trim_start_matches('\u{feff}').trim_start().starts_with('<'),
        _ => false,
    };
    text(bytes, is_web_page && !raw, None).await
}

pub async fn reply_text(content_type: &str, bytes: Vec<u8>) -> Result<String, String> {
    let content_type = content_type.to_ascii_lowercase();
    let is_web_page = content_type.starts_with("text/html") || content_type.starts_with("application/xhtml");
    text(bytes, is_web_page, charset_in(&content_type)).await
}

async fn text(bytes: Vec<u8>, is_web_page: bool, declared: Option<&'static Encoding>) -> Result<String, String> {
    if let Some(format) = Format::of(&bytes) {
        return reader::read(format, bytes).await;
    }
    let in_page = || charset_in(&head(&bytes).to_ascii_lowercase()).map(Encoding::output_encoding);
    let declared = declared.or_else(|| is_web_page.then(in_page).flatten());
    let text = decode(bytes, declared).ok_or("it is binary data, and neither a PDF nor a spreadsheet")?;
    if is_web_page && !text.is_empty() { reader::read(Format::WebPage, text.into()).await } else { Ok(text) }
}

fn head(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)])
}

fn charset_in(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

/// Goes by the byte order mark, then by what was declared, then by the bytes themselves. `None` if they are binary.
pub fn decode(bytes: Vec<u8>, declared: Option<&'static Encoding>) -> Option<String> {
    let marked = Encoding::for_bom(&bytes).map(|(encoding, _)| encoding);
    let text = match marked.or(declared).or_else(|| unmarked_utf16(&bytes)) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None if bytes.contains(&0) => return None,
        None => String::from_utf8(bytes).unwrap_or_else(|error| decode_invalid_utf8(error.as_bytes())),
    };
    (!text.contains('\0')).then_some(text)
}

fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    match bytes {
        [a, 0, b, 0, c, 0, ..] if [a, b, c].into_iter().all(is_text) => Some(UTF_16LE),
        [0, a, 0, b, 0, c, ..] if [a, b, c].into_iter().all(is_text) => Some(UTF_16BE),
        _ => None,
    }
}

/// UTF-8 with a few damaged bytes is still UTF-8. Anything else is taken for Windows-1252.
fn decode_invalid_utf8(bytes: &[u8]) -> String {
    let (sound, damaged) = bytes.utf8_chunks().fold((0, 0), |(sound, damaged), chunk| {
        let beyond_ascii = chunk.valid().chars().filter(|character| !character.is_ascii()).count();
        (sound + beyond_ascii, damaged + usize::from(!chunk.invalid().is_empty()))
    });
    if sound >= damaged { String::from_utf8_lossy(bytes) } else { WINDOWS_1252.decode(bytes).0 }.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_reads_the_same_however_it_was_saved() {
        let text = "café, 5 €";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            text.into(),
            format!("\u{feff}{text}").into(),
            [&[0xff, 0xfe], &utf16[..]].concat(),
            utf16,
            WINDOWS_1252.encode(text).0.into_owned(),
        ];
        for bytes in saved {
            assert_eq!(decode(bytes, None).as_deref(), Some(text));
        }
        assert_eq!(decode(text.as_bytes()[..10].into(), None).as_deref(), Some("café, 5 \u{fffd}"));
        assert_eq!(decode(b"\x89PNG\r\n\x1a\n\0\0".into(), None), None);
    }
}
