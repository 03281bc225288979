//! Notes: from a draft to an edition whose figures have sources, and from an edition to what its readers get.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod bare;
mod compose;
mod draft;
mod exhibits;
pub mod html;
pub mod layout;
pub mod markdown;
pub mod page;
mod recheck;
pub mod text;
pub mod workbook;

pub use bare::bare_figures;
pub use compose::{Fault, Proof, compose};
pub use draft::{Draft, MAX_BODY_CHARACTERS};
pub use recheck::Checker;
