//! What every actor runs on: the shell, the registry and the node that ties them together.

mod alarms;
mod behaviour;
mod kinds;
mod node;
mod placement;
mod registry;
mod shell;

pub use behaviour::{Actor, Admission, Behaviour, Committed, Job};
pub use node::{LiveText, Node, Parts};
pub use placement::{Letter, Placement};
