//! One reader of the event stream. It pulls from the log at its own pace, so one that stalls holds no records.

use std::{borrow::Cow, sync::Arc, time::Duration};

use deskhand_actors::LiveText;
use deskhand_events::{Cause, Id, Name, Position, Principal, Record, Refusal, StreamId, Time, workspace::TokenHash};
use deskhand_log::{Follower, LogError};
use serde::Serialize;
use serde_json::{json, value::RawValue};
use tokio::sync::{OwnedSemaphorePermit, broadcast};

use super::{Types, past::Past};
use crate::access::{Desk, Sight, is_in_subtree, public_data};

const PIECES_AT_ONCE: usize = 256;
/// Keeps proxies from closing a quiet stream, and finds readers that have gone.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(super) struct Filter {
    pub project: Option<Name>,
    /// The task, and the root of its tree.
    pub task: Option<(Id, Id)>,
    pub types: Types,
}

pub(super) struct Reader {
    desk: Desk,
    token: TokenHash,
    filter: Filter,
    /// Where the reader asked to start, which can be in the middle of a record.
    after: Position,
    follower: Follower,
    /// While it has any, the records to read next. Those between them are of no interest.
    past: Option<Past>,
    text: Option<broadcast::Receiver<Arc<LiveText>>>,
    _place: OwnedSemaphorePermit,
}

impl Reader {
    pub fn open(
        desk: Desk,
        token: TokenHash,
        filter: Filter,
        after: Position,
        wants_text: bool,
    ) -> Result<Self, Refusal> {
        let follower = desk.node.views().follow(Position(after.0 + 1).sequence().saturating_sub(1));
        let text = wants_text.then(|| desk.node.live_text().subscribe());
        Ok(Self { _place: desk.watch()?, desk, token, filter, after, follower, past: None, text })
    }

    pub async fn look_up_past(&mut self, top: &StreamId) -> Result<(), Refusal> {
        self.past = Some(Past::of(self.desk.node.views(), top, self.follower.reached() + 1).await?);
        Ok(())
    }

    /// The next bytes to send, or `None` if the stream is over.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Refusal> {
        let mut heartbeat = std::pin::pin!(tokio::time::sleep(HEARTBEAT));
        let mut chunk = Vec::new();
        while chunk.is_empty() {
            let mut pieces = Vec::new();
            tokio::select! {
                            biased;
                            () = self.desk.stopping.cancelled() => return Ok(None),
                            () = &mut heartbeat => chunk.extend(b": still here\n\n"),
                            Some(piece) = next_piece(&mut self.text) => pieces.push(piece),
                            ready = self.follower.ready() => {
             if ready.is_err() {
             return Ok(None);
            }
            }
                        }
            // Both sources are served each time round, so that neither can starve the other.
            pieces.extend(std::iter::from_fn(|| self.text.as_mut()?.try_recv().ok()).take(PIECES_AT_ONCE));
            let records = self.read().await?;
            let Some(mut sight) = Sight::now(&self.desk, &self.token)? else { return Ok(None) };
            // Nothing more can come, and a stream that only fell silent would look like a quiet project.
            if let Some(project) = self.filter.project.as_ref().filter(|_| self.filter.task.is_none())
                && !sight.is_member(project)?
            {
                return Ok(None);
            }
            for piece in pieces {
                let stream = StreamId::task(&piece.session.project, piece.task);
                if self.filter.passes(&self.desk, &stream, Some(piece.root))? && sight.covers(&stream)? {
                    write_text(&mut chunk, &piece);
                }
            }
            for record in records.iter().filter(|record| self.filter.types.may_be_in(record)) {
                let header = &record.header;
                if self.filter.passes(&self.desk, &header.stream, header.origin.correlation)?
                    && sight.covers(&header.stream)?
                {
                    write_events(&mut chunk, record, self.after, &self.filter.types)?;
                }
            }
        }
        Ok(Some(chunk))
    }

    async fn read(&mut self) -> Result<Vec<Arc<Record>>, Refusal> {
        let wanted = match &mut self.past {
            Some(past) => past.next().await?,
            None => None,
        };
        if let Some(sequence) = wanted {
            self.follower.seek(sequence - 1);
            return self.follower.read_one().await;
        }
        self.follower.read_up_to(u64::MAX).await
    }
}

/// A reader that falls behind loses pieces, and still gets each whole reply from the log.
async fn next_piece(text: &mut Option<broadcast::Receiver<Arc<LiveText>>>) -> Option<Arc<LiveText>> {
    text.as_mut()?.recv().await.ok()
}

impl Filter {
    fn passes(&self, desk: &Desk, stream: &StreamId, correlation: Option<Id>) -> Result<bool, Refusal> {
        if self.project.as_ref().is_some_and(|project| *project != stream.project) {
            return Ok(false);
        }
        let Some((task, root)) = self.task else { return Ok(true) };
        Ok(correlation == Some(root) && is_in_subtree(desk, stream, task)?)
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
    let data = json!(piece);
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
