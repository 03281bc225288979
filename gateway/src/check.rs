//! What `deskhand doctor` reports, and the parts of the server that it asks.

use std::sync::Arc;

use async_trait::async_trait;
pub use deskhand_client::api::system::{Check, CheckStatus};

#[async_trait(?Send)]
pub trait Examined: Send + Sync {
    async fn checks(&self) -> Vec<Check>;
}

/// In the order of the report.
pub struct Patients(pub Vec<Arc<dyn Examined>>);
