//! All that a reader without an account gets: the note, whether it still holds, and where each figure comes from.

use deskhand_events::{
    Time,
    market::calendar::ZONE,
    note::{Byline, Edition, Figure, FigureKind, Input, Note, Source, State, Version},
    shorten,
};
use deskhand_research::formula::grouped;
use rust_decimal::Decimal;

use crate::{
    compose::calculation,
    layout::{self, Block, BlockKind, Span},
};

/// A chart has many values, and they change together.
const CHANGES_LISTED: usize = 30;
const SOURCES_LISTED: usize = 12;
const LABEL_CHARACTERS: usize = 200;

pub struct Page {
    pub title: String,
    pub blocks: Vec<Block>,
}

impl Page {
    pub fn of(note: &Note, Version { edition, byline }: &Version) -> Self {
        let mut blocks = vec![aside(dateline(note, edition))];
        blocks.extend(standing(note, edition));
        blocks.extend(sourced(note, edition));
        blocks.extend([Block::of(BlockKind::Rule, Vec::new()), aside(credits(byline))]);
        Self { title: edition.title.clone(), blocks }
    }

    /// For a draft, which has no standing and no byline yet.
    pub fn of_draft(edition: &Edition) -> Self {
        let dated =
            edition.is_backdated.then(|| aside(format!("Dated in the past: as of {}", in_new_york(edition.as_of))));
        Self {
            title: edition.title.clone(),
            blocks: dated.into_iter().chain(sourced(&Note::default(), edition)).collect(),
        }
    }
}

fn aside(text: String) -> Block {
    Block::of(BlockKind::Aside, vec![Span::plain(text)])
}

fn heading(text: &str) -> Block {
    Block { depth: 3, ..Block::of(BlockKind::Heading, vec![Span::plain(text)]) }
}

fn in_new_york(at: Time) -> String {
    at.with_timezone(&ZONE).format("%-d %B %Y, %H:%M %Z").to_string()
}

fn dateline(note: &Note, edition: &Edition) -> String {
    let mut parts = Vec::from_iter(edition.tickers().iter().take(8).map(ToString::to_string));
    parts.push(in_new_york(note.published_at));
    parts.extend(edition.is_backdated.then(|| format!("Dated in the past: as of {}", in_new_york(edition.as_of))));
    parts.extend((note.version > 1).then(|| format!("Version {}", note.version)));
    parts.join(" · ")
}

/// In one sentence, unless the note is current.
pub fn verdict(note: &Note) -> Option<String> {
    Some(match (note.state(), &note.withdrawal) {
        (_, Some(withdrawal)) => format!("This note is withdrawn: {}", withdrawal.reason),
        (State::Tripped, _) => "Something that this note was watching for has happened.".into(),
        (State::Restated, _) => "A figure in this note has been restated. The text is as it was published.".into(),
        (State::Outdated, _) => "Newer figures have come out since this note was written.".into(),
        (State::Current | State::Withdrawn, _) => return None,
    })
}

/// A line for each figure that has changed, the gravest first.
pub fn changes(note: &Note, edition: &Edition) -> Vec<String> {
    let mut changes = Vec::from_iter(&note.changes);
    changes.sort_by_key(|(_, change)| std::cmp::Reverse(change.state));
    let mut lines = Vec::new();
    for (index, change) in changes {
        let figure = &edition.figures[*index];
        let line = match change.state {
            State::Tripped => format!("{}: {}", change.text, change.cause),
            _ => format!("{}: was {}, now {} ({})", name(figure), figure.text, change.text, change.cause),
        };
        if lines.len() < CHANGES_LISTED && !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

fn name(figure: &Figure) -> String {
    let first = figure.sources().next().map(label).unwrap_or_default();
    if figure.inputs.len() > 1 { format!("Calculated from {first}") } else { first }
}

fn label(source: &Source) -> String {
    let label = shorten(&source.label, LABEL_CHARACTERS);
    source.period.iter().fold(label, |label, period| format!("{label}, {period}"))
}

fn standing(note: &Note, edition: &Edition) -> Vec<Block> {
    let changes = changes(note, edition).into_iter().map(|line| Span::plain(format!("\n• {line}")));
    let verdict = verdict(note).map(|verdict| Span { bold: true, ..Span::plain(verdict) });
    let alert = verdict.map(|verdict| Block::of(BlockKind::Alert, [verdict].into_iter().chain(changes).collect()));
    let unchecked = (!note.unchecked.is_empty())
        .then(|| aside("Some of its figures could not be checked against their sources lately.".into()));
    alert.into_iter().chain(unchecked).collect()
}

/// The body with a number beside each figure, what is watched, and the sources by those numbers.
fn sourced(note: &Note, edition: &Edition) -> Vec<Block> {
    let (mut blocks, mut sources) = (layout::of(edition), Sources::default());
    for (_, piece) in &edition.written_title.pieces {
        if let deskhand_events::note::Piece::Figure(index) = piece {
            sources.refer(trace(&edition.figures[*index]));
        }
    }
    for block in &mut blocks {
        let figures = block.passages().flatten().filter_map(|span| Some(&edition.figures[span.figure?]));
        let points = Vec::from_iter(figures.filter(|figure| figure.kind == FigureKind::Point));
        for spans in block.passages_mut() {
            *spans = Vec::from_iter(spans.drain(..).flat_map(|span| {
                let figure = span.figure.map(|index| &edition.figures[index]).filter(|it| it.kind != FigureKind::Point);
                let restated =
                    span.figure.and_then(|index| note.changes.get(&index)).filter(|it| it.state == State::Restated);
                let now = restated.map(|change| Span { bold: true, ..Span::plain(format!(" (now {})", change.text)) });
                [Some(span), figure.map(|figure| sources.refer(trace(figure))), now].into_iter().flatten()
            }));
        }
        block.spans.extend((!points.is_empty()).then(|| sources.refer(documents(&points))));
    }
    let watches = Vec::from_iter(edition.figures.iter().filter(|figure| figure.kind == FigureKind::Watch));
    blocks.extend((!watches.is_empty()).then(|| heading("We are watching for")));
    for watch in watches {
        let held = if watch.value.is_zero() { "" } else { " (already so when this was written)" };
        let spans = vec![Span::plain(format!("{}{held}", watch.text)), sources.refer(trace(watch))];
        blocks.push(Block { marker: "•".into(), depth: 1, ..Block::of(BlockKind::Item, spans) });
    }
    blocks.extend((!sources.0.is_empty()).then(|| heading("Sources")));
    blocks.extend(
        (1..)
            .zip(sources.0)
            .map(|(number, spans)| Block { marker: format!("{number}."), ..Block::of(BlockKind::Aside, spans) }),
    );
    blocks
}

#[derive(Default)]
struct Sources(Vec<Vec<Span>>);

impl Sources {
    fn refer(&mut self, entry: Vec<Span>) -> Span {
        let index = self.0.iter().position(|known| *known == entry).unwrap_or_else(|| {
            self.0.push(entry);
            self.0.len() - 1
        });
        Span { is_reference: true, ..Span::plain((index + 1).to_string()) }
    }
}

/// How the figure was worked out, and each source in its own words.
fn trace(figure: &Figure) -> Vec<Span> {
    let worked = calculation(figure).ok().filter(|formula| formula.as_call().is_none());
    let worked = worked.map(|formula| formula.with_calls(figure.inputs.iter().map(in_full)));
    let mut spans = vec![Span::plain(match (figure.kind, worked) {
        (FigureKind::Quotation, _) => "Quoted from ".into(),
        (FigureKind::Watch, Some(worked)) => format!("Whether {worked}. "),
        (_, Some(worked)) => format!("{} = {worked}. ", figure.text),
        (_, None) => format!("{}: ", figure.text),
    })];
    let mut listed: Vec<&Source> = Vec::new();
    for source in figure.sources() {
        if listed.len() < SOURCES_LISTED && !listed.contains(&source) {
            listed.push(source);
        }
    }
    for together in listed.chunk_by(|one, other| one.source == other.source) {
        let labels = Vec::from_iter(together.iter().map(|source| label(source))).join(" and ");
        spans.extend((figure.kind != FigureKind::Quotation).then(|| Span::plain(format!("{labels}, "))));
        spans.extend(document(together[0]));
    }
    spans.extend(figure.notes.iter().map(|note| Span::plain(format!("{note} "))));
    spans
}

/// In millions, since "$1.3 billion / $1.1 billion" would not give the figure that is printed.
fn in_full(input: &Input) -> String {
    let around = input.text.find(char::is_numeric).zip(input.text.rsplit_once("illion"));
    let Some((start, (_, unit))) = around else { return input.text.clone() };
    let millions = (input.value.abs() / Decimal::from(1_000_000)).round_dp(3).normalize();
    format!("{}{} million{unit}", &input.text[..start], grouped(millions, millions.scale()))
}

fn document(source: &Source) -> [Span; 2] {
    let filed = source.filed.map(|filed| format!(", filed {filed}")).unwrap_or_default();
    [Span { link: source.url.clone(), ..Span::plain(&source.source) }, Span::plain(filed + ". ")]
}

fn documents(figures: &[&Figure]) -> Vec<Span> {
    let mut listed = Vec::new();
    for document in figures.iter().flat_map(|figure| figure.sources()).map(document) {
        if !listed.contains(&document) {
            listed.push(document);
        }
    }
    [Span::plain("From ")].into_iter().chain(listed.into_iter().take(SOURCES_LISTED).flatten()).collect()
}

fn credits(byline: &Byline) -> String {
    let mut agents = byline
        .agents
        .iter()
        .map(|it| it.model.iter().fold(it.agent.to_string(), |agent, model| format!("{agent} ({model})")));
    let mut sentences = Vec::from_iter(match agents.next() {
        Some(agent) => Some(format!("Written by the AI agent {agent}.")),
        None => byline.person.as_ref().map(|person| format!("Written by {person}.")),
    });
    let members = Vec::from_iter(agents).join(", ");
    sentences.extend((!members.is_empty()).then(|| format!("It reviewed the work of {members}.")));
    sentences.extend(byline.approved_by.as_ref().map(|person| format!("Approved by {person}.")));
    sentences.push("Each figure was printed from its source, and none was typed.".into());
    sentences.join(" ")
}
