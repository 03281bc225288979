//! The EventStoreDB face.
