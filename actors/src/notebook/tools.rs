//! The tools with which agents keep their session's work items and decisions.

use deskhand_events::{
    CommandId, Effect, Id, Origin, Principal,
    agent::Policy,
    notebook::{Action, ItemChange, ItemStatus, Priority, Ruling, WorkItem},
};
use deskhand_projections::notebook::{self, ItemView};
use deskhand_tools::{Invocation, Kit, Terms, Tool, ToolError, ToolResult};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use crate::Node;

const ITEMS_LISTED: usize = 100;

pub fn kit(node: &Node) -> Kit {
    Kit::default()
        .with::<AddWorkItem>(node.clone())
        .with::<UpdateWorkItem>(node.clone())
        .with::<ListWorkItems>(node.clone())
        .with::<RecordDecision>(node.clone())
        .with::<ArchiveDecision>(node.clone())
}

fn terms<T: ToSchema>(name: &str, effect: Effect) -> Terms {
    Terms { policy: Policy::Deny, complex_policy: Some(Policy::Allow), ..Terms::of::<T>(name, effect) }
}

async fn act(node: &Node, call: &Invocation, id: Id, action: Action) -> ToolResult {
    let origin = Origin { by: Principal::Task(call.task), ..Origin::default() }.once(CommandId::derive(call.key));
    super::act(node, &call.session, action, origin).await?;
    Ok(json!({ "id": id }).to_string().into())
}

/// Add a work item to this session. It outlives the task, and people see it.
#[derive(Deserialize, ToSchema)]
struct AddWorkItem {
    title: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    status: ItemStatus,
}

impl Tool for AddWorkItem {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        terms::<Self>("add_work_item", Effect::Idempotent)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        let Self { title, description, status } = self;
        act(node, call, call.key, Action::AddItem { id: call.key, item: WorkItem { title, description, status } }).await
    }
}

/// Change a work item. What you leave out stays.
#[derive(Deserialize, ToSchema)]
struct UpdateWorkItem {
    id: Id,
    title: Option<String>,
    description: Option<String>,
    status: Option<ItemStatus>,
}

impl Tool for UpdateWorkItem {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        terms::<Self>("update_work_item", Effect::Idempotent)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        let Self { id, title, description, status } = self;
        act(node, call, id, Action::ChangeItem { id, change: ItemChange { title, description, status } }).await
    }
}

/// List this session's work items, newest first. `cursor` is the `next` of the call before.
#[derive(Deserialize, ToSchema)]
struct ListWorkItems {
    status: Option<ItemStatus>,
    cursor: Option<u64>,
}

impl Tool for ListWorkItems {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        terms::<Self>("list_work_items", Effect::ReadOnly)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        let rows =
            notebook::list::<ItemView>(node.views(), &call.session, self.status, self.cursor, ITEMS_LISTED).await;
        let rows = rows.map_err(|error| ToolError::Transient(error.to_string()))?;
        let next = rows.get(ITEMS_LISTED - 1).map(|(cursor, _)| *cursor);
        let items: Vec<_> = rows.iter().map(|(_, item)| item).collect();
        Ok(json!({ "items": items, "next": next }).to_string().into())
    }
}

/// Record a decision that every later turn in this session is given. `supersedes` is the id of one it replaces.
#[derive(Deserialize, ToSchema)]
struct RecordDecision {
    title: String,
    text: String,
    #[serde(default)]
    priority: Priority,
    #[serde(default)]
    rationale: String,
    supersedes: Option<Id>,
}

impl Tool for RecordDecision {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        terms::<Self>("record_decision", Effect::Idempotent)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        let Self { title, text, priority, rationale, supersedes } = self;
        let ruling = Ruling { title, text, priority, rationale };
        act(node, call, call.key, Action::RecordDecision { id: call.key, ruling, supersedes }).await
    }
}

/// Archive a decision that no longer holds.
#[derive(Deserialize, ToSchema)]
struct ArchiveDecision {
    id: Id,
}

impl Tool for ArchiveDecision {
    type Needs = Node;

    fn terms(_: &Node) -> Terms {
        terms::<Self>("archive_decision", Effect::Idempotent)
    }

    async fn run(self, node: &Node, call: &Invocation) -> ToolResult {
        act(node, call, self.id, Action::ArchiveDecision { id: self.id }).await
    }
}
