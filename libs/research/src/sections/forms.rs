//! The items that the SEC's periodic reports have, by the words that open their titles.

/// How far into a document its cover names the form.
const COVER_BYTES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Annual,
    /// Its two parts each number their items from 1.
    Quarterly,
    Other,
}

/// An id, and how its title has begun over the years. The first spelling is today's.
type Item = (&'static str, &'static [&'static str]);

const ANNUAL: &[Item] = &[
    ("1", &["business", "description of business"]),
    ("1A", &["risk factors"]),
    ("1B", &["unresolved staff comments"]),
    ("1C", &["cybersecurity"]),
    ("2", &["properties", "description of propert"]),
    ("3", &["legal proceedings"]),
    ("4", &["mine safety disclosures", "submission of matters", "removed and reserved", "reserved"]),
    ("5", &["market for"]),
    ("6", &["selected financial data", "selected consolidated", "reserved"]),
    ("7", &["management's discussion and analysis"]),
    ("7A", &["quantitative and qualitative disclosure"]),
    ("8", &["financial statements and supplementa", "consolidated financial statements", "financial statements"]),
    ("9", &["changes in and disagreements"]),
    ("9A", &["controls and procedures"]),
    ("9B", &["other information"]),
    ("9C", &["disclosure regarding foreign"]),
    ("10", &["directors, executive officers", "directors"]),
    ("11", &["executive compensation"]),
    ("12", &["security ownership of certain"]),
    ("13", &["certain relationships and related"]),
    ("14", &["principal account", "exhibits"]),
    ("15", &["exhibits", "exhibit"]),
    ("16", &["form 10-k summary"]),
];

const QUARTERLY: &[Item] = &[
    ("I.1", &["financial statements", "condensed", "consolidated", "unaudited"]),
    ("I.2", &["management's discussion and analysis"]),
    ("I.3", &["quantitative and qualitative disclosure"]),
    ("I.4", &["controls and procedures"]),
    ("II.1", &["legal proceedings"]),
    ("II.1A", &["risk factors"]),
    ("II.2", &["unregistered sales of equity", "changes in securities"]),
    ("II.3", &["defaults upon senior securities"]),
    ("II.4", &["mine safety disclosures", "submission of matters", "removed and reserved"]),
    ("II.5", &["other information"]),
    ("II.6", &["exhibits"]),
];

impl Form {
    pub fn of(text: &str) -> Self {
        let cover = text[..text.floor_char_boundary(COVER_BYTES)].to_ascii_uppercase().replace(['‑', '–'], "-");
        let named = |(at, _)| {
            let name = cover[at + "FORM".len()..].trim_start_matches(['#', ' ', '\n']);
            let forms =
                [("10-K", Self::Annual), ("10-Q", Self::Quarterly), ("20-F", Self::Other), ("8-K", Self::Other)];
            forms.into_iter().find(|(form, _)| name.starts_with(form)).map(|(_, form)| form)
        };
        let described = || cover.contains("QUARTERLY REPORT").then_some(Self::Quarterly);
        cover.match_indices("FORM").find_map(named).or_else(described).unwrap_or(Self::Other)
    }

    fn items(self) -> &'static [Item] {
        if self == Self::Quarterly { QUARTERLY } else { ANNUAL }
    }

    /// The item with this number whose title this is, and how many bytes of the title say so.
    pub fn item_titled(self, number: &str, title: &str) -> Option<(&'static str, usize)> {
        let numbered = self.items().iter().filter(|(id, _)| id.rsplit('.').next() == Some(number));
        numbered.into_iter().find_map(|(id, starts)| Some((*id, starts.iter().find_map(|start| opens(title, start))?)))
    }

    /// The item that a heading with no number stands for. A title of one word must be the whole heading.
    pub fn item_headed(self, heading: &str) -> Option<&'static str> {
        let fits = |start: &str| opens(heading, start).is_some_and(|end| start.len() > 22 || end == heading.len());
        self.items().iter().find(|(_, starts)| fits(starts[0])).map(|(id, _)| *id)
    }
}

/// Where `start` ends in `title`, going by letters and digits alone: filers space and punctuate as they like.
fn opens(title: &str, start: &str) -> Option<usize> {
    let mut letters = title.char_indices().filter(|(_, letter)| letter.is_alphanumeric());
    start.chars().filter(char::is_ascii_alphanumeric).try_fold(0, |_, wanted| {
        letters.next().filter(|(_, letter)| letter.eq_ignore_ascii_case(&wanted)).map(|(at, _)| at + 1)
    })
}
