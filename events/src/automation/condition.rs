//! What a trigger waits for.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Refusal,
    market::{EventKind, Filing, GuidanceChange, RatingAction},
    name::wire_name,
    note,
    sources::is_listed_form,
};

const MAX_ENTRIES: usize = 200;
const MAX_ENTRY: usize = 200;
const MAX_PERCENT: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TriggerSource)]
pub enum Source {
    PriceMove,
    News,
    AnalystRating,
    #[serde(rename = "sec_8k")]
    Sec8k,
    Guidance,
    SecFiling,
    /// A note of this project stopped being true.
    NoteChanged,
}

impl Source {
    pub fn label(self) -> &'static str {
        match self {
            Self::PriceMove => "Price move (% today)",
            Self::News => "News",
            Self::AnalystRating => "Analyst ratings",
            Self::Sec8k => "SEC 8-K disclosures",
            Self::Guidance => "Corporate guidance",
            Self::SecFiling => "SEC filings",
            Self::NoteChanged => "Changed notes",
        }
    }

    pub fn kinds(self) -> Vec<EventKind> {
        EventKind::ALL.into_iter().filter(|kind| Self::of(*kind) == Some(self)).collect()
    }

    /// The source that an event of this kind can fire.
    pub fn of(kind: EventKind) -> Option<Self> {
        match kind {
            EventKind::Price | EventKind::DailyBar => Some(Self::PriceMove),
            EventKind::Split | EventKind::Dividend => None,
            EventKind::News => Some(Self::News),
            EventKind::AnalystRating => Some(Self::AnalystRating),
            EventKind::Sec8k => Some(Self::Sec8k),
            EventKind::Guidance => Some(Self::Guidance),
            EventKind::SecFiling => Some(Self::SecFiling),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PriceDirection)]
pub enum Direction {
    Up,
    Down,
    #[default]
    Either,
}

impl Direction {
    /// How far a move went this way. It is negative for a move the other way.
    pub fn progress(self, percent: Decimal) -> Decimal {
        match self {
            Self::Up => percent,
            Self::Down => -percent,
            Self::Either => percent.abs(),
        }
    }
}

/// Each field belongs to one source. An event must meet every field that is given, and a list by any one entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = TriggerCondition)]
pub struct Condition {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub direction: Option<Direction>,
    /// Inclusive. Without it, any move counts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<Decimal>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub extended_hours: bool,
    /// Whole words or phrases, in any case, in the headline or the body.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keywords: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<RatingAction>,
    /// Whole words of a firm's name, in any case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub firms: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<String>,
    /// Leaves out amendments, such as 8-K/A.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skip_amendments: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<GuidanceChange>,
    /// Such as `10-K`. A form takes in its amendments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<String>,
    /// What a note has become. The default is `restated` and `tripped`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub states: Vec<note::State>,
}

impl Condition {
    /// An empty condition rules nothing out, not even the hour.
    pub fn counts_extended_hours(&self) -> bool {
        self.extended_hours || (self.direction.is_none() && self.percent.is_none())
    }

    pub fn takes_note(&self, state: note::State) -> bool {
        match self.states.is_empty() {
            true => matches!(state, note::State::Restated | note::State::Tripped),
            false => self.states.contains(&state),
        }
    }

    /// The same for any two that mean the same, however a form wrote them.
    pub(super) fn meaning(&self) -> Self {
        let mut meaning = Self { extended_hours: self.counts_extended_hours(), ..self.clone() };
        meaning.direction.get_or_insert_default();
        for list in
            [&mut meaning.keywords, &mut meaning.exclude, &mut meaning.firms, &mut meaning.items, &mut meaning.forms]
        {
            list.sort();
        }
        meaning.actions.sort_by_key(|action| *action as u8);
        meaning.changes.sort_by_key(|change| *change as u8);
        meaning.states.sort_by_key(|state| *state as u8);
        meaning
    }

    /// All that it asks of an event, besides the size and direction of a move.
    pub(super) fn clauses(&self, source: Source) -> Vec<String> {
        fn any_of<T>(lead: &str, entries: &[T], word: impl Fn(&T) -> String) -> Option<String> {
            let words: Vec<_> = entries.iter().map(word).collect();
            (!words.is_empty()).then(|| format!("{lead}{}", words.join(" or ")))
        }
        let quoted = |phrase: &String| format!("\"{phrase}\"");
        let states = [note::State::Outdated, note::State::Restated, note::State::Tripped, note::State::Withdrawn];
        let states =
            Vec::from_iter(states.into_iter().filter(|it| source == Source::NoteChanged && self.takes_note(*it)));
        let clauses = [
            self.extended_hours.then(|| "at any hour".into()),
            any_of("with ", &self.keywords, quoted),
            any_of("without ", &self.exclude, quoted),
            any_of("", &self.actions, |action| wire_name(*action).replace('_', " ")),
            any_of("by ", &self.firms, String::clone),
            any_of("item ", &self.items, String::clone),
            any_of("form ", &self.forms, String::clone),
            any_of("", &self.changes, |change| wire_name(*change)),
            any_of("", &states, |state| wire_name(*state)),
            self.skip_amendments.then(|| "no amendments".into()),
        ];
        clauses.into_iter().flatten().collect()
    }

    pub(super) fn check(&self, source: Source) -> Result<(), Refusal> {
        let of_filings = if source == Source::SecFiling { source } else { Source::Sec8k };
        let fields = [
            ("direction", Source::PriceMove, usize::from(self.direction.is_some())),
            ("percent", Source::PriceMove, usize::from(self.percent.is_some())),
            ("extended_hours", Source::PriceMove, usize::from(self.extended_hours)),
            ("keywords", Source::News, self.keywords.len()),
            ("exclude", Source::News, self.exclude.len()),
            ("actions", Source::AnalystRating, self.actions.len()),
            ("firms", Source::AnalystRating, self.firms.len()),
            ("items", Source::Sec8k, self.items.len()),
            ("skip_amendments", of_filings, usize::from(self.skip_amendments)),
            ("changes", Source::Guidance, self.changes.len()),
            ("forms", Source::SecFiling, self.forms.len()),
            ("states", Source::NoteChanged, self.states.len()),
        ];
        for (field, owner, entries) in fields {
            if entries > 0 && owner != source {
                let (owner, source) = (owner.label(), source.label());
                let detail = format!("{field} is a condition of {owner}, not of {source}. Remove it or change source.");
                return Err(Refusal::invalid(detail));
            }
            if entries > MAX_ENTRIES {
                return Err(Refusal::invalid(format!("{field} has {entries} entries. Give at most {MAX_ENTRIES}.")));
            }
        }
        for phrase in self.keywords.iter().chain(&self.exclude).chain(&self.firms) {
            Refusal::check_text("A keyword or firm", phrase, MAX_ENTRY)?;
        }
        for form in &self.forms {
            Refusal::check_text("A form", form, MAX_ENTRY)?;
            if !is_listed_form(form) {
                return Err(Refusal::invalid(format!(
                    "Form {form} is not followed, so it would never fire. Remove it."
                )));
            }
        }
        if self.states.contains(&note::State::Current) {
            return Err(Refusal::invalid("current is no change. Give outdated, restated, tripped or withdrawn."));
        }
        check_percent("percent", self.percent)?;
        self.items.iter().try_for_each(|item| Filing::check_item(item))
    }
}

pub(super) fn check_percent(field: &str, percent: Option<Decimal>) -> Result<(), Refusal> {
    match percent.filter(|percent| *percent <= Decimal::ZERO || *percent > Decimal::from(MAX_PERCENT)) {
        Some(percent) => Err(Refusal::invalid(format!(
            "{field} is {percent}. Give the size of the move, without a sign: above 0 and at most {MAX_PERCENT}."
        ))),
        None => Ok(()),
    }
}
