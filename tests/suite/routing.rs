//! Routing messages to sessions.
