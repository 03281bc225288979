//! Prometheus metrics.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
