//! Live market feeds.

use serde::Deserialize;

use crate::{app::App, doctor::Check, failure::Failure};

/// `[feeds]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FeedsConfig {}

pub async fn start(_app: &App) -> Result<(), Failure> {
    Ok(())
}

pub async fn check(_app: &App) -> Vec<Check> {
    Vec::new()
}
