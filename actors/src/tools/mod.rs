//! Tools that reach outside a task's own state.

mod config;
pub mod documents;
mod egress;
mod file_tools;
mod files;
mod http;
pub mod market;
mod mcp;
mod output;
mod overflow;
mod schema;
mod search;
mod secrets;
mod shelf;
mod shell;
#[cfg(test)]
mod tests;
mod tool;
mod toolbox;

pub use config::{CredentialConfig, HttpConfig, McpConfig, Projects, ShellConfig, ToolsConfig};
pub use documents::{reply_text, run_as_reader};
pub use egress::{Egress, EgressError, install_tls};
pub use files::{Claim, Files, MAX_FILE_BYTES, project_path};
pub use overflow::{FIND_TOOLS, Menu};
pub use schema::Schema;
pub use shelf::Checked;
pub use tool::{Invocation, Tool, ToolError, ToolOutput, tool_spec};
pub use toolbox::{Outcome, Toolbox};

pub(crate) use {egress::is_public, secrets::Secrets};
