//! The integration tests. Each drives the real binary.
