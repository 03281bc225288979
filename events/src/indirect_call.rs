//! Calls by way of `call_tool`, which reaches the MCP tools that a request has no room to list.

use serde_json::Value;

use crate::ToolCall;

impl ToolCall {
    pub const INDIRECT: &str = "call_tool";

    /// The call as if the model had named the tool itself, so that policy, cards and records all see the real tool.
    pub fn direct(self) -> Self {
        let Some(Ok(outer)) = (self.name == Self::INDIRECT).then(|| self.parse_arguments()) else { return self };
        let Some(name) = outer["name"].as_str().filter(|name| is_of_a_server(name)) else { return self };
        let arguments = match &outer["arguments"] {
            // Arguments beside the name must not be dropped, or the tool would run on its defaults.
            _ if outer.as_object().into_iter().flatten().any(|(key, _)| key != "name" && key != "arguments") => {
                return self;
            }
            Value::Null => String::new(),
            Value::String(json) => json.clone(),
            json => json.to_string(),
        };
        Self { id: self.id, name: name.into(), arguments }
    }
}

fn is_of_a_server(tool: &str) -> bool {
    tool.contains("__") && tool.parse::<crate::Name>().is_ok()
}
