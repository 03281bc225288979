//! What was added, removed or reworded between two texts, sentence by sentence. A sentence that only moved is no change.

use std::collections::HashMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{lines::lines, opening};

pub const LEGEND: &str = "+ added, - removed, ~ reworded as [-old-]{+new+}";
/// A pair of words that more sentences than this share says nothing about which belong together.
const MAX_SHARERS: usize = 50;
/// Longer runs of text are compared whole, which bounds the work on one pair.
const MAX_WORDS: usize = 400;
/// How many unchanged words are shown on each side of a change.
const CONTEXT: usize = 6;

struct Sentence<'a> {
    heading: &'a str,
    words: Vec<&'a str>,
}

/// Empty if nothing changed.
pub fn between(old: &str, new: &str) -> String {
    let (old, new) = (sentences(old), sentences(new));
    let (removed, added) = (missing_from(&new, &old), missing_from(&old, &new));
    let mut sharers = HashMap::<_, Vec<usize>>::new();
    for (index, sentence) in removed.iter().enumerate().filter(|(_, sentence)| sentence.words.len() <= MAX_WORDS) {
        sentence.pairs().for_each(|pair| sharers.entry(pair).or_default().push(index));
    }
    let (mut report, mut is_reworded) = (Report::default(), vec![false; removed.len()]);
    for sentence in added {
        let mut shared = HashMap::<usize, usize>::new();
        let telling = sentence.pairs().filter_map(|pair| sharers.get(pair)).filter(|all| all.len() <= MAX_SHARERS);
        telling
            .flatten()
            .filter(|index| !is_reworded[**index])
            .for_each(|index| *shared.entry(*index).or_default() += 1);
        let likeness = |(index, count): (usize, usize)| {
            (200 * count / (sentence.words.len() + removed[index].words.len() - 2), std::cmp::Reverse(index))
        };
        match shared
            .into_iter()
            .map(likeness)
            .max()
            .filter(|(percent, _)| *percent >= 45 && sentence.words.len() <= MAX_WORDS)
        {
            Some((_, std::cmp::Reverse(index))) => {
                is_reworded[index] = true;
                report.add(sentence.heading, '~', &rewording(&removed[index].words, &sentence.words));
            }
            None => report.add(sentence.heading, '+', &sentence.words.join(" ")),
        }
    }
    for (sentence, _) in removed.iter().zip(is_reworded).filter(|(_, is_reworded)| !is_reworded) {
        report.add(sentence.heading, '-', &sentence.words.join(" "));
    }
    report.text
}

impl Sentence<'_> {
    fn pairs(&self) -> impl Iterator<Item = &[&str]> {
        self.words.windows(2)
    }

    /// Spacing, case and kinds of quote or dash change from year to year with the filer's software.
    fn key(&self) -> String {
        let letters = self.words.iter().flat_map(|word| word.chars()).flat_map(char::to_lowercase);
        let plain = |letter| match letter {
            '‘' | '’' | '“' | '”' | '"' => '\'',
            '–' | '—' | '‑' => '-',
            other => other,
        };
        letters.map(plain).collect()
    }
}

fn sentences(text: &str) -> Vec<Sentence<'_>> {
    let (mut found, mut heading) = (Vec::new(), "");
    for line in lines(text, 0..text.len()) {
        if line.is_heading {
            heading = line.words;
        }
        let words: Vec<_> = line.words.split_whitespace().collect();
        let is_one = line.is_heading || line.words.contains(" | ");
        // An abbreviation such as "U.S." has a full stop inside it too.
        let ends = |word: &str| word.strip_suffix('.').is_some_and(|rest| rest.len() > 3 && !rest.contains('.'));
        let split = words.chunk_by(|word, next| is_one || !(ends(word) && next.starts_with(char::is_uppercase)));
        found.extend(split.map(|words| Sentence { heading, words: words.into() }));
    }
    found
}

/// The sentences of `these` that `those` lack, counting repeats.
fn missing_from<'a, 'b>(those: &[Sentence<'_>], these: &'a [Sentence<'b>]) -> Vec<&'a Sentence<'b>> {
    let mut counts = HashMap::<_, usize>::new();
    those.iter().for_each(|sentence| *counts.entry(sentence.key()).or_default() += 1);
    let is_missing = |sentence: &&Sentence<'_>| {
        counts.get_mut(&sentence.key()).filter(|left| **left > 0).map(|left| *left -= 1).is_none()
    };
    these.iter().filter(is_missing).collect()
}

fn rewording(old: &[&str], new: &[&str]) -> String {
    let shown = |change: &similar::DiffOp| {
        let (tag, before, after) = change.as_tag_tuple();
        let (before, after) = (&old[before], &new[after]);
        match tag {
            // A row's figures mean nothing without its label.
            DiffTag::Equal if after.len() > 2 * CONTEXT + 2 && !new.contains(&"|") => {
                format!("{} … {}", after[..CONTEXT].join(" "), after[after.len() - CONTEXT..].join(" "))
            }
            DiffTag::Equal => after.join(" "),
            DiffTag::Delete => format!("[-{}-]", before.join(" ")),
            DiffTag::Insert => format!("{{+{}+}}", after.join(" ")),
            DiffTag::Replace => format!("[-{}-]{{+{}+}}", before.join(" "), after.join(" ")),
        }
    };
    Vec::from_iter(capture_diff_slices(Algorithm::Myers, old, new).iter().map(shown)).join(" ")
}

#[derive(Default)]
struct Report<'a> {
    text: String,
    heading: &'a str,
}

impl<'a> Report<'a> {
    fn add(&mut self, heading: &'a str, mark: char, sentence: &str) {
        let last = std::mem::replace(&mut self.heading, heading);
        // A heading can be of any length, so its words are not compared again for each sentence under it.
        if !std::ptr::eq(last, heading) && last != heading && heading != sentence {
            self.text += &format!("Under: {}\n", opening(heading, 80));
        }
        self.text += &format!("{mark} {sentence}\n");
    }
}
