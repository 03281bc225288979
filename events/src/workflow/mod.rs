//! Workflow files, their plans and their runs.
