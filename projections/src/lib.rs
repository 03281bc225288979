//! Read models, folded from the log into one SQLite file that can be deleted at any time.
//!
//! [`Views`] follows the log and answers questions about it. Each area adds its own [`Table`]s.

mod aggregates;
mod error;
mod projector;
mod store;
mod table;
#[cfg(test)]
mod testing;
mod views;

pub mod automation;
pub mod market;
pub mod notebook;
pub mod sql;
pub mod workflow;

pub use error::ViewError;
pub use table::{Change, Latest, Table};
pub use views::Views;

fn tables() -> Vec<Box<dyn Table>> {
    [automation::tables(), notebook::tables(), workflow::tables()].into_iter().flatten().collect()
}
