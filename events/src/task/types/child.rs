//! A parent's view of its children, and what passes between them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Capability, Outcome, Role, Spec};
use crate::{Credits, Id, Name};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChildRequest {
    /// Asking for the same id again changes nothing.
    pub id: Id,
    pub agent: Name,
    pub brief: String,
    pub role: Role,
    /// A limit of its own, within the budgets that pay for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget: Option<u64>,
    /// Narrows what the child inherits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capability: Option<Capability>,
    /// What an outside agent that asks for the child may do at the parent's level. It binds beside the parent's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_under: Option<Capability>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_limit_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

impl ChildRequest {
    pub fn new(id: Id, agent: Name, brief: impl Into<String>, role: Role) -> Self {
        Self {
            id,
            agent,
            brief: brief.into(),
            role,
            budget: None,
            capability: None,
            asked_under: None,
            time_limit_ms: None,
            output_schema: None,
        }
    }

    /// The capability under which the parent has this child.
    pub(in crate::task) fn authority(&self, parent: &Spec) -> Capability {
        parent.capability.narrowed_by(self.asked_under.as_ref().unwrap_or(&parent.capability))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Child {
    pub request: ChildRequest,
    /// Its place among its siblings, from 1.
    pub number: usize,
    /// The lead's round in which it was last sent out.
    pub round: u32,
    /// How often it has been sent out.
    pub dispatch: u32,
    /// What it was last sent back with.
    pub feedback: Option<String>,
    /// For the present dispatch. The child runs until there is one.
    pub report: Option<Report>,
    pub verdict: Option<Verdict>,
    pub cancelled: bool,
    /// Rises whenever the child has to be told something.
    pub orders_version: u64,
    /// The version that the child's own stream holds.
    pub directed_version: u64,
    /// How a member's work stood in each round before `round`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<SentBack>,
}

/// A member's report that was sent back for another round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SentBack {
    pub round: u32,
    /// What the member had been sent back with before it wrote this report.
    pub feedback: Option<String>,
    pub report: Report,
}

impl Child {
    pub(in crate::task) fn send_back(&mut self, round: u32, feedback: &str) {
        let (report, feedback) = (self.report.take(), self.feedback.replace(feedback.to_owned()));
        if let Some(report) = report.filter(|_| self.request.role == Role::Member && round != self.round) {
            self.earlier.push(SentBack { round: self.round, feedback, report });
        }
        (self.round, self.verdict, self.cancelled) = (round, None, false);
        self.dispatch += 1;
        self.orders_version += 1;
    }

    pub fn is_running(&self) -> bool {
        self.report.is_none()
    }

    pub fn needs_directing(&self) -> bool {
        self.directed_version < self.orders_version
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub dispatch: u32,
    pub outcome: Outcome,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Since it was last sent out.
    pub used_tools: bool,
    /// Each call by which it read or calculated something, in short. Reports from before 0.3.0 have no such list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consulted: Option<Vec<String>>,
    /// Its drafts as a reader would get them, with their sources and faults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
    /// By the child and its descendants, in all.
    pub spent: Credits,
    /// The project files that they changed.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
}

/// The reports that one model call is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Showing {
    /// The children whose reports it holds to their end.
    pub whole: Vec<Id>,
    /// A child whose report is too long for one call, and the byte that has been reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<(Id, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accept,
    Revise,
    Drop,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub child: Id,
    pub member: Name,
    /// Of the report that the lead read.
    pub dispatch: u32,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
}

/// All that a parent wants of a child. It is whole, so the latest orders stand in for any that were missed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub mark: OrdersMark,
    pub spec: Spec,
    pub feedback: Option<String>,
    pub stopped: bool,
    /// The root's goal as last edited.
    pub edited_goal: Option<String>,
}

/// What a child remembers of its last orders, to see what is new in the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrdersMark {
    pub version: u64,
    pub dispatch: u32,
    pub paused: bool,
    pub goal_edits: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Children {
    pub all: BTreeMap<Id, Arc<Child>>,
    /// Those that run or have orders coming, so that no decision costs more for the ones that are over.
    pub(in crate::task) active: BTreeSet<Id>,
    /// Those whose report the parent's agent has yet to read.
    pub(in crate::task) unread: Vec<Id>,
    /// How far it has read in one of those.
    pub(in crate::task) read_up_to: Option<(Id, usize)>,
    /// What is in its history, but has had no reply yet.
    pub(in crate::task) showing: Option<Showing>,
    /// How often reports overflowed its window. Each time halves what it is shown at once.
    pub(in crate::task) overflows: u32,
    /// Each member's assignment that runs or awaits a verdict.
    pub(in crate::task) assignments: BTreeMap<Name, Id>,
    pub round: u32,
    pub(in crate::task) tools_used_since_review: bool,
    pub(in crate::task) idle_reviews: u32,
}

impl Children {
    pub fn active(&self) -> impl Iterator<Item = &Child> {
        self.active.iter().filter_map(|id| self.all.get(id)).map(Arc::as_ref)
    }

    pub fn running(&self) -> impl Iterator<Item = &Child> {
        self.active().filter(|child| child.is_running())
    }

    /// Whether all have reported, and the parent's agent has yet to read some of that.
    pub(in crate::task) fn have_news(&self) -> bool {
        !self.unread.is_empty() && self.running().next().is_none()
    }

    pub(in crate::task) fn mark_shown_as_read(&mut self) {
        if let Some(Showing { whole, part }) = self.showing.take() {
            self.unread.retain(|child| !whole.contains(child));
            self.read_up_to = part;
        }
    }

    /// Whether every child's own stream holds its latest orders.
    pub fn are_directed(&self) -> bool {
        !self.active().any(Child::needs_directing)
    }

    pub(in crate::task) fn change(&mut self, id: Id, change: impl FnOnce(&mut Child)) {
        let Some(child) = self.all.get_mut(&id).map(Arc::make_mut) else { return };
        change(child);
        if child.is_running() || child.needs_directing() {
            self.active.insert(id);
        } else {
            self.active.remove(&id);
        }
    }

    /// Gives new orders to every running child.
    pub(in crate::task) fn redirect(&mut self, cancel: bool) {
        for id in self.running().map(|child| child.request.id).collect::<Vec<_>>() {
            self.change(id, |child| {
                child.orders_version += 1;
                child.cancelled |= cancel;
            });
        }
    }
}
