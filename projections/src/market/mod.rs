//! The market log and its history index.
