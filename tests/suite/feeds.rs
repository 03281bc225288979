//! Market feeds.
