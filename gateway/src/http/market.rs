//! Routes for market events and market data.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
