//! Tells a document from what else can come with status 200.

use serde::Deserialize;

const EDGE_BYTES: usize = 4096;

fn head(body: &[u8]) -> String {
    String::from_utf8_lossy(&body[..body.len().min(EDGE_BYTES)]).to_lowercase()
}

/// The SEC's own notices: an undeclared tool, too many requests, maintenance.
pub fn is_block_page(body: &[u8]) -> bool {
    head(body).contains("<title>sec.gov |")
}

/// Whether it lacks the end that its start promises.
pub(super) fn is_cut(body: &[u8]) -> bool {
    let (head, tail) = (head(body), head(&body[body.len().saturating_sub(EDGE_BYTES)..]));
    let ends: &[&str] = match () {
        () if head.contains("<sec-document>") => &["</sec-document>"],
        () if head.contains("<document>") => &["</document>", "</text>"],
        () if head.contains("<html") || head.starts_with("<?xml") && head.contains("xbrl") => &["</html>", "xbrl>"],
        () if head.starts_with("%pdf-") => &["%%eof"],
        () => return head.trim().is_empty(),
    };
    !ends.iter().any(|end| tail.contains(end))
}

/// The documents in a filing's `index.json`, without the pages that EDGAR renders from its tags.
pub(super) fn file_names(json: &[u8]) -> Result<Vec<String>, String> {
    #[derive(Deserialize)]
    struct Index {
        directory: Directory,
    }
    #[derive(Deserialize)]
    struct Directory {
        item: Vec<Item>,
    }
    #[derive(Deserialize)]
    struct Item {
        name: String,
    }
    let is_document = |name: &String| {
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        let is_rendered = stem.strip_prefix('R').is_some_and(|number| number.parse::<u32>().is_ok());
        matches!(extension, "htm" | "html" | "txt" | "pdf") && !is_rendered
    };
    let index: Index = serde_json::from_slice(json).map_err(|error| error.to_string())?;
    Ok(index.directory.item.into_iter().map(|item| item.name).filter(is_document).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_whole_only_with_its_end() {
        for whole in [
            "<?xml version='1.0'?><!--XBRL--><html><body>Sales</body></html>",
            "<DOCUMENT><TEXT><HTML>Sales</TEXT>",
            "<SEC-DOCUMENT><DOCUMENT><TEXT>Sales</TEXT></DOCUMENT></SEC-DOCUMENT>",
        ] {
            assert!(!is_cut(whole.as_bytes()) && is_cut(&whole.as_bytes()[..whole.len() - 2]), "{whole}");
        }
        assert!(is_cut(b"") && !is_cut(b"Plain text"));
    }
}
