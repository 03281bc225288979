//! Work items, decisions and plans.
