//! Streams: one for each aggregate, under its project.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Id, Name};

/// Stands in for a project in the streams that belong to the whole workspace. No project can have this name.
const WORKSPACE_SCOPE: &str = "_";

/// What a stream is about. Agents, channels, side sessions and the inbox are all sessions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Workspace,
    Project,
    Agent,
    Channel,
    Side,
    Inbox,
    Task,
    Meter,
    Automation,
    Notebook,
    Workflow,
    Outbox,
    Note,
    Erasure,
}

impl Kind {
    const NAMES: [(Self, &str); 14] = [
        (Self::Workspace, "workspace"),
        (Self::Project, "project"),
        (Self::Agent, "agent"),
        (Self::Channel, "channel"),
        (Self::Side, "side"),
        (Self::Inbox, "inbox"),
        (Self::Task, "task"),
        (Self::Meter, "meter"),
        (Self::Automation, "automation"),
        (Self::Notebook, "notebook"),
        (Self::Workflow, "workflow"),
        (Self::Outbox, "outbox"),
        (Self::Note, "note"),
        (Self::Erasure, "erasure"),
    ];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(kind, _)| kind)
    }

    pub fn as_str(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, name)| *name == text).map(|(kind, _)| *kind)
    }
}

/// Written `project.kind.key`, which is also the end of the stream's NATS subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct StreamId {
    /// The unit of ownership: a project's name, or [`StreamId::workspace_scope`].
    pub project: Name,
    pub kind: Kind,
    pub key: Name,
}

impl StreamId {
    pub fn new(project: &Name, kind: Kind, key: impl Into<Name>) -> Self {
        Self { project: project.clone(), kind, key: key.into() }
    }

    pub fn workspace_scope() -> Name {
        Name::fixed(WORKSPACE_SCOPE)
    }

    pub fn workspace() -> Self {
        Self::new(&Self::workspace_scope(), Kind::Workspace, Name::fixed("main"))
    }

    pub fn project(project: &Name) -> Self {
        Self::new(project, Kind::Project, project.clone())
    }

    pub fn agent(project: &Name, agent: &Name) -> Self {
        Self::new(project, Kind::Agent, agent.clone())
    }

    pub fn channel(project: &Name, channel: &Name) -> Self {
        Self::new(project, Kind::Channel, channel.clone())
    }

    pub fn inbox(project: &Name) -> Self {
        Self::new(project, Kind::Inbox, project.clone())
    }

    pub fn task(project: &Name, task: Id) -> Self {
        Self::new(project, Kind::Task, task)
    }

    /// The notebook that holds this session's work items, decisions and plans.
    pub fn notebook(&self) -> Self {
        Self::new(&self.project, Kind::Notebook, Id::derive(self))
    }

    pub fn is_workspace_wide(&self) -> bool {
        self.project.as_str() == WORKSPACE_SCOPE
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.project, self.kind.as_str(), self.key)
    }
}

impl Serialize for StreamId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for StreamId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (project, rest) = text.split_once('.')?;
            let (kind, key) = rest.split_once('.')?;
            let project = if project == WORKSPACE_SCOPE { Self::workspace_scope() } else { project.parse().ok()? };
            Some(Self { project, kind: Kind::parse(kind)?, key: key.parse().ok()? })
        };
        parse().ok_or_else(|| format!("{text:?} is not a stream: expected project.kind.key"))
    }
}

impl TryFrom<String> for StreamId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_stream_survives_being_written_out() {
        for kind in Kind::all() {
            let stream = StreamId::new(&StreamId::workspace_scope(), kind, Id::derive("key"));
            assert_eq!(stream.to_string().parse(), Ok(stream));
        }
    }
}
