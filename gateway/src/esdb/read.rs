//! One read or subscription. It pulls from the log at the reader's pace, so a slow reader holds only a cursor.

use std::{ops::RangeInclusive, sync::Arc};

use deskhand_events::{Id, Position, Record, Refusal, RefusalKind, workspace::TokenHash};
use deskhand_log::{Follower, LogError};
use tokio::sync::mpsc;
use tonic::{Code, Status};

use super::{
    filter::Filter,
    translate::{self, Named},
    wire::{AllStreams, Confirmation, Content, LogPosition, OneStream, Options, ReadResponse, StreamNotFound},
};
use crate::access::{Desk, Sight};

const RECORDS_AT_ONCE: u64 = 256;
/// How clients write "the end" as a position or a revision.
const END: u64 = u64::MAX;

pub struct Reading {
    desk: Desk,
    token: TokenHash,
    options: Options,
    filter: Option<Filter>,
    /// How many more events the reader wants.
    wanted: u64,
    sender: mpsc::Sender<Result<ReadResponse, Status>>,
}

/// Which events of a record to send.
enum Range {
    Positions(RangeInclusive<u64>),
    Revisions(RangeInclusive<u64>),
}

impl Reading {
    pub async fn new(
        desk: Desk,
        secret: &str,
        mut options: Options,
        sender: mpsc::Sender<Result<ReadResponse, Status>>,
    ) -> Result<Self, Status> {
        desk.authenticate(secret).await.map_err(status)?.ok_or_else(unknown_token)?;
        if options.subscription.is_some() && options.backwards {
            return Err(Status::invalid_argument("A subscription can only go forwards."));
        }
        // What another node acknowledged a moment ago belongs in this read too.
        desk.node.views().caught_up().await.map_err(status)?;
        let filter = options.filter.take().map(Filter::new).transpose()?;
        let wanted = if options.subscription.is_some() { u64::MAX } else { options.count };
        Ok(Self { desk, token: TokenHash::of(secret), options, filter, wanted, sender })
    }

    pub async fn run(mut self) -> Result<(), Status> {
        // Only records that the views have applied are sent, as the reader's rights are judged by those views.
        let applied = *self.desk.node.views().progress().borrow();
        match (self.options.stream.take(), self.options.all.take(), self.options.subscription) {
            (Some(one), None, None) => self.read_stream(one).await,
            (Some(one), None, Some(())) => self.follow_stream(one, applied).await,
            (None, Some(all), None) if self.options.backwards => self.read_all_backwards(all, applied).await,
            (None, Some(all), None) => self.read_all(all, applied).await,
            (None, Some(all), Some(())) => self.follow_all(all, applied).await,
            _ => Err(Status::invalid_argument("Name either one stream or all of them.")),
        }
    }

    /// Includes the revision given, in either direction.
    async fn read_stream(&mut self, one: OneStream) -> Result<(), Status> {
        let from = one.revision.unwrap_or(if one.end.is_some() { END } else { 0 });
        // From the start, to tell a missing stream from one that has nothing past `from`.
        let mut records = self.records_of(&one.stream.name).await?;
        if !records.first().map_or(Ok(false), |first| self.sight()?.covers(&first.header.stream).map_err(status))? {
            return self.send(Content::StreamNotFound(StreamNotFound { stream: one.stream })).await;
        }
        if self.options.backwards {
            records.reverse();
        }
        self.send_events(&records, Range::Revisions(if self.options.backwards { 0..=from } else { from..=END })).await
    }

    /// Starts after the revision given. The stream need not exist yet.
    async fn follow_stream(&mut self, one: OneStream, sequence: u64) -> Result<(), Status> {
        let name = &one.stream.name;
        if translate::parse_name(name).is_none() {
            return Err(Status::invalid_argument("No stream can have this name. Use one such as task-ID, or $all."));
        }
        let mut records = self.records_of(name).await?;
        let next_after = |records: &[Arc<Record>]| records.last().map_or(0, |last| last.head().revision);
        let mut next = match one.revision {
            Some(revision) if revision != END => revision + 1,
            None if one.end.is_none() => 0,
            _ => next_after(&records),
        };
        self.check_access(&records)?;
        self.confirm().await?;
        self.send_events(&records, Range::Revisions(next..=END)).await?;
        self.send(Content::CaughtUp(())).await?;
        let mut follower = self.follow(sequence);
        loop {
            // The whole log is followed from before the stream was read, and revisions weed out the overlap.
            next = next.max(next_after(&records));
            records = follower.next().await.map_err(status)?;
            records.retain(|record| translate::stream_name(&record.header.stream) == *name);
            self.check_access(&records)?;
            self.send_events(&records, Range::Revisions(next..=END)).await?;
        }
    }

    /// Includes the position given.
    async fn read_all(&mut self, all: AllStreams, applied: u64) -> Result<(), Status> {
        let from = self.start(all, applied).await?;
        let mut follower = self.follow(from.sequence().saturating_sub(1));
        while follower.reached() < applied && self.wanted > 0 {
            let records = follower.read_up_to(applied).await.map_err(status)?;
            self.send_events(&records, Range::Positions(from.0..=END)).await?;
        }
        Ok(())
    }

    /// Starts before the position given.
    async fn read_all_backwards(&mut self, all: AllStreams, applied: u64) -> Result<(), Status> {
        let is_from_end = is_end(&all);
        let from = self.start(all, applied).await?;
        let range = 0..=if is_from_end { END } else { from.0.saturating_sub(1) };
        let (first, mut top) = (self.desk.node.log().epoch_start(), from.sequence().min(applied));
        while top > first && self.wanted > 0 {
            let bottom = top.saturating_sub(RECORDS_AT_ONCE).max(first);
            let (mut records, mut follower) = (Vec::new(), self.follow(bottom));
            while follower.reached() < top {
                records.extend(follower.read_up_to(top).await.map_err(status)?);
            }
            records.reverse();
            self.send_events(&records, Range::Positions(range.clone())).await?;
            top = bottom;
        }
        Ok(())
    }

    /// Starts after the position given.
    async fn follow_all(&mut self, all: AllStreams, applied: u64) -> Result<(), Status> {
        let after = self.start(all, applied).await?;
        let mut follower = self.follow(after.sequence().saturating_sub(1));
        self.confirm().await?;
        let mut is_live = false;
        loop {
            if follower.reached() >= applied && !std::mem::replace(&mut is_live, true) {
                self.send(Content::CaughtUp(())).await?;
            }
            follower.ready().await.map_err(status)?;
            let records = follower.read_up_to(if is_live { END } else { applied }).await.map_err(status)?;
            self.send_events(&records, Range::Positions(after.0 + 1..=END)).await?;
            if self.filter.is_some() {
                let commit = Position::end_of(follower.reached()).0;
                self.send(Content::Checkpoint(LogPosition { commit, prepare: commit })).await?;
            }
        }
    }

    async fn start(&self, all: AllStreams, applied: u64) -> Result<Position, Status> {
        match all.position.map_or(0, |position| position.commit) {
            _ if is_end(&all) => Ok(Position::end_of(applied)),
            0 => Ok(Position(0)),
            given => self.desk.check_position(Position(given)).await.map_err(status),
        }
    }

    async fn records_of(&self, name: &str) -> Result<Vec<Arc<Record>>, Status> {
        let stream = match translate::parse_name(name) {
            Some(Named::Task(task)) => self.desk.node.views().task_stream(task).map_err(status)?,
            Some(Named::Stream(stream)) => Some(stream),
            None => None,
        };
        let Some(stream) = stream else { return Ok(Vec::new()) };
        self.desk.node.log().read_stream(&stream, 0).await.map_err(status)
    }

    fn follow(&self, after: u64) -> Follower {
        self.desk.node.views().follow(after.max(self.desk.node.log().epoch_start()))
    }

    fn sight(&self) -> Result<Sight<'_>, Status> {
        Sight::now(&self.desk, &self.token).map_err(status)?.ok_or_else(unknown_token)
    }

    /// A subscription to one stream ends rather than leave a gap in it.
    fn check_access(&self, records: &[Arc<Record>]) -> Result<(), Status> {
        match records.first() {
            Some(record) if !self.sight()?.covers(&record.header.stream).map_err(status)? => {
                Err(Status::permission_denied("This token may not read this stream."))
            }
            _ => Ok(()),
        }
    }

    /// `records` come in the order of reading.
    async fn send_events(&mut self, records: &[Arc<Record>], range: Range) -> Result<(), Status> {
        let mut wanted = self.wanted;
        let mut sight = self.sight()?;
        for record in records {
            if wanted == 0 || !sight.covers(&record.header.stream).map_err(status)? {
                continue;
            }
            let events = record.stored_events().map_err(LogError::from).map_err(status)?;
            let mut events: Vec<_> = events.into_iter().enumerate().collect();
            if self.options.backwards {
                events.reverse();
            }
            for (index, event) in events {
                let is_in_range = match &range {
                    Range::Positions(positions) => positions.contains(&record.position(index).0),
                    Range::Revisions(revisions) => revisions.contains(&translate::revision(record, index)),
                };
                let passes = |filter: &Filter| filter.passes(&record.header.stream, event.kind);
                if wanted > 0 && is_in_range && self.filter.as_ref().map_or(Ok(true), passes)? {
                    wanted -= 1;
                    let event = translate::event(record, index, &event, self.options.uuid.structured.is_some());
                    self.send(Content::Event(Box::new(event))).await?;
                }
            }
        }
        self.wanted = wanted;
        Ok(())
    }

    async fn confirm(&self) -> Result<(), Status> {
        self.send(Content::Confirmation(Confirmation { subscription_id: Id::fresh().to_string() })).await
    }

    async fn send(&self, content: Content) -> Result<(), Status> {
        let sent = self.sender.send(Ok(ReadResponse { content: Some(content) })).await;
        sent.map_err(|_| Status::cancelled("The reader has gone."))
    }
}

fn is_end(all: &AllStreams) -> bool {
    all.end.is_some() || all.position.is_some_and(|position| position.commit == END)
}

fn unknown_token() -> Status {
    Status::unauthenticated("The password is not a live token. Ask for a new one.")
}

pub fn status(error: impl Into<Refusal>) -> Status {
    let refusal = error.into();
    let code = match refusal.kind {
        RefusalKind::Invalid => Code::InvalidArgument,
        RefusalKind::Forbidden => Code::PermissionDenied,
        RefusalKind::NotFound => Code::NotFound,
        RefusalKind::Conflict => Code::OutOfRange,
        RefusalKind::TooLarge | RefusalKind::TooMany => Code::ResourceExhausted,
        RefusalKind::Changed => Code::FailedPrecondition,
        RefusalKind::Unavailable => Code::Unavailable,
    };
    Status::new(code, refusal.detail)
}
