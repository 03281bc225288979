//! The leases as they are stored in NATS KV, and this node's copy of them.
//!
//! Each node renews one entry of its own. A claim on a project names a node's *life*, and lasts as long as that life
//! does, so ten thousand projects cost no more renewals than one, and one write frees them all.

use std::{collections::BTreeMap, fmt, time::Duration};

use deskhand_events::{Id, Name, StreamId};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

pub(super) const BUCKET: &str = "deskhand-leases";
const NODE_PREFIX: &str = "node.";

/// Something that only one node runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Scope {
    Project(Name),
    /// In the form that [`Scope::singleton`] gives.
    Singleton(String),
}

impl Scope {
    pub fn singleton(name: &str) -> Self {
        let is_plain = !name.is_empty() && name.chars().all(Name::allows);
        Self::Singleton(if is_plain { name.into() } else { Id::derive(name).to_string() })
    }

    fn parse(key: &str) -> Option<Self> {
        match key.split_once('.')? {
            ("project", name) if *name == *StreamId::workspace_scope() => {
                Some(Self::Project(StreamId::workspace_scope()))
            }
            ("project", name) => name.parse().ok().map(Self::Project),
            ("singleton", name) => Some(Self::Singleton(name.into())),
            _ => None,
        }
    }
}

/// The scope's key.
impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Project(name) => write!(formatter, "project.{name}"),
            Self::Singleton(name) => write!(formatter, "singleton.{name}"),
        }
    }
}

/// One run of one node. A node that is declared dead starts a new life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Life {
    pub node: Id,
    pub life: Id,
}

impl Life {
    pub fn fresh(node: Id) -> Self {
        Self { node, life: Id::fresh() }
    }

    pub fn key(self) -> String {
        format!("{NODE_PREFIX}{}", self.node)
    }

    /// Where it takes forwarded commands.
    pub fn subject(self) -> String {
        format!("deskhand.node.{}", self.node)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Member {
    #[serde(flatten)]
    pub life: Life,
    pub name: String,
    /// How long it may be silent before it is declared dead.
    pub lapse_ms: u64,
    /// It takes on nothing new.
    pub is_leaving: bool,
}

/// `value` is `None` for a node that has ended, and for a claim that was released.
#[derive(Clone, Debug)]
pub(super) struct Entry<T> {
    pub value: Option<T>,
    pub revision: u64,
    pub seen: Instant,
}

#[derive(Default)]
pub(super) struct Table {
    pub nodes: BTreeMap<Id, Entry<Member>>,
    pub claims: BTreeMap<Scope, Entry<Life>>,
}

impl Table {
    /// Says whether anything changed beyond a renewal.
    pub fn apply(&mut self, key: &str, value: &[u8], revision: u64) -> bool {
        match (key.strip_prefix(NODE_PREFIX).and_then(|id| id.parse().ok()), Scope::parse(key)) {
            (Some(node), _) => put(&mut self.nodes, node, value, revision),
            (None, Some(scope)) => put(&mut self.claims, scope, value, revision),
            (None, None) => false,
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.nodes.values().filter_map(|entry| entry.value.as_ref())
    }

    /// Entries come oldest first, so a node that finds itself here has seen all that were written before it joined.
    pub fn knows(&self, life: Life) -> bool {
        self.members().any(|member| member.life == life)
    }

    pub fn owner(&self, scope: &Scope) -> Option<Life> {
        let claim = self.claims.get(scope)?;
        // Only news of the node that is later than the claim can end it: the copy may not be complete.
        let has_ended = |life: &Life| {
            let later = self.nodes.get(&life.node).filter(|node| node.revision > claim.revision);
            later.is_some_and(|node| node.value.as_ref().is_none_or(|member| member.life != *life))
        };
        claim.value.filter(|life| !has_ended(life))
    }

    pub fn claim_revision(&self, scope: &Scope) -> u64 {
        self.claims.get(scope).map_or(0, |claim| claim.revision)
    }

    /// The nodes that have been silent for too long, each with the revision last seen. Time before `since` is forgiven.
    pub fn silent(&self, since: Instant) -> Vec<(Life, u64)> {
        let silent = self.nodes.values().filter_map(|entry| {
            let member = entry.value.as_ref()?;
            let is_silent = entry.seen.max(since).elapsed() >= Duration::from_millis(member.lapse_ms);
            is_silent.then_some((member.life, entry.revision))
        });
        silent.collect()
    }
}

fn put<K: Ord, T>(entries: &mut BTreeMap<K, Entry<T>>, key: K, value: &[u8], revision: u64) -> bool
where
    T: PartialEq + for<'a> Deserialize<'a>,
{
    let old = entries.get(&key);
    if old.is_some_and(|old| old.revision >= revision) {
        return false;
    }
    let value = serde_json::from_slice(value).ok();
    let has_changed = old.is_none_or(|old| old.value != value);
    entries.insert(key, Entry { value, revision, seen: Instant::now() });
    has_changed
}
