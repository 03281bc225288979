//! The actors that carry out what the rules decide: model calls, tools, timers and hand-offs.

pub mod automation;
pub mod cluster;
pub mod models;
pub mod notebook;
pub mod tools;
pub mod workflow;
