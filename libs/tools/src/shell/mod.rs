//! `shell`: one command in a sandbox, and the project files that it changed.

mod copy;
mod limits;
mod sandbox;

use std::time::Duration;

use deskhand_events::{Effect, agent::Policy};
use serde::Deserialize;
use tokio::sync::Semaphore;
use utoipa::ToSchema;

use self::{
    copy::ProjectCopy,
    limits::{Excess, Quota, disk_use},
    sandbox::{Mounts, Sandbox},
};
use super::{
    Files, Invocation, ShellConfig, Terms, Tool, ToolError, ToolOutput, ToolResult,
    config::time_limit,
    files::{FilePath, blocking, discard},
};

const MAX_RUNNING: usize = 16;
const MAX_QUEUED_FOR: Duration = Duration::from_secs(30);
/// For waiting in the queue, copying the project, and storing the files that changed.
const OVERHEAD: Duration = Duration::from_secs(150);

pub(super) struct Shell {
    files: Files,
    sandbox: Sandbox,
    limit: Duration,
    running: Semaphore,
}

impl Shell {
    pub fn new(config: &ShellConfig, files: Files) -> Result<Self, String> {
        let limit = time_limit(config.timeout_seconds, "shell")?;
        Ok(Self {
            sandbox: Sandbox::new(config, files.folders().data())?,
            limit,
            running: Semaphore::new(MAX_RUNNING),
            files,
        })
    }

    /// Gives the command's output, and the limit that it passed.
    async fn run_on(
        &self,
        copy: &ProjectCopy<'_>,
        call: &Invocation,
        command: &str,
    ) -> Result<(String, Option<Excess>), ToolError> {
        let failed = |error| ToolError::Failed(format!("The disk failed, and no change was saved: {error}."));
        let scratch = self.files.folders().scratch(call, FilePath::scratch()).root;
        let (temporary, shared_memory) = (scratch.with_file_name("tmp"), copy.staged.0.join("shm"));
        let staged = vec![copy.staged.0.clone()];
        let folders = [staged.clone(), vec![scratch.clone(), temporary.clone()]].concat();
        let quota =
            Quota { folders, bytes: blocking(|| disk_use(staged)).await.map_err(failed)? + self.sandbox.limits.disk };
        let mounts =
            Mounts { project: &copy.root, scratch: &scratch, temporary: &temporary, shared_memory: &shared_memory };
        let (text, excess) = self.sandbox.run(command, &mounts, &quota, self.limit).await?;
        let settle = blocking(move || {
            let excess = if quota.is_passed(0) { Some(Excess::Disk) } else { excess };
            // Otherwise the task's next command would be killed before it could make room.
            if excess == Some(Excess::Disk) {
                discard(&scratch).and_then(|()| discard(&temporary))?;
            }
            Ok(excess)
        });
        Ok((text, settle.await.map_err(failed)?))
    }
}

/// Run a shell command in the project's folder, for calculations and for work on files. Returns the exit status, then
/// stdout and stderr together. Files that it changes are saved to the project. It has no network or input. Each call
/// starts a new shell.
#[derive(Deserialize, ToSchema)]
pub(super) struct Command {
    /// A command or a script.
    command: String,
}

impl Tool for Command {
    type Needs = Shell;

    fn terms(shell: &Shell) -> Terms {
        let mut terms = Terms::of::<Self>("shell", Effect::Outside).held_to_clock();
        terms.spec.description += &format!(" It is ended after {}.", humantime::format_duration(shell.limit));
        Terms { policy: Policy::Deny, time_limit: shell.limit + OVERHEAD, ..terms }
    }

    /// A command that fails or times out still gives an output, because it may have changed files.
    async fn run(self, shell: &Shell, call: &Invocation) -> ToolResult {
        let busy = |_| ToolError::Transient("Too many commands are running, so this one was not. Try again.".into());
        let _permit = tokio::time::timeout(MAX_QUEUED_FOR, shell.running.acquire()).await.map_err(busy)?;
        let mut copy = ProjectCopy::make(&shell.files, call, shell.sandbox.limits.disk).await?;
        let (text, excess) = shell.run_on(&copy, call, &self.command).await?;
        let changes = match excess {
            Some(excess) => {
                let emptied = if excess == Excess::Disk { " scratch/ and /tmp were emptied." } else { "" };
                Err(format!("It used {}.{emptied}", shell.sandbox.limits.describe(excess)))
            }
            None => copy.changes().await.map_err(|refusal| refusal.detail),
        };
        let unsaved =
            |why| ToolError::Failed(format!("None of the command's changes to the project were saved. {why}\n{text}"));
        let (files, claim) = changes.map_err(unsaved)?;
        Ok(ToolOutput { files, claim, ..(copy.remarks + &text).into() })
    }
}
