//! The input is a filing's text.

use std::collections::HashSet;

use deskhand_research::sections::{Outline, changes};

pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let outline = Outline::of(text.as_ref().into());
    assert!(outline.sections.is_sorted_by(|left, right| left.span.end <= right.span.start));
    let mut ids = HashSet::new();
    for section in &outline.sections {
        assert!(ids.insert(&section.id), "two sections are called {}", section.id);
        assert_eq!(outline.section(&section.id).ok(), Some(section), "its id does not lead to it");
        let parts = outline.parts(section);
        assert_eq!(String::from_iter(parts.iter().map(|part| outline.text(&part.span))), outline.text(&section.span));
        assert_eq!(outline.part_text(section, "1-999999").unwrap(), outline.text(&section.span));
    }
    let (old, new) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert_eq!(changes::between(old, new).is_empty(), changes::between(new, old).is_empty());
    outline.sections.len() > 1
}
