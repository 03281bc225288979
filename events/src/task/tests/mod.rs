//! The task's rules, with no actor, model or log.

mod fixture;
mod rules;
