//! What a task said and did, in order, read from its own stream.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use deskhand_events::{
    BlobId, Id, Name, Position, Record, StreamId,
    task::{
        CallOutcome, CallPurpose, Card, CardDecision, Event, Notification, Outcome, PauseReason, Settlement,
        ToolStatus, Verdict,
    },
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Slice, ViewError, Views, sessions::Speaker};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TimelineEntry {
    /// Pass it as `at` to get the bar of this moment.
    pub position: Position,
    pub at: DateTime<Utc>,
    /// Pass it as `cursor` to read on from this entry, itself included. Entries of one event share it.
    #[serde(default)]
    pub cursor: String,
    /// The person whose command caused it, if one did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
    #[serde(flatten)]
    pub what: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    Started {
        goal: String,
        budget: Option<u64>,
    },
    Edited {
        goal: Option<String>,
        budget: Option<u64>,
    },
    BudgetAdded {
        credits: u64,
    },
    Note {
        id: Id,
        #[serde(flatten)]
        from: Speaker,
        text: String,
    },
    /// No model will read that note.
    NoteWithdrawn {
        note: Id,
    },
    /// One attempt at a model call. The tool calls that it asked for follow it.
    ModelCall {
        agent: Name,
        model: Name,
        /// The provider's own name for it.
        provider_model: Option<String>,
        purpose: CallPurpose,
        text: String,
        /// Why there was no reply, or no whole one.
        error: Option<String>,
        credits: f64,
        estimated: bool,
        duration_ms: u64,
    },
    ToolCall {
        id: String,
        tool: String,
        /// A string if the model did not write JSON.
        arguments: Value,
        /// Absent until the call has ended.
        status: Option<ToolStatus>,
        result: Option<String>,
        /// All of a result that the model got only part of.
        whole: Option<BlobId>,
        files: Vec<String>,
        /// Where the call ended.
        ended: Option<Position>,
    },
    Card {
        card: Box<Card>,
    },
    CardAnswered {
        card: Id,
        decision: CardDecision,
        reason: Option<String>,
    },
    CardWithdrawn {
        card: Id,
    },
    Brief {
        task: Id,
        agent: Name,
        text: String,
    },
    Report {
        task: Id,
        agent: Name,
        outcome: Outcome,
        text: String,
    },
    Verdict {
        task: Id,
        agent: Name,
        verdict: Verdict,
        feedback: Option<String>,
    },
    Notification {
        notification: Box<Notification>,
    },
    /// Why a turn was cut short.
    Notice {
        text: String,
    },
    /// Older steps were replaced by this in the model's context.
    Summarised {
        summary: String,
    },
    /// Pause was pressed. The step in flight finishes first.
    Pausing,
    Paused {
        reason: PauseReason,
        detail: String,
    },
    Resumed,
    Ended {
        outcome: Outcome,
        summary: String,
    },
    Cleared,
}

impl Views {
    /// Oldest first. An event's entries stay on one page, which can so hold a few more than `limit`.
    pub async fn timeline(
        &self,
        task: &StreamId,
        cursor: Option<u64>,
        limit: usize,
    ) -> Result<Slice<TimelineEntry>, ViewError> {
        let after = cursor.unwrap_or(0);
        let mut page = Page { limit, ..Page::default() };
        let mut pages = self.pages(task, after);
        while !page.is_complete()
            && let Some(records) = pages.next().await?
        {
            for record in records {
                let events = record.revisions()?.enumerate();
                for (index, (revision, event)) in events.filter(|(_, (revision, _))| *revision > after) {
                    page.take(&record, index, revision, event);
                }
                if page.is_complete() {
                    break;
                }
            }
        }
        Ok(Slice { items: page.entries, next: page.has_more.then_some(page.last_revision) })
    }
}

#[derive(Default)]
struct Page {
    limit: usize,
    entries: Vec<TimelineEntry>,
    last_revision: u64,
    has_more: bool,
    /// The entry of each tool call that has no result yet, which may come after the page's end.
    open_calls: HashMap<String, usize>,
}

impl Page {
    fn is_complete(&self) -> bool {
        self.has_more && self.open_calls.is_empty()
    }

    fn take(&mut self, record: &Record, index: usize, revision: u64, event: Event) {
        if let Event::ToolFinished(outcome) = event {
            let entry = self.open_calls.remove(&outcome.result.call_id).map(|at| &mut self.entries[at].what);
            if let Some(Happening::ToolCall { status, result, whole, files, ended, .. }) = entry {
                *files = outcome.files.into_iter().map(|change| change.path).collect();
                *ended = Some(record.position(index));
                (*status, *result, *whole) = (Some(outcome.status), Some(outcome.result.text), outcome.whole);
            }
            return;
        }
        let happenings = happenings(event);
        self.has_more |= self.entries.len() >= self.limit && !happenings.is_empty();
        if self.has_more {
            return;
        }
        self.last_revision = revision;
        for what in happenings {
            if let Happening::ToolCall { id, .. } = &what {
                self.open_calls.insert(id.clone(), self.entries.len());
            }
            let (at, by) = (record.header.at, record.header.origin.by.person().cloned());
            let (position, cursor) = (record.position(index), (revision - 1).to_string());
            self.entries.push(TimelineEntry { position, at, cursor, by, what });
        }
    }
}

fn happenings(event: Event) -> Vec<Happening> {
    let only = match event {
        Event::TaskStarted(spec) => Happening::Started { goal: spec.goal, budget: spec.budget },
        Event::TaskEdited { goal, budget, .. } => Happening::Edited { goal, budget },
        Event::BudgetAdded { credits } => Happening::BudgetAdded { credits },
        Event::NoteQueued(note) => Happening::Note { id: note.id, from: note.author.into(), text: note.text },
        Event::NoteWithdrawn { note } => Happening::NoteWithdrawn { note },
        Event::CallSettled(settlement) => return model_call(*settlement),
        Event::CardOpened { card, .. } => Happening::Card { card },
        Event::CardAnswered { card, answer } => {
            Happening::CardAnswered { card, decision: answer.decision, reason: answer.reason }
        }
        Event::CardWithdrawn { card } => Happening::CardWithdrawn { card },
        Event::ChildAssigned(request) => {
            Happening::Brief { task: request.id, agent: request.agent, text: request.brief }
        }
        Event::ChildReported { child, agent, report } => {
            Happening::Report { task: child, agent, outcome: report.outcome, text: report.summary }
        }
        Event::ReportsReviewed { verdicts } => {
            let verdicts = verdicts.into_iter();
            return verdicts
                .map(|it| Happening::Verdict {
                    task: it.child,
                    agent: it.member,
                    verdict: it.verdict,
                    feedback: it.feedback,
                })
                .collect();
        }
        Event::UserNotified(notification) => Happening::Notification { notification },
        Event::TurnEnded { detail: Some(text), .. } => Happening::Notice { text },
        Event::HistorySummarised { summary, .. } => Happening::Summarised { summary },
        Event::SignOffLapsed { paths } => {
            Happening::Notice { text: format!("The sign-off no longer holds, because {} changed.", paths.join(", ")) }
        }
        Event::PauseRequested => Happening::Pausing,
        Event::TaskPaused(pause) => Happening::Paused { reason: pause.reason, detail: pause.detail },
        Event::TaskResumed => Happening::Resumed,
        Event::TaskEnded(ending) => Happening::Ended { outcome: ending.outcome, summary: ending.summary },
        Event::TaskCleared { .. } => Happening::Cleared,
        _ => return Vec::new(),
    };
    vec![only]
}

fn model_call(settlement: Settlement) -> Vec<Happening> {
    let Settlement { agent, model, provider_model, purpose, cost, estimated, duration_ms, outcome, .. } = settlement;
    let error = failure(&outcome);
    let reply = if let CallOutcome::Replied(reply) = outcome { reply } else { Default::default() };
    let call = Happening::ModelCall {
        agent,
        model,
        provider_model,
        purpose,
        text: reply.text,
        error,
        credits: cost.as_f64(),
        estimated,
        duration_ms,
    };
    let tools =
        reply.calls.into_iter().map(deskhand_events::ToolCall::direct).filter(|_| purpose == CallPurpose::Step).map(
            |call| Happening::ToolCall {
                id: call.id,
                tool: call.name,
                arguments: serde_json::from_str(&call.arguments)
                    .ok()
                    .filter(|it| !deskhand_events::is_too_deep(it))
                    .unwrap_or(Value::String(call.arguments)),
                status: None,
                result: None,
                whole: None,
                files: Vec::new(),

                ended: None,
            },
        );
    [call].into_iter().chain(tools).collect()
}

pub(super) fn failure(outcome: &CallOutcome) -> Option<String> {
    match outcome {
        CallOutcome::Replied(reply) => match &reply.refusal {
            Some(explanation) => Some(format!("The model refused: {explanation}")),
            None => reply.truncated.then(|| "The reply was cut off.".to_owned()),
        },
        CallOutcome::Failed { error, .. } => Some(error.clone()),
        CallOutcome::Aborted => Some("The call was aborted.".to_owned()),
        CallOutcome::Lost => Some("The call was lost when the server stopped.".to_owned()),
    }
}
