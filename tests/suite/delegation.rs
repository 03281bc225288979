//! Child tasks and capabilities.

mod tokens;
mod tools;

use deskhand_tests::*;

use crate::tasks::GOAL;

/// Gives `top` a task. It, `middle` and `bottom` may all delegate.
async fn begin(setup: Setup, mut terms: Value) -> (Server, Task) {
    let server = setup.start().await;
    for agent in ["top", "middle", "bottom"] {
        server.agent(agent, json!({"tools": {"delegate": "allow"}})).await;
    }
    terms["goal"] = GOAL.into();
    let task = server.give("agents/top", terms).await;
    (server, task)
}

fn child(agent: &str) -> Value {
    json!({"agent": agent, "brief": format!("Brief for {agent}.")})
}

async fn children(person: &Api, task: &Task) -> Value {
    person.items(&format!("{}/children", task.path)).await.into()
}

async fn switch_delegation(server: &Server, is_on: bool) {
    server.patch("/v1/projects/default", json!({"delegation": is_on})).await.ok();
}
