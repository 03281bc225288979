//! Turns files and replies into text.

use encoding_rs::{Encoding, WINDOWS_1252};

const NOT_TEXT: &str = "it is binary data";

pub(super) async fn file_text(_path: &str, bytes: Vec<u8>) -> Result<String, String> {
    decode(bytes, None).ok_or_else(|| NOT_TEXT.into())
}

pub(super) async fn reply_text(content_type: &str, bytes: Vec<u8>) -> Result<String, String> {
    decode(bytes, charset_in(content_type)).ok_or_else(|| NOT_TEXT.into())
}

fn charset_in(text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

/// Goes by the byte order mark, then by what was declared, then tries UTF-8, then Windows-1252. `None` if binary.
pub(super) fn decode(bytes: Vec<u8>, declared: Option<&'static Encoding>) -> Option<String> {
    let text = match Encoding::for_bom(&bytes).map(|(encoding, _)| encoding).or(declared) {
        Some(encoding) => encoding.decode(&bytes).0.into_owned(),
        None if bytes.contains(&0) => return None,
        None => String::from_utf8(bytes).unwrap_or_else(|error| WINDOWS_1252.decode(error.as_bytes()).0.into_owned()),
    };
    (!text.contains('\0')).then_some(text)
}
