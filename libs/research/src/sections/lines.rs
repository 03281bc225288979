//! What one line of a filing may be: an item's heading, a part's, or an entry in a table of contents.

use std::ops::Range;

/// Longer lines are paragraphs, though one may open with its heading.
pub(super) const MAX_HEADING_BYTES: usize = 250;
const SEPARATORS: [char; 9] = [' ', '\t', '.', ':', '-', '–', '—', '|', '\u{a0}'];

pub(super) struct Line<'a> {
    /// With its line end.
    pub span: Range<usize>,
    /// Without the marks of a heading or of leading empty cells.
    pub words: &'a str,
    /// Where `words` start in the document.
    pub words_at: usize,
    pub is_heading: bool,
}

pub(super) fn lines(text: &str, within: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let mut end = within.start;
    let line = move |line| {
        let line: &str = line;
        let span = end..end + line.len();
        end = span.end;
        let words = line.trim_start_matches(['#', '|', ' ', '\t']);
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        Line { words_at: span.end - words.len(), span, words: words.trim_end(), is_heading }
    };
    text[within].split_inclusive('\n').map(line).filter(|line| !line.words.is_empty())
}

/// As in `Items 1 and 2. Business and Properties`.
pub(super) struct ItemLine<'a> {
    pub numbers: Vec<String>,
    /// All the rest of the line.
    pub title: &'a str,
}

impl<'a> Line<'a> {
    /// The numeral of `PART II`, and what follows it.
    pub fn part(&self) -> Option<(&'static str, &'a str)> {
        let rest = after(self.words, "part")?.strip_prefix(char::is_whitespace)?.trim_start();
        let numeral =
            |numeral| Some((numeral, after(rest, numeral).filter(|rest| !rest.starts_with(char::is_alphanumeric))?));
        let (numeral, rest) = ["IV", "III", "II", "I"].into_iter().find_map(numeral)?;
        Some((numeral, rest.trim_start_matches(SEPARATORS).trim_start_matches([',', ' '])))
    }

    pub fn is_part_heading(&self) -> bool {
        self.words.len() < 60 && self.part().is_some_and(|(_, rest)| !rest.starts_with(char::is_lowercase))
    }

    pub fn item(&self) -> Option<ItemLine<'a>> {
        let rest = after(self.part().map_or(self.words, |(_, rest)| rest), "item")?;
        let (first, mut rest) = number(after(rest, "s").unwrap_or(rest).trim_start_matches(SEPARATORS))?;
        let mut numbers = vec![first];
        let joined = |rest: &'a str| {
            let rest = rest.trim_start_matches(['.', ' ']);
            let listed = rest.strip_prefix(',').map(str::trim_start);
            let rest = listed.unwrap_or(rest);
            number(after(rest, "and").or(rest.strip_prefix('&')).or(listed)?.trim_start())
        };
        while let Some((next, more)) = joined(rest).filter(|_| numbers.len() < 10) {
            numbers.push(next);
            rest = more;
        }
        let title = rest.trim_start_matches(SEPARATORS);
        // A sentence that happens to start with a reference: "Item 7 of this report", "Item 1A, “Risk Factors”".
        let is_sentence = title.starts_with(|first: char| first.is_lowercase() || ",;)”".contains(first));
        (!is_sentence).then_some(ItemLine { numbers, title })
    }

    /// Whether it ends with a page or pages, as an entry of an index does.
    pub fn ends_with_page(&self) -> bool {
        let is_of_pages = |character: char| character.is_ascii_digit() || " ,-–F".contains(character);
        let before = self.words.trim_end_matches(is_of_pages);
        let pages = &self.words[before.len()..];
        let is_set_apart = before.ends_with('|') || before.ends_with("..") || pages.starts_with("  ");
        let is_announced = ["page", "pages"].iter().any(|word| before.to_ascii_lowercase().ends_with(word));
        pages.ends_with(|last: char| last.is_ascii_digit()) && (is_set_apart || is_announced)
    }

    pub fn is_officers(&self) -> bool {
        self.is_heading && self.words.to_ascii_lowercase().contains("executive officers")
    }

    pub fn is_signatures(&self) -> bool {
        after(self.words, "signature").is_some_and(|rest| matches!(rest, "" | "s" | "S"))
    }

    /// The heading that a whole submission has over each exhibit.
    pub fn exhibit(&self) -> Option<&'a str> {
        (self.is_heading && self.words.starts_with("EX-") && self.words_at == self.span.start + 2).then_some(self.words)
    }
}

fn after<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

/// `7`, `7A`, `7(a)`, `9A(T)` or an 8-K's `2.02`, and what follows it. Elsewhere, as in `15(a)`, brackets mark a paragraph.
fn number(text: &str) -> Option<(String, &str)> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = Some(digits(text)).filter(|count| (1..=2).contains(count))?;
    let end = whole + if text[whole..].strip_prefix('.').map(digits) == Some(2) { 3 } else { 0 };
    let (number, rest) = text.split_at(end);
    let (letter, rest) = match rest.as_bytes() {
        [b'(', letter @ (b'a'..=b'k' | b'A'..=b'K'), b')', ..] if matches!(number, "1" | "7" | "9") => {
            (Some(letter), &rest[3..])
        }
        [letter @ (b'a'..=b'k' | b'A'..=b'K'), ..] if !rest[1..].starts_with(char::is_alphanumeric) => {
            (Some(letter), &rest[1..])
        }
        _ => (None, rest),
    };
    let letter = letter.map(|letter| letter.to_ascii_uppercase() as char);
    Some((number.chars().chain(letter).collect(), rest.strip_prefix("(T)").unwrap_or(rest)))
}
