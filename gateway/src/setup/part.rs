//! The parts of a project's set-up, as both a folder and a server hold them.

use std::collections::{BTreeMap, BTreeSet};

use deskhand_events::{
    BlobId, Name,
    agent::{AgentDefinition, ChannelDefinition},
    automation::AutomationDefinition,
    market::Ticker,
    outbox::{Destination, Terms},
    project::Role,
};
use serde::{Deserialize, Serialize};

/// In the order in which they are applied, so that each finds what it names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Settings,
    Cap,
    Instructions,
    Member,
    Skill,
    Watchlist,
    Agent,
    Channel,
    Automation,
    AutomationCap,
    Subscription,
}

/// With the folder that has a file for each.
pub const LISTS: [(Kind, &str); 4] = [
    (Kind::Watchlist, "watchlists"),
    (Kind::Agent, "agents"),
    (Kind::Channel, "channels"),
    (Kind::Automation, "automations"),
];

/// A kind, and a name unless the project has only one of that kind.
pub type Key = (Kind, String);

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Part {
    Settings(Settings),
    Cap(u64),
    Text(String),
    Role(Role),
    File(Vec<u8>),
    Watchlist(Watchlist),
    Agent(AgentDefinition),
    Channel(ChannelDefinition),
    Automation(Box<AutomationDefinition>),
    Subscription(Terms),
}

/// One that is left out stays as it is.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub default_budget: Option<u64>,
    pub delegation: Option<bool>,
    pub second_approver: Option<bool>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Watchlist {
    pub tickers: BTreeSet<Ticker>,
}

/// Credits in a month.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Caps {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub automations: BTreeMap<Name, u64>,
}

pub fn instructions(text: &str) -> Option<Part> {
    Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty()).map(Part::Text)
}

/// What stands for a webhook's address, which is often a secret.
pub fn placeholder(url: &str) -> String {
    format!("${{WEBHOOK_{}}}", BlobId::of(url.as_bytes()).as_str()[..8].to_uppercase())
}

/// A subscription has no name, so it is known by where it sends and what it is narrowed to.
pub fn subscription_key<T>(terms: &Terms, taken: &BTreeMap<Key, T>) -> Key {
    let to = match &terms.to {
        Destination::Email { address } => address.clone(),
        Destination::Webhook { url } => placeholder(url),
        Destination::Slack { channel } => channel.clone().unwrap_or_default(),
    };
    let name = terms.watchlist.iter().chain(&terms.automation).fold(to, |name, only| format!("{name} for {only}"));
    let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
    (
        Kind::Subscription,
        names.find(|name| !taken.contains_key(&(Kind::Subscription, name.clone()))).unwrap_or_default(),
    )
}

pub fn yaml(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("a definition is plain data")
}

impl Part {
    pub fn without_secret(&self) -> Self {
        let mut part = self.clone();
        if let Self::Subscription(Terms { to: Destination::Webhook { url }, .. }) = &mut part {
            *url = placeholder(url);
        }
        part
    }

    /// As people read it in a difference.
    pub fn text(&self) -> String {
        match self {
            Self::Text(text) => format!("{text}\n"),
            Self::File(bytes) => {
                String::from_utf8(bytes.clone()).unwrap_or_else(|_| format!("SHA-256 {}\n", BlobId::of(bytes)))
            }
            other => yaml(&other.without_secret()),
        }
    }
}
