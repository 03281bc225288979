//! One reader of the event stream. It pulls from the log at its own pace, so one that stalls holds no records.

use std::{borrow::Cow, sync::Arc, time::Duration};

use deskhand_actors::LiveText;
use deskhand_events::{Cause, Id, Name, Position, Principal, Record, Refusal, StreamId, Time, workspace::TokenHash};
use deskhand_log::LogError;
use serde::Serialize;
use serde_json::{json, value::RawValue};
use tokio::sync::{OwnedSemaphorePermit, broadcast, watch};

use super::{Sight, Types, end_of, is_in_subtree, past::Past, public_data};
use crate::app::App;

const RECORDS_AT_ONCE: usize = 256;
/// A batch ends with the record that takes it to this size. A reader that stalls holds the events of one batch.
const BATCH_BYTES: usize = 32 << 10;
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
    past: Option<Past>,
    /// About how many records fill a batch, so that few are read only to be read again.
    batch_records: usize,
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
        Ok(Self { _place: app.watch()?, app, token, filter, after, past: None, batch_records: 1, applied, text })
    }

    pub async fn look_up_past(&mut self, top: &StreamId) -> Result<(), Refusal> {
        self.past = Some(Past::of(self.app.node.views(), top, self.first_unsent()).await?);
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

    async fn read(&mut self, applied: u64) -> Result<Vec<Arc<Record>>, Refusal> {
        if end_of(applied) <= self.after {
            return Ok(Vec::new());
        }
        let mut records = self.read_past().await?;
        if records.is_empty() {
            records = self.read_on().await?;
        }
        records.retain(|record| record.sequence <= applied);
        self.after = end_of(records.last().map_or(applied, |record| record.sequence));
        Ok(records)
    }

    async fn read_past(&mut self) -> Result<Vec<Arc<Record>>, Refusal> {
        let (mut records, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(past) = &mut self.past
            && let Some(sequence) = past.next().await?
        {
            let record = self.app.node.log().read_all(sequence - 1, 1).await?.pop();
            bytes += record.as_ref().map_or(0, |record| record.bytes().len());
            records.extend(record);
        }
        Ok(records)
    }

    async fn read_on(&mut self) -> Result<Vec<Arc<Record>>, LogError> {
        let mut records = self.app.node.log().read_all(self.first_unsent() - 1, self.batch_records).await?;
        let mut bytes = 0;
        let last = records.iter().position(|record| {
            bytes += record.bytes().len();
            bytes >= BATCH_BYTES
        });
        self.batch_records = last.map_or(2 * self.batch_records, |last| last + 1).min(RECORDS_AT_ONCE);
        records.truncate(self.batch_records);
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
    for (index, event) in record.stored_events()?.iter().enumerate() {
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
