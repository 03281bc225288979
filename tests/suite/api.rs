//! The HTTP API: tokens, roles, bad input and the event stream.

mod access;
mod editing;
mod events;
mod input;
mod lineage;
mod people;
mod resources;
