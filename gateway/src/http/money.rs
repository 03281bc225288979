//! Routes for spend reports.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
