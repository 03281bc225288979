//! Evaluates notes again as of now, and records what has changed.

use deskhand_events::{
    Code, Id, Origin, Refusal,
    note::{Command, Note},
};
use deskhand_notes::Checker;
use deskhand_research::sources::Viewpoint;
use futures_util::{StreamExt, stream};

use super::Press;

/// They share one reading of their sources.
const NOTES_AT_ONCE: usize = 1000;
const RECORDS_AT_ONCE: usize = 256;

pub async fn notes(press: &Press, view: Viewpoint, ids: &[Id]) -> Result<(), Refusal> {
    for ids in ids.chunks(NOTES_AT_ONCE) {
        let mut overtaken = check_once(press, &view, ids.to_vec()).await?;
        while !overtaken.is_empty() {
            press.node.views().caught_up().await?;
            overtaken = check_once(press, &view, overtaken).await?;
        }
    }
    Ok(())
}

/// Gives the notes that changed meanwhile. Either reading may be the later one, so those need another.
async fn check_once(press: &Press, view: &Viewpoint, ids: Vec<Id>) -> Result<Vec<Id>, Refusal> {
    let (node, project) = (press.node.clone(), view.project.clone());
    let commands = press.figures.evaluate(view.clone(), move |evaluator| {
        // One that cannot be read must not keep the others from being checked.
        let read = |id: Id| Some((id, node.views().state::<Note>(&Note::stream(&project, id)).ok()?));
        let (notes, as_of) = (Vec::from_iter(ids.into_iter().filter_map(read)), evaluator.as_of);
        let mut checker = Checker::new(evaluator);
        Vec::from_iter(notes.into_iter().filter_map(|(id, note)| {
            let findings = checker.findings(&note.latest.as_ref()?.edition);
            note.checked(as_of, &findings, node.clock().now())?;
            Some((id, Command::Check { after: note.head.revision, as_of, findings }))
        }))
    });
    let records = stream::iter(commands.await?).map(|(id, command)| {
        let (press, project) = (press.clone(), view.project.clone());
        async move { press.send(&project, id, command, Origin::default()).await.err().map(|refusal| (id, refusal)) }
    });
    let refusals: Vec<_> = records.buffer_unordered(RECORDS_AT_ONCE).collect().await;
    let mut overtaken = Vec::new();
    for (id, refusal) in refusals.into_iter().flatten() {
        if refusal.code == Code::StaleRevision {
            overtaken.push(id);
        } else if refusal.will_pass() {
            return Err(refusal);
        }
    }
    Ok(overtaken)
}
