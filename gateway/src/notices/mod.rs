//! Tells people what needs them, by Slack, e-mail or webhook.

use serde::Deserialize;

use crate::{app::App, doctor::Check, failure::Failure};

/// `[notices]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticesConfig {}

pub async fn start(_app: &App) -> Result<(), Failure> {
    Ok(())
}

pub async fn check(_app: &App) -> Vec<Check> {
    Vec::new()
}
