//! Carries out each MCP tool as requests to the HTTP API.

use deskhand_events::{Id, Name};
use deskhand_tools::project_path;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    cli::{Client, client::escape},
    failure::Failure,
};

/// Under the minute after which many clients give a call up.
const DEFAULT_WAIT_SECONDS: u64 = 50;
pub(super) const MAX_WAIT_SECONDS: u64 = 300;
const NOT_WORKING: &str = "waiting,paused,done,needs_call,stuck,budget_used,stopped";
const MAX_FILE_BYTES: usize = 1 << 20;
const PAGE_SIZE: &str = "50";

/// Its arguments already fit the tool's schema. Those that are not named here go to the API as they are.
#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case")]
pub(super) enum Request {
    ListAgents {},
    ListTasks(Map<String, Value>),
    GetTask { task: Id },
    WaitForTask { task: Id, seconds: Option<u64> },
    ExplainTask { task: Id },
    ReadMessages(ToSession),
    ReadFile { path: String },
    GiveTask(ToSession),
    SendMessage(ToSession),
    ControlTask { task: Id, action: String },
    EditTask(ToTask),
    ContinueTask(ToTask),
    Choose(ToTask),
}

#[derive(Deserialize)]
pub(super) struct ToSession {
    agent: Option<Name>,
    channel: Option<Name>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct ToTask {
    task: Id,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// One project, as the holder of one token.
pub(super) struct Desk {
    pub client: Client,
    pub project: Name,
}

impl Desk {
    pub async fn carry_out(&self, request: Request) -> Result<Value, Failure> {
        match request {
            Request::ListAgents {} => self.list_agents().await,
            Request::ListTasks(query) => self.page(&self.in_project("tasks"), &query).await,
            Request::GetTask { task } => self.client.get(&format!("/v1/tasks/{task}")).await,
            Request::WaitForTask { task, seconds } => self.wait(task, seconds.unwrap_or(DEFAULT_WAIT_SECONDS)).await,
            Request::ExplainTask { task } => self.client.get(&format!("/v1/tasks/{task}/why")).await,
            Request::ReadMessages(to) => self.page(&self.in_session(&to, "messages")?, &to.rest).await,
            Request::ReadFile { path } => self.read_file(&project_path(&path)?).await,
            Request::GiveTask(mut to) => {
                // Only a person may give a task no budget.
                if !to.rest.contains_key("budget") {
                    let mut project = self.client.get(&format!("/v1/projects/{}", self.project)).await?;
                    to.rest.insert("budget".into(), project["default_budget"].take());
                }
                self.post(&self.in_session(&to, "tasks")?, to.rest).await
            }
            Request::SendMessage(mut to) => {
                // A person's "yes" can sign work off. An agent's must not.
                to.rest.insert("answers_cards".into(), false.into());
                self.post(&self.in_session(&to, "messages")?, to.rest).await
            }
            Request::ControlTask { task, action } => self.post(&format!("/v1/tasks/{task}/{action}"), Map::new()).await,
            Request::EditTask(ToTask { task, rest }) => self.client.patch(&format!("/v1/tasks/{task}"), &rest).await,
            Request::ContinueTask(ToTask { task, rest }) => {
                self.post(&format!("/v1/tasks/{task}/continue"), rest).await
            }
            Request::Choose(ToTask { task, rest }) => self.post(&format!("/v1/tasks/{task}/choose"), rest).await,
        }
    }

    fn in_project(&self, rest: &str) -> String {
        format!("/v1/projects/{}/{rest}", self.project)
    }

    fn in_session(&self, to: &ToSession, rest: &str) -> Result<String, Failure> {
        match (&to.agent, &to.channel) {
            (Some(agent), None) => Ok(self.in_project(&format!("agents/{agent}/{rest}"))),
            (None, Some(channel)) => Ok(self.in_project(&format!("channels/{channel}/{rest}"))),
            _ => Err(Failure::Usage("Give either agent or channel. list_agents has their names.".into())),
        }
    }

    async fn page(&self, path: &str, query: &Map<String, Value>) -> Result<Value, Failure> {
        self.client.json(self.client.request(Method::GET, path).query(query).query(&[("limit", PAGE_SIZE)])).await
    }

    async fn post(&self, path: &str, mut body: Map<String, Value>) -> Result<Value, Failure> {
        let mut request = self.client.request(Method::POST, path);
        if let Some(key) = body.remove("key") {
            request = request.header("Idempotency-Key", Id::derive(key).to_string());
        }
        self.client.json(request.json(&body)).await
    }

    async fn list_agents(&self) -> Result<Value, Failure> {
        let mut agents = self.client.list(&self.in_project("agents"), None).await?;
        for agent in agents.iter_mut().filter_map(Value::as_object_mut) {
            // They can be pages long, and are addressed to that agent.
            agent.remove("instructions");
        }
        Ok(json!({ "agents": agents, "channels": self.client.list(&self.in_project("channels"), None).await? }))
    }

    /// Gives the bar as it is when the time is up, if the task is still at work then.
    async fn wait(&self, task: Id, seconds: u64) -> Result<Value, Failure> {
        self.client.get(&format!("/v1/tasks/{task}?until={NOT_WORKING}&wait={seconds}s")).await
    }

    async fn read_file(&self, path: &str) -> Result<Value, Failure> {
        let bytes = self.client.download(&self.in_project(&format!("files/{}", escape(path)))).await?;
        let not_text = |_| Failure::new(format!("{path} is not UTF-8 text. Download it through the HTTP API."));
        let text = str::from_utf8(&bytes).map_err(not_text)?;
        let shown = &text[..text.floor_char_boundary(MAX_FILE_BYTES)];
        Ok(json!({ "path": path, "text": shown, "truncated": shown.len() < text.len() }))
    }
}
