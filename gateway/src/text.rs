//! Text on its way in from files, and on its way out to terminals and notices.

use deskhand_documents::text::{self, Decoded, UTF_8};

/// Reads settings or instructions, where no guess will do: UTF-8, or what a byte order mark says, with any line ending.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let Decoded { text, doubt } = text::decode(bytes, Some(UTF_8)).ok_or("It is not UTF-8 text. Save it as UTF-8.")?;
    doubt.map_or_else(|| Ok(text.replace("\r\n", "\n").replace('\r', "\n")), Err)
}

/// Keeps text from a model or a feed from steering the terminal.
pub fn plain(text: &str) -> String {
    let steers = |character: char| {
        character.is_control() && !matches!(character, '\n' | '\t')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace("\r\n", "\n").replace(steers, "\u{fffd}")
}

/// The text on one line of at most `most` characters.
pub fn brief(text: &str, most: usize) -> String {
    let line = plain(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.chars().count() <= most { line } else { line.chars().take(most.saturating_sub(1)).chain(['…']).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_decoded_by_its_mark_or_refused_at_its_first_bad_line() {
        assert_eq!(decode(b"\xff\xfea\0\r\0\n\0\xe9\0").as_deref(), Ok("a\né"));
        assert!(decode(b"a\r\ncaf\xe9").unwrap_err().starts_with("Line 2 is not UTF-8"));
        assert!(decode(b"a\0b\0").unwrap_err().starts_with("It is not UTF-8"));
    }
}
