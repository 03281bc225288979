//! Market events and history.
