//! The tools that an MCP client is shown. None of them answers a card.

use std::sync::Arc;

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use super::requests::MAX_WAIT_SECONDS;

pub(super) fn all() -> Vec<Tool> {
    let reads = [
        tool("list_agents", "List the agents and channels (teams) that can take a task.", &[], &[]),
        tool("list_tasks", "List tasks.", &[], &["state", "cursor"]),
        tool("get_task", "Show a task's state, cost, summary, choices and open cards.", &["task"], &[]),
        tool("wait_for_task", "Wait until a task ends or needs someone, and show it.", &["task"], &["seconds"]),
        tool("explain_task", "Show what caused a task, and each call with its cost.", &["task"], &[]),
        tool("read_messages", "Read the messages of an agent or a channel.", &[], &["agent", "channel", "cursor"]),
        tool("read_file", "Read a text file of the project.", &["path"], &[]),
    ];
    let giving = ["agent", "channel", "budget", "on_failure", "key"];
    let writes = [
        tool("give_task", "Give a task to an agent or a channel. Each works on one at a time.", &["goal"], &giving),
        tool(
            "send_message",
            "Send an agent or a channel a note or a question.",
            &["text"],
            &["agent", "channel", "key"],
        ),
        tool("control_task", "Pause, resume, clear or stop a task. Stop is final.", &["task", "action"], &[]),
        tool("edit_task", "Change a task's goal, budget or on_failure.", &["task"], &["goal", "budget", "on_failure"]),
        tool("continue_task", "Have a task that has ended go on, with new instructions.", &["task", "text"], &["key"]),
        tool("choose", "Pick one of the choices that a stuck task offers.", &["task", "letter"], &["key"]),
    ];
    let hinted = |read_only| move |tool: Tool| tool.annotate(ToolAnnotations::new().read_only(read_only));
    reads.map(hinted(true)).into_iter().chain(writes.map(hinted(false))).collect()
}

fn tool(name: &'static str, description: &'static str, required: &[&str], optional: &[&str]) -> Tool {
    let properties: Value = required.iter().chain(optional).map(|name| (*name, argument(name))).collect();
    let schema =
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Tool::new(name, description, Arc::new(schema.as_object().cloned().unwrap_or_default()))
}

/// An argument means the same in every tool that takes it.
fn argument(name: &str) -> Value {
    let text = |description| json!({ "type": "string", "description": description });
    match name {
        "task" => text("The task's id"),
        "agent" => text("An agent's name. Give this or channel"),
        "channel" => text("A channel's name. Give this or agent"),
        "state" => text("Only tasks in this state, such as waiting or done"),
        "cursor" => text("The `next` of the page before"),
        "key" => text("Any unique text. A repeat of the call with the same key is carried out only once"),
        "budget" => json!({ "type": "integer", "minimum": 1, "description": "In credits, which are US cents" }),
        "seconds" => json!({ "type": "integer", "minimum": 1, "maximum": MAX_WAIT_SECONDS, "description": "At most" }),
        "on_failure" => json!({ "type": "string", "enum": ["explore", "ask"], "description": "At a dead end" }),
        "action" => json!({ "type": "string", "enum": ["pause", "resume", "stop", "clear", "add-budget"] }),
        _ => json!({ "type": "string" }),
    }
}
