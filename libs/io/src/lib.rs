//! What every link to the outside needs: the clock, HTTP clients, the egress guard, pacing, and care for secrets.
//!
//! This crate is a part of the `deskhand` program. Its items may change in any version.

#![doc(hidden)]

mod clock;
mod egress;
mod http_client;
pub mod oauth;
mod secrets;
pub mod settings;
pub mod text;
mod waiting;

pub use clock::Clock;
pub use egress::{Egress, EgressError, HostPattern, is_public};
pub use http_client::{Reach, http_client, root_cause};
pub use secrets::Secrets;
pub use waiting::{BackOff, Pace, Throttle};
