//! The text of the scraps of HTML that feeds put in their summaries.

const BREAKS: [&str; 12] = ["p", "br", "div", "li", "tr", "h1", "h2", "h3", "h4", "ul", "ol", "table"];

/// Drops tags in one pass, so that no nesting costs more than its length.
pub(super) fn plain(html: &str) -> String {
    let mut pieces = html.split('<');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_tag = piece.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '/' | '!'));
        let Some((tag, rest)) = piece.split_once('>').filter(|_| is_tag) else {
            text.extend(["<", piece]);
            continue;
        };
        let name = tag.trim_matches('/').split_whitespace().next().unwrap_or_default().to_ascii_lowercase();
        match name.as_str() {
            "script" | "style" if !tag.starts_with('/') => continue,
            "td" | "th" => text.push(' '),
            name if BREAKS.contains(&name) => text.push('\n'),
            _ => {}
        }
        text += rest;
    }
    let text = unescape(&text);
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

/// Decodes character references, and leaves all else as it is.
pub(super) fn unescape(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(';').and_then(|(name, rest)| Some((character(name)?, rest))) {
            Some((character, rest)) => plain.extend([&character, rest]),
            None => plain.extend(["&", piece]),
        }
    }
    plain
}

fn character(name: &str) -> Option<String> {
    match name {
        "amp" => Some("&".into()),
        "nbsp" | "#160" => Some(" ".into()),
        _ if (2..=10).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'#') =>
        {
            let decoded = html2text::config::plain().string_from_read(format!("&{name};").as_bytes(), 40).ok()?;
            Some(if decoded.trim().is_empty() { " " } else { decoded.trim() }.into())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_go_and_everything_that_only_looks_like_markup_stays() {
        let html = "<p>Here&#8217;s <b>S&amp;P</b> &euro;5</p><style>p {}</style>AT&T; P/E < 10 &lt;b&gt;";
        assert_eq!(plain(html), "Here’s S&P €5\nAT&T; P/E < 10 <b>");
    }
}
