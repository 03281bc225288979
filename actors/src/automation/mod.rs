//! The automation actor.
