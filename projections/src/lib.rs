//! Read models, folded from the log into one SQLite file that can be deleted at any time.
//!
//! [`Views`] follows the log and answers questions about it. Each area adds its own [`Table`]s.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod aggregates;
mod error;
mod pages;
mod projector;
mod recall;
mod reruns;
mod slice;
mod sources;
mod store;
mod table;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod views;

pub mod automation;
pub mod changes;
pub mod deliveries;
pub mod files;
pub mod notebook;
pub mod notes;
pub mod operations;
pub mod sessions;
pub mod spend;
pub mod spending;
pub mod sql;
pub mod tasks;
pub mod workflow;

pub use aggregates::is_event_type;
pub use error::ViewError;
pub use pages::Pages;
pub use projector::Threads;
pub use slice::Slice;
pub use table::{Change, Latest, Table};
pub use views::Views;

fn tables() -> Vec<Box<dyn Table>> {
    let areas = [
        vec![Box::new(pages::PageEnds) as Box<dyn Table>],
        tasks::tables(),
        sessions::tables(),
        files::tables(),
        vec![Box::new(sources::Sources), Box::new(notes::Notes)],
        vec![Box::new(changes::Changes), Box::new(deliveries::Deliveries)],
        spend::tables(),
        operations::tables(),
        automation::tables(),
        notebook::tables(),
        workflow::tables(),
    ];
    areas.into_iter().flatten().collect()
}
