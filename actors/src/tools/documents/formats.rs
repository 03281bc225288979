//! The parsers. They run only in the reader process, as any of them can panic, hang or exhaust memory.

use std::{fmt::Write, io::Cursor};

use calamine::{Data, Reader, SheetVisible};
use chrono::NaiveTime;

/// Wide enough that paragraphs and table cells are seldom wrapped.
const PAGE_WIDTH: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    WebPage,
    Pdf,
    Spreadsheet,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::WebPage, Self::Pdf, Self::Spreadsheet];

    /// Goes by the first bytes, since names and content types are often wrong.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start() {
            [b'%', b'P', b'D', b'F', b'-', ..] => Some(Self::Pdf),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => Some(Self::Spreadsheet),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::WebPage => "web page",
            Self::Pdf => "PDF",
            Self::Spreadsheet => "spreadsheet",
        }
    }

    pub fn to_text(self, bytes: &[u8]) -> Result<String, String> {
        match self {
            Self::WebPage => web_page(bytes),
            Self::Pdf => pdf(bytes),
            Self::Spreadsheet => spreadsheet(bytes),
        }
    }
}

fn web_page(bytes: &[u8]) -> Result<String, String> {
    let config = html2text::config::plain().allow_width_overflow().no_link_wrapping();
    let page = config.string_from_read(bytes, PAGE_WIDTH).map_err(|error| format!("the page is damaged ({error})"))?;
    // The rules and padding of a table cost a model tokens and tell it nothing.
    let is_rule = |line: &str| line.contains('─') && line.chars().all(|character| "─┬┼┴│ ".contains(character));
    let lines = page.lines().filter(|line| !is_rule(line)).map(|line| {
        if line.contains('│') {
            line.split('│').map(str::trim).collect::<Vec<_>>().join(" | ")
        } else {
            line.into()
        }
    });
    Ok(lines.fold(String::new(), |text, line| text + line.trim_end() + "\n"))
}

fn pdf(bytes: &[u8]) -> Result<String, String> {
    let damaged = |error: &dyn std::error::Error| format!("the PDF is damaged or needs a password ({error})");
    let mut document = pdf_extract::Document::load_mem(bytes).map_err(|error| damaged(&error))?;
    if document.is_encrypted() {
        document.decrypt("").map_err(|error| damaged(&error))?;
    }
    let (mut text, mut has_text) = (String::new(), false);
    for number in document.get_pages().into_keys() {
        // One page with an odd font should not cost the others.
        let page = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut page = String::new();
            let done =
                pdf_extract::output_doc_page(&document, &mut pdf_extract::PlainTextOutput::new(&mut page), number);
            done.ok().map(|()| page)
        }));
        let page = page.ok().flatten();
        let page = page.as_deref().map(str::trim);
        has_text |= page.is_some_and(|page| !page.is_empty());
        let _ = writeln!(text, "[Page {number}]\n{}\n", page.unwrap_or("[This page cannot be read.]"));
    }
    has_text.then_some(text).ok_or_else(|| "the PDF has no text that can be read; it may be a scan or locked".into())
}

/// Each sheet as tab-separated rows, under a line that names it.
fn spreadsheet(bytes: &[u8]) -> Result<String, String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
        .map_err(|_| "it is not an xlsx, xlsb, xls or ods spreadsheet, or it is damaged or needs a password")?;
    let mut text = String::new();
    for sheet in book.sheets_metadata().to_vec() {
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        let _ = writeln!(text, "[Sheet {}{hidden}]", sheet.name);
        let mut cells = match book.worksheet_range(&sheet.name) {
            Ok(cells) => cells,
            Err(error) => {
                let _ = writeln!(text, "[This sheet cannot be read: {error}.]");
                continue;
            }
        };
        // A program that writes a formula often stores no result for it, and a blank would mislead.
        let formulas = book.worksheet_formula(&sheet.name).unwrap_or_default();
        let (top, left) = formulas.start().unwrap_or_default();
        for (row, column, formula) in formulas.used_cells() {
            let at = (top + row as u32, left + column as u32);
            let is_inside = cells.start().is_some_and(|(top, left)| at.0 >= top && at.1 >= left);
            if is_inside && cells.get_value(at).is_none_or(|cell| *cell == Data::Empty) {
                cells.set_value(at, Data::String(format!("={formula}")));
            }
        }
        for row in cells.rows() {
            let used = row.iter().rposition(|cell| *cell != Data::Empty).map_or(0, |last| last + 1);
            let _ = writeln!(text, "{}", row[..used].iter().map(cell_text).collect::<Vec<_>>().join("\t"));
        }
    }
    Ok(text)
}

fn cell_text(cell: &Data) -> String {
    match cell {
        // Fifteen digits are what a spreadsheet shows: 0.3, not 0.30000000000000004.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) if time.is_duration() => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            let (sign, seconds) = (if seconds < 0 { "-" } else { "" }, seconds.unsigned_abs());
            format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => match time.as_datetime() {
            Some(moment) if time.as_f64() < 1.0 => moment.time().to_string(),
            Some(moment) if moment.time() == NaiveTime::MIN => moment.date().to_string(),
            Some(moment) => moment.to_string(),
            None => time.as_f64().to_string(),
        },
        other => other.to_string().replace(['\t', '\r', '\n'], " "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_web_page_keeps_its_words_links_and_tables_and_drops_its_code() {
        let page = r#"<style>p{color:red}</style><script>var hidden</script><h1>Q3 &amp; Q4</h1>
            <p>See <a href="https://example.com/filing">the filing</a>.
            <table><tr><th>Quarter<th>Revenue<tr><td>Q3<td>18.1</table>"#;
        let text = Format::WebPage.to_text(page.as_bytes()).unwrap();
        for expected in ["# Q3 & Q4", "https://example.com/filing", "Quarter | Revenue\nQ3 | 18.1\n"] {
            assert!(text.contains(expected), "{text}");
        }
        assert!(!text.contains("hidden") && !text.contains("color"), "{text}");
    }
}
