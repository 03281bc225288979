//! Drives the real binary, with a scripted model behind real HTTP.
//!
//! ```text
//! let model = Provider::script([call("write_file", json!({"path": "a.md", "content": "A"})), finish("Written.")]);
//! let server = Server::start(&model).await;
//! server.agent("analyst", json!({})).await;
//! let task = server.give("agents/analyst", json!({"goal": "Write a.md"})).await;
//! assert_eq!(task.reaches("done").await["summary"], "Written.");
//! assert_eq!(server.get("files/a.md").await.text, "A");
//! ```
//!
//! Build the binary first. `DESKHAND_TEST_LOG=nats` puts each server on a JetStream of its own, and
//! `DESKHAND_TEST_PATIENCE` sets how many seconds a wait may take.

mod api;
mod events;
mod provider;
mod server;
mod sink;
mod stub;
mod wait;

pub mod nats;
pub mod slack;

pub use api::{Answer, Api, Task, client, client_builder, instructions};
pub use events::{Event, Events};
pub use provider::{Dialect, Entry, Provider, Reply, Request, Role, call, fail, finish, raw, say, stall};
pub use reqwest::Method;
pub use serde_json::{Value, json};
pub use server::{OWNER_TOKEN, Output, Server, Setup, deskhand, first_url};
pub use sink::{Received, Sink};
pub use stub::Stub;
pub use wait::{Gate, eventually, patiently, until};
