//! The tools that an MCP client is shown, each as the type of its arguments. None of them answers a card.

use deskhand_events::{Id, Name, files::project_path, task::OnFailure, word};
use deskhand_projections::sessions::SessionView;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{Desk, Offered, Outcome, Tool, sources};
use crate::{
    Failure,
    api::{
        Empty,
        figures::{NewFigure, WhichStatements},
        projects::ProjectView,
        sessions::NewMessage,
        tasks::{CallPaging, Continuation, Listing, Moment, NewTask, Pick, TaskEdit},
    },
    escape, query,
};

/// Under the minute after which many clients give a call up.
const DEFAULT_WAIT_SECONDS: u64 = 50;
const NOT_WORKING: &str = "waiting,paused,done,needs_call,stuck,budget_used,stopped";
const MAX_FILE_BYTES: usize = 1 << 20;

pub(super) fn all() -> Vec<Offered> {
    vec![
        Offered::reading::<ListAgents>("list_agents"),
        Offered::reading::<ListTasks>("list_tasks"),
        Offered::reading::<GetTask>("get_task"),
        Offered::reading::<WaitForTask>("wait_for_task"),
        Offered::reading::<ExplainTask>("explain_task"),
        Offered::reading::<ReadMessages>("read_messages"),
        Offered::reading::<ReadFile>("read_file"),
        Offered::reading::<sources::Search>("search"),
        Offered::reading::<sources::ListFilings>("list_filings"),
        Offered::reading::<sources::ReadFiling>("read_filing"),
        Offered::reading::<NewFigure>("figure"),
        Offered::reading::<WhichStatements>("financials"),
        Offered::reading::<super::notes::ListNotes>("list_notes"),
        Offered::reading::<super::notes::GetNote>("get_note"),
        Offered::writing::<GiveTask>("give_task"),
        Offered::writing::<SendMessage>("send_message"),
        Offered::writing::<ControlTask>("control_task"),
        Offered::writing::<EditTask>("edit_task"),
        Offered::writing::<ContinueTask>("continue_task"),
        Offered::writing::<Choose>("choose"),
    ]
}

/// List the agents and channels (teams) that can take a task.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ListAgents {}

impl Tool for ListAgents {
    async fn run(self, desk: &Desk) -> Outcome {
        let mut agents = json!(desk.client.list::<SessionView>(&desk.in_project("agents"), None).await?);
        for agent in agents.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            // They can be pages long, and are addressed to that agent.
            agent.remove("instructions");
        }
        let channels = desk.client.list::<SessionView>(&desk.in_project("channels"), None).await?;
        Ok(json!({ "agents": agents, "channels": channels }))
    }
}

/// List tasks.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ListTasks {
    /// Only tasks in this state, such as waiting or done
    state: Option<String>,
    /// The `next` of the page before
    cursor: Option<String>,
}

impl Tool for ListTasks {
    async fn run(self, desk: &Desk) -> Outcome {
        let query = query(&Listing { state: self.state, ..Listing::default() });
        desk.page(&(desk.in_project("tasks") + &query), self.cursor).await
    }
}

/// Show a task's state, cost, summary, choices and open cards.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GetTask {
    /// The task's id
    task: Id,
}

impl Tool for GetTask {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.client.read(&format!("/v1/tasks/{}", self.task)).await
    }
}

/// Wait until a task ends or needs someone, and show it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct WaitForTask {
    /// The task's id
    task: Id,
    /// At most
    #[schema(minimum = 1, maximum = 300)]
    seconds: Option<u64>,
}

impl Tool for WaitForTask {
    async fn run(self, desk: &Desk) -> Outcome {
        let query = query(&Moment { at: None, until: Some(NOT_WORKING.into()) });
        let seconds = self.seconds.unwrap_or(DEFAULT_WAIT_SECONDS);
        desk.client.read(&format!("/v1/tasks/{}{query}&wait={seconds}s", self.task)).await
    }
}

/// Show what caused a task, and each call with its cost.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ExplainTask {
    /// The task's id
    task: Id,
    /// The `next` of an earlier answer, for the calls after those
    cursor: Option<String>,
}

impl Tool for ExplainTask {
    async fn run(self, desk: &Desk) -> Outcome {
        let page = query(&CallPaging { limit: None, at: None, cursor: self.cursor });
        desk.client.read(&format!("/v1/tasks/{}/why{page}", self.task)).await
    }
}

/// Read the messages of an agent or a channel.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReadMessages {
    /// An agent's name. Give this or channel
    agent: Option<Name>,
    /// A channel's name. Give this or agent
    channel: Option<Name>,
    /// The `next` of the page before
    cursor: Option<String>,
}

impl Tool for ReadMessages {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.page(&format!("{}/messages", desk.session(self.agent, self.channel)?), self.cursor).await
    }
}

/// Read a text file of the project.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: String,
}

impl Tool for ReadFile {
    async fn run(self, desk: &Desk) -> Outcome {
        let path = project_path(&self.path)?;
        let bytes = desk.client.download(&desk.in_project(&format!("files/{}", escape(&path)))).await?;
        let not_text = |_| Failure::new(format!("{path} is not UTF-8 text. Download it through the HTTP API."));
        let text = str::from_utf8(&bytes).map_err(not_text)?;
        let shown = &text[..text.floor_char_boundary(MAX_FILE_BYTES)];
        Ok(json!({ "path": path, "text": shown, "truncated": shown.len() < text.len() }))
    }
}

/// Give a task to an agent or a channel. Each works on one at a time.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct GiveTask {
    goal: String,
    /// An agent's name. Give this or channel
    agent: Option<Name>,
    /// A channel's name. Give this or agent
    channel: Option<Name>,
    /// In credits, which are US cents
    #[schema(minimum = 1)]
    #[serde(default, deserialize_with = "deskhand_events::Credits::read_whole")]
    budget: Option<u64>,
    /// At a dead end
    on_failure: Option<OnFailure>,
    /// Any unique text. A repeat of the call with the same key is carried out only once
    key: Option<String>,
}

impl Tool for GiveTask {
    async fn run(self, desk: &Desk) -> Outcome {
        let Self { goal, agent, channel, mut budget, on_failure, key } = self;
        // Only a person may give a task no budget.
        if budget.is_none() {
            let project: ProjectView = desk.client.read(&format!("/v1/projects/{}", desk.project)).await?;
            budget = Some(project.default_budget);
        }
        let task = NewTask { goal, budget, on_failure, ..NewTask::default() };
        desk.post(&format!("{}/tasks", desk.session(agent, channel)?), &task, key).await
    }
}

/// Send an agent or a channel a note or a question.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SendMessage {
    text: String,
    /// An agent's name. Give this or channel
    agent: Option<Name>,
    /// A channel's name. Give this or agent
    channel: Option<Name>,
    /// Any unique text. A repeat of the call with the same key is carried out only once
    key: Option<String>,
}

impl Tool for SendMessage {
    async fn run(self, desk: &Desk) -> Outcome {
        // A person's "yes" can sign work off. An agent's must not.
        let message = NewMessage { text: self.text, answers_cards: Some(false), ..NewMessage::default() };
        desk.post(&format!("{}/messages", desk.session(self.agent, self.channel)?), &message, self.key).await
    }
}

/// Pause, resume, clear or stop a task. Stop is final.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ControlTask {
    /// The task's id
    task: Id,
    action: Button,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
enum Button {
    Pause,
    Resume,
    Stop,
    Clear,
    AddBudget,
}

impl Tool for ControlTask {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.post(&format!("/v1/tasks/{}/{}", self.task, word(&self.action)), &Empty {}, None).await
    }
}

/// Change a task's goal, budget or on_failure.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct EditTask {
    /// The task's id
    task: Id,
    goal: Option<String>,
    /// In credits, which are US cents
    #[schema(minimum = 1)]
    #[serde(default, deserialize_with = "deskhand_events::Credits::read_whole")]
    budget: Option<u64>,
    /// At a dead end
    on_failure: Option<OnFailure>,
}

impl Tool for EditTask {
    async fn run(self, desk: &Desk) -> Outcome {
        let Self { task, goal, budget, on_failure } = self;
        let edit = TaskEdit { goal, budget: budget.map(Some), on_failure };
        desk.client.patch(&format!("/v1/tasks/{task}"), &edit).await?.read()
    }
}

/// Have a task that has ended go on, with new instructions.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ContinueTask {
    /// The task's id
    task: Id,
    text: String,
    /// Any unique text. A repeat of the call with the same key is carried out only once
    key: Option<String>,
}

impl Tool for ContinueTask {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.post(&format!("/v1/tasks/{}/continue", self.task), &Continuation { text: self.text }, self.key).await
    }
}

/// Pick one of the choices that a stuck task offers.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Choose {
    /// The task's id
    task: Id,
    letter: String,
    /// Any unique text. A repeat of the call with the same key is carried out only once
    key: Option<String>,
}

impl Tool for Choose {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.post(&format!("/v1/tasks/{}/choose", self.task), &Pick { letter: self.letter }, self.key).await
    }
}
