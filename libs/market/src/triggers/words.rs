//! Finds whole words in text, in any case.

/// Text in lower case, with plain quotes and single spaces.
#[derive(Debug)]
pub(super) struct Words(String);

impl Words {
    pub fn new(text: &str) -> Self {
        let spaced = text.split_whitespace().collect::<Vec<_>>().join(" ");
        Self(spaced.to_lowercase().replace(['‘', '’'], "'").replace(['“', '”'], "\""))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn contains(&self, Self(phrase): &Self) -> bool {
        let Some(first) = phrase.chars().next() else { return false };
        let mut from = 0;
        while let Some(start) = self.0[from..].find(phrase).map(|offset| from + offset) {
            let (before, after) = (self.0[..start].chars().next_back(), self.0[start + phrase.len()..].chars().next());
            if !joined(before, Some(first)) && !joined(phrase.chars().next_back(), after) {
                return true;
            }
            from = start + first.len_utf8();
        }
        false
    }
}

/// Whether two neighbours are part of one word. Chinese and Japanese put nothing between words, so theirs never are.
fn joined(left: Option<char>, right: Option<char>) -> bool {
    let is_in_word = |letter: char| letter.is_alphanumeric() && !('\u{3040}'..='\u{9fff}').contains(&letter);
    left.is_some_and(is_in_word) && right.is_some_and(is_in_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_and_phrases_are_found() {
        let text = Words::new("Tesla’s ROBOTAXIS said to face\n an S&P price-cut; Übernahme 特斯拉召回汽车");
        for found in ["tesla", "Tesla's", "robotaxis", "face an", "S&P", "cut", "ÜBERNAHME", "召回"] {
            assert!(text.contains(&Words::new(found)), "{found}");
        }
        for absent in ["robotaxi", "AI", "a", "bernahme", "to an"] {
            assert!(!text.contains(&Words::new(absent)), "{absent}");
        }
    }
}
