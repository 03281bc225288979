//! Channels and their leads.
