//! Where a message goes, and how far it has come.

mod deliveries;
mod inbox;
mod ladder;
mod under_a_bar;

use deskhand_tests::*;

/// A server with the agents `analyst` and `writer`.
async fn two_agents(model: &Provider) -> Server {
    let server = Server::start(model).await;
    server.agent("analyst", json!({})).await;
    server.agent("writer", json!({})).await;
    server
}

fn path_of(message: &Value) -> String {
    format!("messages/{}", message["id"].as_str().unwrap())
}

/// The message as it is once it is no longer queued.
async fn settled(server: &Server, message: &Value) -> Value {
    server.get(&format!("{}?wait=50s", path_of(message))).await.ok()
}

/// As in `agents/analyst`, for the session that the message went to.
fn session_of(message: &Value) -> String {
    match message["session"].as_str().unwrap().split('.').collect::<Vec<_>>()[..] {
        [_, "side", name] => format!("side-sessions/{name}"),
        [_, kind, name] => format!("{kind}s/{name}"),
        _ => panic!("{message} names no session"),
    }
}
