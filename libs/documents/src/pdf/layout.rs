//! Sets a page's words in lines by where they stand, since a table's cells can be drawn in any order.
//!
//! Distances are shares of the font's size.

/// A wider gap is a space.
const WORD_GAP: f64 = 0.15;
/// A wider gap parts the cells of a table, or two columns.
const CELL_GAP: f64 = 0.9;
/// Baselines further apart than this are a superscript's and its line's.
const SAME_BASELINE: f64 = 0.15;
const SAME_LINE: f64 = 0.55;
/// A column of prose has at least so many lines of so many letters.
const COLUMN_LINES: usize = 5;
const PROSE_LETTERS: usize = 24;
const MAX_INDENT: usize = 300;

#[derive(Clone)]
pub(super) struct Word {
    pub text: String,
    pub left: f64,
    pub right: f64,
    pub baseline: f64,
    pub size: f64,
    pub follows_space: bool,
}

impl Word {
    pub fn gap_to(&self, next: &Self) -> f64 {
        (next.left - self.right) / self.size.max(next.size)
    }

    fn drop_to(&self, next: &Self) -> f64 {
        (next.baseline - self.baseline) / self.size.max(next.size)
    }

    fn touches(&self, next: &Self) -> bool {
        !next.follows_space && (-0.5..WORD_GAP).contains(&self.gap_to(next))
    }

    pub fn goes_on_with(&self, next: &Self) -> bool {
        self.touches(next) && self.drop_to(next).abs() < SAME_BASELINE
    }

    /// Text is drawn twice to make it bold, or to give it a shadow.
    pub fn overprints(&self, other: &Self) -> bool {
        self.text == other.text && (self.left - other.left).hypot(self.baseline - other.baseline) < 0.1 * self.size
    }
}

/// Words that were drawn one after another, close together on one line.
#[derive(Clone, Copy)]
struct Phrase<'a> {
    words: &'a [Word],
    order: usize,
    left: f64,
    right: f64,
    is_prose: bool,
}

pub(super) fn text(words: &[Word]) -> String {
    let are_close = |a: &Word, b: &Word| a.gap_to(b).abs() < CELL_GAP && a.drop_to(b).abs() < SAME_LINE;
    let phrases = words.chunk_by(are_close).enumerate().map(|(order, words)| {
        let letters = words.iter().flat_map(|word| word.text.bytes()).filter(|byte| *byte >= b'A').count();
        let (left, right) = (words[0].left, words[words.len() - 1].right);
        Phrase { words, order, left, right, is_prose: letters >= PROSE_LETTERS }
    });
    let mut phrases: Vec<_> = phrases.collect();
    phrases.sort_by(|a, b| a.words[0].baseline.total_cmp(&b.words[0].baseline));
    in_columns(&phrases)
}

/// Columns of prose are read one after the other.
fn in_columns(phrases: &[Phrase<'_>]) -> String {
    let gutters = phrases.iter().enumerate().filter(|(_, phrase)| phrase.is_prose);
    let bands = gutters.filter_map(|(at, phrase)| {
        let gutter = phrase.left - 1.0;
        let crosses = |phrase: &Phrase<'_>| (phrase.left..phrase.right).contains(&gutter);
        let top = phrases[..at].iter().rposition(crosses).map_or(0, |above| above + 1);
        let end = phrases[at..].iter().position(crosses).map_or(phrases.len(), |below| at + below);
        let (left, right): (Vec<_>, Vec<_>) = phrases[top..end].iter().partition(|phrase| phrase.left < gutter);
        let prose = |side: &[Phrase<'_>]| Vec::from_iter(side.iter().filter(|it| it.is_prose).map(|it| it.order));
        let (first, second) = (prose(&left), prose(&right));
        // A table with long cells looks the same, but is drawn row by row. A footer may be drawn at any time.
        let is_drawn_by_column = first.len().min(second.len()) >= COLUMN_LINES
            && first[first.len() - 2] < second[1]
            && first[1] < second[second.len() - 2];
        is_drawn_by_column.then_some((top, left, right, end))
    });
    match bands.max_by_key(|(top, _, _, end)| end - top) {
        Some((top, left, right, end)) => [&phrases[..top], &left, &right, &phrases[end..]].map(in_columns).concat(),
        None => in_lines(phrases.iter().flat_map(|phrase| phrase.words).collect()),
    }
}

/// Cells are padded to their place, so that a figure beside an empty cell stays under its heading.
fn in_lines(mut words: Vec<&Word>) -> String {
    words.sort_by(|a, b| a.size.total_cmp(&b.size));
    let Some(usual) = words.get(words.len() / 2).map(|word| word.size) else { return String::new() };
    let margin = words.iter().map(|word| word.left).fold(f64::MAX, f64::min);
    words.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let (mut text, mut rest) = (String::new(), &mut words[..]);
    while let Some(&first) = rest.first() {
        // Measured against the usual size at most, or one large letter would draw two lines together.
        let is_on_line =
            |word: &&&Word| word.baseline - first.baseline <= SAME_LINE * word.size.max(first.size).min(usual * 1.2);
        let (line, below) = rest.split_at_mut(rest.iter().take_while(is_on_line).count().max(1));
        line.sort_by(|a, b| a.left.total_cmp(&b.left));
        let (start, mut before) = (text.len(), None::<&Word>);
        for &word in &*line {
            let are_digits = text.ends_with(char::is_numeric) && word.text.starts_with(char::is_numeric);
            match before {
                Some(before) if word.overprints(before) => continue,
                Some(before) if before.goes_on_with(word) || (before.touches(word) && !are_digits) => {}
                // A footnote's number must not become one more digit of the figure before it.
                Some(before) if before.touches(word) && before.drop_to(word) < 0.0 => text.push('^'),
                Some(before) if before.gap_to(word) < CELL_GAP => text.push(' '),
                _ => {
                    let place = (((word.left - margin) / (usual / 2.0)).round() as usize).min(MAX_INDENT);
                    let padding = place.saturating_sub(text[start..].chars().count());
                    text += &" ".repeat(if before.is_some() { padding.max(2) } else { padding });
                }
            }
            text += &word.text;
            before = Some(word);
        }
        let ends_paragraph = below.first().is_some_and(|next| first.drop_to(next) > 2.0);
        text += if ends_paragraph { "\n\n" } else { "\n" };
        rest = below;
    }
    text
}
