//! The actors that carry out what the rules decide: model calls, tools, timers and hand-offs.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod file_index;
mod meter;
mod project;
mod runtime;
mod session;
mod task;

pub mod automation;
pub mod cluster;
pub mod desk;
pub mod notebook;
pub mod workflow;

pub use file_index::ViewedFiles;
pub use runtime::{Actor, Admission, Behaviour, Committed, Job, Letter, LiveText, Node, Parts, Placement};
pub use task::Proofreader;
