//! What people, automations and outside links can do, where that takes more than one aggregate.
//!
//! Callers check roles. Every operation is safe to repeat with the same ids.

mod commands;
mod delegation;
mod delivery;
mod inbox;
mod messages;
mod replies;
mod routing;
mod setup;
mod slot;
mod task_command;
mod task_start;
mod tasks;

pub(crate) use commands::{brakes, first_word};
pub use delegation::{authorise, spawn};
pub(crate) use delivery::{chat, hand_on};
pub use messages::{Posted, cancel_delivery, move_message, post, show};
pub(crate) use routing::mentions;
pub use setup::{check_agent, define_agent, define_channel, open_side, remove, set_cap};
pub use task_start::TaskStart;
pub(crate) use tasks::{budget_or_default, until_descendants_know};
pub use tasks::{control, give};
