//! A research desk's tools.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

pub mod facts;
pub mod figures;
pub mod filing_tools;
pub mod formula;
pub mod market_tools;
pub mod search;
pub mod sections;
pub mod sources;
