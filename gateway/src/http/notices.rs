//! Routes for subscriptions to notices.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
