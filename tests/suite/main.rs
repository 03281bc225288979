//! The integration tests. Each drives the real binary.

mod api;
mod automations;
mod cli;
mod cluster;
mod crashes;
mod data;
mod delegation;
mod demo;
mod esdb;
mod feeds;
mod log;
mod market;
mod mcp;
mod models;
mod modes;
mod money;
mod notebook;
mod notices;
mod routing;
mod slack;
mod startup;
mod tasks;
mod teams;
mod tools;
mod workflows;
