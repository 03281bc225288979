//! Which node runs which project.
