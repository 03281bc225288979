//! Turns tasks' records into spans, by OpenTelemetry's conventions for generative AI.
//!
//! Ids derive from the log, so a span that is sent again after a crash is the same span.

use std::collections::HashMap;

use chrono::TimeDelta;
use deskhand_actors::Node;
use deskhand_events::{
    BlobId, Id, Kind, Record, Time, ToolCall, shorten,
    task::{CallOutcome, Event, Outcome, Purpose, Settlement, Source, Spec, Task, ToolOutcome, ToolStatus, TurnEnd},
    word,
};
use deskhand_projections::ViewError;
use serde_json::{Value, json};

use super::otlp::{self, CLIENT, ERROR, INTERNAL, Span, Status};

const MAX_CONTENT_CHARACTERS: usize = 32_000;

pub struct Spans<'a> {
    node: &'a Node,
    with_content: bool,
    /// Of the tasks that are in a turn.
    turns: HashMap<Id, Turn>,
}

#[derive(Default)]
struct Turn {
    /// Its revision and its time, unless it began before this process did.
    start: Option<(u64, Time)>,
    told: Vec<String>,
    calls: Vec<ToolCall>,
    tools_started: HashMap<String, Time>,
}

/// Where a task's spans hang. Each reply in a chat is a trace of its own.
struct Place {
    trace: Vec<u8>,
    own: Vec<u8>,
    parent: Vec<u8>,
}

fn id_of(name: impl std::fmt::Display, bytes: usize) -> Vec<u8> {
    hex::decode(&BlobId::of(name.to_string().as_bytes()).as_str()[..2 * bytes]).unwrap_or_default()
}

impl Place {
    fn of(spec: &Spec, turn: &Turn) -> Self {
        if spec.purpose == Purpose::Chat {
            let reply = format!("{} {}", spec.id, turn.start.map_or(0, |(revision, _)| revision));
            return Self { trace: id_of(&reply, 16), own: id_of(&reply, 8), parent: Vec::new() };
        }
        let parent =
            spec.parent().map_or_else(|| id_of(format_args!("cause of {}", spec.id), 8), |parent| id_of(parent, 8));
        Self { trace: spec.root().as_u128().to_be_bytes().into(), own: id_of(spec.id, 8), parent }
    }
}

fn span(name: String, (start, end): (Time, Time), attributes: Value) -> Span {
    let nanos = |time: Time| time.timestamp_nanos_opt().unwrap_or_default().unsigned_abs();
    Span {
        name,
        kind: INTERNAL,
        start_time_unix_nano: nanos(start.min(end)),
        end_time_unix_nano: nanos(end),
        status: attributes["error.type"].is_string().then_some(Status { code: ERROR }),
        attributes: otlp::attributes(attributes),
        ..Span::default()
    }
}

impl<'a> Spans<'a> {
    pub fn new(node: &'a Node, with_content: bool) -> Self {
        Self { node, with_content, turns: HashMap::new() }
    }

    pub async fn read(&mut self, record: &Record, spans: &mut Vec<Span>) -> Result<(), ViewError> {
        let (header, at) = (&record.header, record.header.at);
        if header.stream.kind != Kind::Task {
            return Ok(());
        }
        let task = self.node.views().state::<Task>(&header.stream)?;
        let (spec, mut turn) = (&*task.spec, self.turns.remove(&task.spec.id).unwrap_or_default());
        for (event, revision) in record.events::<Event>()?.into_iter().zip(header.revision..) {
            let Place { trace, own, parent } = Place::of(spec, &turn);
            let (fresh, is_chat) =
                (id_of(format_args!("{} event {revision}", spec.id), 8), spec.purpose == Purpose::Chat);
            let (span_id, parent_span_id, mut span) = match event {
                Event::TaskStarted(_) if !is_chat && spec.parent().is_none() => {
                    (parent, Vec::new(), self.cause(spec, at))
                }
                Event::CallSettled(call) => (fresh, own, self.model_call(*call, &mut turn, at)),
                Event::ToolFinished(outcome) => (fresh, own, self.tool_call(&outcome, &mut turn, at)),
                Event::TurnEnded { reason, .. } => {
                    let start = std::mem::take(&mut turn).start.map_or(at, |(_, start)| start);
                    if !is_chat {
                        continue;
                    }
                    (own, parent, self.agent(spec, (start, at), word(&reason), reason == TurnEnd::Failed))
                }
                Event::TaskEnded(ending) if !is_chat => {
                    // A task that goes on after it has ended gets one more span each time.
                    let (id, start) =
                        self.last_restart(record).await?.map_or((own, task.started_at), |start| (fresh, start));
                    turn = Turn::default();
                    (id, parent, self.agent(spec, (start, at), word(&ending.outcome), ending.outcome == Outcome::Stuck))
                }
                other => {
                    self.note(other, &mut turn, (revision, at));
                    continue;
                }
            };
            span.attributes.extend(otlp::attributes(json!({
                "deskhand.project": header.stream.project, "deskhand.task.id": spec.id, "gen_ai.conversation.id": spec.session,
            })));
            spans.push(Span { trace_id: trace, span_id, parent_span_id, ..span });
        }
        if turn.start.is_some() {
            self.turns.insert(spec.id, turn);
        }
        Ok(())
    }

    fn note(&self, event: Event, turn: &mut Turn, (revision, at): (u64, Time)) {
        match event {
            Event::TurnStarted => turn.start = Some((revision, at)),
            Event::Told { text, .. } if self.with_content => turn.told.push(text),
            Event::ConversationOpened(opened) if self.with_content => turn.told.insert(0, opened.opening),
            Event::ToolStarted { call_id, .. } => _ = turn.tools_started.insert(call_id, at),
            _ => {}
        }
    }

    /// When the task last went on after an ending that came before this record.
    async fn last_restart(&self, ending: &Record) -> Result<Option<Time>, ViewError> {
        let (mut pages, mut has_ended, mut restart) = (self.node.views().pages(&ending.header.stream, 0), false, None);
        while let Some(records) = pages.next().await? {
            for record in records.iter().filter(|record| record.sequence < ending.sequence) {
                for event in record.stored_events()? {
                    match event.kind {
                        "task_ended" => (has_ended, restart) = (true, Some(record.header.at)),
                        "task_resumed" if has_ended => (has_ended, restart) = (false, Some(record.header.at)),
                        _ => {}
                    }
                }
            }
        }
        Ok(restart)
    }

    fn content(&self, text: &str) -> Option<String> {
        self.with_content.then(|| shorten(text, MAX_CONTENT_CHARACTERS))
    }

    fn cause(&self, spec: &Spec, at: Time) -> Span {
        let (name, id) = match &spec.source {
            Source::Person => ("request", None),
            Source::Message(id) => ("message", Some(id.to_string())),
            Source::Task(id) => ("hand_over", Some(id.to_string())),
            Source::Firing(firing) => ("firing", Some(firing.automation.to_string())),
            Source::Plan(id) => ("plan", Some(id.to_string())),
            Source::Workflow(key) => ("workflow", Some(key.to_string())),
        };
        let attributes = json!({
            "deskhand.cause.id": id, "deskhand.person": spec.runner,
            "deskhand.ticker": spec.firing().and_then(|firing| firing.ticker.as_ref()),
            "deskhand.evidence": spec.firing().map(|firing| shorten(&firing.evidence.to_string(), MAX_CONTENT_CHARACTERS)),
        });
        span(name.into(), (at, at), attributes)
    }

    fn agent(&self, spec: &Spec, times: (Time, Time), outcome: String, has_failed: bool) -> Span {
        let operation = if spec.is_container() { "invoke_workflow" } else { "invoke_agent" };
        let name = spec.agent.as_ref().unwrap_or(&spec.host.key);
        let attributes = json!({
            "gen_ai.operation.name": operation, "gen_ai.agent.name": name, "deskhand.goal": self.content(&spec.goal),
            "error.type": has_failed.then_some(&outcome), "deskhand.outcome": outcome,
        });
        span(format!("{operation} {name}"), times, attributes)
    }

    fn model_call(&self, call: Settlement, turn: &mut Turn, at: Time) -> Span {
        let config = self.node.models().get(&call.model).map(|model| model.config());
        let asked = config.map_or(call.model.as_str(), |config| &config.model);
        let text = |text: &str| json!({ "type": "text", "content": self.content(text) });
        let told = Vec::from_iter(turn.told.drain(..).map(|told| json!({ "role": "user", "parts": [text(&told)] })));
        let (error, said) = match call.outcome {
            CallOutcome::Replied(reply) if self.with_content => {
                let calls = reply.calls.iter().map(|it| json!({ "type": "tool_call", "id": it.id, "name": it.name, "arguments": self.content(&it.arguments) }));
                let parts =
                    Vec::from_iter((!reply.text.is_empty()).then(|| text(&reply.text)).into_iter().chain(calls));
                let finish = if reply.calls.is_empty() { "stop" } else { "tool_call" };
                turn.calls = reply.calls;
                (None, Some(json!([{ "role": "assistant", "parts": parts, "finish_reason": finish }])))
            }
            CallOutcome::Replied(_) => (None, None),
            CallOutcome::Failed { .. } => (Some("failed"), None),
            CallOutcome::Aborted => (Some("aborted"), None),
            CallOutcome::Lost => (Some("lost"), None),
        };
        let attributes = json!({
            "gen_ai.operation.name": "chat", "gen_ai.agent.name": call.agent,
            "gen_ai.provider.name": config.map(|config| word(&config.api).replace("_responses", "")),
            "gen_ai.request.model": asked, "gen_ai.response.model": call.provider_model,
            "gen_ai.usage.input_tokens": call.usage.prompt(), "gen_ai.usage.output_tokens": call.usage.output,
            "gen_ai.usage.cache_read.input_tokens": call.usage.cached,
            "gen_ai.usage.cache_creation.input_tokens": call.usage.cache_write,
            "gen_ai.input.messages": Some(told).filter(|told| !told.is_empty()), "gen_ai.output.messages": said,
            "deskhand.cost.credits": call.cost.as_f64(), "deskhand.cost.usd": call.cost.as_f64() / 100.0,
            "deskhand.cost.estimated": call.estimated, "error.type": error,
        });
        let start =
            TimeDelta::try_milliseconds(call.duration_ms.cast_signed()).and_then(|took| at.checked_sub_signed(took));
        Span { kind: CLIENT, ..span(format!("chat {asked}"), (start.unwrap_or(at), at), attributes) }
    }

    fn tool_call(&self, outcome: &ToolOutcome, turn: &mut Turn, at: Time) -> Span {
        let id = &outcome.result.call_id;
        let attributes = json!({
            "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": outcome.tool, "gen_ai.tool.call.id": id,
            "gen_ai.tool.call.arguments": turn.calls.iter().find(|call| call.id == *id).and_then(|call| self.content(&call.arguments)),
            "gen_ai.tool.call.result": self.content(&outcome.result.text),
            "error.type": (outcome.status != ToolStatus::Ok).then_some(outcome.status),
        });
        span(format!("execute_tool {}", outcome.tool), (turn.tools_started.remove(id).unwrap_or(at), at), attributes)
    }
}
