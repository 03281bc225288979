//! A scripted MCP server, for what the real ones cannot be made to send.

use deskhand_tests::*;
use tempfile::NamedTempFile;

use super::{free_port, listening, on_stdio};
use crate::tools::python;

pub struct StandIn {
    tools: NamedTempFile,
}

impl StandIn {
    pub fn with(tools: impl IntoIterator<Item = Value>) -> Self {
        let file = NamedTempFile::new().unwrap();
        std::fs::write(&file, Value::from_iter(tools).to_string()).unwrap();
        Self { tools: file }
    }

    /// The table `[mcp.NAME]`, left open for more settings.
    pub fn on_stdio(&self, name: &str) -> String {
        on_stdio(name, python("raw_mcp_server.py").arg(self.tools.path())) + "\n"
    }

    /// The process, and its address without a path.
    pub async fn on_http(&self) -> (tokio::process::Child, String) {
        let (mut command, port) = (python("raw_mcp_server.py"), free_port());
        command.arg(self.tools.path()).arg(&port);
        (listening(command, &port).await, format!("http://127.0.0.1:{port}"))
    }
}

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}
