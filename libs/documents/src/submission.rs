//! A filing as EDGAR stores it: its report and exhibits, one after the other, each in a `<DOCUMENT>`.

use super::{html, text::head};

/// Pictures, and what machines made from the tags.
const NOT_PROSE: [&str; 7] = ["GRAPHIC", "ZIP", "EXCEL", "XML", "JSON", "EX-101", "EX-100"];
/// What lays out the pages and tables of a filing in plain text.
const LAYOUT_TAGS: [&str; 9] =
    ["<PAGE>", "<TABLE>", "</TABLE>", "<CAPTION>", "</CAPTION>", "<S>", "<C>", "<FN>", "</FN>"];

pub(super) fn is_one(bytes: &[u8]) -> bool {
    let head = head(bytes);
    let head = head.trim_start_matches('\u{feff}').trim_start();
    let is_signed = head.starts_with("-----BEGIN PRIVACY-ENHANCED MESSAGE");
    is_signed || head.starts_with("<SEC-DOCUMENT>") || (head.starts_with("<DOCUMENT>") && head.contains("<TYPE>"))
}

/// Each document under a heading that is its type, as in `# EX-99.1`.
pub(super) fn text(submission: &str) -> String {
    let part = |document: &str| {
        let kind = document.split_once("<TYPE>")?.1.split(['\r', '\n']).next()?.trim();
        let body = document.split_once("<TEXT>")?.1.split("</TEXT>").next()?.trim();
        let is_prose = !NOT_PROSE.iter().any(|other| kind.starts_with(other));
        (is_prose && !body.starts_with("<PDF>") && !body.starts_with("begin "))
            .then(|| format!("# {kind}\n{}", read(body)))
    };
    submission.split("<DOCUMENT>").skip(1).filter_map(part).collect()
}

fn read(body: &str) -> String {
    // Spaces in place of the tags keep the columns in line.
    let plain = LAYOUT_TAGS.iter().fold(body.to_owned(), |text, tag| text.replace(tag, &" ".repeat(tag.len())));
    if plain.contains("</") {
        return html::page(body);
    }
    plain.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submission_is_its_report_and_exhibits() {
        let submission = "<SEC-DOCUMENT>\n<DOCUMENT>\n<TYPE>8-K\n<TEXT><p>See &amp; read.</p></TEXT></DOCUMENT>\n\
            <DOCUMENT>\n<TYPE>GRAPHIC\n<TEXT>picture</TEXT></DOCUMENT>\n\
            <DOCUMENT>\n<TYPE>EX-99\n<TEXT>Sales\n<TABLE>\nEurope   12\n</TABLE>\n</TEXT></DOCUMENT>";
        assert!(is_one(submission.as_bytes()));
        assert_eq!(text(submission), "# 8-K\nSee & read.\n# EX-99\nSales\n\nEurope   12\n\n");
    }
}
