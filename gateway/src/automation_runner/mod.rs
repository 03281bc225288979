//! Matches market events against the automations' triggers.

use serde::Deserialize;

use crate::{app::App, failure::Failure};

/// `[automations]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutomationsConfig {}

#[derive(Default)]
pub struct Runner {}

pub async fn start(_app: &App) -> Result<(), Failure> {
    Ok(())
}
