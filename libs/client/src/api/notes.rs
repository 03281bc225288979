//! Notes, and the reruns whose notes are compared.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Credits, Id, Name,
    market::Ticker,
    note::{Change, Contributor, FigureKind, Input, State, Withdrawal},
    task,
};
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Bound;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewNote {
    /// Without one, it is the `# heading` that the body starts with.
    pub title: Option<String>,
    /// Markdown, with each figure as a `{{ formula }}`.
    pub body: String,
    /// Use only what was known at this time, or at the end of this day in New York.
    #[schema(value_type = Option<String>)]
    pub as_of: Option<Bound>,
    /// The version that this follows. If another has been published since, this one is refused.
    pub after_version: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoteView {
    pub id: Id,
    pub version: u32,
    pub latest_version: u32,
    pub state: State,
    pub title: String,
    /// The Markdown, with its figures printed.
    pub text: String,
    pub figures: Vec<NoteFigure>,
    pub tickers: Vec<Ticker>,
    /// Nothing that became known later went into it.
    pub as_of: DateTime<Utc>,
    /// It is dated in the past.
    pub backdated: bool,
    pub published_at: DateTime<Utc>,
    /// Why some of its figures could not be checked lately.
    pub unchecked: Option<String>,
    /// It is not followed after its next version, or once it is withdrawn.
    pub followed_until: Option<DateTime<Utc>>,
    pub withdrawal: Option<Withdrawal>,
    /// Who published it, or whose access its task acted with.
    pub person: Option<Name>,
    pub task: Option<Id>,
    pub automation: Option<Name>,
    /// The agent that published it, and the model that really answered.
    pub agent: Option<Name>,
    pub model: Option<String>,
    /// The members whose work that agent reviewed and accepted.
    pub reviewed: Vec<Contributor>,
    pub approved_by: Option<Name>,
    /// In credits: what the task had spent by then.
    pub cost: f64,
    /// In a search, where it has the words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoteFigure {
    pub kind: FigureKind,
    pub formula: String,
    /// As published.
    pub value: Decimal,
    pub unit: String,
    pub text: String,
    /// The value now, if it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Decimal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Why it could not be checked lately.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<String>,
    /// One for each call in the formula. A list of notes leaves them out.
    pub inputs: Vec<Input>,
    pub notes: Vec<String>,
}

/// List the desk's published notes, newest first.
#[derive(Default, Serialize, Deserialize, IntoParams)]
pub struct WhichNotes {
    #[param(value_type = Option<String>)]
    pub ticker: Option<Ticker>,
    #[param(inline)]
    pub state: Option<State>,
    /// Words that a note must all have.
    pub q: Option<String>,
    /// The first day or moment that a note is as of. Days are New York's.
    #[param(value_type = Option<String>)]
    pub from: Option<Bound>,
    /// The last.
    #[param(value_type = Option<String>)]
    pub to: Option<Bound>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct WhichVersion {
    /// The default is the latest.
    pub version: Option<u32>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoteFormat {
    #[default]
    Html,
    Xlsx,
    /// With its standing and its sources, as in an e-mail.
    Text,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct WhichFormat {
    #[param(inline)]
    pub format: Option<NoteFormat>,
    pub version: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWithdrawal {
    /// Its readers are told this.
    pub reason: String,
}

/// What keeps a draft from being published.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoteFault {
    /// From 1, or 0 for the title.
    pub line: usize,
    pub text: String,
}

/// How two texts and their figures differ.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct NoteDifference {
    /// Both texts, in order. Leave out what was `added` for the first, and what was `removed` for the second.
    pub text: Vec<TextChange>,
    /// Those whose value differs, or that only one side has.
    pub figures: Vec<FigureDifference>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TextChange {
    pub change: ChangeKind,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = TextChangeKind)]
pub enum ChangeKind {
    Same,
    Removed,
    Added,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FigureDifference {
    pub formula: String,
    /// As printed.
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRerun {
    /// From the configuration, for every agent that takes part.
    pub model: Option<Name>,
    /// In place of those of the agent that had the task, or of the lead.
    pub instructions: Option<String>,
    pub goal: Option<String>,
    /// In whole credits, for each rerun. The default is the project's default budget.
    #[serde(default, deserialize_with = "Credits::read_whole")]
    pub budget: Option<u64>,
}

#[derive(Serialize, Deserialize, IntoParams)]
pub struct LastFirings {
    /// How many finished firings to rerun.
    #[param(minimum = 1, maximum = 20, default = 5)]
    pub last: Option<usize>,
}

/// A rerun beside its original.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RunComparison {
    pub original: Run,
    pub rerun: Run,
    /// Of their notes, or for a run that has none, its summary.
    pub difference: NoteDifference,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = ComparedRun)]
pub struct Run {
    pub task: Id,
    pub state: task::State,
    pub goal: String,
    pub model: Option<String>,
    /// Model calls that were answered, its team's included.
    pub steps: u64,
    /// In credits.
    pub cost: f64,
    pub summary: Option<String>,
    /// The title of the note that it published, or would have.
    pub note: Option<String>,
}
