//! The chain of causes, from a message or a market event to each call and its cost.

use chrono::{DateTime, Utc};
use deskhand_events::{
    Credits, Folded, Id, Name, Position, Record, StreamId,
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
    /// The sum of every call in `tasks`.
    pub credits: f64,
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
    pub async fn why(&self, task: &Folded<Task>) -> Result<Why, ViewError> {
        let family = Family::whole(task).load(self)?;
        let (mut tasks, mut total) = (Vec::new(), Credits::ZERO);
        for member in family.all() {
            let (spec, (calls, spent)) = (&member.spec, self.calls(&member.spec.stream()).await?);
            total += spent;
            tasks.push(WhyTask {
                id: spec.id,
                parent: spec.parent(),
                kind: TaskKind::of(spec),
                agent: spec.agent.clone(),
                goal: spec.goal.clone(),
                state: member.state.state(),
                credits: spent.as_f64(),
                calls,
            });
        }
        Ok(Why { task: task.spec.id, causes: self.causes(task).await?, tasks, credits: total.as_f64() })
    }

    async fn calls(&self, task: &StreamId) -> Result<(Vec<WhyCall>, Credits), ViewError> {
        let (mut calls, mut spent, mut messages) = (Vec::<WhyCall>::new(), Credits::ZERO, Vec::new());
        let mut pages = self.pages(task, 0);
        while let Some(records) = pages.next().await? {
            for record in records {
                for (index, event) in record.events()?.into_iter().enumerate() {
                    match event {
                        Event::Told { notes, .. } => messages.extend(notes),
                        Event::CallSettled(call) => {
                            spent += call.cost;
                            calls.push(WhyCall::new(&record, index, *call, std::mem::take(&mut messages)));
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
        Ok((calls, spent))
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
