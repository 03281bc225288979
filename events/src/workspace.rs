//! People, their tokens, and the list of projects.
