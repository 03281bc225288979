//! Schedules and triggers.
