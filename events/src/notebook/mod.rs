//! A session's work items, decisions and plans.
