//! The workflow run actor.
