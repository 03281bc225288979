//! Routes for work items, decisions and plans.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
