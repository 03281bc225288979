//! Tools that reach outside a task's own state.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod config;
mod file_tools;
mod files;
mod http;
mod kit;
mod mcp;
mod output;
mod overflow;
mod schema;
mod search;
mod shelf;
mod shell;
mod skills;
#[cfg(test)]
mod tests;
mod tool;
mod toolbox;

pub use config::{CredentialConfig, HttpConfig, McpConfig, Projects, ShellConfig, ToolsConfig};
pub use files::{Claim, FileIndex, Files, MAX_FILE_BYTES};
pub use kit::{Admitted, Kit, Ready};
pub use mcp::OAuth;
pub use overflow::{FIND_TOOLS, Menu};
pub use schema::Schema;
pub use skills::{READ_SKILL, Skill, Skills};
pub use tool::{Invocation, Terms, Tool, ToolError, ToolOutput, ToolResult, Vetted};
pub use toolbox::{Outcome, Toolbox};
