//! The kinds of document. Only the reader process parses them, as a parser can panic, hang or exhaust memory.

use super::{
    html,
    office::{self, Sheet},
    pdf, submission,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    WebPage,
    Submission,
    Pdf,
    Office,
    /// A workbook, read as a list of its cells.
    Cells,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::WebPage, Self::Submission, Self::Pdf, Self::Office, Self::Cells];

    /// Goes by the first bytes, since names and content types are often wrong.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start() {
            [b'%', b'P', b'D', b'F', b'-', ..] => Some(Self::Pdf),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Self::Office),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::WebPage => "web page",
            Self::Submission => "filing",
            Self::Pdf => "PDF",
            Self::Office => "workbook or Word file",
            Self::Cells => "workbook",
        }
    }

    pub fn to_text(self, bytes: Vec<u8>) -> Result<String, String> {
        match self {
            Self::WebPage => Ok(html::page(&String::from_utf8_lossy(&bytes))),
            Self::Submission => Ok(submission::text(&String::from_utf8_lossy(&bytes))),
            Self::Pdf => pdf::text(bytes),
            Self::Office => office::text(&bytes, Sheet::write),
            Self::Cells => office::text(&bytes, Sheet::list),
        }
    }
}
