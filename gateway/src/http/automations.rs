//! Routes for automations.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
