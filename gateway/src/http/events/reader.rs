//! One reader of the event stream. It pulls from the log at its own pace, so one that stalls holds no records.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc, time::Duration};

use deskhand_actors::LiveText;
use deskhand_events::{
    Cause, Id, Name, Position, Principal, Record, Refusal, StoredEvent, StreamId, Time, log::LogError, task::Task,
    workspace::TokenHash,
};
use serde::Serialize;
use serde_json::{json, value::RawValue};
use tokio::sync::{OwnedSemaphorePermit, broadcast, watch};

use super::{Sight, Types, end_of, is_in_subtree, public_data};
use crate::app::App;

const RECORDS_AT_ONCE: usize = 256;
/// These are read one by one, so the log does not bound their size together.
const PAST_RECORDS_AT_ONCE: usize = 32;
/// Keeps proxies from closing a quiet stream, and finds readers that have gone.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(super) struct Filter {
    pub project: Option<Name>,
    /// The task, and the root of its tree.
    pub task: Option<(Id, Id)>,
    pub types: Types,
}

pub(super) struct Reader {
    app: App,
    token: TokenHash,
    filter: Filter,
    /// Every event up to here has been sent or passed over.
    after: Position,
    /// While it has any, the records to read next. Those between them are of no interest.
    past: BTreeSet<u64>,
    /// Events go out once the views have them, so that a read which follows one shows it.
    applied: watch::Receiver<u64>,
    text: Option<broadcast::Receiver<Arc<LiveText>>>,
    _place: OwnedSemaphorePermit,
}

impl Reader {
    pub fn open(
        app: App,
        token: TokenHash,
        filter: Filter,
        after: Position,
        wants_text: bool,
    ) -> Result<Self, Refusal> {
        let (applied, text) = (app.node.views().progress(), wants_text.then(|| app.node.live_text().subscribe()));
        Ok(Self { _place: app.watch()?, app, token, filter, after, past: BTreeSet::new(), applied, text })
    }

    /// Finds a task's past in its own streams and its descendants', so that the rest of the log is never read.
    pub async fn look_up_past(&mut self, top: &StreamId) -> Result<(), Refusal> {
        // Taken first, so that the states name every child that has a record up to here.
        let applied = *self.applied.borrow();
        let (mut streams, unsent) = (vec![top.clone()], self.first_unsent()..=applied);
        if unsent.is_empty() {
            return Ok(());
        }
        while let Some(stream) = streams.pop() {
            let task = self.app.node.views().state::<Task>(&stream)?;
            streams.extend(task.children.all.keys().map(|child| StreamId::task(&top.project, *child)));
            if task.head.position > self.after {
                let records = self.app.node.log().read_stream(&stream, 0).await?;
                self.past.extend(records.iter().map(|record| record.sequence).filter(|at| unsent.contains(at)));
            }
        }
        // Reading it leaves the cursor where the search ended.
        self.past.insert(applied);
        Ok(())
    }

    /// The sequence of the record that holds the next event. A cursor can point into the middle of one.
    fn first_unsent(&self) -> u64 {
        Position(self.after.0 + 1).sequence().max(1)
    }

    /// The next bytes to send, or `None` if the stream is over.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Refusal> {
        let mut heartbeat = std::pin::pin!(tokio::time::sleep(HEARTBEAT));
        let mut chunk = Vec::new();
        while chunk.is_empty() {
            let after = self.after;
            let mut pieces = Vec::new();
            tokio::select! {
                biased;
                () = self.app.stopping.cancelled() => return Ok(None),
                () = &mut heartbeat => chunk.extend(b": still here\n\n"),
                Some(piece) = next_piece(&mut self.text) => pieces.push(piece),
                applied = self.applied.wait_for(|applied| end_of(*applied) > after) => {
                    if applied.is_err() {
                        return Ok(None);
                    }
                }
            }
            // Both sources are served each time round, so that neither can starve the other.
            let applied = *self.applied.borrow();
            pieces.extend(std::iter::from_fn(|| self.text.as_mut()?.try_recv().ok()).take(RECORDS_AT_ONCE));
            let records = self.read(applied).await?;
            let Some(mut sight) = Sight::now(&self.app, &self.token)? else { return Ok(None) };
            for piece in pieces {
                let stream = StreamId::task(&piece.session.project, piece.task);
                if self.filter.passes(&self.app, &stream, Some(piece.root))? && sight.covers(&stream)? {
                    write_text(&mut chunk, &piece);
                }
            }
            for record in records.iter().filter(|record| self.filter.types.may_be_in(record)) {
                let header = &record.header;
                if self.filter.passes(&self.app, &header.stream, header.origin.correlation)?
                    && sight.covers(&header.stream)?
                {
                    write_events(&mut chunk, record, after, &self.filter.types)?;
                }
            }
            tokio::task::yield_now().await;
        }
        Ok(Some(chunk))
    }

    async fn read(&mut self, applied: u64) -> Result<Vec<Arc<Record>>, LogError> {
        if end_of(applied) <= self.after {
            return Ok(Vec::new());
        }
        let (log, mut records) = (self.app.node.log(), Vec::new());
        if self.past.is_empty() {
            records = log.read_all(self.first_unsent() - 1, RECORDS_AT_ONCE).await?;
        }
        for sequence in std::iter::from_fn(|| self.past.pop_first()).take(PAST_RECORDS_AT_ONCE) {
            records.extend(log.read_all(sequence - 1, 1).await?);
        }
        records.retain(|record| record.sequence <= applied);
        self.after = end_of(records.last().map_or(applied, |record| record.sequence));
        Ok(records)
    }
}

/// A reader that falls behind loses pieces, and still gets each whole reply from the log.
async fn next_piece(text: &mut Option<broadcast::Receiver<Arc<LiveText>>>) -> Option<Arc<LiveText>> {
    text.as_mut()?.recv().await.ok()
}

impl Filter {
    fn passes(&self, app: &App, stream: &StreamId, correlation: Option<Id>) -> Result<bool, Refusal> {
        if self.project.as_ref().is_some_and(|project| *project != stream.project) {
            return Ok(false);
        }
        let Some((task, root)) = self.task else { return Ok(true) };
        Ok(correlation == Some(root) && is_in_subtree(app, stream, task)?)
    }
}

#[derive(Serialize)]
struct Envelope<'a> {
    position: Position,
    #[serde(rename = "type")]
    kind: &'a str,
    version: u32,
    stream: &'a StreamId,
    revision: u64,
    at: Time,
    by: &'a Principal,
    cause: &'a Option<Cause>,
    correlation: Option<Id>,
    data: Option<Cow<'a, RawValue>>,
}

fn write_text(chunk: &mut Vec<u8>, piece: &LiveText) {
    let LiveText { session, task, root, call, text } = piece;
    let data = json!({ "type": "text", "session": session, "task": task, "root": root, "call": call, "text": text });
    chunk.extend(format!("event: text\ndata: {data}\n\n").as_bytes());
}

fn write_events(chunk: &mut Vec<u8>, record: &Record, after: Position, types: &Types) -> Result<(), LogError> {
    let header = &record.header;
    for (index, event) in record.events::<StoredEvent>()?.iter().enumerate() {
        let position = record.position(index);
        if position <= after || !types.include(event.kind) {
            continue;
        }
        let envelope = Envelope {
            position,
            kind: event.kind,
            version: event.version,
            stream: &header.stream,
            revision: header.revision + index as u64,
            at: header.at,
            by: &header.origin.by,
            cause: &header.origin.cause,
            correlation: header.origin.correlation,
            data: public_data(&header.stream, event),
        };
        chunk.extend(format!("id: {position}\ndata: ").as_bytes());
        serde_json::to_writer(&mut *chunk, &envelope).map_err(|error| LogError::Damaged(error.to_string()))?;
        chunk.extend(b"\n\n");
    }
    Ok(())
}
