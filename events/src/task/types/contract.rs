//! What a complex task must deliver, and how any task says where it is.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PinnedFile;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    pub requirements: Vec<Requirement>,
    pub todos: Vec<Todo>,
    /// A Verify todo was completed after the last file change or outside effect.
    pub verified: bool,
    pub signed_off: bool,
    /// What the last sign-off approved.
    pub(in crate::task) approved: Vec<PinnedFile>,
    /// A file that the task itself has changed since.
    pub(in crate::task) edited: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Requirement {
    /// The aspect that it covers, such as content, format or length.
    pub dimension: String,
    pub requirement: String,
    /// How to check it.
    pub done_when: String,
    pub status: RequirementStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequirementStatus {
    Pending,
    Satisfied,
    Violated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Todo {
    pub phase: TodoPhase,
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum TodoPhase {
    Acknowledge,
    Collect,
    Execute,
    Verify,
    Confirm,
    Cleanup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

impl Contract {
    /// The todos of `next` that are completed there and were not here, each with its status here.
    pub(in crate::task) fn newly_completed<'a>(&self, next: &'a [Todo]) -> Vec<(&'a Todo, Option<TodoStatus>)> {
        // Each old todo answers for one new one, so a copy of a completed todo is not completed for free.
        let mut before: Vec<&Todo> = self.todos.iter().collect();
        before.sort_by_key(|todo| std::cmp::Reverse(todo.status as u8));
        let mut take_status = |todo: &Todo| {
            let at = before.iter().position(|old| old.phase == todo.phase && old.content == todo.content)?;
            Some(before.remove(at).status)
        };
        let completed = next.iter().filter(|todo| todo.status == TodoStatus::Completed);
        completed.map(|todo| (todo, take_status(todo))).filter(|(_, was)| *was != Some(TodoStatus::Completed)).collect()
    }
}

/// What the agent last said by `task_boundary`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TaskProgress)]
pub struct Progress {
    pub name: String,
    pub phase: ProgressPhase,
    pub summary: String,
    pub next: String,
    pub predicted_calls: u64,
    /// Tool calls since it was said.
    #[serde(default)]
    pub calls_made: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ProgressPhase {
    Planning,
    Execution,
    Verification,
    Research,
    Analysis,
    Interpretation,
}

/// What the agent told people by `notify_user`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notification {
    /// Markdown.
    pub message: String,
    #[serde(default)]
    pub paths: Vec<String>,
    #[serde(default)]
    pub blocking: bool,
    /// From 0 to 1.
    pub confidence: f64,
    pub doubts: Doubts,
    /// The agent's own score, if it did not fit its doubts and was moved into their band.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adjusted_from: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Doubts {
    pub gaps: bool,
    pub assumptions: bool,
    pub complexity: bool,
    pub risk: bool,
    pub ambiguity: bool,
    pub irreversible: bool,
}

impl Doubts {
    /// The lowest and highest confidence that fit.
    pub(in crate::task) fn band(self) -> (f64, f64) {
        let answers = [self.gaps, self.assumptions, self.complexity, self.risk, self.ambiguity, self.irreversible];
        match answers.into_iter().filter(|yes| *yes).count() {
            0 => (0.8, 1.0),
            1 | 2 => (0.5, 0.7),
            _ => (0.0, 0.4),
        }
    }
}
