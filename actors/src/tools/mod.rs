//! Tools that reach outside a task's own state.

mod tool;

pub use tool::{Invocation, Tool, ToolError, ToolOutput};
