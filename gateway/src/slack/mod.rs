//! Slack, over signed HTTP requests or Socket Mode.

use serde::Deserialize;

use crate::{app::App, doctor::Check, failure::Failure};

/// `[slack]`
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SlackConfig {}

#[derive(Default)]
pub struct Slack {}

pub async fn start(_app: &App) -> Result<(), Failure> {
    Ok(())
}

pub async fn check(_app: &App) -> Vec<Check> {
    Vec::new()
}

pub fn routes(_api: &mut crate::http::kit::Api) {}
