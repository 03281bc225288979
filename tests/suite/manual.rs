//! The manual's examples work.
