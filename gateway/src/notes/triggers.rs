//! Tells `note_changed` triggers of the notes that meet them.

use std::collections::BTreeSet;

use deskhand_events::{
    CommandId, Id, Name, Origin, Record, Refusal, StreamId,
    automation::{Automation, Command, NoteNews, Source, Trigger},
    market::Ticker,
    note::{Note, State},
    project::Project,
};
use deskhand_projections::automation;

use super::Press;

/// Those that the trigger follows now, unless it follows everything.
pub fn tickers(press: &Press, project: &Name, trigger: &Trigger) -> Result<Option<BTreeSet<Ticker>>, Refusal> {
    let Some(name) = &trigger.watchlist else { return Ok(trigger.ticker.map(|ticker| [ticker].into())) };
    let project = press.node.views().state::<Project>(&StreamId::project(project))?;
    Ok(Some(project.watchlists.get(name).into_iter().flatten().filter_map(|ticker| ticker.parse().ok()).collect()))
}

/// It is safe to repeat.
pub async fn tell(press: &Press, record: &Record, state: State) -> Result<(), Refusal> {
    let (views, header) = (press.node.views(), &record.header);
    let mut triggers = views.read(|db| automation::triggers(db, Source::NoteChanged)).await?;
    triggers.retain(|(stream, trigger)| stream.project == header.stream.project && trigger.condition.takes_note(state));
    for (stream, trigger) in triggers {
        let (note, id) = (views.state::<Note>(&header.stream)?, header.stream.key.parse::<Id>().unwrap_or_default());
        // What a replay published is bound to be overtaken.
        let Some(latest) = note.latest.as_ref().filter(|latest| !latest.byline.is_replay) else { return Ok(()) };
        let followed = tickers(press, &stream.project, &trigger)?;
        let ticker = latest
            .edition
            .tickers()
            .into_iter()
            .find(|it| followed.as_ref().is_none_or(|followed| followed.contains(it)));
        if ticker.is_some() || followed.is_none() {
            let news = NoteNews { note: id, title: latest.edition.title.clone(), state, ticker, at: header.at };
            let once = Origin::default().once(CommandId::derive(format_args!("{}/{}", header.stream, header.revision)));
            if let Some(refusal) =
                Refusal::lasting(press.node.send::<Automation>(&stream, Command::Hear(news.into()), once).await)?
            {
                tracing::warn!("{stream} was not told of note {id}: {refusal}");
            }
        }
    }
    Ok(())
}
