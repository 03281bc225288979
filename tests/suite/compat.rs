//! What newer versions must keep: stored format 1, and the API.

mod breaks;
mod format;
mod openapi;
mod story;
