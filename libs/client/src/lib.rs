//! Deskhand from the outside: the API's types, a client of that API, the command line and the MCP face.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

pub mod api;
pub mod cli;
mod client;
mod failure;
pub mod local;
mod mcp;

pub use client::{Answer, Client, escape, query};
pub use failure::{Failure, OrFail};
