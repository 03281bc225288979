//! `shell`: one command in a sandbox, and the project files that it changed.

mod changes;
mod sandbox;

use std::time::Duration;

use async_trait::async_trait;
use deskhand_events::{Effect, ToolSpec, agent::Policy};
use sandbox::Sandbox;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{
    Folders, Invocation, ShellConfig, Tool, ToolError, ToolOutput, config::time_limit, path::FilePath, tool_spec,
};

const MAX_RUNNING: usize = 16;
const MAX_QUEUED_FOR: Duration = Duration::from_secs(30);
/// For waiting in the queue, and for storing the files that changed.
const OVERHEAD: Duration = Duration::from_secs(150);

pub(super) struct Shell {
    spec: ToolSpec,
    folders: Folders,
    sandbox: Sandbox,
    limit: Duration,
    running: Semaphore,
}

impl Shell {
    pub fn new(config: &ShellConfig, folders: Folders) -> Result<Self, String> {
        let limit = time_limit(config.timeout_seconds, "shell")?;
        let description = format!(
            "Run a shell command in the project's folder, for calculations and for work on files. Returns the exit \
             status, then stdout and stderr together. Files that it changes are saved to the project. It has no \
             network or input, and is ended after {}. Each call starts a new shell.",
            humantime::format_duration(limit)
        );
        let properties = json!({ "command": { "type": "string", "description": "A command or a script." } });
        Ok(Self {
            spec: tool_spec("shell", &description, properties, &["command"]),
            sandbox: Sandbox::new(config, folders.data())?,
            limit,
            running: Semaphore::new(MAX_RUNNING),
            folders,
        })
    }
}

#[async_trait]
impl Tool for Shell {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Deny
    }

    fn effect(&self, _: &Value) -> Effect {
        Effect::Outside
    }

    fn time_limit(&self) -> Duration {
        self.limit + OVERHEAD
    }

    /// A command that fails or times out still gives an output, because it may have changed files.
    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        #[derive(Deserialize)]
        struct Arguments {
            command: String,
        }

        let Arguments { command } = call.parse()?;
        let busy = |_| ToolError::Transient("Too many commands are running, so this one was not. Try again.".into());
        let _permit = tokio::time::timeout(MAX_QUEUED_FOR, self.running.acquire()).await.map_err(busy)?;
        let project = self.folders.place(&call.project, call.task, FilePath::default());
        let scratch = self.folders.place(&call.project, call.task, FilePath::scratch());
        let before = changes::survey(&project).await?;
        let text = self.sandbox.run(&command, &project.root, &scratch.root, self.limit).await?;
        let mut output = ToolOutput::from(text);
        if let Err(refusal) = changes::store(&self.folders, &project, before, &mut output.files).await {
            output.text = format!("Some changed files were not saved and may be lost: {refusal}\n{}", output.text);
        }
        Ok(output)
    }
}
