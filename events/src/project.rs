//! A project's members, settings, watchlists and uploaded files.
