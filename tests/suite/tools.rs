//! The tool gate and the built-in tools.
