//! Saved tasks that start on a schedule or on a market event.
