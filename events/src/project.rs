//! A project: its members and their roles, its watchlists, switches and Slack bindings, and what people upload.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Aggregate, BlobId, Code, Credits, Decision, Name, Refusal, Stamp, Time, Version, sources::KeptSource};

/// The project that the first start creates.
pub const DEFAULT: &str = "default";
const DEFAULT_BUDGET: u64 = 200;
/// Every call of every agent pays for them.
pub const MAX_INSTRUCTIONS: usize = 20_000;
pub const MAX_WATCHLISTS: usize = 200;
pub const MAX_WATCHLIST_TICKERS: usize = 20_000;
const MAX_SLACK_BINDINGS: usize = 1000;
const MAX_SLACK_ID: usize = 32;

/// Each role may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads.
    Viewer,
    /// Gives and controls tasks, answers cards and keeps automations.
    Editor,
    /// Manages agents, channels and members.
    Admin,
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Viewer => "viewer",
            Self::Editor => "editor",
            Self::Admin => "admin",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    pub created_at: Option<Time>,
    pub members: BTreeMap<Name, Role>,
    /// Tickers, in their normal form.
    pub watchlists: BTreeMap<Name, BTreeSet<String>>,
    /// Whether tasks may create children, and workflows may run.
    pub delegation: bool,
    /// In whole credits. It bounds each chat reply, plan run and task that a model starts.
    pub default_budget: u64,
    /// The house style, which every agent of the project is given.
    pub instructions: String,
    /// The revision at which they were last set.
    pub instructed_at: u64,
    /// A note that an agent publishes needs the approval of someone other than its task's runner.
    pub second_approver: bool,
    /// From a Slack channel's id to the channel that it is bound to.
    pub slack_channels: BTreeMap<String, Name>,
}

impl Default for Project {
    fn default() -> Self {
        Self {
            created_at: None,
            members: BTreeMap::new(),
            watchlists: BTreeMap::new(),
            delegation: true,
            default_budget: DEFAULT_BUDGET,
            instructions: String::new(),
            instructed_at: 0,
            second_approver: false,
            slack_channels: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Create,
    SetMember {
        person: Name,
        role: Role,
    },
    RemoveMember {
        person: Name,
    },
    SetWatchlist {
        name: Name,
        tickers: BTreeSet<String>,
    },
    RemoveWatchlist {
        name: Name,
    },
    SetDelegation {
        enabled: bool,
    },
    SetDefaultBudget {
        credits: u64,
    },
    SetInstructions {
        text: String,
    },
    SetSecondApprover {
        required: bool,
    },
    BindSlack {
        slack_channel: String,
        channel: Name,
    },
    UnbindSlack {
        slack_channel: String,
    },
    /// The path is in its normal form, and the blob is already stored.
    UploadFile {
        path: String,
        blob: BlobId,
        bytes: u64,
    },
    RemoveFile {
        path: String,
    },
    EraseVersions {
        hashes: BTreeSet<BlobId>,
    },
    /// The blob is already stored.
    KeepSource(Box<KeptSource>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Event {
    ProjectCreated,
    MemberSet { person: Name, role: Role },
    MemberRemoved { person: Name },
    WatchlistSet { name: Name, tickers: BTreeSet<String> },
    WatchlistRemoved { name: Name },
    DelegationSet { enabled: bool },
    DefaultBudgetSet { credits: u64 },
    InstructionsSet { text: String },
    SecondApproverSet { required: bool },
    SlackBound { slack_channel: String, channel: Name },
    SlackUnbound { slack_channel: String },
    FileUploaded { path: String, blob: BlobId, bytes: u64 },
    FileRemoved { path: String },
    VersionsErased { hashes: BTreeSet<BlobId> },
    SourceKept(Box<KeptSource>),
}

impl Project {
    pub fn exists(&self) -> bool {
        self.created_at.is_some()
    }

    fn check(&self, command: &Command) -> Result<(), Refusal> {
        let full = |what, most| Err(Refusal::new(Code::Limit, format!("A project can have at most {most} {what}.")));
        match command {
            Command::Create => Ok(()),
            _ if !self.exists() => Err(Refusal::not_found("There is no such project. Create it first.")),
            Command::SetWatchlist { tickers, .. } if tickers.len() > MAX_WATCHLIST_TICKERS => {
                Err(Refusal::invalid(format!("A watchlist can have at most {MAX_WATCHLIST_TICKERS} tickers.")))
            }
            Command::SetWatchlist { name, .. }
                if self.watchlists.len() >= MAX_WATCHLISTS && !self.watchlists.contains_key(name) =>
            {
                full("watchlists", MAX_WATCHLISTS)
            }
            Command::BindSlack { slack_channel, .. }
                if self.slack_channels.len() >= MAX_SLACK_BINDINGS
                    && !self.slack_channels.contains_key(slack_channel) =>
            {
                full("Slack bindings", MAX_SLACK_BINDINGS)
            }
            Command::SetDefaultBudget { credits } => Credits::check_whole("default_budget", Some(*credits)),
            Command::SetInstructions { text } => Refusal::check_length("instructions", text, MAX_INSTRUCTIONS),
            Command::BindSlack { slack_channel, .. } => check_slack_id("channel", slack_channel),
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_slack_id(what: &str, id: &str) -> Result<(), Refusal> {
    let is_id_character = |character: char| character.is_ascii_uppercase() || character.is_ascii_digit();
    if (2..=MAX_SLACK_ID).contains(&id.len()) && id.chars().all(is_id_character) {
        return Ok(());
    }
    Err(Refusal::invalid(format!("Give the Slack {what}'s id, which is in capitals and digits, not its name.")))
}

impl Aggregate for Project {
    type Command = Command;
    type Event = Event;
    type Facts = ();
    type Work = ();

    fn version(&self, command: &Command) -> Option<Version> {
        match command {
            Command::SetMember { person, .. } | Command::RemoveMember { person } => {
                self.members.get(person).map(Version::of)
            }
            Command::SetWatchlist { name, .. } | Command::RemoveWatchlist { name } => {
                self.watchlists.get(name).map(Version::of)
            }
            _ => None,
        }
    }

    fn decide(project: &mut Decision<'_, Self>, command: Command, (): &()) -> Result<(), Refusal> {
        project.check(&command)?;
        let (changes, event) = match command {
            Command::Create => (!project.exists(), Event::ProjectCreated),
            Command::SetMember { person, role } => {
                (project.members.get(&person) != Some(&role), Event::MemberSet { person, role })
            }
            Command::RemoveMember { person } => {
                (project.members.contains_key(&person), Event::MemberRemoved { person })
            }
            Command::SetWatchlist { name, tickers } => {
                (project.watchlists.get(&name) != Some(&tickers), Event::WatchlistSet { name, tickers })
            }
            Command::RemoveWatchlist { name } => {
                (project.watchlists.contains_key(&name), Event::WatchlistRemoved { name })
            }
            Command::SetDelegation { enabled } => (project.delegation != enabled, Event::DelegationSet { enabled }),
            Command::SetDefaultBudget { credits } => {
                (project.default_budget != credits, Event::DefaultBudgetSet { credits })
            }
            Command::SetInstructions { text } => (project.instructions != text, Event::InstructionsSet { text }),
            Command::SetSecondApprover { required } => {
                (project.second_approver != required, Event::SecondApproverSet { required })
            }
            Command::BindSlack { slack_channel, channel } => (
                project.slack_channels.get(&slack_channel) != Some(&channel),
                Event::SlackBound { slack_channel, channel },
            ),
            Command::UnbindSlack { slack_channel } => {
                (project.slack_channels.contains_key(&slack_channel), Event::SlackUnbound { slack_channel })
            }
            Command::UploadFile { path, blob, bytes } => (true, Event::FileUploaded { path, blob, bytes }),
            Command::RemoveFile { path } => (true, Event::FileRemoved { path }),
            Command::EraseVersions { hashes } => (!hashes.is_empty(), Event::VersionsErased { hashes }),
            Command::KeepSource(source) => (true, Event::SourceKept(source)),
        };
        if changes {
            project.emit(event);
        }
        Ok(())
    }

    fn evolve(&mut self, event: &Event, stamp: &Stamp<'_>) {
        match event {
            Event::ProjectCreated => self.created_at = Some(stamp.at),
            Event::MemberSet { person, role } => _ = self.members.insert(person.clone(), *role),
            Event::MemberRemoved { person } => _ = self.members.remove(person),
            Event::WatchlistSet { name, tickers } => _ = self.watchlists.insert(name.clone(), tickers.clone()),
            Event::WatchlistRemoved { name } => _ = self.watchlists.remove(name),
            Event::DelegationSet { enabled } => self.delegation = *enabled,
            Event::DefaultBudgetSet { credits } => self.default_budget = *credits,
            Event::InstructionsSet { text } => (self.instructions, self.instructed_at) = (text.clone(), stamp.revision),
            Event::SecondApproverSet { required } => self.second_approver = *required,
            Event::SlackBound { slack_channel, channel } => {
                self.slack_channels.insert(slack_channel.clone(), channel.clone());
            }
            Event::SlackUnbound { slack_channel } => _ = self.slack_channels.remove(slack_channel),
            // The lists of files and sources only grow, so projections keep them.
            Event::FileUploaded { .. }
            | Event::FileRemoved { .. }
            | Event::VersionsErased { .. }
            | Event::SourceKept(_) => {}
        }
    }
}
