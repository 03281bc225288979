//! The tools with which an MCP client gets figures. They take what the routes take.

use super::{Desk, Outcome, Tool};
use crate::{
    api::figures::{NewFigure, WhichStatements},
    query,
};

impl Tool for NewFigure {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.client.post(&desk.in_project("figures"), &self).await?.read()
    }
}

impl Tool for WhichStatements {
    async fn run(self, desk: &Desk) -> Outcome {
        desk.client.read(&(desk.in_project("financials") + &query(&self))).await
    }
}
