//! The tool by which a chat gives its own agent or channel a task.

use deskhand_events::{
    Credits, Effect, Origin, Principal,
    task::{Mode, Source, Spec, TASK_START},
};
use deskhand_tools::{Invocation, Terms, Tool, ToolError, ToolResult};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::Node;

/// Start a task that goes on by itself, in this session, until its goal is true. It sees only its goal and the last
/// few messages.
#[derive(Deserialize, ToSchema)]
pub struct TaskStart {
    /// A checkable outcome, with all that is needed to reach it.
    goal: String,
    /// complex, the default, ends with a person's sign-off. simple is for two or three actions. goal needs no sign-off.
    mode: Option<Mode>,
    /// In credits, which are US cents. Leave it out unless the person named one: the project's default then applies,
    /// and more than that needs their approval.
    #[serde(default, deserialize_with = "Credits::read_whole")]
    budget: Option<u64>,
}

impl Tool for TaskStart {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        Terms::of::<Self>(TASK_START, Effect::Idempotent)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        let Self { goal, mode, budget } = self;
        let spec = Spec {
            session: call.session.clone(),
            mode: mode.unwrap_or(Mode::Complex),
            budget: Some(super::budget_or_default(node, &call.project, budget)?),
            source: Source::Task(call.task),
            ..Spec::new(call.key, call.host.clone(), call.runner.clone(), goal)
        };
        let given = super::give(node, spec, Origin { by: Principal::Task(call.task), ..Origin::default() }).await;
        match given {
            Ok(_) => Ok(format!("Task {} has started and runs by itself. Say so, and end your turn.", call.key).into()),
            Err(refusal) if refusal.will_pass() => Err(refusal.into()),
            Err(refusal) => Err(ToolError::Failed(format!("{}: {refusal} Tell the person.", refusal.code))),
        }
    }
}
