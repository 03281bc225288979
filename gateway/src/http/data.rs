//! Routes that check, export, rebuild and back up the data.

use super::kit::Api;

pub fn routes(_api: &mut Api) {}
