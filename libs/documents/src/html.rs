//! The text of HTML. It is read tag by tag and builds no tree, so no nesting costs more than its length.

use html5gum::{StartTag, State, Token, Tokenizer};

use super::{pages, prose::Prose, style::Styles};

/// A whole page, with its headings, lists, links and tables.
pub fn page(html: &str) -> String {
    pages::join(Reader { is_page: true, ..Reader::default() }.read(html))
}

/// The words alone of a story, which may be HTML or plain text. Its lines are kept.
pub fn story(text: &str) -> String {
    let text = escape_ampersands(text);
    let (markup, rest) = text.split_at(text.rfind('>').map_or(0, |at| at + 1));
    Reader::default().read(&(markup.to_owned() + &rest.replace('<', "&lt;"))).trim_end().into()
}

/// Decodes character references, and leaves all else as it is.
pub fn unescape(text: &str) -> String {
    let text = escape_ampersands(text).replace('<', "&lt;");
    let pieces = Tokenizer::new(&text).flatten().filter_map(|token| match token {
        Token::String(piece) => Some(String::from_utf8_lossy(&piece).replace('\u{a0}', " ")),
        _ => None,
    });
    pieces.collect()
}

/// HTML takes some references without their semicolon, and would read `Dollars&cents` as `Dollars¢s`.
fn escape_ampersands(text: &str) -> String {
    let mut pieces = text.split('&');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let after_name = piece.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '#');
        text + if after_name.starts_with(';') { "&" } else { "&amp;" } + piece
    })
}

#[derive(Default)]
struct Reader {
    prose: Prose,
    styles: Styles,
    is_page: bool,
    is_preformatted: bool,
    /// The element whose content is being left out, and how many of its name are open.
    unseen: Option<(String, usize)>,
    link: Option<String>,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<usize>>,
}

impl Reader {
    fn read(mut self, html: &str) -> String {
        let mut tokens = Tokenizer::new(html);
        while let Some(Ok(token)) = tokens.next() {
            match token {
                Token::StartTag(tag) => {
                    let name = String::from_utf8_lossy(&tag.name);
                    if matches!(&*name, "script" | "style") && !tag.self_closing {
                        tokens.set_state(State::RawText);
                    }
                    self.open(&name, &tag);
                }
                Token::EndTag(tag) => self.close(&String::from_utf8_lossy(&tag.name)),
                Token::String(text) if self.unseen.is_none() => self.text(&String::from_utf8_lossy(&text)),
                // How the first filings in HTML marked their pages.
                Token::Comment(text) if self.is_page && text.trim_ascii() == b"PAGEBREAK" => self.prose.end_page(),
                _ => {}
            }
        }
        self.prose.finish()
    }

    fn text(&mut self, text: &str) {
        match (self.is_page, self.is_preformatted) {
            (true, true) => self.prose.verbatim(text),
            (true, false) => self.prose.emphasised_words(text, self.styles.emphasis()),
            (false, _) => text.split_inclusive('\n').for_each(|line| {
                self.prose.words(line);
                if line.ends_with('\n') {
                    self.prose.end_line();
                }
            }),
        }
    }

    fn open(&mut self, name: &str, tag: &StartTag<()>) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth += usize::from(unseen == name && !tag.self_closing);
            return;
        }
        let attribute = |name: &str| tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value));
        let number = |name| attribute(name).and_then(|value| value.trim().parse().ok()).unwrap_or(1_usize);
        let style =
            self.styles.open(name, &attribute("style").unwrap_or_default().to_ascii_lowercase(), tag.self_closing);
        let is_hidden = style.is_hidden || attribute("hidden").is_some();
        let is_unseen = match name {
            // A tagged filing opens with a block of facts for machines.
            "script" | "style" | "template" | "ix:header" => true,
            // Sort keys and padding would join the figure beside them. Hidden blocks stay: most are tabs to click on.
            "span" | "font" => is_hidden || style.is_invisible,
            _ => false,
        };
        if is_unseen && !tag.self_closing {
            self.unseen = Some((name.into(), 1));
            return;
        }
        self.part(name);
        if style.starts_page && self.is_page {
            self.prose.end_page();
        }
        self.prose.is_raised |= style.is_raised;
        match name {
            _ if !self.is_page => {}
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.prose.line_mark = "#".repeat(name[1..].parse().unwrap_or(1)) + " ";
            }
            "ol" | "ul" => self.lists.push((name == "ol").then(|| number("start"))),
            "li" => {
                let next = self.lists.last_mut().and_then(Option::as_mut);
                let place = next.map(|next| std::mem::replace(next, next.saturating_add(1)));
                self.prose.line_mark = place.map_or("- ".into(), |place| format!("{place}. "));
            }
            "a" => {
                let leads_away = |link: &String| !["#", "javascript:", "data:"].iter().any(|to| link.starts_with(to));
                self.link = attribute("href").map(|link| link.trim().to_owned()).filter(leads_away);
            }
            "img" => self.note(attribute("alt").as_deref(), "[]"),
            "pre" => self.is_preformatted = true,
            "table" => self.prose.open_table(),
            "tr" | "td" | "th" => match self.prose.table() {
                Some(table) if name == "tr" => table.open_row(),
                Some(table) => table.open_cell(if is_hidden { 0 } else { number("colspan").max(1) }, number("rowspan")),
                None => {}
            },
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        if let Some((unseen, depth)) = &mut self.unseen {
            *depth -= usize::from(unseen == name);
            // A hidden span that was never closed ends with its block.
            if *depth > 0 && !(matches!(&**unseen, "span" | "font") && is_block(name)) {
                return;
            }
            self.unseen = None;
        }
        self.prose.is_raised = false;
        self.part(name);
        match name {
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "li" => self.prose.line_mark.clear(),
            "ol" | "ul" => drop(self.lists.pop()),
            "a" => {
                let link = self.link.take();
                self.note(link.as_deref(), "<>");
            }
            "pre" => self.is_preformatted = false,
            "table" => self.prose.close_table(),
            _ => {}
        }
        if self.styles.close(name).is_some_and(|style| style.ends_page) && self.is_page {
            self.prose.end_page();
        }
    }

    /// What either end of an element puts between its text and its neighbour's.
    fn part(&mut self, name: &str) {
        match name {
            "td" | "th" => self.prose.space(),
            "del" | "s" | "strike" => self.prose.verbatim("~~"),
            _ if is_block(name) => self.prose.end_line(),
            _ => {}
        }
    }

    fn note(&mut self, note: Option<&str>, brackets: &str) {
        if let Some(note) = note.map(str::trim).filter(|note| !note.is_empty()) {
            self.prose.word_note.extend([" ", &brackets[..1], note, &brackets[1..]]);
        }
    }
}

#[rustfmt::skip]
fn is_block(name: &str) -> bool {
    matches!(
        name,
        "address" | "article" | "aside" | "blockquote" | "br" | "button" | "caption" | "center" | "dd" | "details" | "div"
            | "dl" | "dt" | "fieldset" | "figcaption" | "figure" | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5"
            | "h6" | "header" | "hr" | "legend" | "li" | "main" | "nav" | "ol" | "option" | "p" | "pre" | "section"
            | "summary" | "table" | "td" | "textarea" | "th" | "title" | "tr" | "ul"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_words_lists_and_links_and_drops_its_code() {
        let html = r##"<style>p{color:red}</style><script>if (a<b) hide("<p>")</script><script src="a.js"/>
            <h1>Q3 &amp; Q4</h1><p>See <a href="https://example.com/filing">the filing</a> <a href="#top">above</a>.
            <ol start=3><li><p>Sales<ul><li>Europe</ul><li>Costs</ol><pre>a   1
b   2</pre>"##;
        let text = "# Q3 & Q4\nSee the filing <https://example.com/filing> above.\n3. Sales\n- Europe\n4. Costs\n";
        assert_eq!(page(html), format!("{text}a   1\nb   2\n"));
    }

    #[test]
    fn markup_neither_splits_a_figure_nor_adds_to_it() {
        for (html, text) in [
            ("<b>1,2</b>34<wbr>,<span>567</span>&#8203;.89", "1,234,567.89"),
            ("<a href=/a>1,234</a>.56", "1,234.56 </a>"),
            ("1,234<sup>5</sup> on the 1<sup>st</sup>", "1,234^5 on the 1st"),
            ("12<span style='position:relative; top:-3pt'>1</span>", "12^1"),
            ("<span style='display: none'>700<span>1</span></span>12.5", "12.5"),
            ("<p><span hidden>7</p>12.5", "12.5"),
            ("<sup>1</sup>2023 restated", "1 2023 restated"),
            ("<del>100</del>120", "~~100~~120"),
        ] {
            assert_eq!(page(html).trim_end(), text);
        }
        let row = page(&format!("<table><tr>{}", "<td>1,234,567.89".repeat(400)));
        assert_eq!(row.trim_end(), ["1,234,567.89"; 400].join(" | "));
    }

    #[test]
    fn each_figure_of_a_table_stands_under_its_heading() {
        let html = "<table><caption>In millions</caption>
            <tr><td rowspan=2><td colspan=7>Year<tr><th colspan=3>2025<td>&nbsp;<td style=display:none><th colspan=3>2024
            <tr><td><p>Net</p><p>income</p><td>$<td>(265<td>)<td><td>$<td>19,881<td>
            <tr><td>Costs<td><td>7<td><td><td><td>8<tr><td>Margin<td colspan=3><td><td colspan=2>41.5<td>%</table>After";
        let text =
            "In millions\n| Year\n| 2025 | 2024\nNet income | $(265) | $19,881\nCosts | 7 | 8\nMargin | | 41.5%\n";
        assert_eq!(page(html), format!("{text}After\n"));
    }

    #[test]
    fn a_line_that_is_emphasised_from_end_to_end_is_a_heading() {
        let html = "<div><span style='font-weight:700'>Risks</span></div><p><b><i>Anvils fall</i></b>.<p><b>Ore</b> is \
            dear.<p style='FONT: bold 10pt Times'>Costs<p>Rose<p><b>(In millions)</b><table><td><b>2025</b></table>";
        assert_eq!(page(html), "## Risks\n### Anvils fall.\nOre is dear.\n## Costs\nRose\n(In millions)\n2025\n");
        let html =
            "<table><td><b>Item 1.<td><b>Business</table><p><i>Read the 10-K. Then this.</i><p><u>U.S. Sales</u>";
        assert_eq!(page(html), "## Item 1. | Business\nRead the 10-K. Then this.\n#### U.S. Sales\n");
    }

    #[test]
    fn a_story_loses_its_tags_and_keeps_what_only_looks_like_markup() {
        let html = "<p>Here&#8217;s <a href=/a>S&amp;P</a> &euro;5</p><style>p {}</style>AT&T; P/E < 10 &lt;b&gt;\n\
            Dollars&cents, if a<b";
        assert_eq!(story(html), "Here’s S&P €5\nAT&T; P/E < 10 <b>\nDollars&cents, if a<b");
        assert_eq!(unescape("Acme <ACME.O> &amp;&nbsp;Q&notes"), "Acme <ACME.O> & Q&notes");
    }
}
