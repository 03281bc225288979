//! Task modes.
