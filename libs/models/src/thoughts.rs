//! Reasoning that a server leaves in a reply's text, between tags. It is for nobody to read.
//!
//! Only what opens a text counts, so that an answer can speak of these tags.

const THINK: (&str, &str) = ("<think>", "</think>");
const TAGS: [(&str, &str); 3] = [THINK, ("<thinking>", "</thinking>"), ("<thought>", "</thought>")];

/// The closing tag of the thought that opens `text`, if one does.
fn closing_tag(text: &str) -> Option<&'static str> {
    TAGS.iter().find(|(opening, _)| text.starts_with(opening)).map(|(_, closing)| *closing)
}

/// What follows a thought whose opening tag was in the prompt, where some chat templates write it.
pub(super) fn after_unopened_thought(text: &str) -> Option<&str> {
    let (thought, rest) = text.split_once(THINK.1)?;
    let stands_alone = thought.ends_with('\n') || rest.starts_with('\n') || rest.is_empty();
    (stands_alone && !thought.contains(THINK.0)).then(|| rest.trim_start())
}

/// What follows the thoughts in a whole text. A thought that is never closed takes all of it.
pub(super) fn spoken(text: &str) -> &str {
    let mut text = after_unopened_thought(text).unwrap_or(text);
    while let Some(closing) = closing_tag(text.trim_start()) {
        text = text.split_once(closing).map_or("", |(_, rest)| rest.trim_start());
    }
    text
}

/// Passes on a text as it streams, and holds back what is, or may yet become, a thought.
#[derive(Default)]
pub(super) struct LiveFilter {
    held: String,
    awaited_tag: Option<&'static str>,
    is_speaking: bool,
}

impl LiveFilter {
    pub fn new(starts_in_thought: bool) -> Self {
        Self { awaited_tag: starts_in_thought.then_some(THINK.1), ..Self::default() }
    }

    pub fn feed(&mut self, more: &str, on_text: &mut dyn FnMut(&str)) {
        if self.is_speaking {
            return on_text(more);
        }
        self.held.push_str(more);
        loop {
            if let Some(closing) = self.awaited_tag {
                let Some(at) = self.held.find(closing) else {
                    // Enough is kept to find a tag that the next piece completes.
                    self.held.drain(..self.held.floor_char_boundary(self.held.len().saturating_sub(closing.len())));
                    return;
                };
                self.held.drain(..at + closing.len());
            }
            self.held.drain(..self.held.len() - self.held.trim_start().len());
            self.awaited_tag = closing_tag(&self.held);
            if self.awaited_tag.is_none() {
                break;
            }
        }
        self.is_speaking = !TAGS.iter().any(|(opening, _)| opening.starts_with(&self.held));
        if self.is_speaking {
            on_text(&self.held);
        }
    }
}
