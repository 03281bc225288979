//! Workflows and their runs.

use crate::Table;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    Vec::new()
}
