//! What a task's rules know of the world outside its stream.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde_json::Value;

use super::{Pause, PauseReason, PinnedFile, Purpose, Task};
use crate::{
    Effect, Folded, Id, Name, Prices, ToolCall,
    agent::{AgentDefinition, ChannelDefinition},
    allowance::Headroom,
    project::{Project, Role},
    workspace::Workspace,
};

/// As they are at this moment. A task that has not started has none.
pub struct Facts {
    pub workspace: Arc<Folded<Workspace>>,
    pub project: Arc<Folded<Project>>,
    /// Who is to do the work, unless that agent is gone.
    pub agent: Option<(Name, Arc<AgentDefinition>)>,
    /// The host, if it is a channel that still exists.
    pub channel: Option<Arc<ChannelDefinition>>,
    /// `None` if the agent's model is not configured.
    pub model: Option<ModelTerms>,
    pub fallback: Option<ModelTerms>,
    /// The model that has a free slot for this task.
    pub free_slot: Option<Name>,
    /// Without it no tool starts, since its outcome might not be recorded.
    pub has_disk_space: bool,
    /// The daily and monthly caps that apply.
    pub caps: Vec<Headroom>,
    /// The budgets of the ancestors that pay for the task.
    pub funders: Vec<Headroom>,
    /// The session's active decisions, and for a chat how its last task ended.
    pub decisions: Option<String>,
    /// The last price of the ticker that started the task.
    pub price: Option<Decimal>,
    pub world: Box<dyn World>,
    pub files: Box<dyn Files>,
}

#[derive(Clone, Debug)]
pub struct ModelTerms {
    pub name: Name,
    /// The provider's own name for it.
    pub provider_model: Arc<str>,
    /// Stands for this model together with the task's instructions and tools.
    pub setup: Id,
    pub prices: Prices,
    pub max_output_tokens: u64,
    pub context_tokens: u64,
    pub retry_delay_ms: u64,
}

/// Questions whose answers are too many to gather beforehand. None may block.
pub trait World {
    /// Checks a call of a tool that is not the task's own against its schema and the agent's policy.
    fn admit(&self, call: &ToolCall) -> Result<Admission, String>;

    fn fits(&self, schema: &Value, value: &Value) -> Result<(), String>;

    fn has_agent(&self, agent: &Name) -> bool;
}

/// The project's files, as the log has them.
pub trait Files {
    /// Whether [`Files::pin`] shows the task's own changes up to this revision.
    fn shows(&self, revision: u64) -> bool;

    /// The file's present content, under the path's normal spelling.
    fn pin(&self, path: &str) -> PinnedFile;
}

#[derive(Clone, Debug)]
pub struct Admission {
    /// As the tool will get them.
    pub arguments: Value,
    pub asks: bool,
    pub effect: Effect,
}

impl Facts {
    pub(super) fn definition(&self) -> Option<&AgentDefinition> {
        self.agent.as_ref().map(|(_, definition)| definition.as_ref())
    }

    pub(super) fn access_lost(&self, runner: &Name) -> Option<Pause> {
        let has_access = self.workspace.role(runner, &self.project).is_some_and(|role| role >= Role::Editor);
        (!has_access).then(|| Pause {
            reason: PauseReason::AccessLost,
            detail: format!("{runner} is no longer an editor of this project. An editor can resume the task."),
        })
    }

    /// What is wrong with the task's agent or team, if anything.
    pub(super) fn unstaffed(&self, task: &Task) -> Option<Pause> {
        let spec = &task.spec;
        let gone = |detail| Some(Pause { reason: PauseReason::TeamGone, detail });
        match &self.agent {
            _ if spec.is_container() => None,
            None if spec.purpose == Purpose::Lead => {
                gone(format!("Channel {} or its lead was removed. Give the channel a lead.", spec.host.key))
            }
            None => gone(format!("Agent {} was removed.", spec.agent.as_deref().unwrap_or_default())),
            Some((agent, _)) if spec.is_member() && !self.channel.as_ref().is_some_and(|team| team.includes(agent)) => {
                gone(format!("{agent} was removed from channel {}.", spec.host.key))
            }
            Some((agent, definition)) if spec.purpose == Purpose::Goal && !definition.has_tools() => Some(Pause {
                reason: PauseReason::Trading,
                detail: format!("{agent} may make trading decisions, so it has no tools. Set its trading to off."),
            }),
            Some(_) => None,
        }
    }

    /// The model that the task's next call goes to.
    pub fn terms(&self, task: &Task) -> Option<&ModelTerms> {
        self.fallback.as_ref().filter(|_| task.turn.on_fallback).or(self.model.as_ref())
    }
}
