//! Stored format 1 and the API stay compatible.
