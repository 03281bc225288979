//! The chain of causes, from a message or a market event to each call and its cost.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};
use deskhand_events::{
    Credits, Folded, Id, Name, Position, Record, Refusal, StreamId,
    task::{CallPurpose, Event, Settlement, Source, State, Task, ToolStatus},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{TaskKind, family::Family, timeline::failure};
use crate::{ViewError, Views, sessions::Message, spend::Tokens};

/// How far back a chain of tasks that started each other is followed.
const MAX_CAUSES: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Why {
    pub task: Id,
    /// From the first cause to the one just before the task.
    pub causes: Vec<WhyCause>,
    /// The task and its descendants, each after its parent.
    pub tasks: Vec<WhyTask>,
    /// The sum of every call of `tasks`, on all pages.
    pub credits: f64,
    /// The `cursor` of the page that has the next calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The last call of a page.
#[derive(Clone, Copy, Debug)]
pub struct WhyCursor {
    task: Id,
    call: Position,
}

impl fmt::Display for WhyCursor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.task, self.call)
    }
}

impl FromStr for WhyCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (task, call) = text.split_once('.').ok_or(())?;
        Ok(Self { task: task.parse().map_err(drop)?, call: Position(call.parse().map_err(drop)?) })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum WhyCause {
    /// Gave the task directly.
    Person {
        person: Name,
        at: DateTime<Utc>,
    },
    Message {
        message: Box<Message>,
    },
    /// `evidence` holds the market event or the scheduled time, with the figures.
    Firing {
        automation: Name,
        ticker: Option<String>,
        evidence: Value,
        at: DateTime<Utc>,
    },
    Plan {
        plan: Id,
    },
    Workflow {
        workflow: Name,
    },
    Task {
        task: Id,
        goal: String,
        agent: Option<Name>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WhyTask {
    pub id: Id,
    pub parent: Option<Id>,
    pub kind: TaskKind,
    pub agent: Option<Name>,
    pub goal: String,
    pub state: State,
    /// Of its own calls.
    pub credits: f64,
    /// On all pages.
    pub call_count: u64,
    /// Those on this page.
    pub calls: Vec<WhyCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WhyCall {
    pub position: Position,
    pub at: DateTime<Utc>,
    pub model: Name,
    /// The provider's own name for it.
    pub provider_model: Option<String>,
    pub purpose: CallPurpose,
    pub credits: f64,
    pub estimated: bool,
    pub tokens: Tokens,
    pub duration_ms: u64,
    pub error: Option<String>,
    /// The messages that the model first saw in this call.
    pub messages: Vec<Id>,
    pub tools: Vec<WhyTool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WhyTool {
    pub tool: String,
    pub status: ToolStatus,
}

impl WhyTask {
    fn without_calls(task: &Task) -> Self {
        let spec = &task.spec;
        Self {
            id: spec.id,
            parent: spec.parent(),
            kind: TaskKind::of(spec),
            agent: spec.agent.clone(),
            goal: spec.goal.clone(),
            state: task.state(),
            credits: task.spent.as_f64(),
            call_count: task.counts.calls.saturating_sub(task.call.is_some().into()),
            calls: Vec::new(),
        }
    }
}

impl WhyCall {
    fn new(record: &Record, index: usize, call: Settlement, messages: Vec<Id>) -> Self {
        Self {
            position: record.position(index),
            at: record.header.at,
            error: failure(&call.outcome),
            model: call.model,
            provider_model: call.provider_model,
            purpose: call.purpose,
            credits: call.cost.as_f64(),
            estimated: call.estimated,
            tokens: call.usage.into(),
            duration_ms: call.duration_ms,
            messages,
            tools: Vec::new(),
        }
    }
}

impl Views {
    /// Every page has all the causes and tasks, and up to `limit` of their calls, in the order of the tasks.
    pub async fn why(&self, task: &Folded<Task>, cursor: Option<WhyCursor>, limit: usize) -> Result<Why, ViewError> {
        self.explain(Family::whole(task).load(self)?, Position(u64::MAX), cursor, limit).await
    }

    /// The same, as it stood just after the event at `position`.
    pub async fn why_at(
        &self,
        task: &StreamId,
        position: Position,
        cursor: Option<WhyCursor>,
        limit: usize,
    ) -> Result<Why, ViewError> {
        let (task, _) = self.started_task_at(task, position).await?;
        self.explain(Family::whole(&task).load_at(self, position).await?.0, position, cursor, limit).await
    }

    async fn explain(
        &self,
        family: Family<'_>,
        until: Position,
        cursor: Option<WhyCursor>,
        limit: usize,
    ) -> Result<Why, ViewError> {
        let task = family.top;
        let mut tasks = Vec::from_iter(family.all().map(|member| WhyTask::without_calls(member)));
        let first = cursor.map_or(Some(0), |cursor| tasks.iter().position(|task| task.id == cursor.task));
        let first = first.ok_or_else(|| Refusal::invalid("This cursor is another task's. Pass the last `next`."))?;
        let (mut after, mut room, mut last, mut next) = (cursor.map(|it| it.call), limit, cursor, None);
        for member in tasks.iter_mut().skip(first) {
            let stream = StreamId::task(&task.spec.host.project, member.id);
            let (calls, has_more) = self.calls(&stream, after.take().unwrap_or_default(), until, room).await?;
            last = calls.last().map(|call| WhyCursor { task: member.id, call: call.position }).or(last);
            (room, member.calls) = (room - calls.len(), calls);
            if has_more {
                next = last.map(|last| last.to_string());
                break;
            }
        }
        let credits = family.all().map(|member| member.spent).sum::<Credits>().as_f64();
        Ok(Why { task: task.spec.id, causes: self.causes(task).await?, tasks, credits, next })
    }

    /// Up to `limit` calls between two positions, and whether there are more.
    async fn calls(
        &self,
        task: &StreamId,
        after: Position,
        until: Position,
        limit: usize,
    ) -> Result<(Vec<WhyCall>, bool), ViewError> {
        let (mut calls, mut messages) = (Vec::<WhyCall>::new(), Vec::new());
        let mut pages = self.pages_near(task, after).await?;
        while let Some(records) = pages.next().await? {
            for record in records.iter().filter(|record| record.sequence >= after.sequence()) {
                for (index, event) in record.events()?.into_iter().enumerate() {
                    match event {
                        _ if record.position(index) <= after => {}
                        _ if record.position(index) > until => return Ok((calls, false)),
                        Event::Told { notes, .. } => messages.extend(notes),
                        Event::CallSettled(_) if calls.len() == limit => return Ok((calls, true)),
                        Event::CallSettled(call) => {
                            calls.push(WhyCall::new(record, index, *call, std::mem::take(&mut messages)));
                        }
                        Event::ToolFinished(outcome) => {
                            if let Some(call) = calls.last_mut() {
                                call.tools.push(WhyTool { tool: outcome.tool, status: outcome.status });
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok((calls, false))
    }

    async fn causes(&self, task: &Folded<Task>) -> Result<Vec<WhyCause>, ViewError> {
        let project = &task.spec.host.project;
        let (mut causes, mut spec, mut started_at) = (Vec::new(), task.spec.clone(), task.started_at);
        while causes.len() < MAX_CAUSES {
            let earlier = match (spec.parent(), &spec.source) {
                (Some(earlier), _) | (None, &Source::Task(earlier)) => earlier,
                (None, source) => {
                    causes.extend(self.first_cause(&spec.stream(), source, started_at).await?);
                    break;
                }
            };
            let Some(earlier) = self.readable_task(&StreamId::task(project, earlier))? else { break };
            spec = earlier.spec.clone();
            causes.push(WhyCause::Task { task: spec.id, goal: spec.goal.clone(), agent: spec.agent.clone() });
            // A chat has no one cause: what counts is the message that it was answering.
            if TaskKind::of(&spec) == TaskKind::Chat {
                let message =
                    self.last_message_to_chat(&spec.session, spec.id, task.started_at.min(started_at)).await?;
                causes.extend(message.map(|message| WhyCause::Message { message: Box::new(message) }));
                break;
            }
            started_at = earlier.started_at;
        }
        causes.reverse();
        Ok(causes)
    }

    async fn first_cause(
        &self,
        task: &StreamId,
        source: &Source,
        at: DateTime<Utc>,
    ) -> Result<Option<WhyCause>, ViewError> {
        Ok(match source {
            Source::Person => self.giver(task).await?.map(|person| WhyCause::Person { person, at }),
            Source::Message(id) => {
                let found = self.message(&task.project, *id).await?;
                found.map(|found| WhyCause::Message { message: Box::new(found) })
            }
            Source::Firing(firing) => Some(WhyCause::Firing {
                automation: firing.automation.clone(),
                ticker: firing.ticker.clone(),
                evidence: firing.evidence.clone(),
                at,
            }),
            Source::Plan(plan) => Some(WhyCause::Plan { plan: *plan }),
            Source::Workflow(workflow) => Some(WhyCause::Workflow { workflow: workflow.clone() }),
            Source::Task(_) => None,
        })
    }

    /// The first runner. The state knows only the latest.
    async fn giver(&self, task: &StreamId) -> Result<Option<Name>, ViewError> {
        let Some(entry) = self.store().entry(task)? else { return Ok(None) };
        let mut events = self.record_at(Position::new(entry.number, 0)).await?.events()?.into_iter();
        Ok(events.find_map(|event| if let Event::TaskStarted(spec) = event { Some(spec.runner) } else { None }))
    }
}
