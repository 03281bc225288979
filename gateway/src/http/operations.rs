//! Routes for the operations dashboard.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
