//! The HTTP API: tokens, roles, bad input and the event stream.

mod access;
mod events;
mod input;
mod people;
mod resources;
