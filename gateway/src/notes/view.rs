//! A note as the API gives it.

use deskhand_client::api::notes::{NoteFault, NoteFigure, NoteView};
use deskhand_events::{
    Id, Refusal,
    note::{Byline, Change, Edition, Figure, Note, Subject},
};
use deskhand_notes::{
    Proof,
    layout::{self, Block},
    page::Page,
    text,
};
use serde::Serialize;
use utoipa::ToSchema;

use super::filings::Unreached;

/// A note with all that is needed to show it, or to write its next version.
#[derive(Serialize, ToSchema)]
pub struct WholeNote {
    #[serde(flatten)]
    note: NoteView,
    /// As they were typed, with their formulas.
    written_title: String,
    body: String,
    layout: Vec<Block>,
}

#[derive(Serialize, ToSchema)]
pub struct NotePreview {
    title: String,
    text: String,
    figures: Vec<NoteFigure>,
    layout: Vec<Block>,
    /// As plain text, with its sources.
    page: String,
    /// It can be published once there are none.
    faults: Vec<NoteFault>,
}

pub fn whole(id: Id, note: &Note, latest_version: u32, unreached: &Unreached) -> Result<WholeNote, Refusal> {
    let edition = &note.published(id)?.edition;
    let (written_title, body) = (edition.written_title.text.clone(), edition.body.text.clone());
    let mut view = NoteView { latest_version, ..listed(id, note, unreached)? };
    view.figures = figures(note, edition, true);
    view.followed_until.take_if(|_| latest_version != note.version);
    Ok(WholeNote { note: view, written_title, body, layout: layout::of(edition) })
}

pub fn listed(id: Id, note: &Note, unreached: &Unreached) -> Result<NoteView, Refusal> {
    let latest = note.published(id)?;
    let (edition, Byline { person, task, automation, agents, approved_by, cost, .. }) =
        (&latest.edition, latest.byline.clone());
    let followed = edition.subjects().into_iter().filter(|_| note.followed_until().is_some());
    let mut outages = followed
        .filter_map(|subject| if let Subject::Filings(ticker) = subject { unreached.get(ticker) } else { None });
    let (mut agents, first_unchecked) = (agents.into_iter(), note.unchecked.values().next());
    let publisher = agents.next();
    Ok(NoteView {
        id,
        version: note.version,
        latest_version: note.version,
        state: note.state(),
        title: edition.title.clone(),
        text: edition.text.clone(),
        figures: figures(note, edition, false),
        tickers: edition.tickers(),
        as_of: edition.as_of,
        backdated: edition.is_backdated,
        published_at: note.published_at,
        unchecked: first_unchecked.or_else(|| outages.next()).cloned(),
        followed_until: note.followed_until(),
        withdrawal: note.withdrawal.clone(),
        person,
        task,
        automation,
        model: publisher.as_ref().and_then(|it| it.model.clone()),
        agent: publisher.map(|it| it.agent),
        reviewed: agents.collect(),
        approved_by,
        cost: cost.as_f64(),
        passage: None,
    })
}

pub fn preview(Proof { edition, faults }: Proof) -> NotePreview {
    NotePreview {
        figures: figures(&Note::default(), &edition, true),
        layout: layout::of(&edition),
        page: text::plain(&Page::of_draft(&edition)),
        faults: faults.into_iter().map(|fault| NoteFault { line: fault.line, text: fault.text }).collect(),
        title: edition.title,
        text: edition.text,
    }
}

fn figures(note: &Note, edition: &Edition, with_inputs: bool) -> Vec<NoteFigure> {
    let inputs = |inputs: &Vec<_>| if with_inputs { inputs.clone() } else { Vec::new() };
    let view = |(index, figure): (usize, &Figure)| {
        let change = note.changes.get(&index).map(|change| Change { inputs: inputs(&change.inputs), ..change.clone() });
        NoteFigure {
            kind: figure.kind,
            formula: figure.formula.clone(),
            value: figure.value,
            unit: figure.unit.clone(),
            text: figure.text.clone(),
            now: change.as_ref().map(|change| change.value),
            change,
            unchecked: note.unchecked.get(&index).cloned(),
            inputs: inputs(&figure.inputs),
            notes: figure.notes.clone(),
        }
    };
    edition.figures.iter().enumerate().map(view).collect()
}
