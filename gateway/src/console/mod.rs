//! The console, embedded in the binary.

use crate::http::kit::Api;

pub fn routes(_api: &mut Api) {}
