//! What an element's name and `style` say about how its text looks.

/// Elements open deeper than this take their parent's look.
const MAX_DEPTH: usize = 256;
/// A risk factor's heading is a long sentence.
const MAX_HEADING_BYTES: usize = 600;
const WITHOUT_CONTENT: [&str; 9] = ["br", "hr", "img", "meta", "link", "input", "col", "wbr", "area"];
/// The next of its kind ends one of these, with or without an end tag.
const SELF_ENDING: [&str; 5] = ["p", "li", "td", "th", "tr"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Emphasis {
    is_bold: bool,
    is_italic: bool,
    is_underlined: bool,
}

impl Emphasis {
    pub fn shared_with(self, other: Self) -> Self {
        Self {
            is_bold: self.is_bold && other.is_bold,
            is_italic: self.is_italic && other.is_italic,
            is_underlined: self.is_underlined && other.is_underlined,
        }
    }

    /// Filings have no heading tags. A line that is emphasised from end to end is a heading.
    pub fn heading_mark(self, line: &str) -> Option<&'static str> {
        let first_word = line.split(' ').next().unwrap_or_default();
        let is_title = line.contains(char::is_alphabetic) && !first_word.chars().all(char::is_lowercase);
        // Whole paragraphs are set in italics too. An abbreviation such as "U.S." ends no sentence.
        let ends_sentence =
            |word: &str| word.strip_suffix('.').is_some_and(|rest| rest.len() > 3 && !rest.contains('.'));
        match (self.is_bold, self.is_italic || self.is_underlined) {
            _ if !is_title || line.len() > MAX_HEADING_BYTES || line.starts_with('(') => None,
            (true, false) => Some("## "),
            (true, true) => Some("### "),
            (false, true) if !line.rsplit(' ').skip(1).any(ends_sentence) => Some("#### "),
            (false, _) => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    pub emphasis: Emphasis,
    pub is_hidden: bool,
    pub is_invisible: bool,
    pub is_raised: bool,
    pub starts_page: bool,
    pub ends_page: bool,
}

impl Style {
    fn of(name: &str, declarations: &str, inherited: Emphasis) -> Self {
        let mut style = Self { emphasis: inherited, is_raised: name == "sup", ..Self::default() };
        style.emphasis.is_bold |= matches!(name, "b" | "strong");
        style.emphasis.is_italic |= matches!(name, "i" | "em");
        style.emphasis.is_underlined |= name == "u";
        for (property, value) in declarations.split(';').filter_map(|declaration| declaration.split_once(':')) {
            style.declare(property.trim_ascii(), value.trim_ascii());
        }
        if name == "a" {
            style.emphasis.is_underlined = false;
        }
        style
    }

    fn declare(&mut self, property: &str, value: &str) {
        let is_bold = |weight: &str| matches!(weight, "bold" | "bolder" | "600" | "700" | "800" | "900");
        match property {
            "font-weight" => self.emphasis.is_bold = is_bold(value),
            "font-style" => self.emphasis.is_italic = value == "italic",
            "font" => {
                self.emphasis.is_bold = value.split(' ').any(is_bold);
                self.emphasis.is_italic = value.contains("italic");
            }
            "text-decoration" => self.emphasis.is_underlined |= value.contains("underline"),
            "display" => self.is_hidden = value.starts_with("none"),
            "visibility" => self.is_invisible = value.starts_with("hidden"),
            "vertical-align" => self.is_raised |= value.starts_with("super"),
            "top" => self.is_raised |= value.starts_with('-'),
            "page-break-before" | "break-before" => self.starts_page = matches!(value, "always" | "page"),
            "page-break-after" | "break-after" => self.ends_page = matches!(value, "always" | "page"),
            _ => {}
        }
    }
}

/// The elements that are open, outermost first.
#[derive(Default)]
pub(super) struct Styles(Vec<(String, Style)>);

impl Styles {
    pub fn emphasis(&self) -> Emphasis {
        self.0.last().map(|(_, style)| style.emphasis).unwrap_or_default()
    }

    /// `declarations` are in lower case.
    pub fn open(&mut self, name: &str, declarations: &str, is_self_closing: bool) -> Style {
        if SELF_ENDING.contains(&name) {
            let in_reach =
                self.0.iter().rposition(|(open, _)| open == name || matches!(&**open, "table" | "ul" | "ol"));
            self.0.truncate(in_reach.filter(|at| self.0[*at].0 == name).unwrap_or(self.0.len()));
        }
        let style = Style::of(name, declarations, self.emphasis());
        if is_self_closing || WITHOUT_CONTENT.contains(&name) {
            return Style { starts_page: style.starts_page || style.ends_page, ..style };
        }
        if self.0.len() < MAX_DEPTH {
            self.0.push((name.into(), style));
        }
        style
    }

    /// Also ends whatever was left open inside it.
    pub fn close(&mut self, name: &str) -> Option<Style> {
        let at = self.0.iter().rposition(|(open, _)| open == name)?;
        self.0.drain(at..).next().map(|(_, style)| style)
    }
}
