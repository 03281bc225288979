//! Automations and their receipts.

use crate::Table;

pub(crate) fn tables() -> Vec<Box<dyn Table>> {
    Vec::new()
}
