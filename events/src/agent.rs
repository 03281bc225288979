//! What an admin says about an agent or a channel.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Credits, Name, Refusal};

const MAX_INSTRUCTIONS: usize = 100_000;
const MAX_DESCRIPTION: usize = 500;
const MAX_POLICIES: usize = 1000;
const MAX_CHANNEL_MEMBERS: usize = 200;
const DEFAULT_MEMBER_TIMEOUT_SECONDS: u64 = 3600;
const MAX_MEMBER_TIMEOUT_SECONDS: u64 = 30 * 24 * 3600;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentDefinition {
    /// Goes word for word into this agent's system prompt, and into no other.
    pub instructions: String,
    /// What a lead is told about this agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A model from the configuration. Without one, `default` is used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Name>,
    /// Overrides the default policy of each tool named. `server__*` covers all the tools of an MCP server.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, Policy>,
    /// Requests that `http_request` may make without asking.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<HttpRule>,
    /// The most that one turn may cost, in whole credits.
    #[serde(default, deserialize_with = "Credits::read_whole", skip_serializing_if = "Option::is_none")]
    pub spend_cap: Option<u64>,
    #[serde(default)]
    pub trading: Trading,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HttpRule {
    /// A host name, with a port if it is not the scheme's own.
    pub host: String,
    pub methods: Vec<String>,
    /// A credential from the configuration, which is added to the request and never shown to the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credential: Option<Name>,
}

/// The "Make trading decisions" permission. An agent that has any of it has no tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trading {
    #[default]
    Off,
    Advise,
    Act,
}

impl AgentDefinition {
    pub fn has_tools(&self) -> bool {
        self.trading == Trading::Off
    }

    /// The policy that the admin set for a tool, if any.
    pub fn policy(&self, tool: &str) -> Option<Policy> {
        let of_server = || self.tools.get(&format!("{}__*", tool.split_once("__")?.0));
        self.tools.get(tool).or_else(of_server).copied()
    }

    pub fn check(&self) -> Result<(), Refusal> {
        Refusal::check_length("instructions", &self.instructions, MAX_INSTRUCTIONS)?;
        Refusal::check_length("description", self.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION)?;
        if self.tools.len().max(self.http.len()) > MAX_POLICIES {
            return Err(Refusal::invalid(format!("tools and http can each have at most {MAX_POLICIES} entries.")));
        }
        Credits::check_whole("spend_cap", self.spend_cap)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelDefinition {
    /// The agent that answers in the channel and leads its tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lead: Option<Name>,
    pub members: Vec<Name>,
    /// How long a member may work on one brief, waits for a person left out. The default is an hour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member_timeout_seconds: Option<u64>,
}

impl ChannelDefinition {
    pub fn includes(&self, agent: &Name) -> bool {
        self.lead.as_ref() == Some(agent) || self.members.contains(agent)
    }

    pub(crate) fn member_timeout_ms(&self) -> u64 {
        self.member_timeout_seconds.unwrap_or(DEFAULT_MEMBER_TIMEOUT_SECONDS) * 1000
    }

    pub fn check(&self) -> Result<(), Refusal> {
        if self.members.len() > MAX_CHANNEL_MEMBERS {
            return Err(Refusal::invalid(format!("A channel can have at most {MAX_CHANNEL_MEMBERS} members.")));
        }
        if let Some((_, twice)) = self.members.iter().enumerate().find(|(at, name)| self.members[..*at].contains(name))
        {
            return Err(Refusal::invalid(format!("members lists {twice} twice. Name each agent once.")));
        }
        if self.member_timeout_seconds.is_some_and(|seconds| !(1..=MAX_MEMBER_TIMEOUT_SECONDS).contains(&seconds)) {
            let most = MAX_MEMBER_TIMEOUT_SECONDS;
            return Err(Refusal::invalid(format!("member_timeout_seconds must be from 1 to {most}.")));
        }
        Ok(())
    }
}
