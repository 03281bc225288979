//! Evaluates notes again as of now, and records what has changed.

use deskhand_events::{
    Id, Origin, Refusal,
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
        let (node, project, ids) = (press.node.clone(), view.project.clone(), ids.to_vec());
        let commands = press.figures.evaluate(view.clone(), move |evaluator| {
            let as_of = evaluator.as_of;
            let mut checker = Checker::new(evaluator);
            let check = |id: Id| {
                // One that cannot be read must not keep the others from being checked.
                let note = node.views().state::<Note>(&Note::stream(&project, id)).ok()?;
                let (version, findings) = (note.version, checker.findings(&note.latest.as_ref()?.edition));
                note.checked(version, as_of, &findings, node.clock().now())?;
                Some((id, Command::Check { version, as_of, findings }))
            };
            Vec::from_iter(ids.into_iter().filter_map(check))
        });
        let records = stream::iter(commands.await?).map(|(id, command)| {
            let (press, project) = (press.clone(), view.project.clone());
            async move { press.send(&project, id, command, Origin::default()).await.err() }
        });
        let refusals: Vec<_> = records.buffer_unordered(RECORDS_AT_ONCE).collect().await;
        refusals.into_iter().flatten().find(Refusal::will_pass).map_or(Ok(()), Err)?;
    }
    Ok(())
}
