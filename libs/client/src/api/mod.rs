//! What the HTTP API takes and gives. The server and its clients use the same types.
//!
//! What the read models and the market give as it is, such as a task's bar, is defined beside them.

mod bound;
mod page;
mod problem;

pub mod automations;
pub mod erasures;
pub mod figures;
pub mod market;
pub mod notebook;
pub mod notes;
pub mod notices;
pub mod people;
pub mod projects;
pub mod sessions;
pub mod sources;
pub mod system;
pub mod tasks;
pub mod workflows;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{bound::Bound, page::Page, problem::Problem};

/// An object with no fields.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Empty {}
