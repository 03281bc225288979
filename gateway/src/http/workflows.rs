//! Routes for workflows and their runs.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
