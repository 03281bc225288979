//! The notebook actor.
