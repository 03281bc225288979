//! The tools with which agents keep their session's work items and decisions.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use deskhand_events::{
    CommandId, Effect, Id, Origin, Principal, ToolSpec,
    agent::Policy,
    notebook::{Action, ItemChange, ItemStatus, Ruling},
};
use deskhand_projections::notebook::{self, ItemView};
use deskhand_tools::{Invocation, Tool, ToolError, ToolOutput, Toolbox, tool_spec};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Node;

pub(crate) const TOOL_NAMES: [&str; 5] =
    ["add_work_item", "update_work_item", "list_work_items", "record_decision", "archive_decision"];
const ITEMS_LISTED: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    AddItem,
    UpdateItem,
    ListItems,
    RecordDecision,
    ArchiveDecision,
}

struct NotebookTool {
    verb: Verb,
    spec: ToolSpec,
    node: Arc<OnceLock<Node>>,
}

/// The toolbox is made before the node that holds it, so the caller fills the cell once there is one.
pub(crate) fn install_tools(toolbox: &mut Toolbox) -> Arc<OnceLock<Node>> {
    let text = json!({ "type": "string" });
    let status = json!({ "enum": ["pending", "in_progress", "completed", "blocked", "cancelled"] });
    let priority = json!({ "enum": ["low", "normal", "high"] });
    let tools: [(_, _, _, &[&str]); 5] = [
        (
            Verb::AddItem,
            "Add a work item to this session. It outlives the task, and people see it.",
            json!({ "title": text, "description": text, "status": status }),
            &["title"],
        ),
        (
            Verb::UpdateItem,
            "Change a work item. What you leave out stays.",
            json!({ "id": text, "title": text, "description": text, "status": status }),
            &["id"],
        ),
        (
            Verb::ListItems,
            "List this session's work items, newest first. `cursor` is the `next` of the call before.",
            json!({ "status": status, "cursor": { "type": "integer", "minimum": 0 } }),
            &[],
        ),
        (
            Verb::RecordDecision,
            "Record a decision that every later turn in this session is given. `supersedes` is the id of one it replaces.",
            json!({ "title": text, "text": text, "priority": priority, "rationale": text, "supersedes": text }),
            &["title", "text"],
        ),
        (Verb::ArchiveDecision, "Archive a decision that no longer holds.", json!({ "id": text }), &["id"]),
    ];
    let node = Arc::<OnceLock<Node>>::default();
    for (name, (verb, description, properties, required)) in TOOL_NAMES.into_iter().zip(tools) {
        let spec = tool_spec(name, description, properties, required);
        toolbox.add(Arc::new(NotebookTool { verb, spec, node: node.clone() }));
    }
    node
}

#[derive(Deserialize)]
struct Named<T> {
    id: Id,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize)]
struct NewDecision {
    supersedes: Option<Id>,
    #[serde(flatten)]
    ruling: Ruling,
}

#[derive(Deserialize)]
struct Listing {
    status: Option<ItemStatus>,
    cursor: Option<u64>,
}

#[async_trait]
impl Tool for NotebookTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn default_policy(&self) -> Policy {
        Policy::Deny
    }

    fn effect(&self, _: &Value) -> Effect {
        if self.verb == Verb::ListItems { Effect::ReadOnly } else { Effect::Idempotent }
    }

    async fn run(&self, call: &Invocation) -> Result<ToolOutput, ToolError> {
        let node = self.node.get().ok_or_else(|| ToolError::Transient("The server is still starting.".into()))?;
        let (id, action) = match self.verb {
            Verb::ListItems => return list(node, call).await,
            Verb::AddItem => (call.key, Action::AddItem { id: call.key, item: call.parse()? }),
            Verb::UpdateItem => {
                let Named::<ItemChange> { id, rest } = call.parse()?;
                (id, Action::ChangeItem { id, change: rest })
            }
            Verb::RecordDecision => {
                let NewDecision { supersedes, ruling } = call.parse()?;
                (call.key, Action::RecordDecision { id: call.key, ruling, supersedes })
            }
            Verb::ArchiveDecision => {
                let Named::<()> { id, .. } = call.parse()?;
                (id, Action::ArchiveDecision { id })
            }
        };
        let origin = Origin { by: Principal::Task(call.task), ..Origin::default() }.once(CommandId::derive(call.key));
        super::act(node, &call.session, action, origin).await?;
        Ok(json!({ "id": id }).to_string().into())
    }
}

async fn list(node: &Node, call: &Invocation) -> Result<ToolOutput, ToolError> {
    let Listing { status, cursor } = call.parse()?;
    let rows = notebook::list::<ItemView>(node.views(), &call.session, status, cursor, ITEMS_LISTED).await;
    let rows = rows.map_err(|error| ToolError::Transient(error.to_string()))?;
    let next = rows.get(ITEMS_LISTED - 1).map(|(cursor, _)| *cursor);
    let items: Vec<_> = rows.iter().map(|(_, item)| item).collect();
    Ok(json!({ "items": items, "next": next }).to_string().into())
}
