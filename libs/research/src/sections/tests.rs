//! Sections of small made-up filings, and of any mutation of them.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

const ANNUAL: &str = "## FORM 10-K
Item 1. | Business | 3
Item 1A. | Risk Factors | 5
Item 1B. | Unresolved Staff Comments | None
Item 3. | Legal Proceedings | 9
Item 7. | Management’s Discussion and Analysis | 12
## PART I
## Items 1 and 2. Business and Properties
We make anvils. See
Item 7 of this report, and
Item 1A, “Risk Factors”.
ITEM 1A
RISK FACTORS
Many things may go wrong.
### Anvils may fall.
They are heavy.
Item 1A
### Coyotes may sue.
Item 3. Legal Proceedings” has more.
Item 3. Legal Proceedings. A coyote has sued.
## PART II
| Item 7. | Management’s Discussion and Analysis
Sales rose.
## PART III
Some of this is in the proxy.
## Item 10. Directors
Two.
## SIGNATURES
A. Founder
";

const QUARTERLY: &str = "FORM 10-Q
Item 1. Financial Statements
Notes to the Condensed Consolidated Financial Statements | 4
Item 2. Management's Discussion and Analysis | 9
Item 4. Controls and Procedures | 11
Item 1. Legal Proceedings | 12
Item 1A. Risk Factors | 12
PART I — FINANCIAL INFORMATION
Item 1. Financial Statements
Sales | 12
Item 2. Management's Discussion and Analysis
Sales rose.
PART II — OTHER INFORMATION
Item 1. Legal Proceedings
None.
Item 1A. Risk Factors
As before.
";

const INDEXED: &str = "## Form 10-K
## Management's Discussion and Analysis
Sales rose.
## Risk Factors
Anvils may fall.
## Properties
One forge.
## Cross-Reference Index
Item 1. | Business | Pages 3-8, 12
Item 1A. | Risk Factors | 40-45
Item 1B. | Unresolved Staff Comments | None
Item 2. | Properties | 46
Item 7. | Management's Discussion and Analysis | 9-39
";

const CURRENT: &str = "# 8-K\nFORM 8-K\nItem 2.02 Results of Operations\nItem 9.01 Exhibits\n\
    Item 2.02 Results of Operations\nSee the exhibit.\nItem 9.01 Exhibits\nOne.\n\
    # EX-99\nItem 1. Sales rose.\n# EX-99\nSlides.\n";

fn read(text: &str) -> Vec<(String, String)> {
    let outline = Outline::of(text.into());
    let listed = outline.sections.iter().filter(|section| section.is_listed());
    listed
        .map(|section| (section.id.clone(), outline.text(&section.span).lines().next().unwrap_or("").into()))
        .collect()
}

#[test]
fn each_item_begins_at_its_heading_and_not_in_the_contents_or_at_a_reference() {
    for (text, expected) in [
        (
            ANNUAL,
            &[
                ("1", "We make anvils. See"),
                ("1A", "Many things may go wrong."),
                ("3", "A coyote has sued."),
                ("7", "Sales rose."),
                ("10", "Two."),
            ][..],
        ),
        (QUARTERLY, &[("I.1", "Sales | 12"), ("I.2", "Sales rose."), ("II.1", "None."), ("II.1A", "As before.")]),
        (INDEXED, &[("7", "Sales rose."), ("1A", "Anvils may fall."), ("2", "One forge.")]),
        (
            CURRENT,
            &[("2.02", "See the exhibit."), ("9.01", "One."), ("EX-99", "Item 1. Sales rose."), ("EX-99~2", "Slides.")],
        ),
        ("A memo.", &[("all", "A memo.")]),
    ] {
        assert_eq!(read(text), Vec::from_iter(expected.iter().map(|(id, text)| (id.to_string(), text.to_string()))));
    }
}

#[test]
fn a_section_is_found_as_people_name_it_and_read_in_parts() {
    let (annual, quarterly) = (Outline::of(ANNUAL.into()), Outline::of(QUARTERLY.into()));
    assert_eq!(annual.section("Item 2.").unwrap().id, "1");
    assert_eq!(annual.text(&annual.section("3").unwrap().span), "A coyote has sued.");
    assert_eq!(annual.text(&annual.section("7").unwrap().span), "Sales rose.");
    assert_eq!(annual.text(&annual.section("part-iii").unwrap().span), "Some of this is in the proxy.");
    for name in ["1a", "Part II, Item 1A", "II.1A"] {
        assert_eq!(quarterly.section(name).unwrap().id, "II.1A");
    }
    assert!(quarterly.section("1").unwrap_err().detail.ends_with("cover, I.1, I.2, II.1, II.1A."));

    let risks = annual.section("1A").unwrap();
    assert_eq!(annual.parts(risks)[2].title, "Coyotes may sue.");
    assert!(annual.part_text(risks, "2-9").unwrap().starts_with("### Anvils may fall.\nThey are heavy."));
    assert!(annual.part_text(risks, "4").unwrap_err().detail.contains("parts 1 to 3"));
}

#[test]
fn each_listed_id_leads_to_its_own_section() {
    let exhibits = "# EX-99.\nOne.\n# EX-99.A BYLAWS\nTwo.\n# EX-99.a bylaws\nThree.\n# EX-99.ITEM 7\nFour.\n";
    let outline =
        Outline::of(format!("Items 1 and 2. Business\nAnvils.\nItem 2. Properties\nA forge.\n{exhibits}").into());
    let texts = outline.sections.iter().map(|section| outline.text(&outline.section(&section.id).unwrap().span));
    assert_eq!(Vec::from_iter(texts), ["Anvils.", "A forge.", "One.", "Two.", "Three.", "Four."]);
}

#[test]
fn changes_leave_out_what_stayed_or_only_moved() {
    let old = "## Risks\nAnvils may fall. Coyotes may sue us in 2023 over the rockets that we sold.\nWe’re small. Ore is dear.";
    let new = "## Risks\nWe're small.\nAnvils may fall. Coyotes may sue us in 2024 over the rockets that we sold. Tariffs bite.";
    assert_eq!(
        changes::between(old, new),
        "Under: Risks\n~ Coyotes may sue us in [-2023-] {+2024+} over the rockets that we sold.\n+ Tariffs bite.\n- Ore is dear.\n"
            .replace("] {", "]{")
    );
    assert_eq!(changes::between(old, old), "");
}

fn mutated() -> impl Strategy<Value = String> {
    let pieces = [
        "\n",
        "Item ",
        "ITEMS 1 and ",
        "PART II",
        "# EX-1",
        "## ",
        " | 7",
        "é",
        "“",
        ". A",
        "9A(T)",
        "2.02",
        "\r\n",
        "SIGNATURES",
    ];
    let edit = (any::<prop::sample::Index>(), 0..40_usize, prop::sample::select(pieces.to_vec()));
    let filings = prop::sample::select(vec![ANNUAL, QUARTERLY, INDEXED, CURRENT]);
    (prop::collection::vec(filings, 1..3), prop::collection::vec(edit, 0..12)).prop_map(|(filings, edits)| {
        edits.into_iter().fold(filings.concat(), |mut text, (at, cut, piece)| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            text.replace_range(start..text.floor_char_boundary(start + cut), piece);
            text
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(15), ..ProptestConfig::default() })]

    #[test]
    fn any_text_divides_into_sections_in_order_and_those_into_parts_without_a_gap(text in mutated()) {
        let outline = Outline::of(text.as_str().into());
        prop_assert!(outline.sections.is_sorted_by(|left, right| left.span.end <= right.span.start));
        for section in &outline.sections {
            prop_assert_eq!(outline.sections.iter().filter(|other| other.id == section.id).count(), 1);
            let parts = outline.parts(section);
            prop_assert_eq!(String::from_iter(parts.iter().map(|part| outline.text(&part.span))), outline.text(&section.span));
        }
        prop_assert_eq!(changes::between(&text, &text), "");
        changes::between(ANNUAL, &text);
    }
}
