//! The tool by which a chat gives its own agent or channel a task.

use std::sync::Arc;

use async_trait::async_trait;
use deskhand_events::{
    Effect, Origin, Principal, StreamId, ToolSpec,
    agent::Policy,
    task::{Mode, Source, Spec},
};
use deskhand_tools::{Checked, Invocation, Schema, Tool, ToolError, ToolOutput, tool_spec};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Node, desk};

pub(super) use deskhand_events::task::TASK_START as NAME;

pub(super) struct TaskStart {
    node: Node,
    host: StreamId,
    spec: ToolSpec,
}

#[derive(Deserialize)]
struct Arguments {
    goal: String,
    mode: Option<Mode>,
    #[serde(default, deserialize_with = "deskhand_events::Credits::read_whole")]
    budget: Option<u64>,
}

impl TaskStart {
    pub fn checked(node: &Node, chat: &Spec) -> Option<Arc<Checked>> {
        let description = "Start a task that goes on by itself, in this session, until its goal is true. It sees only \
                           its goal and the last few messages.";
        let properties = json!({
            "goal": { "type": "string", "description": "A checkable outcome, with all that is needed to reach it." },
            "mode": { "type": "string", "enum": ["complex", "simple", "goal"], "description": "complex, the default, ends with a person's sign-off. simple is for two or three actions. goal needs no sign-off." },
            "budget": { "type": "integer", "description": "In credits, which are US cents. Leave it out unless the person named one: the project's default then applies, and more than that needs their approval." },
        });
        let spec = tool_spec(NAME, description, properties, &["goal"]);
        let schema = Schema::compile(&spec.parameters).ok()?;
        Some(Arc::new(Checked { tool: Arc::new(Self { node: node.clone(), host: chat.host.clone(), spec }), schema }))
    }
}

#[async_trait]
impl Tool for TaskStart {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Allow
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Idempotent
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        let Arguments { goal, mode, budget } = call.parse()?;
        let spec = Spec {
            session: call.session.clone(),
            mode: mode.unwrap_or(Mode::Complex),
            budget: Some(desk::budget_or_default(&self.node, &call.project, budget)?),
            source: Source::Task(call.task),
            ..Spec::new(call.key, self.host.clone(), call.runner.clone(), goal)
        };
        let given = desk::give(&self.node, spec, Origin { by: Principal::Task(call.task), ..Origin::default() }).await;
        match given {
            Ok(_) => Ok(format!("Task {} has started and runs by itself. Say so, and end your turn.", call.key).into()),
            Err(refusal) => Err(ToolError::Failed(format!("{}: {refusal} Tell the person.", refusal.code))),
        }
    }
}
