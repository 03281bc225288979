//! Work items, decisions and plans.

use crate::Table;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    Vec::new()
}
