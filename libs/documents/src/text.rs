//! The one place where a file's bytes become text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::WINDOWS_1252;
pub use encoding_rs::{Encoding, UTF_8};

/// How far into a file its kind and encoding are looked for.
const HEAD_BYTES: usize = 1024;
/// The detector is slow, so it sees only this much.
const SAMPLE_BYTES: usize = 32 << 10;
const NO_BREAK_SPACE: u8 = 0xa0;

pub struct Decoded {
    pub text: String,
    /// Why some letters may be wrong, and the remedy. Whoever shows the text shows this with it.
    pub doubt: Option<String>,
}

/// Goes by the byte order mark, then by what was declared, then by the detector that Firefox uses. `None` if binary.
pub fn decode(bytes: &[u8], declared: Option<&'static Encoding>) -> Option<Decoded> {
    let expected = declared.unwrap_or_else(|| detect(bytes));
    let (text, encoding, is_malformed) = expected.decode(bytes);
    let name = encoding.name();
    let doubt = if is_malformed {
        let line = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default().split('\n').count();
        Some(format!("Line {line} is not {name} text. Save the file as UTF-8."))
    } else {
        (declared.is_none() && encoding == expected && encoding != UTF_8).then(|| {
            format!("The file names no encoding, and was read as {name}. If letters look wrong, save it as UTF-8.")
        })
    };
    (!text.contains('\0')).then(|| Decoded { text: text.into_owned(), doubt })
}

/// Reads settings or instructions, where no guess will do: UTF-8, or what a byte order mark says, with any line ending.
pub fn decode_strictly(bytes: &[u8]) -> Result<String, String> {
    let Decoded { text, doubt } = decode(bytes, Some(UTF_8)).ok_or("It is not UTF-8 text. Save it as UTF-8.")?;
    doubt.map_or_else(|| Ok(text.replace("\r\n", "\n").replace('\r', "\n")), Err)
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    if str::from_utf8(bytes).is_ok() {
        return UTF_8;
    }
    // The detector judges words. Shown only prices, it takes `£12` for Polish and `12\u{a0}€` for Russian.
    let is_word = |run: &[u8]| run.iter().all(|byte| !byte.is_ascii() && *byte != NO_BREAK_SPACE);
    let Some(start) = bytes.windows(3).position(is_word) else { return WINDOWS_1252 };
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[start..bytes.len().min(start + SAMPLE_BYTES)], false);
    detector.guess(None, Utf8Detection::Deny)
}

/// What an XML declaration or a `meta` tag names. An editor that saves to or from UTF-8 leaves the old name in place.
pub fn declared_in_markup(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = head(bytes).to_ascii_lowercase();
    let markup = head.trim_start().strip_prefix('<')?;
    let encoding = named_after("encoding", markup).or_else(|| named_after("charset", markup))?.output_encoding();
    (encoding != UTF_8 && str::from_utf8(bytes).is_err()).then_some(encoding)
}

pub(super) fn named_after(key: &str, text: &str) -> Option<&'static Encoding> {
    let label = text.split_once(key)?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}

pub(super) fn head(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)])
}

#[cfg(test)]
mod tests {
    use encoding_rs::{BIG5, EUC_KR, GBK, ISO_8859_15, SHIFT_JIS, WINDOWS_1251};

    use super::*;

    fn read(bytes: &[u8]) -> (String, String) {
        let Decoded { text, doubt } = decode(bytes, declared_in_markup(bytes)).unwrap();
        (text, doubt.unwrap_or_default())
    }

    #[test]
    fn text_that_says_how_it_was_saved_reads_without_doubt() {
        let text = "<?xml version='1.0' encoding='iso-8859-15'?>café, 5 €";
        let marked = format!("\u{feff}{text}");
        let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), marked.into_bytes(), utf16, ISO_8859_15.encode(text).0.into_owned()] {
            assert_eq!(read(&bytes), (text.into(), String::new()));
        }
    }

    #[test]
    fn a_legacy_encoding_is_read_and_named_as_a_guess() {
        for (encoding, text) in [
            (WINDOWS_1252, "Date,Close\n2024-01-02,£12.50\n2024-01-03,£12.75\n"),
            (WINDOWS_1252, "Datum;Eröffnung;Schluss\n02.01.2024;12,40\u{a0}€;1\u{a0}012,50\u{a0}€\n"),
            (WINDOWS_1252, "Société Générale’s outlook – raised"),
            (GBK, "日期,股票代码,名称,收盘价\n"),
            (BIG5, "日期,證券代號,成交股數,收盤價\n"),
            (SHIFT_JIS, "日付,始値,高値,安値,終値,トヨタ\n"),
            (EUC_KR, "일자,종가,시가,고가,저가,거래량\n"),
            (WINDOWS_1251, "Дата;Цена закрытия;Объём\n"),
        ] {
            let (read, doubt) = read(&encoding.encode(text).0);
            assert_eq!(read, text);
            assert!(doubt.starts_with("The file names no encoding, and was read as "), "{doubt}");
        }
    }

    #[test]
    fn damage_is_pointed_out_and_binary_data_is_refused() {
        assert!(read(b"\xef\xbb\xbfa\ncaf\xe9!").1.starts_with("Line 2 is not UTF-8"));
        assert!(decode(b"\x89PNG\r\n\x1a\n\0\0", None).is_none());
    }

    #[test]
    fn a_file_is_decoded_by_its_mark_or_refused_at_its_first_bad_line() {
        assert_eq!(decode_strictly(b"\xff\xfea\0\r\0\n\0\xe9\0").as_deref(), Ok("a\né"));
        assert!(decode_strictly(b"a\r\ncaf\xe9").unwrap_err().starts_with("Line 2 is not UTF-8"));
        assert!(decode_strictly(b"a\0b\0").unwrap_err().starts_with("It is not UTF-8"));
    }
}
