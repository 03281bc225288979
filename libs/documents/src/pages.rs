//! Joins the pages of a document that was laid out for print, without what only the paper needed: page numbers, and
//! the headers and footers that run from page to page.

use std::collections::{HashMap, VecDeque};

pub(super) const PAGE_BREAK: char = '\u{c}';
/// How many lines deep a header or a footer can be.
const MAX_LINES: usize = 4;
const MAX_LINE_BYTES: usize = 120;
const LEAST_REPEATS: usize = 3;

type Page<'a> = VecDeque<&'a str>;

#[derive(Clone, Copy)]
enum Edge {
    Top,
    Bottom,
}

pub(super) fn join(text: String) -> String {
    if !text.contains(PAGE_BREAK) {
        return text;
    }
    let pages = text.split(PAGE_BREAK).map(|page| page.trim_matches('\n').lines().collect());
    let mut pages: Vec<Page<'_>> = pages.filter(|page: &Page<'_>| !page.is_empty()).collect();
    for edge in [Edge::Top, Edge::Bottom].repeat(MAX_LINES) {
        trim(&mut pages, edge);
    }
    let (mut joined, mut last) = (String::with_capacity(text.len()), "");
    for page in &pages {
        if page.front().is_some_and(|first| goes_on(last, first)) {
            joined.pop();
            joined.push(' ');
        }
        joined.extend(page.iter().flat_map(|line| [line, "\n"]));
        last = page.back().unwrap_or(&last);
    }
    joined
}

/// Takes off the outermost line of each page where that line runs through the document.
fn trim(pages: &mut [Page<'_>], edge: Edge) {
    let mut alike = HashMap::<_, Vec<_>>::new();
    for (index, page) in pages.iter().enumerate() {
        let line = if matches!(edge, Edge::Top) { page.front() } else { page.back() };
        if let Some(line) = line.filter(|line| line.len() <= MAX_LINE_BYTES) {
            let (words, number) = without_page_number(line.trim_start_matches(['#', '|', ' ']));
            alike.entry((words, number.is_some())).or_default().push((index, number));
        }
    }
    let most_pages = pages.len().div_ceil(4);
    for ((words, is_numbered), places) in alike {
        let is_bare = words.trim_matches([' ', '-', '–', '—']).len() <= 1;
        let runs = places.len() >= LEAST_REPEATS && (places.len() >= most_pages || is_numbered && is_bare);
        // Figures that only happen to end each page do not count the pages.
        let counted = |pair: &&[(usize, Option<usize>)]| pair[1].1 == pair[0].1.map(|it| it + pair[1].0 - pair[0].0);
        let spared = match is_numbered {
            _ if !runs => continue,
            true if 2 * places.windows(2).filter(counted).count() >= places.len() => 0,
            // Column headings and units are repeated because the page needs them.
            false
                if !words.contains(" | ") && (!words.starts_with('(') || words.eq_ignore_ascii_case("(continued)")) =>
            {
                1
            }
            _ => continue,
        };
        for (index, _) in &places[spared..] {
            _ = if matches!(edge, Edge::Top) { pages[*index].pop_front() } else { pages[*index].pop_back() };
        }
    }
}

/// A page number stands at either end of its line.
fn without_page_number(line: &str) -> (&str, Option<usize>) {
    let line = line.trim_matches([' ', '-', '–', '—']);
    let is_digit = |character: char| character.is_ascii_digit();
    let (before, after) = (line.trim_end_matches(is_digit), line.trim_start_matches(is_digit));
    let number = |digits: &str| digits.parse().ok().filter(|_| digits.len() <= 3);
    if let Some(number) = number(&line[before.len()..]).filter(|_| before.is_empty() || before.ends_with([' ', '-'])) {
        return (before, Some(number));
    }
    let number = number(&line[..line.len() - after.len()]).filter(|_| after.starts_with(' '));
    (if number.is_some() { after } else { line }, number)
}

/// Whether the page broke a sentence in two.
fn goes_on(before: &str, after: &str) -> bool {
    let is_prose = |line: &str| !line.starts_with('#') && !line.contains("| ");
    let is_unfinished = before.ends_with(|last: char| last.is_alphanumeric() || last == ',');
    is_prose(before) && is_prose(after) && is_unfinished && after.starts_with(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_runs_on_past_the_footer_and_the_header() {
        let pages = ["Sales rose", "by 5%.", "Costs fell.", "Done."].iter().enumerate();
        let text = pages.map(|(index, text)| format!("Contents\n{text}\nAcme | 2024 Form 10-K | {index}\n\u{c}\n"));
        assert_eq!(join(text.collect()), "Contents\nSales rose by 5%.\nCosts fell.\nDone.\n");
    }

    #[test]
    fn figures_and_column_headings_that_end_and_open_each_page_stay() {
        let page = |total| format!("| 2025 | 2024\nTotal | {total}\n");
        let pages = [12, 340, 7, 19].map(page);
        assert_eq!(join(pages.join("\u{c}\n")), pages.concat());
    }
}
