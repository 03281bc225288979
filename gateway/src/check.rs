//! What `deskhand doctor` reports, and the parts of the server that it asks.

use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Check {
    /// What was checked, such as `model default`.
    pub name: String,
    pub status: CheckStatus,
    /// What was found and, unless all is well, the remedy.
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

#[async_trait(?Send)]
pub trait Examined: Send + Sync {
    async fn checks(&self) -> Vec<Check>;
}

/// In the order of the report.
pub struct Patients(pub Vec<Arc<dyn Examined>>);
