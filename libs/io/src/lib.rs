//! What every link to the outside needs: the clock, HTTP clients, the egress guard, and care for secrets.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod clock;
mod egress;
mod secrets;
pub mod settings;

pub use clock::Clock;
pub use egress::{Egress, EgressError, HostPattern, install_tls, is_public};
pub use secrets::Secrets;
