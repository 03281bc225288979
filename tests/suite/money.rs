//! Spend reports and shared limits.
